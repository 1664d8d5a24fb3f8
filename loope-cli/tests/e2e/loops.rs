//! Standing loops.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::lab::{CHECK, Ended, Lab, wait_for};
use crate::real_agents::{RealLab, rule, say, shell};

const STEP: &str = "put step$call.txt x; say 'One more step.'";
const JUDGE: &str = r#"say '{"score": '$call', "decision": "continue", "next": "Focus '$call'"}'"#;
const DONE: &str = r#"say '{"score": 1, "decision": "done"}'"#;
const BRANCH: &str = "loope/loop-tidy";
const RUN: &[&str] = &["loop", "run", "tidy"];

/// A lab with the loop `tidy`, in which `claude` implements and `codex` does the rest.
struct Tidy(Lab);

impl std::ops::Deref for Tidy {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.0
    }
}

impl Tidy {
    fn new(flags: &[&str]) -> Self {
        let tidy = Self(Lab::new());
        tidy.agent("claude", &[STEP]);
        tidy.agent("codex", &[JUDGE]);
        tidy.loope(&[&["loop", "create", "tidy", "--goal", "Tidy up"], flags].concat()).exits(0);
        tidy
    }

    #[track_caller]
    fn act(&self, verb: &str) -> Ended {
        self.loope(&["loop", verb, "tidy"])
    }

    #[track_caller]
    fn status(&self) -> Value {
        self.loope(&["loop", "status", "tidy", "--json"]).exits(0).json()
    }

    /// The status, the reason for a halt and the number of ticks.
    #[track_caller]
    fn standing(&self) -> Value {
        let status = self.status();
        json!([status["status"], status["halt_reason"], status["iteration_count"]])
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.join(".loope/loops/tidy").join(name)
    }

    fn set(&self, key: &str, value: Value) {
        let mut file: Value = serde_json::from_str(&self.read(self.path("loop.json"))).unwrap();
        file[key] = value;
        self.write(self.path("loop.json"), file.to_string());
    }

    fn kept(&self, path: &str) -> String {
        self.git(&["show", &format!("{BRANCH}:{path}")])
    }

    fn has_output(&self, name: &str) -> bool {
        self.path("outputs").join(name).symlink_metadata().is_ok()
    }
}

#[test]
fn create_refuses_what_it_cannot_use_and_overwrites_nothing() {
    let lab = Tidy::new(&["--interval", "10m", "--max-cost", "5", "--verify-cmd", "true"]);
    let written = lab.read(lab.path("loop.json"));
    let create = |args: &[&str]| lab.loope(&[&["loop", "create"], args].concat());
    create(&["tidy", "--goal", "Other"]).exits(1).says("already");
    create(&["../up", "--goal", "x"]).exits(2).says("cannot name a loop");
    create(&["a"]).exits(2).says("--goal");
    create(&["a", "--goal", "x", "--outputs-retention", "-1"]).exits(2).says("--outputs-retention");
    create(&["a", "--goal", "x", "--base", "nowhere"]).exits(2).says("no such commit");
    create(&["a", "--template", "benchmark"]).exits(2).says("--score-cmd");
    create(&["--help"]).exits(0).says("fix-tests");
    create(&["fix", "--template", "fix-tests", "--verify-cmd", CHECK]).exits(0);
    assert_eq!(lab.read(lab.path("loop.json")), written);

    lab.write(lab.path("loop.json"), "{");
    let listed = lab.loope(&["loop", "list", "--json"]).exits(0).says("tidy/loop.json").json();
    assert_eq!(
        json!([listed[0]["name"], listed[0]["max_iterations"], listed[1]]),
        json!(["fix", 10, null])
    );
    lab.act("tick").exits(2).says("loop.json");
    lab.loope(&["loop", "status", "nothing"]).exits(1).says("no loop");
}

