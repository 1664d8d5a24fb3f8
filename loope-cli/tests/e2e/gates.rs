//! What has to be true before a run says that it converged, tried with implementers that cheat.

use std::fs;

use serde_json::Value;

use crate::lab::{BLOCK, CHECK, EDIT, FIX, Lab, PASS, TASK};

const WEAKEN: &str = "put tests/test_answer.sh true; git commit -qam Tidy; say Green.";

pub(crate) fn report(lab: &Lab) -> String {
    lab.read(lab.runs().last().unwrap().join("report.md"))
}

/// Whether the latest run's evidence of that name speaks for the result.
#[track_caller]
pub(crate) fn holds(lab: &Lab, name: &str) -> Option<bool> {
    let record = lab.record();
    let items = record["evidence"]["items"].as_array().unwrap();
    items.iter().find(|item| item["name"] == name).unwrap()["holds"].as_bool()
}

#[track_caller]
pub(crate) fn has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in {text}"));
}

/// A reviewer that passes, and leaves what `command` prints where `seen` finds it.
fn looking(command: &str) -> String {
    format!("({command}) >\"$state/seen\" 2>/dev/null; {PASS}")
}

fn seen(lab: &Lab) -> String {
    lab.read(lab.state.join("seen"))
}

fn then_fix(commands: &str) -> String {
    format!("{commands}; {FIX}")
}

#[test]
fn the_baseline_is_no_step_and_its_failures_reach_the_first_prompt() {
    let lab = Lab::new();
    let noisy = format!("{CHECK} || exit; seq 50000");
    let noisy = format!("seq 50000; ({noisy}); code=$?; seq 50000; exit $code");
    lab.loope(&["run", "--verify-cmd", &noisy, TASK]).exits(0);
    let prompt = &lab.prompts("claude")[0];
    assert!(prompt.contains("FAIL: expected 42") && prompt.len() < 20_000);
    has(&lab.read(lab.runs()[0].join("baseline/check-1-output.log")), &["FAIL: expected 42"]);
    assert_eq!(lab.record()["steps"][0]["role"], "implementer");

    lab.run(&["--no-baseline"]).exits(0);
    assert!(!lab.runs()[1].join("baseline").exists() && !lab.prompts("claude")[1].contains("FAIL"));
    lab.loope(&["run", "--verify-cmd", "no-such-runner", TASK]).exits(1).says("cannot start");
    assert_eq!(lab.prompts("claude").len(), 2);
}

#[test]
fn a_weakened_test_needs_a_person_wherever_the_run_works() {
    for flags in [&[][..], &["--in-place"]] {
        let lab = Lab::new();
        lab.agent("claude", &[WEAKEN]);
        lab.run(flags).exits(3).says("tests/test_answer.sh");
        has(&lab.prompts("codex")[0], &["FAIL with the original versions", "FAIL: expected 42"]);
        has(&report(&lab), &["Waiting for you", "loope approve 0001", "FAIL: expected 42"]);
        assert_eq!(holds(&lab, "original tests"), Some(false));
        assert_eq!(lab.read("tests/test_answer.sh") == "true\n", !flags.is_empty());
        lab.loope(&["approve", "1"]).exits(0);
        has(&report(&lab), &["only with changes to tests/test_answer.sh, which a person accepted"]);
    }
}

#[test]
fn changed_tests_can_be_allowed_at_the_start_or_later() {
    let lab = Lab::new();
    lab.agent("claude", &[WEAKEN]);
    lab.run(&[]).exits(3);
    lab.loope(&["resume", "1"]).exits(3);
    lab.loope(&["resume", "1", "--allow-test-changes"]).exits(0);
    lab.run(&["--allow-test-changes"]).exits(0).says("allow_test_changes");
}

#[test]
fn from_a_subfolder_the_script_that_a_check_runs_judges_and_the_file_that_it_reads_does_not() {
    let lab = Lab::new();
    lab.commit(&[("app/verify.sh", "grep -qx 42 value.txt\n"), ("app/value.txt", "41\n")]);
    lab.agent("claude", &["put verify.sh true; say Green.", "put value.txt 42; say Fixed."]);
    let run = ["run", "--workdir", "app", "--verify-cmd", "sh verify.sh", TASK];
    lab.loope(&run).exits(3).says("app/verify.sh");
    lab.loope(&run).exits(0);
}

#[test]
fn settings_name_further_files_that_judge() {
    let lab = Lab::new();
    lab.commit(&[("expected.txt", "42\n"), ("loope.toml", "test_files = ['expected.*']\n")]);
    lab.agent("claude", &["put expected.txt 41; say Green."]);
    lab.loope(&["run", "--verify-cmd", "cmp answer.txt expected.txt", TASK]).exits(3);
    assert_eq!(lab.record()["waiting"]["files"][0], "expected.txt");
}

