//! Mutants of a shell script, whose tests are judged by their exit code.

use serde_json::{Value, json};

use crate::lab::{CHECK, Lab, PASS, TASK, wait_for};

/// Two lines that can take a fault, each in a function of its own.
const FEES: &str = "fee() {\n    echo $(($1 * 2))\n}\n\ntax() {\n    echo $(($1 + 7))\n}\n";
const OF_THE_FEE: &str = r#". ./fees.sh; [ "$(fee 5)" = 10 ]"#;
const OF_THE_TAX: &str = r#". ./fees.sh; [ "$(tax 5)" = 12 ]"#;
const ASKED: &str = "Faults that the tests do not notice";

/// A turn that writes these files.
fn writing(files: &[(&str, &str)]) -> String {
    let put = |(path, text): &(&str, &str)| format!("put {path} '{}'; ", text.trim_end());
    files.iter().map(put).collect::<String>() + "say Done."
}

/// A green project, whose implementer adds the fees and tests only one of them.
pub(crate) fn lab() -> Lab {
    let lab = Lab::new();
    lab.commit(&[("answer.txt", "42\n")]);
    lab.agent("claude", &[&writing(&[("fees.sh", FEES), ("tests/fee.sh", OF_THE_FEE)])]);
    lab
}

fn missed_lines(record: &Value) -> Vec<u64> {
    let missed = record["mutants"]["missed"].as_array().unwrap();
    let mut lines = Vec::from_iter(missed.iter().map(|it| it["line"].as_u64().unwrap()));
    lines.dedup();
    lines
}

#[test]
fn a_weak_test_is_mended_in_one_more_turn() {
    let lab = lab();
    let first = writing(&[("fees.sh", FEES), ("tests/fee.sh", OF_THE_FEE)]);
    lab.agent("claude", &[&first, &writing(&[("tests/tax.sh", OF_THE_TAX)])]);
    lab.run(&[])
        .exits(0)
        .says("at fees.sh:6")
        .says("missed: fees.sh:6")
        .says("counts as caught too");
    assert!(lab.prompts("claude")[1].contains("fees.sh:6\n- echo $(($1 + 7))\n+ "));
    let record = lab.record();
    assert_eq!((missed_lines(&record), &record["checked"]), (vec![], &json!(true)));
    assert!(record["mutants"]["caught"].as_u64().unwrap() >= 2);
    assert_eq!(lab.result("fees.sh"), FEES.trim());
}

#[test]
fn what_stays_missed_is_in_the_record_the_review_and_the_report() {
    let lab = lab();
    lab.run(&["--mutants", "2"])
        .exits(0)
        .says("catch 1 of 2 faults put into the change; missed: fees.sh:6");
    let record = lab.record();
    let missed = &record["mutants"]["missed"][0];
    assert_eq!((&missed["file"], &missed["from"]), (&json!("fees.sh"), &json!("echo $(($1 + 7))")));
    assert_eq!((lab.prompts("claude").len(), &record["checked"]), (2, &json!(true)));
    assert!(lab.prompts("codex")[0].contains("fees.sh:6"));
    let report = lab.read(lab.runs()[0].join("report.md"));
    assert!(report.contains("- `fees.sh:6`: `echo $(($1 + 7))` "), "{report}");
}

#[test]
fn they_can_be_turned_off_and_are_bounded() {
    let lab = lab();
    lab.run(&["--mutants", "101"]).exits(2).says("from 0 to 100");
    lab.run(&["--mutants", "0"]).exits(0);
    assert_eq!((&lab.record()["mutants"], lab.prompts("claude").len()), (&json!(null), 1));
}