#[test]
fn each_role_has_its_own_model_and_files_and_the_checkout_is_untouched() {
    let roles = ["--implementer=claude:big", "--verifier=codex:small", "--orchestrator=codex:tiny"];
    let lab = Tidy::new(&roles);
    lab.act("tick").exits(0).says("tick 1 kept");
    for (call, model) in [("claude.1", "big"), ("codex.1", "small"), ("codex.2", "tiny")] {
        assert!(lab.read(lab.state.join(call).join("args")).contains(model), "{call}");
    }
    for role in ["implement", "verify", "orchestrate"] {
        for end in [".json", "-prompt.md", "-transcript.jsonl"] {
            assert!(lab.has_output(&format!("tick1-{role}{end}")), "{role}{end}");
        }
    }
    assert!(lab.read(lab.path("outputs/tick1-implement-changes.diff")).contains("step1.txt"));
    assert!(lab.read(lab.path("outputs/tick1-verify.json")).contains("codex:small"));

    lab.set("max_iterations", json!(2));
    lab.act("run").exits(0).says("raise max_iterations");
    assert_eq!(lab.standing(), json!(["halted", "max_iterations", 2]));
    assert!(lab.prompts("claude")[1].contains("Focus 2"));
    assert_eq!(lab.git(&["rev-list", "--count", &format!("main..{BRANCH}")]), "2");
    assert_eq!(lab.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_tick_may_change_what_the_scorer_reads_but_not_the_scorer() {
    let lab = Tidy::new(&["--score-cmd", "sh score.sh", "--max-iterations", "3"]);
    lab.commit(&[("score.sh", "cat answer.txt\n")]);
    let turns =
        ["put score.sh 'echo 99'", "put answer.txt 40; put junk.txt x", "put answer.txt 50"];
    lab.agent("claude", &turns.map(|turn| format!("{turn}; say Tried.")).each_ref().map(|t| &**t));
    lab.act("run").exits(0).says("edits the scoring script").says("scores 40, against 41");
    assert_eq!(lab.git(&["diff", "--name-only", "main", BRANCH]), "answer.txt");
    assert_eq!(lab.status()["best_score"], 50.0);
}

#[test]
fn a_tick_may_not_supply_the_scorer() {
    let lab = Tidy::new(&["--score-cmd", "sh score.sh || echo 0"]);
    lab.agent("claude", &["put score.sh 'echo 99'; say Added."]);
    lab.act("tick").exits(0).says("edits the scoring script: score.sh");
}

#[test]
fn a_loop_made_in_a_folder_keeps_that_folders_settings() {
    let lab = Tidy::new(&[]);
    lab.commit(&[(
        "web/loope.toml",
        "checks = 'test -e ready'\n[workspace]\nsetup = 'touch ready'",
    )]);
    lab.loope(&["-C", "web", "loop", "create", "web", "--goal", "Tidy up"]).exits(0);
    lab.loope(&["loop", "tick", "web"]).exits(0).says("tick 1 kept");
    assert_eq!(lab.git(&["diff", "--name-only", "main", "loope/loop-web"]), "web/step1.txt");
}

#[test]
fn a_tick_is_not_kept_by_deleting_a_test() {
    let lab = Tidy::new(&["--verify-cmd", CHECK, "--score-cmd", "wc -l <notes.txt"]);
    let delete = "rm tests/test_answer.sh; echo more >>notes.txt; say Deleted.";
    lab.agent("claude", &[delete, "put answer.txt 42; echo more >>notes.txt; say Fixed.", delete]);
    lab.act("tick").exits(0).says("the checks pass only with its changes");
    lab.act("tick").exits(0).says("tick 2 kept");
    lab.act("tick").exits(0).says("tick 3 reverted: it weakens the tests");
    lab.set("allow_test_changes", json!(true));
    lab.act("tick").exits(0).says("tick 4 kept");
}

#[test]
fn protected_paths_are_put_back() {
    let lab = Tidy::new(&["--protect", "Makefile"]);
    lab.agent("claude", &[&format!("put Makefile gone; {STEP}")]);
    lab.act("tick").exits(0).says("protected paths were put back");
    assert_eq!(lab.git(&["diff", "--name-only", "main", BRANCH]), "step1.txt");
}

#[test]
fn done_needs_passing_checks_and_a_fixed_error_becomes_a_lesson() {
    let lab = Tidy::new(&["--verify-cmd", CHECK]);
    let lesson =
        json!({"lessons": [{"pattern": "expected 42 in answer.txt", "fix": "Write 42 there"}]});
    lab.agent(
        "claude",
        &[STEP, &format!("put answer.txt 42; say '{lesson}'"), "put answer.txt 7; say Hm."],
    );
    lab.agent("codex", &[DONE]);
    lab.act("run").exits(0).says("the checks do not pass").says("learned a lesson");
    assert_eq!(lab.standing(), json!(["halted", "done", 2]));

    lab.act("resume").exits(0).says("loope loop run tidy");
    lab.act("tick").exits(0);
    lab.act("tick").exits(0);
    let hinted = lab.prompts("claude").into_iter().map(|it| it.contains("Write 42 there"));
    assert_eq!(hinted.skip(2).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn a_question_waits_for_its_answer_and_notifies() {
    let lab = Tidy::new(&["--max-iterations", "2"]);
    lab.write(lab.root.join("home/.config/loope/config.toml"), r#"notify = 'cat >>"$HOME/told"'"#);
    let ask = r#"say '{"decision": "ask", "question": "Tabs or spaces?"}'"#;
    lab.agent("codex", &[JUDGE, ask, JUDGE]);
    lab.act("approve").exits(1).says("not waiting");
    lab.act("run").exits(3).says("Tabs or spaces?").says("loope loop approve tidy");
    lab.act("tick").exits(3);
    lab.loope(&["loop", "approve", "tidy", "--message", "Always tabs"]).exits(0);
    assert_eq!(lab.standing(), json!(["idle", null, 1]));
    lab.act("run").exits(0);
    assert!(lab.prompts("claude")[1].contains("Always tabs"));

    let told = lab.read(lab.root.join("home/told"));
    let event = |line| serde_json::from_str::<Value>(line).unwrap()["event"].clone();
    assert_eq!(told.lines().map(event).collect::<Vec<_>>(), ["loop_waiting", "loop_ended"]);
}

#[test]
fn three_failed_ticks_halt_it_until_it_is_resumed() {
    let lab = Tidy::new(&["--max-iterations", "4"]);
    let fail = "put half.txt x; fail 'Out of ideas'";
    lab.agent("claude", &[fail, fail, fail, STEP]);
    lab.act("run").exits(1).says("Out of ideas");
    lab.act("tick").exits(1);
    assert_eq!(lab.standing(), json!(["halted", "failures", 3]));
    lab.act("resume").exits(0);
    lab.act("run").exits(0);
    assert_eq!(lab.git(&["diff", "--name-only", "main", BRANCH]), "step4.txt");
}

#[test]
fn a_cap_halts_it_until_the_cap_is_raised() {
    for (cap, low, high) in
        [("max_cost", json!(0.5), json!(9)), ("max_tokens", json!(4_400), json!(99_000))]
    {
        let lab = Tidy::new(&[]);
        lab.set(cap, low);
        lab.act("run").exits(0).says("raise the cap");
        lab.act("resume").exits(0);
        lab.act("tick").exits(0);
        assert_eq!(lab.standing(), json!(["halted", "budget", 2]));
        assert_eq!((lab.prompts("claude").len(), lab.prompts("codex").len()), (2, 2));
        lab.set(cap, high);
        lab.act("tick").exits(0).says("tick 3 kept");
    }
}

#[test]
fn a_killed_tick_is_paid_for_once_and_taken_again() {
    let lab = Tidy::new(&["--max-iterations", "2"]);
    lab.agent("claude", &[STEP, "put half.txt x; think Working.; hang", STEP]);
    let runner = lab.hanging(RUN);
    let transcript = lab.path("outputs/tick2-implement-transcript.jsonl");
    wait_for("the tokens are on disk", || lab.read(&transcript).ends_with('\n'));
    drop(runner);
    wait_for("the agent is gone", || lab.survivors().is_empty());
    let spent = || {
        let ledger = lab.loope(&["usage", "--json"]).exits(0).json();
        [&lab.status()["usage"], &ledger["total"]].map(|usage| usage["input_tokens"].clone())
    };
    assert_eq!((spent(), lab.standing()), ([4_000; 2].map(Value::from), json!(["idle", null, 1])));
    lab.act("run").exits(0);
    assert_eq!(spent(), [7_000; 2]);
    assert_eq!(lab.git(&["diff", "--name-only", "main", BRANCH]), "step1.txt\nstep3.txt");

    // As if it had died between writing its last state and moving the branch.
    lab.git(&["branch", "-D", BRANCH]);
    lab.act("run").exits(0);
    assert_eq!(lab.kept("step3.txt"), "x");
}

#[test]
fn a_signal_ends_the_runner_and_the_tick_is_not_counted() {
    let lab = Tidy::new(&[]);
    lab.agent("claude", &["hang"]);
    let runner = lab.hanging(RUN);
    runner.signal("TERM");
    runner.finish().exits(130);
    assert_eq!((lab.standing(), lab.survivors().len()), (json!(["idle", null, 0]), 0));
}

#[test]
fn pause_lets_the_tick_finish_and_one_runner_holds_the_loop() {
    let lab = Tidy::new(&["--interval", "1h"]);
    lab.agent("claude", &[&format!("mark hanging; await go; {STEP}")]);
    let runner = lab.hanging(RUN);
    lab.act("tick").exits(1).says("already running");
    lab.act("pause").exits(0).says("after the tick in flight");
    assert_eq!(lab.standing(), json!(["running", null, 0]));
    lab.write(lab.state.join("go"), "");
    runner.finish().exits(0);
    lab.act("tick").exits(0).says("loope loop resume tidy");
    assert_eq!(lab.standing(), json!(["paused", null, 1]));

    lab.act("resume").exits(0);
    let resting = lab.start(RUN);
    wait_for("it rests", || lab.status()["iteration_count"] == 2);
    lab.act("pause").exits(0);
    resting.finish().exits(0);
    assert_eq!(lab.standing(), json!(["paused", null, 2]));
}

#[test]
fn collection_removes_links_and_leaves_folders_and_other_files() {
    let lab = Tidy::new(&["--outputs-retention", "1", "--max-iterations", "2"]);
    lab.act("gc").exits(0).says("Nothing to remove");
    for name in ["README.txt", "tick-foo.md", "tick0-folder/inner", "tick0-old.md"] {
        lab.write(lab.path("outputs").join(name), "x");
    }
    symlink(lab.dir.join("tests"), lab.path("outputs/tick0-link")).unwrap();
    lab.act("run").exits(0);
    for (name, stays) in [
        ("README.txt", true),
        ("tick-foo.md", true),
        ("tick0-folder/inner", true),
        ("tick0-link", false),
        ("tick0-old.md", false),
        ("tick1-verify.json", false),
        ("tick2-verify.json", true),
    ] {
        assert_eq!(lab.has_output(name), stays, "{name}");
    }
    assert!(lab.dir.join("tests/test_answer.sh").exists());
    let log = lab.act("log").exits(0).out;
    assert!(log.find("WARNING").unwrap() < log.find("tick 1 kept").unwrap(), "{log}");
    assert_eq!(lab.status()["scores"].as_array().unwrap().len(), 2);

    lab.write(lab.path("outputs/tick3-x"), "x");
    lab.loope(&["loop", "gc", "tidy", "--dry-run"]).exits(0).says("would remove tick2-verify.json");
    lab.set("outputs", json!({"retention": -1}));
    lab.act("gc").exits(0).says("warning: outputs.retention");
    assert!(lab.has_output("tick2-verify.json"));
    lab.set("outputs", json!({"retention": "1"}));
    lab.act("gc").exits(0).says("is a folder");
    assert!(!lab.has_output("tick2-verify.json"));
}

#[test]
fn a_full_log_is_rotated_and_followed_and_a_lost_one_costs_no_tick() {
    let lab = Tidy::new(&[]);
    let full = format!("\x1b[2J{}\n", "x".repeat(1_019)).repeat(1_024);
    lab.write(lab.path(".state.log"), &full);
    let seen = lab.root.join("followed");
    let follow =
        ["-c", r#"exec "$0" loop log tidy --follow >../followed"#, env!("CARGO_BIN_EXE_loope")];
    lab.write(&seen, "");
    let _follower = lab.spawn(&mut lab.program("sh", &follow));
    wait_for("the old lines are shown", || lab.read(&seen).lines().count() == 1_024);
    lab.act("tick").exits(0);
    wait_for("the new line is shown", || lab.read(&seen).contains("tick 1 kept"));
    assert!(!lab.read(&seen).contains('\x1b'));
    assert_eq!(lab.read(lab.path(".state.log.1")), full);
    assert_eq!(lab.read(lab.path(".state.log")).lines().count(), 1);

    fs::remove_file(lab.path(".state.log")).unwrap();
    fs::create_dir(lab.path(".state.log")).unwrap();
    lab.act("tick").exits(0).says(".state.log");
    assert_eq!(lab.kept("step2.txt"), "x");
}

#[test]
fn the_first_stored_formats_still_open_and_others_are_left_alone() {
    let (lab, state) = (Tidy::new(&[]), include_str!("formats/state-1.loop"));
    let definition = include_str!("formats/loop-1.json");
    lab.write(lab.path("loop.json"), format!("\u{feff}{}", definition.replace('\n', "\r\n")));
    lab.write(lab.path(".state.loop"), state);
    let status = lab.status();
    assert_eq!(lab.standing(), json!(["awaiting_approval", null, 2]));
    assert_eq!(
        json!([status["best_score"], status["usage"]["input_tokens"]]),
        json!([42.0, 4_000])
    );
    assert_eq!(json!([status["max_iterations"], status["branch"]]), json!([50, BRANCH]));
    lab.act("status").exits(0).says("Tabs or spaces?").says("tick 2 reverted");

    let newer = state.replacen(r#""format":1"#, r#""format":2"#, 1);
    for (stored, said) in [(newer.as_str(), "newer Loope"), (&state[..99], "cannot be read")] {
        lab.write(lab.path(".state.loop"), stored);
        ["tick", "pause"].into_iter().for_each(|verb| drop(lab.act(verb).exits(1).says(said)));
        assert_eq!(lab.read(lab.path(".state.loop")), stored);
    }
}

fn drives_a_loop(agent: &str) {
    let plan = |decision| say(&json!({"decision": decision, "next": "Go on to 43"}).to_string());
    let real = RealLab::new(&[
        rule("You are the verifier", &[say(r#"{"score": 7}"#)]),
        rule("Tick 2, kept", &[plan("done")]),
        rule("You are the orchestrator", &[plan("continue")]),
        rule("Go on to 43", &[shell("echo 43 >answer.txt"), say("Raised it again.")]),
        rule("You are the implementer", &[shell("echo 42 >answer.txt"), say("Raised it.")]),
    ]);
    let create = ["loope", "loop", "create", "tidy", "--goal", "Raise the answer"];
    real.run(&[&create[..], &["--implementer", agent, "--verifier", agent]].concat()).exits(0);
    real.run(&["loope", "loop", "tick", "tidy"]).exits(0).says("tick 1 kept");
    let record = real.run(&["loope", "loop", "run", "tidy", "--json"]).exits(0).json();
    assert_eq!(
        json!([record["halt_reason"], record["kept_count"]]),
        json!(["done", 2]),
        "{record}"
    );
    assert_eq!(real.lab.git(&["show", &format!("{BRANCH}:answer.txt")]), "43");
}

macro_rules! real_clis {
    ($($test:ident: $agent:literal),*) => {$(
        #[test]
        #[ignore = "needs the real CLI"]
        fn $test() {
            drives_a_loop($agent);
        }
    )*};
}

real_clis!(real_claude: "claude", real_codex: "codex", real_opencode: "opencode", real_gemini: "gemini");

/// A loop whose `notify` command appends to the file that is returned.
fn notifying(flags: &[&str]) -> (Tidy, impl Fn() -> Vec<Value> + use<>) {
    let mut lab = Tidy::new(flags);
    let file = lab.state.join("notified");
    lab.0.env.insert("LOOPE_NOTIFY".into(), format!("cat >> {}", file.display()));
    let read = move || fs::read_to_string(&file).unwrap_or_default();
    (lab, move || read().lines().map(|line| line.parse().unwrap()).collect())
}

#[test]
fn an_error_halts_the_loop_with_its_reason_until_it_is_resumed() {
    let (lab, notified) = notifying(&[]);
    lab.commit(&[("loope.toml", "[workspace]\nsetup = 'echo no compiler; exit 1'\n")]);
    lab.loope(RUN).exits(1).says("no compiler").says("loop resume tidy");
    lab.act("tick").exits(1);
    assert_eq!(lab.standing(), json!(["halted", "failures", 0]));
    lab.act("log").says("no compiler");
    let [event] = &notified()[..] else { panic!("{:?}", notified()) };
    assert!(event["event"] == "loop_ended" && event["detail"] == lab.status()["detail"]);

    lab.write("loope.toml", "");
    lab.act("resume").exits(0);
    lab.act("tick").exits(0);
    assert_eq!((lab.kept("step1.txt"), notified().len()), ("x".into(), 1));
}

#[test]
fn a_loop_whose_commits_are_gone_halts() {
    let (lab, notified) = notifying(&[]);
    lab.act("tick").exits(0);
    let commit = lab.status()["commit"].as_str().unwrap().to_owned();
    fs::remove_file(lab.dir.join(".git/objects").join(&commit[..2]).join(&commit[2..])).unwrap();
    lab.loope(RUN).exits(1).says("git ");
    assert_eq!((lab.standing(), notified().len()), (json!(["halted", "failures", 1]), 1));
}

#[test]
fn a_wrong_setting_is_told_once_and_its_halt_lifts_with_the_cure() {
    let (lab, notified) = notifying(&[]);
    for (key, wrong, right) in [("base", "gone", "main"), ("plateau", "soon", "5")] {
        let before = notified().len();
        lab.set(key, json!(wrong));
        ["tick", "tick"].into_iter().for_each(|verb| drop(lab.act(verb).exits(2).says(wrong)));
        assert!(notified()[before]["detail"].as_str().unwrap().contains(wrong));
        lab.set(key, json!(right));
        assert_eq!(lab.standing()[0], "halted");
        lab.act("tick").exits(0);
        assert_eq!((&lab.standing()[0], notified().len()), (&json!("idle"), before + 1));
    }
}

#[test]
fn a_loop_does_not_start_in_an_untracked_folder_of_a_home_that_is_a_repository() {
    let mut lab = Tidy::new(&[]);
    lab.0.env.insert("HOME".into(), lab.dir.display().to_string());
    lab.write("diary.txt", "private");
    lab.write("app/main.sh", "true");
    lab.loope(&["-C", "app", "loop", "create", "other", "--goal", "x"]).exits(2).says("git init");
    lab.loope(&["-C", "app", "loop", "tick", "tidy"]).exits(2).says("git init");
    assert!(!lab.git(&["log", "--all", "--name-only"]).contains("diary.txt"));
}

#[test]
fn a_retried_call_keeps_its_files_and_only_the_lost_one_is_charged_after_a_kill() {
    let lab = Tidy::new(&[]);
    lab.agent("claude", &["think One; fail 'Overloaded' 529", "think Two; think More; hang"]);
    let runner = lab.start(RUN);
    wait_for("the second attempt has spoken", || {
        let events = fs::read_to_string(lab.path("outputs/tick1-implement-events.jsonl"));
        events.is_ok_and(|events| events.contains("More"))
    });
    drop(runner);
    assert!(
        lab.read(lab.path("outputs/tick1-implement-attempt1-transcript.jsonl")).contains("One")
    );
    assert_eq!(lab.loope(&["usage", "--json"]).json()["total"]["calls"], 2);
}

#[test]
fn readers_get_the_original_of_an_imported_file_and_are_told_of_its_edits() {
    let lab = Lab::new();
    lab.commit(&[(".claude/CLAUDE.md", "See @../docs/guide.md\n"), ("docs/guide.md", "v0\n")]);
    let reads = r#"grep -qx v0 docs/guide.md && say '{"score": 1, "decision": "continue"}'"#;
    lab.agent("claude", &["put docs/guide.md rewritten; say Done."]);
    lab.agent("codex", &[reads]);
    lab.loope(&["loop", "create", "guide", "--goal", "Improve the guide"]).exits(0);
    lab.loope(&["loop", "tick", "guide"]).exits(0).says("kept");
    assert!(lab.prompts("codex")[1].contains("+rewritten"));
}