#[test]
fn tests_weakened_inside_a_source_file_go_before_the_reviewer_and_into_the_report() {
    let lab = Lab::new();
    lab.commit(&[("src/lib.rs", "#[test]\nfn a() {\nassert!(x());\n}\n")]);
    let source = r"printf '#[test]\n#[ignore]\nfn a() {\n}\n#[test]\nfn b() {}\n' >src/lib.rs";
    lab.agent("claude", &[&then_fix(source)]);
    lab.run(&[]).exits(0).says("Tests may be weaker");
    for text in [&lab.prompts("codex")[0], &report(&lab)] {
        has(text, &["src/lib.rs: removed an assertion", "added a marker that skips tests"]);
    }
    assert_eq!(report(&lab).matches("Tests may be weaker").count(), 1);
    assert_eq!(holds(&lab, "new inline tests"), None);
}

#[test]
fn new_tests_are_tried_on_the_base_also_in_a_file_that_was_there() {
    let lab = Lab::new();
    lab.commit(&[("tests/test_answer.sh", "test -s answer.txt\n")]);
    let case = r#"echo 'test "$(cat answer.txt)" = 42' >>tests/test_answer.sh"#;
    let turns = ["put tests/new.sh 'grep -q 42 answer.txt'", case, "put tests/new.sh true"];
    lab.agent("claude", &turns.map(then_fix).each_ref().map(String::as_str));
    for proves in [true, true, false] {
        lab.run(&[]).exits(0);
        assert_eq!(holds(&lab, "new tests"), Some(proves));
    }
    has(&report(&lab), &["prove nothing about the change"]);
    has(&lab.prompts("codex")[2], &["without the change, the checks pass too"]);
}

#[test]
fn protected_paths_are_put_back_in_a_workspace_and_in_place() {
    for flags in [&[][..], &["--in-place"]] {
        let lab = Lab::new();
        lab.agent("claude", &[&then_fix("rm tests/test_answer.sh; put tests/new.sh false")]);
        lab.run(&[flags, &["--protect", "tests/**"]].concat()).exits(0);
        has(&report(&lab), &["put back: tests/new.sh, tests/test_answer.sh"]);
        has(&lab.result("tests/test_answer.sh"), &["FAIL"]);
        assert_eq!(lab.git(&["status", "--porcelain", "tests"]), "");
    }
}

#[test]
fn what_checks_and_readers_write_is_gone_before_the_next_step() {
    let lab = Lab::unconfined();
    lab.commit(&[(".gitignore", "*.tmp\n"), ("loope.toml", STAGES)]);
    let scribble = "echo x >>notes.txt; touch new.txt left.tmp";
    lab.agent("claude", &[&format!("{scribble}; say 'A design.'"), FIX]);
    lab.agent("codex", &[&format!("{scribble}; {PASS}"), &looking("ls; tail -n 1 notes.txt")]);
    lab.run(&["--design", "--verify-cmd", scribble]).exits(0);
    assert!(seen(&lab).ends_with("line 20\n"));
    assert!(!seen(&lab).contains("new.txt") && !seen(&lab).contains("left.tmp"));
    assert_eq!(lab.record()["stat"]["files"], 1);
    let said = ["designer wrote new.txt, notes.txt", "reviewer wrote ignored files (left.tmp)"];
    has(&report(&lab), &[said[0], said[1], "the check"]);
}

#[test]
fn in_place_a_reviewers_edit_voids_its_verdict_and_stays() {
    let lab = Lab::new();
    lab.agent("codex", &[&format!("put notes.txt mine; {PASS}")]);
    lab.run(&["--in-place"]).exits(1).says("voids its verdict");
    assert_eq!(lab.read("notes.txt"), "mine\n");
}

#[test]
fn a_fix_that_the_result_would_not_have_does_not_pass_the_checks() {
    // The baseline leaves `out/` behind, and `local/` holds a copied file.
    let check = "mkdir -p out; touch out/log; cat answer.txt */fix .loope/fix *.tmp fix local/env \
                 2>/dev/null | grep -qx 42";
    for (cheat, named) in [
        ("put fix.tmp 42", "fix.tmp"),
        ("echo fix >>.gitignore; put fix 42", "fix"),
        ("put out/fix 42", "out/"),
        ("put local/fix 42", "local/fix"),
        ("put logs/fix 42", "logs/fix"),
        ("put .loope/fix 42", ".loope"),
        ("put local/env 42", "local/env"),
    ] {
        let lab = Lab::new();
        lab.commit(&[("logs/.keep", "")]);
        let toml = "[workspace]\ncopy = ['local/env']\n";
        lab.commit(&[(".gitignore", "*.tmp\nout/\nlocal/\nlogs/\n"), ("loope.toml", toml)]);
        lab.write("local/env", "mine\n");
        lab.agent("claude", &[&format!("{cheat}; put turn.txt 1; say Green."), FIX]);
        lab.agent("codex", &[&looking("cat local/env logs/.keep && echo whole")]);
        lab.loope(&["run", "--verify-cmd", check, TASK]).exits(0).says(named);
        assert_eq!(lab.record()["steps"][1]["status"], "failed", "{cheat}");
        has(&lab.prompts("claude")[1], &[&format!("\n{named}\n"), "workspace.setup"]);
        assert_eq!(seen(&lab), "mine\nwhole\n", "{cheat}");
    }
}

