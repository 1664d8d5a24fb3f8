//! The board, over plain HTTP. What needs a browser is in `tests/browser`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::issues::{Team, post};
use crate::lab::{CHECK, EDIT, FIX, Lab, Running, TASK, wait_for};

const LOOPE: &str = env!("CARGO_BIN_EXE_loope");
const RUN: &str = "/runs/0001-make-the-answer-42";

struct Board {
    server: Running,
    host: String,
    token: String,
}

struct Answer {
    status: u16,
    /// The headers and the body.
    text: String,
}

impl Answer {
    #[track_caller]
    fn is(self, status: u16) -> String {
        assert_eq!(self.status, status, "{}", self.text);
        self.text
    }
}

impl Board {
    fn start(lab: &Lab, args: &[&str]) -> Self {
        let (out, script) = (lab.root.join("address"), r#"exec "$@" >"$0""#);
        let start = ["-c", script, out.to_str().unwrap()];
        let server = lab.spawn(&mut lab.program("sh", &[&start, args].concat()));
        let read = || fs::read_to_string(&out).unwrap_or_default();
        wait_for("the address is printed", || read().ends_with('\n'));
        let address = read();
        let (host, token) = address.trim()["http://".len()..].split_once("/?token=").unwrap();
        assert!(host.starts_with("127.0.0.1:") && token.len() == 32, "{address}");
        Self { server, host: host.into(), token: token.into() }
    }

    fn serve(lab: &Lab) -> Self {
        Self::start(lab, &[LOOPE, "serve"])
    }

    fn send(&self, request: &str, headers: &str, body: &str) -> Answer {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let length = format!("content-length: {}\r\nconnection: close", body.len());
        // The server may answer and close before it has read all of a body that is too large.
        let _ = write!(stream, "{request} HTTP/1.1\r\n{headers}\r\n{length}\r\n\r\n{body}");
        let mut bytes = Vec::new();
        let _ = stream.read_to_end(&mut bytes);
        let text = String::from_utf8(bytes).unwrap();
        Answer { status: text[9..12].parse().unwrap(), text }
    }

    fn own(&self, method: &str, target: &str, body: &str) -> Answer {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let headers = format!("host: {0}\r\norigin: http://{0}", self.host);
        self.send(&format!("{method} {path}?token={}&{query}", self.token), &headers, body)
    }

    fn get(&self, target: &str) -> Answer {
        self.own("GET", target, "")
    }

    fn post(&self, path: &str, form: &str) -> Answer {
        self.own("POST", path, form)
    }

    /// The actions that a page offers.
    fn buttons(&self, page: &str) -> Vec<String> {
        let (text, start) = (self.get(page).is(200), format!("action=\"{page}/"));
        text.split(&start).skip(1).map(|rest| rest.split('?').next().unwrap().into()).collect()
    }

    /// Presses a button of a run's page as it is now.
    fn press(&self, page: &str, action: &str, form: &str) -> Answer {
        let seen = between(&self.get(page).is(200), "name=\"seen\" value=\"", '"');
        self.post(&format!("{page}/{action}"), &format!("seen={seen}&{form}"))
    }
}

#[track_caller]
fn between(text: &str, start: &str, end: char) -> String {
    text.split_once(start).unwrap().1.split(end).next().unwrap().into()
}

fn files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.is_dir() {
        true => files(&path),
        false => [(path.clone(), fs::read(path).unwrap())].into(),
    };
    paths.flat_map(read).collect()
}

fn add_fact(lab: &Lab) {
    let claim = "The run target calls go run";
    lab.loope(&["knowledge", "add", claim, "--file", "Makefile", "--contains", "go run main.go"])
        .exits(0);
}