#[test]
fn a_file_with_a_byte_order_mark_and_crlf_gets_the_same_mutants() {
    let check = r"tail -c +4 fees.sh | tr -d '\r' >$TMPDIR/f; grep -q '^fee' $TMPDIR/f || cp fees.sh $TMPDIR/f";
    let lab = lab();
    lab.write("fees.sh", format!("\u{feff}{}", FEES.replace('\n', "\r\n")));
    let check = format!(r#"[ -e fees.sh ] || exit 0; {check}; . $TMPDIR/f; [ "$(fee 5)" = 10 ]"#);
    lab.loope(&["review", "--verify-cmd", &check]).exits(0);
    assert_eq!(missed_lines(&lab.record()), [6]);
}

#[test]
fn each_file_of_which_no_mutant_speaks_has_a_witness_of_its_own() {
    let lab = lab();
    let reads = r#"[ "$(cat read.lua)" = "answer 42" ]"#;
    let files = [("read.lua", "answer 42"), ("unread.lua", "answer ("), ("tests/read.sh", reads)];
    lab.agent("claude", &[&writing(&files)]);
    lab.run(&[]).exits(0).says("Partly tested: the tests notice nothing in unread.lua");
    let record = lab.record();
    assert_eq!(
        (&record["checked"], &record["untested_files"]),
        (&json!(true), &json!(["unread.lua"]))
    );
    assert!(lab.prompts("codex")[0].contains("No check reads unread.lua"));
    assert!(record["detail"].to_string().contains("No fault was tested in read.lua"));
    lab.loope(&["runs"]).says("(partly tested)");
}

#[test]
fn in_place_too_a_file_that_no_check_reads_is_not_checked() {
    let lab = lab();
    lab.agent("claude", &[&writing(&[("unread.lua", "answer (")])]);
    lab.run(&["--in-place"])
        .exits(0)
        .says("not tested: the checks also pass with unread.lua broken");
}

#[test]
fn a_committed_file_that_the_check_generates_is_no_source() {
    let lab = lab();
    lab.commit(&[("tests/a.sh", "[ ! -e fees.sh ] || cp fees.sh built.sh")]);
    let test = format!("{OF_THE_FEE} && {{ {OF_THE_TAX}; }}").replace("./fees", "./built");
    lab.agent(
        "claude",
        &[&writing(&[("fees.sh", FEES), ("built.sh", FEES), ("tests/b.sh", &test)])],
    );
    lab.run(&[]).exits(0).says("the check writes this file anew");
    let record = lab.record();
    assert_eq!((missed_lines(&record), &record["untested_files"]), (vec![], &json!(null)));
    assert_eq!((&record["checked"], &record["mutants"]["not_tried"]), (&json!(true), &json!(0)));
}

#[test]
fn a_change_to_comments_alone_needs_no_test() {
    let lab = lab();
    lab.commit(&[("fees.sh", FEES)]);
    lab.agent("claude", &[&writing(&[("fees.sh", &format!("# What we charge.\n{FEES}"))])]);
    lab.run(&[]).exits(0);
    let record = lab.record();
    assert_eq!(
        (&record["checked"], &record["mutants"], &record["notes"]),
        (&json!(true), &json!(null), &json!([]))
    );
}

#[test]
fn work_that_no_test_tells_from_the_base_is_called_that() {
    const SENTENCE: &str = "No test tells the work from the base";
    let gains_an_assertion = format!("{OF_THE_FEE} && [ \"$(fee)\" = 0 ]");
    for (test, is_told_apart) in [(OF_THE_FEE, false), (&*gains_an_assertion, true)] {
        let lab = lab();
        lab.commit(&[("fees.sh", FEES), ("tests/fee.sh", &format!("{OF_THE_FEE}\n"))]);
        let source = FEES.replace("$1 * 2", "${1:-0} * 2");
        lab.agent("claude", &[&writing(&[("fees.sh", &source), ("tests/fee.sh", test)])]);
        lab.run(&["--max-iters", "1"]).exits(0);
        let detail = lab.record()["detail"].to_string();
        let said = [&detail, &lab.prompts("codex")[0]].map(|text| text.contains(SENTENCE));
        assert_eq!(said, [!is_told_apart; 2], "{detail}");
    }
}

#[test]
fn in_place_no_mutant_gets_into_the_checkout() {
    let lab = lab();
    let look = format!("cksum <'{}/fees.sh' >>'{}/seen'", lab.dir.display(), lab.state.display());
    lab.commit(&[("tests/a.sh", &format!("[ ! -e fees.sh ] || {look}"))]);
    lab.run(&["--in-place", "--max-iters", "1"]).exits(0);
    assert_eq!((missed_lines(&lab.record()), lab.read("fees.sh")), (vec![6], FEES.into()));
    let seen = lab.read("../state/seen");
    assert!(seen.lines().count() > 2 && seen.lines().all(|it| Some(it) == seen.lines().next()));
}

/// Like an old `make`, this builds only if the source is from another second than last time.
#[test]
fn no_later_check_gets_a_mutants_build() {
    let build = r#"[ -e fees.sh ] || exit 0; mkdir -p target; second=$(date -r fees.sh +%s)
        [ "$(cat target/second)" = $second ] || { cp fees.sh target/; echo $second >target/second; }
        cmp fees.sh target/fees.sh || echo stale >>"$LOOPE_SANDBOX_WRITE/stale""#;
    let lab = lab();
    lab.commit(&[(".gitignore", "target/\n"), ("tests/a.sh", build)]);
    let first = writing(&[("fees.sh", FEES), ("tests/fee.sh", OF_THE_FEE)]);
    lab.agent("claude", &[&first, &writing(&[("tests/tax.sh", OF_THE_TAX)])]);
    lab.run(&["--mutants", "2"]).exits(0).says("catch 2 of 2");
    assert!(!lab.state.join("stale").exists());
}

#[test]
fn setup_builds_each_mutant_and_then_the_work_again_for_the_reviewer() {
    let lab = lab();
    let setup = "[workspace]\nsetup = 'mkdir -p dist; [ ! -e fees.sh ] || cp fees.sh dist/'\n";
    lab.commit(&[(".gitignore", "dist/\n"), ("loope.toml", setup)]);
    let test = OF_THE_FEE.replace("./fees", "./dist/fees");
    lab.agent("claude", &[&writing(&[("fees.sh", FEES), ("tests/fee.sh", &test)])]);
    lab.agent("codex", &[&format!("cmp fees.sh dist/fees.sh >&2 && {PASS}")]);
    lab.run(&["--mutants", "2", "--max-iters", "1"]).exits(0).says("catch 1 of 2");
}

#[test]
fn a_kill_or_an_interrupt_among_them_loses_one_try_and_no_work() {
    // The check stops at the second faulty tree that it meets, once.
    let stop = r#"s=$LOOPE_SANDBOX_WRITE; [ -e fees.sh ] || exit 0; [ -e $s/sound ] || cp fees.sh $s/sound
        cmp -s fees.sh $s/sound && exit; echo >>$s/tries
        [ $(wc -l <$s/tries) != 2 ] || { : >$s/hanging; exec sleep 600; }"#;
    for signal in [rustix::process::Signal::KILL, rustix::process::Signal::INT] {
        let lab = lab();
        lab.commit(&[("tests/a.sh", stop)]);
        let run = lab.start(&["run", "--verify-cmd", CHECK, "--mutants=2", "--max-iters=1", TASK]);
        wait_for("the second mutant is tried", || lab.state.join("hanging").exists());
        rustix::process::kill_process(rustix::process::Pid::from_child(&run.child), signal)
            .unwrap();
        run.finish();
        lab.loope(&["resume"]).exits(0).says("catch 1 of 2");
        assert_eq!(lab.read("../state/tries").lines().count(), 4, "the lone catch is repeated");
        assert_eq!(lab.result("fees.sh"), FEES.trim());
    }
}

#[test]
fn a_landing_tries_only_what_its_resolution_changed() {
    let with = |rate: &str| format!("{FEES}\nrate() {{\n    echo $(({rate}))\n}}\n");
    let lab = lab();
    let work = writing(&[("fees.sh", &with("$1 + 1")), ("tests/fee.sh", OF_THE_FEE)]);
    lab.agent("claude", &[&work, &writing(&[("fees.sh", &with("$1 * 3 + 1"))])]);
    lab.run(&["--max-iters", "1"]).exits(0);
    lab.commit(&[("fees.sh", "rate() {\n    echo $(($1 * 3))\n}\n")]);
    lab.loope(&["land"]).exits(0);
    let landing = lab.record();
    assert_eq!((missed_lines(&landing), &landing["mutants"]["caught"]), (vec![10], &json!(0)));
    assert_eq!(lab.prompts("claude").len(), 2);
}

#[test]
fn a_landing_that_git_merges_alone_tries_none() {
    let lab = lab();
    lab.run(&["--max-iters", "1"]).exits(0);
    lab.commit(&[("other.txt", "other\n")]);
    lab.loope(&["land"]).exits(0);
    assert_eq!(
        (&lab.record()["kind"], &lab.record()["mutants"]),
        (&json!("landing"), &json!(null))
    );
}

#[test]
fn a_ticks_missed_mutants_reach_its_verifier_and_the_next_tick_but_not_its_score() {
    let lab = lab();
    let build = "mkdir -p target; [ ! -e fees.sh ] || cp fees.sh target/";
    let score = "if [ -e fees.sh ] && cmp -s fees.sh target/fees.sh; then echo 2; else echo 1; fi";
    lab.commit(&[(".gitignore", "target/\n"), ("tests/a.sh", build)]);
    lab.agent("codex", &[r#"say '{"verdict": "pass", "decision": "continue"}'"#]);
    let flags = ["--verify-cmd", CHECK, "--score-cmd", score, "--mutants", "2"];
    lab.loope(&[&["loop", "create", "fees", "--goal", "Charge"], &flags[..]].concat()).exits(0);
    lab.loope(&["loop", "tick", "fees"]).exits(0).says("it scores 2").says("missed: fees.sh:6");
    assert!(lab.prompts("codex")[0].contains("fees.sh:6\n- echo"));
    for _ in 0..2 {
        lab.loope(&["loop", "tick", "fees"]);
    }
    let asked = Vec::from_iter(lab.prompts("claude").iter().map(|prompt| prompt.contains(ASKED)));
    assert_eq!(asked, [false, true, false]);
}
