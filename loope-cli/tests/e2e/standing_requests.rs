//! One pull request over time, while its plan or loop grows and people take work out of it. All need
//! the real `gh` on `PATH`.

use crate::github::GitHub;
use crate::lab::{CHECK, EDIT, Ended, Lab, PASS};
use crate::shared_requests::{BRANCH, colleague, on_acme, on_github, thread, with_a_request};

fn comment(github: &GitHub, words: &str) {
    github.state().threads.push(thread("writer", "MEMBER", words));
}

fn body(github: &GitHub) -> String {
    github.state().requests[0]["body"].as_str().unwrap().into()
}

/// Commits `mine.txt` on `branch`, as the user. `how` has further flags of `git commit`.
fn touch_up(lab: &Lab, branch: &str, how: &[&str]) {
    lab.git(&["switch", "-q", branch]);
    lab.write("mine.txt", "mine\n");
    lab.git(&["add", "mine.txt"]);
    lab.git(&[&["commit", "-q"], how].concat());
    lab.git(&["switch", "-q", "main"]);
}

fn for_a_plan() -> (Lab, GitHub) {
    let lab = Lab::new();
    lab.commit(&[("answer.txt", "42\n")]);
    let (lab, github) = on_github(lab, &[("origin", "acme")]);
    lab.agent("claude", &["put part$call.txt x; say Done."]);
    (lab, github)
}

/// Runs a plan that has the tasks `ids`, into the branch `feature`.
fn plan(lab: &Lab, ids: &[&str], flags: &[&str]) -> Ended {
    let line = |id| format!("{{\"id\": \"{id}\", \"requirement\": \"Do {id}\"}}\n");
    lab.write("../plan.jsonl", ids.iter().map(line).collect::<String>());
    let batch = ["batch", "../plan.jsonl", "--into", "feature", "--verify-cmd", CHECK];
    lab.loope(&[&batch, flags].concat())
}

fn with_a_loop() -> (Lab, GitHub) {
    let (lab, github) = on_github(Lab::new(), &[("origin", "acme")]);
    lab.loope(&["loop", "create", "tidy", "--goal", "Tidy", "--verify-cmd", CHECK]).exits(0);
    tick(&lab);
    (lab, github)
}

fn tick(lab: &Lab) {
    let go_on = r#"say "{\"verdict\": \"pass\", \"score\": $call, \"decision\": \"continue\", \"next\": \"Go on\"}""#;
    lab.agent("claude", &[EDIT]);
    lab.agent("codex", &[go_on]);
    lab.loope(&["loop", "tick", "tidy"]).exits(0);
    lab.agent("codex", &[PASS]);
}

#[test]
#[ignore = "needs gh"]
fn real_gh_keeps_one_request_for_a_plan_that_grows_and_leaves_it_closed() {
    let (lab, github) = for_a_plan();
    plan(&lab, &["a", "b"], &["--pr"]).exits(0);
    touch_up(&lab, "feature", &["-m", "Mine"]);
    lab.loope(&["pr"]).exits(0);
    comment(&github, "Say why");
    lab.loope(&["pr", "--address"]).exits(0);
    let addressed = on_acme(&lab, &["rev-parse", "feature"]);
    plan(&lab, &["a", "b"], &["--pr"]).exits(0);
    assert_eq!(on_acme(&lab, &["rev-parse", "feature"]), addressed);

    plan(&lab, &["a", "b", "c"], &["--pr"]).exits(0);
    on_acme(&lab, &["show", "feature:mine.txt", "feature:part3.txt", "feature:part4.txt"]);
    assert_eq!(body(&github).matches("-whole-plan-").count(), 1, "{}", body(&github));
    lab.loope(&["pr", "--address"]).exits(0).says("Nothing to address");

    github.state().requests[0]["state"] = "CLOSED".into();
    plan(&lab, &["a", "b", "c", "d"], &["--pr"]).exits(1).says("is closed");
    assert_eq!(github.state().requests.len(), 1);
}

#[test]
#[ignore = "needs gh"]
fn real_gh_opens_from_a_plans_branch_that_the_batch_pushed_but_not_from_a_shared_one() {
    for (is_shared, expected) in [(false, "feature"), (true, "feature-2")] {
        let (lab, github) = for_a_plan();
        if is_shared {
            plan(&lab, &["a", "b"], &[]).exits(0);
            lab.git(&["push", "-qu", "origin", "feature"]);
        } else {
            plan(&lab, &["a", "b"], &["--push", "origin"]).exits(0);
        }
        lab.loope(&["pr"]).exits(0);
        assert_eq!(github.state().requests[0]["headRefName"], expected);
    }
}

#[test]
#[ignore = "needs gh"]
fn real_gh_keeps_one_request_for_a_loop_and_gives_each_comment_once() {
    let (lab, github) = with_a_loop();
    let opened = lab.loope(&["pr", "tidy"]).exits(0);
    assert!(!opened.err.contains("commits of yours"), "{}", opened.err);
    comment(&github, "Say why");
    lab.agent("claude", &["put why.txt x; say Done."]);
    lab.loope(&["pr", "tidy", "--address"]).exits(0);
    tick(&lab);
    lab.loope(&["pr", "tidy"]).exits(0).says("/pull/7");
    lab.loope(&["pr", "tidy", "--address"]).exits(0).says("Nothing to address");
    assert_eq!(body(&github).matches("-recheck-tidy`\n").count(), 1, "{}", body(&github));
}

