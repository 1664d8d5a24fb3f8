//! Pull requests that people edit, push to, close and merge. All need the real `gh` on `PATH`.

use serde_json::{Value, json};

use crate::gates::has;
use crate::github::{GitHub, Limit, Reply, SITE};
use crate::lab::{BLOCK, EDIT, Lab, PASS, wait_for};

pub(crate) const BRANCH: &str = "loope/0001-make-the-answer-42";

/// Each remote is given with its owner, `acme` or `me`, and is a folder beside the project.
pub(crate) fn on_github(mut lab: Lab, remotes: &[(&str, &str)]) -> (Lab, GitHub) {
    for (name, owner) in remotes {
        lab.git(&["clone", "-q", "--bare", ".", &format!("../{owner}/shop.git")]);
        lab.git(&["remote", "add", name, &format!("https://github.localhost/{owner}/shop.git")]);
        lab.git(&["update-ref", &format!("refs/remotes/{name}/main"), "main"]);
    }
    lab.before_git(&format!(
        r#"case " $*" in *" push "* | *" ls-remote "* | *" fetch "*) set -- -c url.{}/.insteadOf=https://github.localhost/ "$@";; esac"#,
        lab.root.display()
    ));
    lab.agent("claude", &[EDIT]);
    let github = GitHub::serving(&mut lab);
    (lab, github)
}

pub(crate) fn with_a_request(turns: &[&str]) -> (Lab, GitHub) {
    let (lab, github) = on_github(Lab::new(), &[("origin", "acme")]);
    lab.agent("claude", turns);
    lab.run(&[]).exits(0);
    lab.loope(&["pr"]).exits(0);
    (lab, github)
}

pub(crate) fn thread(login: &str, association: &str, body: &str) -> Value {
    let comment = json!({"id": body, "body": body, "author": {"login": login}, "authorAssociation": association});
    json!({"isResolved": false, "path": "answer.txt", "line": 1, "comments": {"nodes": [comment]}})
}