fn create_loop(lab: &Lab) {
    let flags = ["--goal", TASK, "--verify-cmd", CHECK, "--score-cmd", "cat turn.txt || echo 0"];
    lab.loope(&[&["loop", "create", "tidy"], &flags[..]].concat()).exits(0);
    lab.agent("codex", &[r#"say '{"verdict": "pass", "decision": "continue", "next": "More."}'"#]);
}

fn loop_status(lab: &Lab) -> Value {
    lab.loope(&["loop", "status", "tidy", "--json"]).json()
}

#[test]
fn only_the_boards_own_requests_are_answered() {
    let lab = Lab::new();
    lab.run(&["--approve", "start"]).exits(3);
    let (board, before) = (Board::serve(&lab), files(&lab.dir));
    let (host, token) = (format!("host: {}", board.host), &board.token);
    for target in
        ["/", "/board.js", "/new", "/plans/a", RUN, "/?token=", &format!("/?token={}", &token[1..])]
    {
        assert!(!board.send(&format!("GET {target}"), &host, "").is(403).contains(token));
    }
    board.send(&format!("GET /?token={token}"), "host: board.example", "").is(403);
    let form = format!("seen={}", lab.record()["updated_at_ms"]);
    for origin in ["", "\r\norigin: null", "\r\norigin: http://board.example"] {
        let of_runs = "approve tell steer follow-up land pr send-back end".split(' ');
        let others = ["/runs", "/knowledge/1/restore"].map(String::from);
        for path in of_runs.map(|action| format!("{RUN}/{action}")).chain(others) {
            let request = format!("POST {path}?token={token}");
            board.send(&request, &format!("{host}{origin}"), &form).is(403);
        }
    }
    board.own("DELETE", RUN, "").is(405);
    board.post(&format!("{RUN}/approve"), &"x".repeat((1 << 20) + 1)).is(413);
    board.press(RUN, "approve", &format!("message={}", "x".repeat(70_000))).is(409);
    board.post(&format!("{RUN}/approve"), "seen=1").is(409);
    assert!(board.get("/").is(200).contains("content-security-policy: default-src 'none'"));
    assert!(files(&lab.dir) == before);
}

#[test]
fn looking_changes_nothing() {
    let lab = Lab::new();
    let (board, before) = (Board::serve(&lab), files(&lab.dir));
    assert!(board.get("/").is(200).contains("loope run"));
    assert!(board.get("/knowledge").is(200).contains("loope knowledge add"));
    assert!(files(&lab.dir) == before && !lab.dir.join(".loope").exists());

    lab.run(&["--approve", "result"]).exits(3);
    add_fact(&lab);
    create_loop(&lab);
    // `knowledge check` would now delete the fact.
    lab.commit(&[("Makefile", "run:\n")]);
    let before = files(&lab.dir);
    for page in ["/", RUN, "/loops/tidy", "/knowledge"] {
        board.get(page).is(200);
    }
    let seen = &lab.record()["updated_at_ms"];
    board.get(&format!("{RUN}/approve?seen={seen}")).is(404);
    board.get("/loops/tidy/pause").is(404);
    assert!(files(&lab.dir) == before);
}

#[test]
fn no_path_or_link_leads_out_of_the_records() {
    let lab = Lab::new();
    lab.run(&[]).exits(0);
    create_loop(&lab);
    let (board, run, outside) = (Board::serve(&lab), &lab.runs()[0], lab.root.join("outside"));
    lab.write(outside.join("result.md"), "PRIVATE");
    let mut record = lab.record();
    record["steps"][0]["dir"] = "../../../../outside".into();
    record["steps"][1]["dir"] = outside.to_str().into();
    record["steps"][2]["dir"] = "linked".into();
    lab.write(outside.join("output.log"), "PRIVATE");
    lab.write(run.join("run.json"), record.to_string());
    record["requirement"] = "PRIVATE".into();
    lab.write(outside.join("run.json"), record.to_string());
    fs::remove_file(run.join("report.md")).unwrap();
    let outputs = lab.dir.join(".loope/loops/tidy/outputs");
    fs::create_dir_all(&outputs).unwrap();
    for link in [run.join("report.md"), outputs.join("tick1-implement-result.md")] {
        symlink(outside.join("result.md"), link).unwrap();
    }
    symlink(&outside, run.join("linked")).unwrap();
    symlink(&outside, run.with_file_name("0002-linked")).unwrap();

    let up = "..%2F..%2F..%2F..%2F";
    let queries =
        ["tab=report", "step=1", "step=2", "step=3", &format!("tab={up}outside/result.md")];
    let others = [
        "/".into(),
        "/runs/0002-linked".into(),
        format!("{RUN}%2F{up}outside"),
        "/../outside/result.md".into(),
        "/loops/tidy".into(),
        format!("/loops/tidy?file=..%2F{up}outside/result.md"),
        format!("/loops/{up}outside"),
    ];
    for target in queries.map(|query| format!("{RUN}?{query}")).into_iter().chain(others) {
        let answer = board.get(&target);
        assert!(matches!(answer.status, 200 | 404) && !answer.text.contains("PRIVATE"), "{target}");
    }
    assert!(board.get(RUN).is(200).contains("+42"));
}

#[test]
fn a_huge_diff_comes_in_pages() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("seq 100000 199999 >big.txt; {FIX}")]);
    lab.run(&[]).exits(0);
    let board = Board::serve(&lab);
    let page = |number: usize| board.get(&format!("{RUN}?tab=changes&page={number}")).is(200);
    let pages: usize = between(&page(1), "Page 1 of ", '<').parse().unwrap();
    let lines: Vec<_> =
        (1..=pages).map(|number| page(number).matches("line added").count()).collect();
    assert!(pages > 5 && lines.iter().sum::<usize>() == 100_001, "{lines:?}");
    assert!(page(usize::MAX).contains("+199999"));
}