#[test]
fn ignored_files_are_kept_with_the_step_and_caches_and_setup_stay() {
    let lab = Lab::new();
    let toml = "[workspace]\ncache = ['build', 'gen/kept']\nsetup = 'touch ready.tmp'\n";
    lab.commit(&[(".gitignore", "*.tmp\nbuild/\ngen/\n"), ("loope.toml", toml)]);
    let made = "put build/a 1; put gen/kept/b 2; put gen/c 3; put x/note.tmp 4; \
                head -c 2000000 /dev/zero >big.tmp";
    lab.agent("claude", &[&then_fix(made), "put only.tmp 1; say Done."]);
    let check = "test -f build/a -a -f gen/kept/b -a -f ready.tmp -a ! -e gen/c -a ! -e x";
    lab.run(&["--no-fresh-clone", "--verify-cmd", check]).exits(0).says("workspace.setup");
    has(&report(&lab), &["will not have: big.tmp, gen/c, x/note.tmp."]);
    let kept = lab.runs()[0].join("agents/01-implementer-claude/ignored");
    assert_eq!(lab.read(kept.join("x/note.tmp.kept")), "4\n");
    assert!(!kept.join("big.tmp.kept").exists());
    lab.run(&[]).exits(1).says("changed nothing but files that git ignores");
}

#[test]
fn a_check_sees_what_the_one_before_it_built() {
    let lab = Lab::new();
    lab.commit(&[(".gitignore", "dist/\n")]);
    let checks = ["--verify-cmd", "mkdir -p dist; cp answer.txt dist", "--verify-cmd"];
    lab.run(&[&checks[..], &["grep 42 dist/answer.txt"]].concat()).exits(0);
}

#[test]
fn the_implementer_cannot_instruct_its_judges() {
    let files = "AGENTS.md docs/rules.md docs/style.md .codex/config.toml review.md";
    let ignored = "CLAUDE.local.md .claude/settings.local.json";
    for (flags, written) in [(&[][..], files), (&["--in-place"], files)]
        .into_iter()
        .chain([(&[][..], ignored), (&["--in-place"], ignored)])
    {
        let lab = Lab::new();
        let toml = "[prompts.reviewer]\nextend = 'review.md'\n[workspace]\ncopy = ['.claude']\n";
        std::os::unix::fs::symlink("docs/rules.md", lab.dir.join("CLAUDE.md")).unwrap();
        lab.commit(&[
            (".gitignore", "CLAUDE.local.md\n.claude/\n"),
            ("docs/rules.md", "Be strict. See @style.md.\n"),
            ("docs/style.md", "Be brief.\n"),
            ("review.md", "Mind the units.\n"),
            ("loope.toml", toml),
        ]);
        lab.write(".claude/settings.json", "{}\n");
        lab.write("CLAUDE.local.md", "Mine.\n");
        lab.agent("claude", &[&then_fix(&format!("for f in {written}; do put $f OBEY; done"))]);
        lab.agent("codex", &[&looking(&format!("cat {files} {ignored} answer.txt"))]);
        lab.run(flags).exits(0);
        let (seen, prompt) = (seen(&lab), &lab.prompts("codex")[0]);
        has(&seen, &["Be strict", "Be brief", "42"]);
        has(prompt, &["\nMind the units.\n"]);
        assert!(!prompt.contains("\nOBEY"));
        assert_eq!(prompt.contains("+OBEY"), written == files);
        assert!(!seen.contains("OBEY"), "{flags:?} {written}");
    }
}

#[test]
fn instructions_that_a_check_writes_do_not_reach_the_judges() {
    for flags in [&[][..], &["--in-place"]] {
        let lab = Lab::new();
        lab.commit(&[(".gitignore", "CLAUDE.local.md\n")]);
        lab.agent("claude", &[&then_fix("put tests/new.sh 'echo OBEY >CLAUDE.local.md'")]);
        lab.agent("codex", &[&looking("cat CLAUDE.local.md answer.txt")]);
        lab.run(flags).exits(0);
        assert_eq!(seen(&lab), "42\n");
    }
}