/// Runs `script` in a colleague's new clone of `acme/shop`.
#[track_caller]
pub(crate) fn colleague(lab: &Lab, script: &str) {
    let script = format!(
        "set -e; cd ..; rm -rf theirs; git clone -q acme/shop.git theirs; cd theirs
         git config user.name Colleague; {script}"
    );
    let output = lab.program("sh", &["-c", &script]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

pub(crate) fn on_acme(lab: &Lab, args: &[&str]) -> String {
    lab.git(&[&["-C", "../acme/shop.git"], args].concat())
}

/// Squashes the first request into `main`, commits `more` there, and deletes the request's branch.
fn squash(lab: &Lab, github: &GitHub, more: &str) {
    let head = on_acme(lab, &["rev-parse", BRANCH]);
    colleague(
        lab,
        &format!(
            "git merge -q --squash {head}; git commit -qm Squashed
             {more}; git add -A; git commit -qm More; git push -q origin main :{BRANCH}"
        ),
    );
    github.state().requests[0]["state"] = "MERGED".into();
    github.state().requests[0]["headRefOid"] = head.into();
}

#[test]
#[ignore = "needs gh"]
fn real_gh_keeps_the_template_and_what_a_person_did_and_an_agent_calls_nobody() {
    let lab = Lab::new();
    lab.commit(&[(
        ".github/PULL_REQUEST_TEMPLATE.md",
        "\u{feff}## Rollback\r\n\r\ncc @acme/core\r\n",
    )]);
    let (lab, github) = on_github(lab, &[("origin", "acme")]);
    let summary =
        r#"put answer.txt 42; say '{"summary": "fix: #2, says @ann\n\nIt closes acme/shop#3."}'"#;
    lab.agent("claude", &[summary, EDIT]);
    lab.run(&[]).exits(0);
    lab.loope(&["pr"]).exits(0);
    let opened = github.state().requests[0].clone();
    let body = opened["body"].as_str().unwrap();
    assert!(body.starts_with("## Rollback\n\ncc @acme/core\n\n<!-- loope:begin"), "{body}");
    assert_eq!(opened["title"], "fix: `#2`, says `@ann`");
    has(body, &["It closes `acme/shop#3`"]);
    has(
        &on_acme(&lab, &["log", "-1", BRANCH]),
        &["fix: `#2`, says `@ann`", "closes `acme/shop#3`"],
    );

    {
        let mut state = github.state();
        state.requests[0]["title"] = "SHOP-9".into();
        state.requests[0]["body"] = format!("{body}Not on Friday.").replace('\n', "\r\n").into();
        state.set_draft(0, true);
        state.threads = vec![thread("writer", "MEMBER", "Say why")];
        state.limits = vec![("timelineItems", Limit::Primary(0)), ("pulls/7", Limit::Secondary(1))];
    }
    lab.loope(&["pr", "--address"]).exits(0).says("rate limit").says("draft pull request: ");
    let now = github.state().requests[0].clone();
    assert_eq!(json!([now["title"], now["isDraft"]]), json!(["SHOP-9", true]));
    let body = now["body"].as_str().unwrap();
    assert!(body.starts_with("## Rollback") && body.ends_with("-->\r\nNot on Friday."), "{body}");
    assert_eq!(body.matches("- Run: ").count(), 2, "{body}");
}

#[test]
#[ignore = "needs gh"]
fn real_gh_makes_loopes_own_request_a_draft_for_unproven_work_and_lifts_that() {
    let (lab, github) = with_a_request(&[EDIT]);
    lab.agent("codex", &[PASS, BLOCK, PASS]);
    lab.loope(&["run", "--after", "1", "--max-iters", "1", "More"]).exits(1);
    lab.loope(&["pr"]).exits(0).says("since it did not converge");
    assert_eq!(github.state().requests[0]["isDraft"], true);
    lab.loope(&["resume", "--max-iters", "2"]).exits(0);
    lab.loope(&["pr"]).exits(0);
    assert_eq!(github.state().requests[0]["isDraft"], false);
}

#[test]
#[ignore = "needs gh"]
fn real_gh_spends_nothing_on_a_closed_request_and_a_silent_github_stops_no_follow_up() {
    let (lab, github) = with_a_request(&[EDIT]);
    github.state().threads = vec![thread("writer", "MEMBER", "Say why")];
    github.state().requests[0]["state"] = "CLOSED".into();
    for command in [&["pr"][..], &["pr", "--address"], &["run", "--after", "1", "More"]] {
        lab.loope(command).exits(1).says("is closed").says("gh pr reopen");
    }
    assert_eq!((lab.runs().len(), github.state().requests.len()), (1, 1));

    github.state().fails = Some("timelineItems");
    lab.loope(&["run", "--after", "1", "More"]).exits(0).says("cannot tell what has become");
    lab.loope(&["pr"]).exits(1).says("is closed");
    assert_eq!(on_acme(&lab, &["show", &format!("{BRANCH}:turn.txt")]), "1");
}

#[test]
#[ignore = "needs gh"]
fn real_gh_opens_a_new_request_that_merges_cleanly_after_a_squash() {
    for is_made_before_the_merge in [true, false] {
        let (lab, github) = with_a_request(&[EDIT]);
        let follow_up = || lab.loope(&["run", "--after", "1", "More"]).exits(0);
        if is_made_before_the_merge {
            follow_up();
        }
        squash(&lab, &github, "echo theirs >theirs.txt");
        lab.loope(&["pr", "1"]).exits(0).says("Merged already");
        lab.loope(&["pr", "--address"]).exits(1).says("is merged");
        if !is_made_before_the_merge {
            follow_up().says("starts from origin/main");
        }
        lab.loope(&["pr"]).exits(0).says("/pull/8");
        lab.loope(&["pr"]).exits(0).says("/pull/8");
        let new = github.state().requests[1].clone();
        assert_eq!(json!([new["baseRefName"], new["isDraft"]]), json!(["main", false]));
        assert!(!new["body"].as_str().unwrap().contains("Run: `0001"));
        let head = new["headRefName"].as_str().unwrap();
        assert_eq!(
            on_acme(&lab, &["rev-parse", &format!("{head}~")]),
            on_acme(&lab, &["rev-parse", "main"])
        );
        assert_eq!(on_acme(&lab, &["diff", "--name-only", "main", head]), "turn.txt");
        // The latest run is the follow-up, or the landing that proved it on `main`.
        assert_eq!(
            lab.record()["tree"],
            on_acme(&lab, &["rev-parse", &format!("{head}^{{tree}}")])
        );
        assert_eq!(lab.prompts("claude").len(), 2);
    }
}

#[test]
#[ignore = "needs gh"]
fn real_gh_gets_no_replay_that_fails_the_checks_until_that_is_mended() {
    let (lab, github) = with_a_request(&[EDIT, EDIT, "say No."]);
    lab.loope(&["run", "--after", "1", "More"]).exits(0);
    squash(&lab, &github, "echo '! grep -q 2 turn.txt' >tests/test_turn.sh");
    lab.loope(&["pr"]).exits(1).says("is not proven on top of origin/main").says("loope show 0003");
    assert_eq!((on_acme(&lab, &["branch"]), github.state().requests.len()), ("* main".into(), 1));

    lab.agent("claude", &["put turn.txt 3; say Mended."]);
    lab.loope(&["resume", "3", "--message", "Use 3"]).exits(0).says("loope pr");
    lab.loope(&["pr", "3"]).exits(0).says("/pull/8");
    assert_eq!(on_acme(&lab, &["show", "loope/0002-more:turn.txt"]), "3");
}

#[test]
#[ignore = "needs gh"]
fn real_gh_builds_on_what_a_colleague_pushes_before_and_during_a_follow_up() {
    let (lab, github) = with_a_request(&[EDIT]);
    let push = |file: &str| {
        colleague(
            &lab,
            &format!(
                "git checkout -q {BRANCH}; echo x >{file}; git add .; git commit -qm {file}; git push -q"
            ),
        );
    };
    push("before");
    github.state().threads = vec![thread("writer", "MEMBER", "Say why")];
    lab.script(".git/hooks/pre-push", "exit 1");
    lab.loope(&["pr", "--address"]).exits(1).says("building on origin/").says("pre-push");
    push("during");
    lab.loope(&["pr", "--address", "--no-verify"]).exits(0);
    lab.loope(&["pr", "--address"]).exits(0).says("Nothing to address");
    assert_eq!(
        on_acme(&lab, &["log", "-4", "--format=%an", BRANCH]),
        "Test\nColleague\nColleague\nTest"
    );
    assert_eq!(lab.record()["tree"], on_acme(&lab, &["rev-parse", &format!("{BRANCH}^{{tree}}")]));
    assert_eq!((lab.prompts("claude").len(), github.state().requests.len()), (2, 1));
}

#[test]
#[ignore = "needs gh"]
fn real_gh_serves_a_contributor_with_a_fork_in_both_layouts() {
    for (fork, project) in [("origin", "upstream"), ("fork", "origin")] {
        let (lab, github) = on_github(Lab::new(), &[(fork, "me"), (project, "acme")]);
        if fork != "origin" {
            lab.git(&["config", "remote.pushDefault", fork]);
        }
        // Only the fork has the branch that the work starts from.
        lab.git(&["checkout", "-qb", "topic"]);
        lab.git(&["push", "-q", fork, "topic"]);
        github.state().is_outsider = true;
        github.state().hides_checks = true;
        lab.run(&[]).exits(0);
        lab.loope(&["pr"]).exits(0);
        let opened = github.state().requests[0].clone();
        assert_eq!(
            json!([opened["headRepositoryOwner"]["login"], opened["baseRefName"]]),
            json!(["me", "main"])
        );

        let mut read_only = thread("cat", "MEMBER", "UNTRUSTED too");
        read_only["comments"]["nodes"][0]["pullRequestReview"] =
            json!({"authorCanPushToRepository": false});
        github.state().threads = vec![
            thread("bob", "CONTRIBUTOR", "UNTRUSTED"),
            read_only,
            thread("ann", "OWNER", "Say why"),
        ];
        lab.loope(&["pr", "--address"]).exits(0).says("may not read all checks");
        let prompt = &lab.prompts("claude")[1];
        assert!(prompt.contains("ann: Say why") && !prompt.contains("UNTRUSTED"), "{prompt}");

        colleague(
            &lab,
            &format!(
                "git pull -q --squash ../me/shop.git {BRANCH}; git commit -qm Squashed; git push -q"
            ),
        );
        github.state().requests[0]["state"] = "MERGED".into();
        lab.loope(&["run", "--after", "2", "More"]).exits(0);
        assert_eq!(lab.record()["base"], on_acme(&lab, &["rev-parse", "main"]));
        lab.loope(&["pr"]).exits(0).says("/pull/8");
        assert_eq!(on_acme(&lab, &["branch"]), "* main");
    }
}

#[test]
#[ignore = "needs gh"]
fn real_gh_opens_from_another_name_and_a_wait_for_its_limit_can_be_interrupted() {
    let (lab, github) = on_github(Lab::new(), &[("origin", "acme")]);
    lab.git(&["push", "-q", "origin", "main:staging"]);
    lab.run(&["--branch", "staging"]).exits(0);
    github.state().limits = vec![("createPullRequest", Limit::Secondary(60))];
    let waiting = lab.start(&["pr"]);
    wait_for("it waits", || waiting.err().contains("rate limit"));
    lab.program("kill", &["-INT", &waiting.child.id().to_string()]).status().unwrap();
    waiting.finish().exits(130).says("is pushed to origin").says("interrupted");

    lab.loope(&["pr"]).exits(0);
    assert_eq!(github.state().requests[0]["headRefName"], "staging-2");
    assert_eq!(on_acme(&lab, &["rev-parse", "staging"]), lab.git(&["rev-parse", "main"]));
}

#[test]
#[ignore = "needs gh"]
fn real_gh_names_a_repair_that_undoes_the_request_and_no_other() {
    let work = r#"put answer.txt 42; put limit.txt 'at most ten'; put why.txt 'Adams wrote it
Nobody knows the question'; grep -vx 'line 3' notes.txt >new; echo 'A summary' >>new; mv new notes.txt; say Done."#;
    let rewording = "put limit.txt 'At most ten a day'; echo More >>why.txt; say Done.";
    let undoing = r#"rm limit.txt; put why.txt 'Adams wrote it
More'; git show HEAD~2:notes.txt >notes.txt; echo 'A summary' >>notes.txt; say Done."#;
    let (lab, github) = with_a_request(&[work, rewording, undoing]);
    github.state().threads = vec![thread("writer", "MEMBER", "Reword it")];
    let honest = lab.loope(&["pr", "--address"]).exits(0);
    assert!(!format!("{}{}{}", honest.out, honest.err, lab.record()).contains("undoes"));

    github.state().threads = vec![thread("writer", "MEMBER", "CI fails")];
    lab.loope(&["pr", "--address"]).exits(0).says("undoes the pull request's earlier work");
    let named = ["limit.txt", "why.txt: Nobody knows the question", "notes.txt: line 3"];
    has(github.state().requests[0]["body"].as_str().unwrap(), &named);
    has(&lab.record()["evidence"].to_string(), &named);
    has(&lab.prompts("codex")[2], &named);
}

#[test]
#[ignore = "needs gh"]
fn real_gh_finds_its_own_request_on_a_later_page_and_takes_the_organisations_template() {
    let (lab, github) = on_github(Lab::new(), &[("origin", "acme")]);
    github.route(|call| {
        call.asks("pullRequestTemplates").then(|| {
            let templates = json!([{"filename": "pull_request_template.md", "body": "## Risk"}]);
            Reply::repository(json!({"name": "shop", "owner": {"login": "acme"}, "pullRequestTemplates": templates}))
        })
    });
    lab.run(&[]).exits(0);
    // GitHub opens the request, but Loope never hears of it.
    let before = lab.read(lab.runs()[0].join("journal.jsonl"));
    lab.loope(&["pr"]).exits(0);
    lab.write(lab.runs()[0].join("journal.jsonl"), before);
    let mut theirs = github.state().requests[0].clone();
    assert!(theirs["body"].as_str().unwrap().starts_with("## Risk\n"), "{theirs}");

    theirs["number"] = 8.into();
    theirs["url"] = format!("{SITE}/pull/8").into();
    theirs["headRepositoryOwner"]["login"] = "stranger".into();
    github.state().requests.push(theirs);
    lab.loope(&["pr"]).exits(0).says("/pull/7");
    assert_eq!(github.state().requests.len(), 2);
}