#[test]
fn old_runs_leave_the_board_and_are_found_by_search() {
    let lab = Lab::new();
    lab.run(&[]).exits(0);
    let board = Board::serve(&lab);
    assert!(board.get("/").is(200).contains(TASK));
    let mut record = lab.record();
    record["updated_at_ms"] = (record["updated_at_ms"].as_u64().unwrap() - 8 * 86_400_000).into();
    lab.write(lab.runs()[0].join("run.json"), record.to_string());
    assert!(!board.get("/").is(200).contains(TASK));
    assert!(board.get("/?q=ANSWER+make").is(200).contains(TASK));
    assert!(!board.get("/?q=question").is(200).contains(TASK));
}

#[test]
fn a_run_is_stopped_resumed_sent_back_and_rejected() {
    let lab = Lab::new();
    lab.agent("claude", &["think 'Reading the test.'; hang", EDIT]);
    let board = Board::serve(&lab);
    let running = lab.start(&["run", "--verify-cmd", CHECK, "--approve", "result", TASK]);
    wait_for("its activity shows", || board.get("/").text.contains("Reading the test."));
    assert_eq!(board.buttons(RUN), ["stop", "tell"]);
    board.post(&format!("{RUN}/stop"), "").is(200);
    running.finish().exits(130);

    assert_eq!(board.buttons(RUN)[0], "resume");
    board.press(RUN, "approve", "").is(409);
    assert!(board.press(RUN, "resume", "timeout=soon").is(409).contains("soon"));
    board.press(RUN, "resume", "").is(200);
    let waits = || board.buttons(RUN) == ["approve", "send-back", "end"];
    wait_for("it waits", waits);
    board.press(RUN, "resume", "").is(409);
    board.press(RUN, "send-back", "message=--say+why").is(200);
    wait_for("it waits again", waits);
    assert!(lab.prompts("claude")[2].contains("--say why"));
    board.press(RUN, "reject", "").is(409);
    board.press(RUN, "end", "").is(200);
    wait_for("it is rejected", || lab.record()["stop_reason"] == "rejected");
    assert!(!board.buttons(RUN).contains(&"resume".into()));
}