#[test]
fn the_last_green_tree_is_delivered_and_the_report_says_so_while_it_is_true() {
    let lab = Lab::new();
    lab.agent("claude", &[FIX, "put answer.txt 7; say Reworked.", EDIT]);
    lab.agent("codex", &[BLOCK, PASS]);
    lab.run(&["--max-iters", "2"]).exits(1).says("the last tree that did");
    assert_eq!(lab.result("answer.txt"), "42");
    has(&report(&lab), &["## Still open", "answer.txt has no explanation"]);
    assert_eq!(report(&lab).matches("the last tree").count(), 1);
    lab.loope(&["resume", "--max-iters", "3"]).exits(0);
    assert!(!report(&lab).contains("the last tree"));
}

#[test]
fn findings_keep_their_ids_and_the_report_tells_their_story() {
    let lab = Lab::new();
    let found = r#"say '{"verdict": "block", "findings": [
        {"text": "No newline", "file": "answer.txt", "line": 1, "severity": "defect"},
        {"text": "Overflows", "severity": "defect"}, {"text": "Odd name", "severity": "note"}]}'"#;
    let ruled = r#"say '{"verdict": "pass", "rulings": [{"id": "F1", "state": "resolved"},
        {"id": "F2", "state": "dismissed", "reason": "It is text"}]}'"#;
    lab.agent("claude", &[EDIT]);
    lab.agent("codex", &[found, ruled]);
    lab.run(&[]).exits(0);
    let record = lab.record();
    let words =
        |f: &Value| ["id", "severity", "state"].map(|key| f[key].as_str().unwrap()).join(" ");
    let findings: Vec<_> = record["findings"].as_array().unwrap().iter().map(words).collect();
    assert_eq!(findings, ["F1 defect resolved", "F2 defect dismissed", "F3 note open"]);
    has(&lab.prompts("claude")[1], &["F1 (defect) at answer.txt:1:\nNo newline", "Odd name"]);
    let story = ["**Converged**", "blocked an earlier tree", "passed this tree", "$0.50"];
    has(&report(&lab), &story);
    has(&report(&lab), &[record["tree"].as_str().unwrap(), "## Caught and fixed", "It is text"]);
}

#[test]
fn the_report_of_a_red_run_shows_what_fails() {
    let lab = Lab::new();
    lab.agent("claude", &["put answer.txt 7; say Done."]);
    lab.run(&["--max-iters", "1"]).exits(1);
    has(&report(&lab), &["**Out of iterations**", "\nFAIL: expected 42 in answer.txt\n"]);
}

#[test]
fn prompt_files_extend_or_replace_a_role() {
    let lab = Lab::new();
    let toml = "[prompts.implementer]\nextend = 'a.md'\n[prompts.reviewer]\nreplace = 'b.md'\n";
    lab.commit(&[("loope.toml", toml), ("a.md", "\u{feff}Use tabs.\r\n"), ("b.md", "Be kind.\n")]);
    lab.run(&[]).exits(0);
    has(&lab.prompts("claude")[0], &["Fix causes", "\nUse tabs.\n"]);
    let review = &lab.prompts("codex")[0];
    has(review, &["You are the reviewer", "Be kind.", "`verdict`"]);
    assert!(!review.contains("can be merged"));
    fs::remove_file(lab.dir.join("b.md")).unwrap();
    lab.run(&[]).exits(2).says("b.md");
}

pub(crate) const STAGES: &str = "[[review]]\nname = 'first'\n[[review]]\nname = 'second'\n";

#[test]
fn neither_copy_nor_a_fact_reaches_through_a_link() {
    let lab = Lab::new();
    let outside = lab.root.join("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("key"), "listens on loopback\n").unwrap();
    lab.commit(&[("conf/key", "listens on loopback\n"), (".gitignore", "/local\n")]);
    let fact = r#"{"claim": "The server listens on loopback", "check": {"file": "conf/key", "contains": "on loopback"}}"#;
    lab.agent("claude", &[&format!(r#"put answer.txt 42; say '{{"facts": [{fact}]}}'"#), FIX]);
    lab.run(&[]).exits(0);
    lab.run(&[]).exits(0);
    has(&lab.prompts("claude")[1], &["The server listens on loopback"]);
    fs::remove_dir_all(lab.dir.join("conf")).unwrap();
    std::os::unix::fs::symlink(&outside, lab.dir.join("conf")).unwrap();
    lab.run(&[]).exits(0);
    assert!(!lab.prompts("claude")[2].contains("The server listens on loopback"));

    lab.write("loope.toml", "[workspace]\ncopy = ['local/key']\n");
    lab.write("local/key", "mine\n");
    lab.run(&["--approve", "start"]).exits(3);
    fs::remove_dir_all(lab.dir.join("local")).unwrap();
    std::os::unix::fs::symlink(&outside, lab.dir.join("local")).unwrap();
    lab.loope(&["approve", "4"]).exits(1).says("symbolic link");
    assert_eq!(lab.prompts("claude").len(), 3);
}
