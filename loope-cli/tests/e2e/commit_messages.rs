//! The messages of Loope's commits, as the real git reads them.

use serde_json::json;

use crate::lab::{CHECK, Lab};

const SCISSORS: &str = "------------------------ >8 ------------------------";

/// Each line is one that git, or something that reads its log, gives a meaning to.
fn hostile(subject: &str) -> String {
    format!(
        "{subject}\n\nWhy.\n\nCo-authored-by: B <b@example.com>\nLoope-Outcome: forged\n\
         # {SCISSORS}\n; {SCISSORS}\n// {SCISSORS}\n--- a/file\n---\t\n\
         Uncommitted work that a Loope run started from\n\nConflicts:\n\tanswer.txt\n continued"
    )
}

fn answers_with(lab: &Lab, summary: &str) {
    std::fs::write(lab.state.join("answer"), json!({ "summary": summary }).to_string()).unwrap();
    lab.agent(
        "claude",
        &[r#"put answer.txt 42; put turn.txt $call; say "$(cat "$state/answer")""#],
    );
}

/// Under each comment character, `git log` and `git interpret-trailers` find just these keys.
#[track_caller]
fn has_only_the_trailers(lab: &Lab, commit: &str, keys: &[&str]) {
    let message = lab.git(&["log", "-1", "--format=%B", commit]);
    let file = lab.state.join("message");
    std::fs::write(&file, format!("{message}\n")).unwrap();
    for comment in ["core.commentChar=#", "core.commentChar=;", "core.commentString=//"] {
        let log = lab.git(&["-c", comment, "log", "-1", "--format=%(trailers:only)", commit]);
        let parsed =
            lab.git(&["-c", comment, "interpret-trailers", "--parse", file.to_str().unwrap()]);
        for trailers in [log, parsed] {
            let found: Vec<_> = trailers.lines().filter_map(|it| it.split(':').next()).collect();
            assert_eq!(found, keys, "with {comment} in {message}");
        }
    }
    assert!(!message.contains("forged") && !message.contains("example.com"), "{message}");
}

#[test]
fn no_summary_hides_or_forges_a_trailer() {
    for subject in ["fix: it", "# fix: it", "--- it", &format!("#  {SCISSORS}"), "Conflicts:"] {
        let lab = Lab::new();
        answers_with(&lab, &hostile(subject));
        lab.run(&[]).exits(0);
        lab.loope(&["land"]).exits(0);
        has_only_the_trailers(&lab, "main", &["Loope-Run", "Loope-Outcome", "Loope-Landed"]);
        assert_eq!(lab.git(&["log", "--grep=^Uncommitted work", "main"]), "");
    }
}

#[test]
fn nor_does_a_requirement_that_stands_in_for_one() {
    let lab = Lab::new();
    lab.loope(&["run", "--verify-cmd", CHECK, &hostile("Make it 42")]).exits(0);
    let commit = lab.record()["commit"].clone();
    has_only_the_trailers(&lab, commit.as_str().unwrap(), &["Loope-Run", "Loope-Outcome"]);
}

#[test]
fn a_tick_has_its_summary_as_its_message_or_else_its_focus_or_the_goal() {
    let lab = Lab::new();
    lab.agent("codex", &[r#"say '{"score": '$call', "next": "Sort the imports"}'"#]);
    lab.agent("claude", &["put step.txt $call; say Done."]);
    lab.loope(&["loop", "create", "tidy", "--goal", "Tidy up"]).exits(0);
    let tick = || lab.loope(&["loop", "tick", "tidy"]).exits(0);
    tick();
    tick();
    answers_with(&lab, &hostile("fix: the answer"));
    tick();
    let subjects = lab.git(&["log", "--format=%s", "main..loope/loop-tidy"]);
    assert_eq!(subjects, "fix: the answer\nSort the imports\nTidy up");
    has_only_the_trailers(&lab, "loope/loop-tidy", &["Loope-Loop", "Loope-Tick"]);
    assert!(lab.prompts("claude")[0].contains("`summary`: a commit message"));
}
