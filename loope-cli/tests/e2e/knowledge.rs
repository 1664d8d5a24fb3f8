//! Project memory: facts, lessons and Claude Code's hooks.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::lab::{BLOCK, Ended, FIX, Lab, PASS};
use crate::real_agents::{RealLab, rule, say, shell};

const CLAIM: &str = "The run target calls go run main.go";
const FAILURE: &str = "FAIL: expected 42 in answer.txt";
const FACTS: &str = ".loope/knowledge/facts.json";
const LESSONS: &str = ".loope/knowledge/lessons.json";

#[track_caller]
fn knowledge(lab: &Lab, args: &[&str]) -> Ended {
    lab.loope(&[&["knowledge"], args].concat())
}

#[track_caller]
fn fed(lab: &Lab, args: &[&str], input: impl AsRef<[u8]>) -> Ended {
    let file = lab.root.join("input");
    fs::write(&file, input).unwrap();
    let mut command = lab.command(&[&["knowledge"], args].concat());
    lab.spawn(command.stdin(File::open(file).unwrap())).finish()
}

fn add_fact(lab: &Lab) -> Ended {
    knowledge(lab, &["add", CLAIM, "--file", "Makefile", "--contains", "go run main.go"])
}

fn add_lesson(lab: &Lab) -> Ended {
    fed(lab, &["lesson", "--pattern", FAILURE, "--fix", "Count again", "--evidence", "-"], FAILURE)
}