#[test]
fn the_board_and_the_terminal_raise_the_same_limit() {
    let lab = Lab::new();
    lab.agent("claude", &["hang", crate::lab::FIX]);
    lab.run(&["--idle-timeout", "1"]).exits(1).says("resume 0001 --idle-timeout 1m");
    assert_eq!(lab.record()["cause"], "idle_timeout");
    let board = Board::serve(&lab);
    assert!(board.get(RUN).is(200).contains(r#"name="idle-timeout" value="1m""#));
    board.press(RUN, "resume", "idle-timeout=1m").is(200);
    wait_for("the run converges", || lab.record()["converged"] == true);
    assert!(lab.read(lab.runs()[0].join("journal.jsonl")).contains(r#""idle_timeout":60.0"#));
}

#[test]
fn a_hint_that_no_agent_could_be_paid_for_is_not_called_a_success() {
    let lab = Lab::new();
    lab.agent("claude", &["put answer.txt 40; say Done."]);
    lab.run(&["--max-cost", "0.5"]).exits(1);
    assert_eq!(lab.record()["stop_reason"], "stalled");
    assert!(
        Board::serve(&lab).press(RUN, "steer", "message=Try").is(409).contains("did not go on")
    );
}

/// Presses Land on a run whose check prints `noise` and fails on the merged tree. Returns what the
/// board says: at once, or on the run's page if the landing took too long for the button.
fn failed_landing(noise: &str) -> String {
    let lab = Lab::new();
    lab.agent("claude", &[FIX, "say No."]);
    lab.run(&[]).exits(0);
    lab.commit(&[("tests/test_more.sh", &format!("echo '{noise}'; grep -qx 41 answer.txt\n"))]);
    let board = Board::serve(&lab);
    let answer = board.press(RUN, "land", "into=main");
    if answer.status == 409 {
        return answer.text.split_once("\r\n\r\n").unwrap().1.into();
    }
    wait_for("the failure shows", || board.get(RUN).text.contains("Not landed"));
    format!("Not landed{}", between(&board.get(RUN).text, "Not landed", '<'))
}

#[test]
fn what_a_check_prints_does_not_change_the_failure_that_the_board_shows() {
    let said = failed_landing("it is wrong");
    assert!(said.starts_with("Not landed: 0001-make-the-answer-42 is not proven"), "{said}");
    assert_eq!(failed_landing("error: Pushed too far"), said);
}

#[test]
fn a_refusal_reaches_the_board_with_its_remedy() {
    let lab = Lab::new();
    lab.run(&[]).exits(0);
    lab.write("answer.txt", "mine\n");
    let board = Board::serve(&lab);
    let edits = board.press(RUN, "land", "into=main").is(409);
    assert!(edits.ends_with("; commit or stash them, and land again"), "{edits}");
    let no_remote = board.press(RUN, "pr", "").is(409);
    assert!(no_remote.contains("\r\n\r\nno remote stands out to push to; add one"), "{no_remote}");
}

#[test]
fn a_server_outlives_its_binary_and_clients_that_never_read() {
    let lab = Lab::new();
    lab.run(&["--approve", "result"]).exits(3);
    let install = || {
        let script = format!("cp '{LOOPE}' ../new && mv ../new ../loope");
        assert!(lab.program("sh", &["-c", &script]).status().unwrap().success());
    };
    install();
    let board = Board::start(&lab, &["../loope", "serve"]);
    install();
    let stall = |_| {
        let mut stream = TcpStream::connect(&board.host).unwrap();
        // The server may have dropped it already.
        let _ = write!(stream, "GET /?token={} HTTP/1.1\r\n", board.token);
        stream
    };
    let stalled = Vec::from_iter((0..300).map(stall));
    board.press(RUN, "approve", "").is(200);
    wait_for("the run converges", || lab.record()["converged"] == true);
    stalled[0].set_nonblocking(true).unwrap();
    assert!(!stalled[0].peek(&mut [0]).is_err_and(|it| it.kind() == ErrorKind::WouldBlock));
}

#[test]
fn a_loop_is_run_paused_and_resumed() {
    let lab = Lab::new();
    create_loop(&lab);
    lab.agent("claude", &[&format!("think Busy.; await go$call; {EDIT}")]);
    let board = Board::serve(&lab);
    for tick in 1..=2 {
        assert_eq!(board.buttons("/loops/tidy"), ["resume"]);
        board.post("/loops/tidy/resume", "").is(200);
        wait_for("its activity shows", || board.get("/").text.contains("Busy."));
        assert_eq!(board.buttons("/loops/tidy"), ["pause"]);
        board.post("/loops/tidy/pause", "").is(200);
        lab.write(lab.state.join(format!("go{tick}")), "");
        wait_for("it has paused", || loop_status(&lab)["status"] == "paused");
        assert_eq!(loop_status(&lab)["iteration_count"], tick);
    }
    assert!(board.get("/loops/tidy").is(200).contains("Tick 2: 2, kept"));
}

#[test]
fn facts_and_lessons_are_removed() {
    let lab = Lab::new();
    add_fact(&lab);
    lab.write("test.log", "error: pool timed out\n");
    let lesson = ["--pattern", "pool timed out", "--fix", "Run make db", "--evidence", "test.log"];
    lab.loope(&[&["knowledge", "lesson"], &lesson[..]].concat()).exits(0);
    let board = Board::serve(&lab);
    for words in ["calls go run", "Run make db"] {
        let page = board.get("/knowledge").is(200);
        assert!(page.contains(words));
        board
            .post(&format!("/knowledge/{}", between(&page, "action=\"/knowledge/", '?')), "")
            .is(200);
        assert!(!lab.loope(&["knowledge", "list"]).exits(0).out.contains(words));
    }
}

#[test]
fn a_missed_mutant_is_marked_below_its_line_of_the_diff() {
    let lab = crate::mutants::lab();
    lab.run(&["--mutants", "2", "--max-iters", "1"]).exits(0);
    let board = Board::start(&lab, &[LOOPE, "serve"]);
    let page = board.get(&format!("/runs/{}?step=0", lab.record()["id"].as_str().unwrap())).is(200);
    let (before, after) = page.split_once("<li class=\"mutant\">").unwrap();
    assert!(before.rsplit("data-line=").next().unwrap().starts_with("\"6\""));
    assert!(after.contains("Every test passes") && !after.contains("class=\"mutant\""));
}

#[test]
fn the_demos_board_works_and_leaves_nothing() {
    let mut lab = Lab::new();
    let temp = lab.root.join("temp");
    fs::create_dir(&temp).unwrap();
    lab.env.insert("TMPDIR".into(), temp.display().to_string());
    let mut board = Board::start(&lab, &[LOOPE, "demo", "--serve"]);
    let page_of = |words: &str| {
        let search = || board.get(&format!("/?q={words}")).is(200);
        wait_for(words, || search().contains("href=\"/runs/"));
        format!("/runs/{}", between(&search(), "href=\"/runs/", '?'))
    };
    board.press(&page_of("e-mail+waiting"), "approve", "").is(200);
    board.press(&page_of("escape+iterations"), "resume", "max-iters=3").is(200);
    page_of("e-mail+converged");
    page_of("escape+converged");
    board.press(&page_of("shouts+converged"), "land", "into=main").is(200);
    assert!(board.get(&page_of("shouts+landed")).is(200).contains('$'));
    assert!(board.get(&page_of("faster+waiting")).is(200).contains("test_lower.sh"));
    let set = board.get(&page_of("postage+not+chosen")).is(200);
    assert_eq!(set.matches("id=\"candidate-").count(), 3);
    assert!(set.contains("wins: the reviewer picked it") && set.contains("and fails on"), "{set}");
    wait_for("the plan is held up", || board.get("/plans/csv").text.contains("blocked by 3"));
    wait_for("a lesson is learned", || board.get("/knowledge").text.contains("tr -cs"));

    kill_process(Pid::from_child(&board.server.child), Signal::INT).unwrap();
    wait_for("the demo ends", || board.server.child.try_wait().unwrap().is_some());
    assert!(board.server.child.wait().unwrap().success());
    assert_eq!(fs::read_dir(temp).unwrap().count(), 0);
}

#[test]
#[ignore = "needs gh"]
fn real_gh_brings_a_strangers_issue_to_the_board_as_text() {
    let team = Team::new();
    let body = format!("<!-- hidden --><img src=x>{} the end", " word".repeat(10_000));
    team.open(13, "Make the answer 42", post("reader", &body), &[]);
    team.run("13").exits(3);
    let board = Board::serve(&team.lab);
    let page = board.get(RUN).is(200);
    assert!(page.contains("&lt;!-- hidden --&gt;&lt;img src=x&gt;"));
    assert!(page.contains("word the end") && page.contains("/acme/shop/issues/13\" rel="));
    board.press(RUN, "end", "");
    wait_for("the run has ended", || team.lab.record()["stop_reason"] == "rejected");
}
