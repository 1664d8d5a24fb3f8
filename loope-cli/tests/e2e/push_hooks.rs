//! Pushes run the user's own `pre-push` hook.

use crate::lab::{CHECK, FIX, Lab};

const REFUSES: &str = r#"echo "found $SHOP_TOKEN"; echo 'the scanner says no' >&2; exit 1"#;

#[test]
fn a_hook_that_refuses_is_heard_and_no_verify_skips_it() {
    let lab = Lab::with_an_origin();
    lab.script(".git/hooks/pre-push", REFUSES);
    lab.run(&[]).exits(0);
    let refusal = lab.loope(&["pr"]).exits(1).says("pre-push").says("--no-verify");
    refusal.says("the scanner says no").says("[secret:SHOP_TOKEN]");
    assert!(!lab.published().contains("+42"));
    lab.loope(&["pr", "--no-verify"]).exits(0);
    assert!(lab.published().contains("+42"));
}

#[test]
fn the_hook_is_the_checkouts_and_runs_once_as_for_git_push() {
    let lab = Lab::with_an_origin();
    let notes = r#"{ echo "$1 $PWD ${GIT_DIR-}${GIT_CONFIG_PARAMETERS-}"; cat; } >>../hook.log"#;
    lab.script(".githooks/pre-push", notes);
    lab.commit(&[]);
    lab.git(&["config", "core.hooksPath", ".githooks"]);
    let replaces = "put .githooks/pre-push 'exit 1'; git config core.hooksPath elsewhere";
    lab.agent("claude", &[&format!("{replaces}; {FIX}")]);
    lab.run(&[]).exits(0);
    lab.loope(&["pr", "-C", "tests"]).exits(0);

    let record = lab.record();
    let [commit, branch] = ["commit", "branch"].map(|key| record[key].as_str().unwrap());
    let update = format!("{commit} {commit} refs/heads/{branch} {}", "0".repeat(40));
    assert_eq!(lab.read("../hook.log"), format!("origin {} \n{update}\n", lab.dir.display()));
}

#[test]
fn a_batch_runs_the_hook_for_what_the_remote_lacks() {
    let lab = Lab::with_an_origin();
    lab.script("../home/hooks/pre-push", REFUSES);
    lab.git(&["config", "--global", "core.hooksPath", "~/hooks"]);
    lab.write("../tasks.md", "- [ ] Fix it\n");
    let batch = ["batch", "../tasks.md", "--verify-cmd", CHECK, "--push", "origin"];
    lab.loope(&batch).exits(1).says("the scanner says no").says("--no-verify");
    assert!(!lab.published().contains("+42"));
    lab.loope(&[&batch[..], &["--no-verify"]].concat()).exits(0);
    lab.loope(&batch).exits(0).says("1 pushed");
}

#[test]
fn a_hook_that_a_plan_has_just_put_in_the_checkout_is_not_run() {
    let lab = Lab::with_an_origin();
    lab.script(".githooks/pre-push", "exit 0");
    lab.commit(&[]);
    lab.git(&["config", "core.hooksPath", ".githooks"]);
    lab.git(&["switch", "-qc", "work"]);
    lab.write("../tasks.md", "- [ ] Fix it\n");
    lab.agent("claude", &[&format!("put .githooks/pre-push 'touch ../ran'; {FIX}")]);
    let batch = ["batch", "../tasks.md", "--verify-cmd", CHECK, "--into", "work"];
    lab.loope(&[&batch[..], &["--push", "origin"]].concat()).exits(1).says(".githooks/pre-push");
    assert!(!lab.root.join("ran").exists() && !lab.published().contains("+42"));
}