#[track_caller]
fn listed(lab: &Lab, kind: &str, key: &str) -> Vec<Value> {
    let list = knowledge(lab, &["list", "--json"]).exits(0).json();
    list[kind].as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

fn injected(lab: &Lab) -> String {
    knowledge(lab, &["prompt"]).exits(0).out
}

/// A turn that makes `edits` and ends with `answer`.
fn turn(edits: &str, answer: Value) -> String {
    format!("{edits}; say '{answer}'")
}

#[test]
fn a_fact_is_withheld_on_a_side_branch_follows_its_text_and_is_deleted_on_the_default_one() {
    let lab = Lab::new();
    add_fact(&lab).exits(0);
    lab.git(&["switch", "-qc", "side"]);
    lab.commit(&[("Makefile", "run:\n\tcargo run\n")]);
    knowledge(&lab, &["check"]).exits(0).says("1 withheld");
    assert_eq!(
        (injected(&lab), listed(&lab, "facts", "state")),
        ("".into(), vec!["refuted".into()])
    );

    lab.git(&["switch", "-q", "main"]);
    lab.git(&["mv", "Makefile", "GNUmakefile"]);
    lab.commit(&[]);
    assert!(injected(&lab).contains("main.go (GNUmakefile)"));

    lab.commit(&[("GNUmakefile", "run:\n\tcargo run\n")]);
    knowledge(&lab, &["check"]).exits(0).says("deleted").says(CLAIM);
    assert!(listed(&lab, "facts", "id").is_empty());
}

#[test]
fn the_prompts_budget_is_read_like_the_setting() {
    let lab = Lab::new();
    add_fact(&lab).exits(0);
    let prompt = |budget| knowledge(&lab, &["prompt", "--budget", budget]);
    prompt("0").exits(0).says(CLAIM);
    assert_eq!([prompt("off").exits(0).out, prompt("5").exits(0).out], ["", ""]);
    prompt("lots").exits(2).says("--budget");
}

#[test]
fn each_refusal_gives_its_reason() {
    let lab = Lab::new();
    lab.commit(&[(".gitignore", "local\n"), ("local", "go run main.go\n")]);
    fs::write(lab.root.join("elsewhere"), "go run main.go\n").unwrap();
    std::os::unix::fs::symlink(lab.root.join("elsewhere"), lab.dir.join("link")).unwrap();
    for (claim, file, text, reason) in [
        (CLAIM, "Makefile", "go run server.go", "does not contain"),
        (CLAIM, "Makefile", "go", "too short"),
        ("Switched to type.fit", "Makefile", "go run main.go", "shares no"),
        (CLAIM, "link", "go run main.go", "inside the project"),
        (CLAIM, "local", "go run main.go", "ignores"),
    ] {
        knowledge(&lab, &["add", claim, "--file", file, "--contains", text]).exits(1).says(reason);
    }
    knowledge(&lab, &["add", CLAIM, "--file", "Makefile"]).exits(2);
    knowledge(&lab, &["add", "It is false", "--command", "false"]).exits(1).says("exit 1");
    let lesson = |pattern| ["lesson", "--pattern", pattern, "--fix", "Retry", "--evidence", "-"];
    fed(&lab, &lesson("error"), "error: pool dry").exits(1).says("generic");
    fed(&lab, &lesson("disk wet"), "error: pool dry").exits(1).says("does not occur");
    assert_eq!(knowledge(&lab, &["list"]).exits(0).says("Nothing is known").out, "");
}

#[test]
fn a_run_teaches_what_it_proved_and_the_next_one_is_told() {
    let lab = Lab::new();
    let lesson = |pattern| json!({"tool": "sh", "pattern": pattern, "fix": "Count again"});
    let fact = json!({"claim": CLAIM, "check": {"file": "Makefile", "contains": "go run main.go"}});
    let unfixed = turn("put answer.txt 40", json!({"lessons": [lesson("42 in answer.txt")]}));
    let answer =
        json!({"facts": [fact, "Fixed it"], "lessons": [3, lesson(FAILURE), lesson("pool dry")]});
    lab.agent("claude", &[&unfixed, &turn("put answer.txt 42", answer), FIX]);
    lab.run(&[]).exits(0);
    assert_eq!(listed(&lab, "lessons", "pattern"), [FAILURE]);

    lab.run(&[]).exits(0);
    let prompt = &lab.prompts("claude")[2];
    assert!(prompt.contains(CLAIM) && prompt.contains("Count again"), "{prompt}");
    assert_eq!(listed(&lab, "lessons", "hits"), [1]);
}

#[test]
fn a_lesson_waits_for_its_error_and_memory_that_is_off_is_untouched() {
    let lab = Lab::new();
    lab.commit(&[("answer.txt", "42\n")]);
    add_lesson(&lab).exits(0);
    let (wrong, right) = ("put answer.txt 40; say Done.", &*format!("put why.txt x; {FIX}"));
    lab.agent("claude", &[wrong, right, wrong, right]);
    lab.run(&[]).exits(0);
    let before = lab.read(LESSONS);
    lab.run(&["--knowledge-budget", "off"]).exits(0);
    lab.run(&["--dry-run"]);
    let shown: Vec<_> = lab.prompts("claude").iter().map(|it| it.contains("Count again")).collect();
    assert_eq!((shown, lab.read(LESSONS)), (vec![false, true, false, false], before));
}

#[test]
fn a_rule_is_learned_from_a_review_shown_only_on_a_hit_and_retired() {
    let lab = Lab::new();
    (0..2).for_each(|n| lab.commit(&[("Makefile", &format!("run{n}:\n"))]));
    let rule = |text, changed| json!({"rule": text, "trigger": {"changed": changed, "without": "why.txt"}});
    let rules = [rule("Explain answers", "answer.txt"), rule("Noisy", "*"), rule("Idle", "*.md")];
    let explained = "put answer.txt 42; put why.txt because";
    lab.agent(
        "claude",
        &[FIX, &turn(explained, json!({"lessons": rules})), &turn(explained, json!({})), FIX],
    );
    lab.agent("codex", &[BLOCK, PASS]);
    lab.run(&[]).exits(0);
    assert_eq!(listed(&lab, "lessons", "rule"), ["Explain answers"]);

    for _ in 0..4 {
        lab.run(&[]).exits(0);
    }
    let shown: Vec<_> =
        lab.prompts("codex").iter().map(|it| it.contains("Explain answers")).collect();
    assert_eq!(shown[2..], [false, true, true, true]);
    assert!(lab.record()["notes"].to_string().contains("retired"));
    assert!(listed(&lab, "lessons", "id").is_empty());
}

#[test]
fn an_agent_cannot_write_to_the_memory_from_inside_its_step() {
    let lab = Lab::new();
    let add = "knowledge add 'It is true' --command true";
    lab.agent(
        "claude",
        &[&format!("'{}' {add} 2>\"$state/said\"; {FIX}", env!("CARGO_BIN_EXE_loope"))],
    );
    lab.run(&[]).exits(0);
    assert!(lab.read(lab.state.join("said")).contains("inside a step"));
    assert!(listed(&lab, "facts", "id").is_empty());
}

#[test]
fn legacy_files_load_whole_and_a_copy_is_kept() {
    let lab = Lab::new();
    let old = json!([{"domain": "git", "error_pattern": "nothing is staged", "hits": 4,
                      "context": "git: commit after add", "proven_fix": "Stage it"}]);
    let old = format!("\u{feff}{old:#}").replace('\n', "\r\n");
    lab.write(LESSONS, &old);
    lab.write(FACTS, json!(["Tests live in tests/", CLAIM]).to_string());
    add_fact(&lab).exits(0);
    assert_eq!(listed(&lab, "facts", "state"), ["unchecked", "holds"]);

    let hint =
        |action| fed(&lab, &["hint", "--action", action], b"\xff nothing is staged").exits(0);
    assert_eq!(hint("add").out, "");
    hint("commit").says("Stage it");
    assert_eq!(listed(&lab, "lessons", "hits"), [5]);
    assert_eq!(lab.read(format!("{LESSONS}.legacy")), old);
}

#[test]
fn a_damaged_file_is_reported_and_left_alone_while_the_other_is_used() {
    let lab = Lab::new();
    add_fact(&lab).exits(0);
    lab.write(LESSONS, "[{");
    add_lesson(&lab).exits(1).says("lessons.json");
    knowledge(&lab, &["list"]).exits(1).says(CLAIM).says("lessons.json");
    assert_eq!(knowledge(&lab, &["list", "--json"]).exits(1).json()["facts"][0]["claim"], CLAIM);
    lab.run(&[]).exits(0).says("lessons.json");
    assert!(lab.prompts("claude")[0].contains(CLAIM));
    assert_eq!(lab.read(LESSONS), "[{");
}

#[test]
fn an_export_is_checked_again_where_it_is_imported() {
    let (ours, theirs) = (Lab::unconfined(), Lab::unconfined());
    let marker = ours.root.join("marker");
    add_fact(&ours).exits(0);
    add_lesson(&ours).exits(0);
    let touch = format!("touch '{}'", marker.display());
    knowledge(&ours, &["add", "touch works", "--command", &touch]).exits(0);
    fs::remove_file(&marker).unwrap();
    let export = knowledge(&ours, &["export"]).exits(0).out;

    theirs.commit(&[("Makefile", "run:\n\tcargo run\n")]);
    let import = |text: &str| fed(&theirs, &["import", "-"], text);
    import(&export).exits(0).says("does not contain").says("1 new fact and 1 new lesson");
    import(&export).exits(0).says("0 new facts and 0 new lessons");
    import(r#"{"format": 2, "facts": []}"#).exits(1).says("newer");
    let secret = import(r#"["password = 'hunter-two'"]"#).exits(0).says("secret");
    assert!(!secret.err.contains("hunter"));
    assert!(!marker.exists() && injected(&theirs).contains("touch works (unchecked)"));

    for id in [listed(&theirs, "facts", "id"), listed(&theirs, "lessons", "id")].concat() {
        knowledge(&theirs, &["remove", id.as_str().unwrap()]).exits(0);
        knowledge(&theirs, &["remove", id.as_str().unwrap()]).exits(1);
    }
}

#[test]
fn linked_worktrees_share_one_store() {
    let lab = Lab::new();
    add_lesson(&lab).exits(0);
    lab.git(&["worktree", "add", "-q", "../linked"]);
    fed(&lab, &["hint", "-C", "../linked"], FAILURE).exits(0).says("Count again");
}

#[test]
fn the_hook_answers_two_events_and_never_fails() {
    let lab = Lab::new();
    add_fact(&lab).exits(0);
    add_lesson(&lab).exits(0);
    let hook = |event: &Value| fed(&lab, &["hook"], event.to_string()).exits(0);
    let start = json!({"hook_event_name": "SessionStart"});
    let failure = |error| json!({"hook_event_name": "PostToolUseFailure", "error": error});
    for (event, words) in [(&start, CLAIM), (&failure(FAILURE), "Count again")] {
        let reply = &hook(event).json()["hookSpecificOutput"];
        assert_eq!(reply["hookEventName"], event["hook_event_name"]);
        assert!(reply["additionalContext"].as_str().unwrap().contains(words));
    }
    for quiet in [failure("pool dry"), json!({"hook_event_name": "Stop"}), json!(3)] {
        assert_eq!(hook(&quiet).out, "");
    }
    assert_eq!(fed(&lab, &["hook"], "{").exits(0).out, "");
    lab.write(FACTS, "[\"half");
    assert_eq!(hook(&start).says("facts.json").out, "");
    lab.write("loope.toml", "knowledge_budget = \"off\"\n");
    assert_eq!(hook(&failure(FAILURE)).out, "");
}

#[test]
#[ignore = "needs the real CLI"]
fn real_claude_gets_facts_at_the_start_and_a_lesson_after_a_failure() {
    let real =
        RealLab::new(&[rule("Try it", &[shell("sh tests/test_answer.sh"), say("It fails.")])]);
    add_fact(&real.lab).exits(0);
    add_lesson(&real.lab).exits(0);
    let help = knowledge(&real.lab, &["hook", "--help"]).exits(0).out;
    real.lab.write(".claude/settings.json", &help[help.find('{').unwrap()..]);
    real.run(&["claude", "-p", "Try it", "--allowedTools", "Bash"]).exits(0);
    let sent: Vec<_> = real.requests().iter().map(Value::to_string).collect();
    let has = |words| sent.iter().map(|request| request.contains(words)).collect::<Vec<_>>();
    assert_eq!([has(CLAIM), has("Count again")], [[true, true], [false, true]], "{sent:#?}");
}