#[test]
#[ignore = "needs gh"]
fn real_gh_updates_a_loops_request_after_a_tick_is_amended() {
    let (lab, github) = with_a_loop();
    lab.loope(&["pr", "tidy"]).exits(0);
    touch_up(&lab, "loope/loop-tidy", &["--amend", "--no-edit"]);
    lab.loope(&["pr", "tidy"]).exits(0).says("/pull/7");
    let branch = github.state().requests[0]["headRefName"].as_str().unwrap().to_owned();
    assert_eq!(on_acme(&lab, &["rev-parse", &branch]), lab.git(&["rev-parse", "loope/loop-tidy"]));
}

#[test]
#[ignore = "needs gh"]
fn real_gh_spends_nothing_on_a_loop_whose_request_is_closed_until_that_work_is_merged() {
    let (lab, github) = with_a_loop();
    lab.loope(&["pr", "tidy"]).exits(0);
    github.state().requests[0]["state"] = "CLOSED".into();
    tick(&lab);
    lab.loope(&["pr", "tidy"]).exits(1).says("is closed");
    assert_eq!(lab.runs().len(), 1);

    lab.git(&["merge", "-q", "loope/loop-tidy~"]);
    lab.loope(&["pr", "tidy"]).exits(0).says("/pull/8");
}

#[test]
#[ignore = "needs gh"]
fn real_gh_does_not_bring_back_a_commit_that_a_colleague_took_off() {
    let (lab, github) = with_a_request(&[EDIT, "put unwanted.txt x; say Done.", EDIT]);
    comment(&github, "Say why");
    lab.loope(&["pr", "--address"]).exits(0);
    colleague(&lab, &format!("git push -qf origin origin/{BRANCH}~1:refs/heads/{BRANCH}"));
    lab.loope(&["pr"]).exits(1).says("has taken commits off").says("git push origin ");

    comment(&github, "Not like that");
    lab.loope(&["pr", "--address"]).exits(0);
    assert_eq!(on_acme(&lab, &["show", &format!("{BRANCH}:turn.txt")]), "3");
    assert!(!on_acme(&lab, &["ls-tree", BRANCH]).contains("unwanted.txt"));

    // The same, if the follow-up is there first.
    lab.agent("claude", &["put later.txt x; say Done."]);
    lab.loope(&["run", "--after", "3", "More"]).exits(0);
    colleague(&lab, &format!("git push -qf origin origin/{BRANCH}~1:refs/heads/{BRANCH}"));
    lab.loope(&["pr"]).exits(0);
    assert_eq!(on_acme(&lab, &["show", &format!("{BRANCH}:turn.txt")]), "1");
    on_acme(&lab, &["show", &format!("{BRANCH}:later.txt")]);
}

#[test]
#[ignore = "needs gh"]
fn real_gh_does_not_pay_again_for_comments_that_changed_nothing() {
    let (lab, github) = with_a_request(&[EDIT, "say 'It is right as it is.'", EDIT]);
    comment(&github, "Say why");
    lab.loope(&["pr", "--address"]).exits(1).says("No change");
    lab.loope(&["pr", "--address"]).exits(1).says("nothing is new since run 0002");
    assert_eq!(lab.prompts("claude").len(), 2);
    comment(&github, "No, it is not");
    lab.loope(&["pr", "--address"]).exits(0);
}

#[test]
#[ignore = "needs gh"]
fn real_gh_names_the_recheck_behind_a_draft_and_no_replayed_commit_as_left_out() {
    let (lab, github) = with_a_request(&[EDIT]);
    colleague(
        &lab,
        &format!("git switch -q {BRANCH}; echo x >x; git add x; git commit -qm X; git push -q"),
    );
    touch_up(&lab, BRANCH, &["-m", "Mine"]);
    lab.loope(&["pr"]).exits(0);
    comment(&github, "Say why");
    let addressed = lab.loope(&["pr", "--address"]).exits(0);
    assert!(!addressed.err.contains("do not come along"), "{}", addressed.err);

    lab.git(&["switch", "-q", lab.record()["branch"].as_str().unwrap()]);
    lab.commit(&[("answer.txt", "0\n")]);
    lab.git(&["switch", "-q", "main"]);
    lab.loope(&["pr"]).exits(0).says("draft").says("is not proven as it is now; `loope show 0");
}

#[test]
#[ignore = "needs gh"]
fn real_gh_closes_the_issue_that_the_users_requirement_says_it_fixes() {
    let (lab, github) = on_github(Lab::new(), &[("origin", "acme")]);
    lab.agent("claude", &[r#"put answer.txt 42; say '{"summary": "Mend it\n\nFixes #4"}'"#]);
    let requirement = "Make it 42. Fixes #2. Do not close #3.";
    lab.loope(&["run", "--verify-cmd", CHECK, requirement]).exits(0);
    lab.loope(&["pr"]).exits(0);
    let body = body(&github);
    assert!(body.contains("\n\nFixes #2\n\n"), "{body}");
    assert!(!body.contains("close #3") && !body.contains("Fixes #4"), "{body}");
}
