//! `loope pr`. The ignored tests need the real `gh` and `git-lfs` on `PATH`.

use serde_json::json;

use crate::gates::has;
use crate::github::{GitHub, Limit};
use crate::lab::{BLOCK, EDIT, FIX, Lab, PASS};

const BRANCH: &str = "loope/0001-make-the-answer-42";

/// Its `origin` is a folder, under an address on `host`.
pub(crate) fn with_a_remote(host: &str) -> Lab {
    let lab = Lab::new();
    let (folder, address) = (lab.root.join("remote.git"), format!("https://{host}/acme/shop.git"));
    lab.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    lab.git(&["remote", "add", "origin", &address]);
    lab.before_git(&format!(
        r#"case " $*" in *" push "* | *" ls-remote "* | *" fetch "*) set -- -c url.{}.insteadOf={address} "$@";; esac"#,
        folder.display()
    ));
    lab.git(&["update-ref", "refs/remotes/origin/main", "main"]);
    lab
}

fn on_the_remote(lab: &Lab, path: &str) -> String {
    lab.git(&["-C", "../remote.git", "show", &format!("{BRANCH}:{path}")])
}

/// A machine's own `gh` must not be found.
pub(crate) fn hide_gh(lab: &mut Lab) {
    let link =
        "mkdir ../tools; ln -s /usr/bin/* ../tools; ln -s /bin/* ../tools; rm -f ../tools/gh";
    lab.program("sh", &["-c", link]).output().unwrap();
    lab.env.insert("PATH".into(), format!("{0}/bin:{0}/tools", lab.root.display()));
}

#[test]
fn without_gh_it_pushes_and_never_publishes_uncommitted_work() {
    let mut lab = with_a_remote("github.localhost");
    hide_gh(&mut lab);
    lab.agent("claude", &[EDIT]);
    lab.run(&[]).exits(0);
    lab.loope(&["pr"])
        .exits(0)
        .says(&format!("https://github.localhost/acme/shop/pull/new/{BRANCH}"));
    lab.loope(&["run", "--after", "1", "More"]).exits(0);
    assert_eq!(lab.loope(&["pr", "--json"]).exits(0).json()["pull_request"]["branch"], BRANCH);
    assert_eq!(on_the_remote(&lab, "turn.txt"), "2");

    lab.write("secret.txt", "mine\n");
    lab.run(&[]).exits(0);
    lab.loope(&["pr"]).exits(1).says("uncommitted");
    assert_eq!(lab.git(&["-C", "../remote.git", "branch"]).lines().count(), 2);
}

#[test]
fn without_gh_a_follow_up_goes_on_top_of_what_someone_has_pushed() {
    let mut lab = with_a_remote("github.localhost");
    hide_gh(&mut lab);
    lab.agent("claude", &[EDIT]);
    lab.run(&[]).exits(0);
    lab.loope(&["pr"]).exits(0);
    lab.loope(&["run", "--after", "1", "More"]).exits(0);
    lab.git(&["clone", "-q", "-b", BRANCH, "../remote.git", "../theirs"]);
    lab.write("../theirs/typo.txt", "x");
    for command in [&["add", "."][..], &["commit", "-qm", "Theirs"], &["push", "-q"]] {
        lab.git(&[&["-C", "../theirs"], command].concat());
    }
    lab.loope(&["pr"]).exits(0).says("the merged tree is proven");
    assert_eq!([on_the_remote(&lab, "typo.txt"), on_the_remote(&lab, "turn.txt")], ["x", "2"]);
}

#[test]
#[ignore = "needs git-lfs"]
fn real_lfs_objects_go_along() {
    let mut lab = Lab::new();
    hide_gh(&mut lab);
    lab.git(&["lfs", "install", "--skip-repo"]);
    lab.commit(&[(".gitattributes", "*.big filter=lfs -text\n")]);
    lab.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    lab.git(&["remote", "add", "origin", &format!("file://{}/remote.git", lab.root.display())]);
    lab.agent("claude", &[&format!("put a.big large; {FIX}")]);
    lab.run(&[]).exits(0);
    lab.loope(&["pr"]).exits(0);
    lab.git(&[
        "clone",
        "-q",
        "-b",
        BRANCH,
        &format!("file://{}/remote.git", lab.root.display()),
        "../fresh",
    ]);
    assert_eq!(lab.read("../fresh/a.big"), "large\n");
}

#[test]
#[ignore = "needs gh"]
fn real_gh_opens_a_draft_and_then_updates_it() {
    let mut lab = with_a_remote("github.localhost");
    let github = GitHub::serving(&mut lab);
    lab.agent(
        "claude",
        &[r#"put answer.txt 42; say '{"summary": "fix: the answer\n\nOff by one."}'"#, EDIT],
    );
    lab.agent("codex", &[BLOCK, PASS]);
    lab.run(&["--max-iters", "1"]).exits(1);
    github.state().fails = Some("createPullRequest");
    lab.loope(&["pr"]).exits(1).says("is pushed to origin").says("502");
    lab.loope(&["pr"]).exits(0).says("draft").says("/acme/shop/pull/7");
    let opened = github.state().requests[0].clone();
    assert_eq!(
        json!([opened["title"], opened["isDraft"], opened["baseRefName"], opened["headRefName"]]),
        json!(["fix: the answer", true, "main", BRANCH])
    );
    has(opened["body"].as_str().unwrap(), &["Off by one.", "Evidence", "no explanation"]);

    lab.loope(&["resume", "--max-iters", "2"]).exits(0);
    lab.loope(&["pr"]).exits(0);
    let state = github.state();
    assert_eq!(
        (state.requests.len(), &state.requests[0]["isDraft"], &*on_the_remote(&lab, "turn.txt")),
        (1, &json!(false), "2")
    );
    has(state.requests[0]["body"].as_str().unwrap(), &["Converged"]);
}

#[test]
#[ignore = "needs gh"]
fn real_gh_gets_no_follow_up_with_a_secret_until_that_is_approved() {
    let mut lab = with_a_remote("github.localhost");
    let github = GitHub::serving(&mut lab);
    lab.env.insert("SHOP_TOKEN".into(), "hunter2-Zq81xkP0vv7T".into());
    lab.agent("claude", &[EDIT, "put turn.txt $SHOP_TOKEN; say Done."]);
    lab.run(&[]).exits(0);
    lab.loope(&["pr"]).exits(0);
    github.state().reviews = vec![
        json!({"id": "r", "state": "CHANGES_REQUESTED", "body": "Log in", "author": {"login": "writer"}}),
    ];
    lab.loope(&["pr", "--address"]).exits(3).says("SHOP_TOKEN in turn.txt");
    lab.loope(&["approve"]).exits(0);
    lab.script(".git/hooks/pre-push", "exit 1");
    lab.loope(&["pr", "--address"]).exits(1).says("pre-push");
    assert_eq!(on_the_remote(&lab, "turn.txt"), "1");
    lab.loope(&["pr", "--address", "--no-verify"]).exits(0);
    assert_eq!(on_the_remote(&lab, "turn.txt"), "hunter2-Zq81xkP0vv7T");
    assert!(!github.state().requests[0].to_string().contains("hunter2"));
}

#[test]
#[ignore = "needs gh"]
fn real_gh_brings_only_the_open_comments_of_writers_and_the_failed_logs() {
    let mut lab = with_a_remote("github.localhost");
    let github = GitHub::serving(&mut lab);
    lab.agent("claude", &[EDIT]);
    lab.run(&[]).exits(0);
    lab.loope(&["pr"]).exits(0);
    lab.loope(&["pr", "--address"]).exits(0).says("Nothing to address");

    let thread = |resolved: bool, who: &str, body: &str| {
        let author = (!who.is_empty()).then(|| json!({"login": who}));
        json!({"isResolved": resolved, "path": "answer.txt", "line": 1, "comments": {"nodes": [{"id": body, "body": body, "author": author}]}})
    };
    github.state().threads = vec![
        thread(true, "writer", "SETTLED"),
        thread(false, "reader", "UNTRUSTED"),
        thread(false, "stranger", "UNTRUSTED too"),
        thread(false, "", "UNTRUSTED and gone"),
        thread(false, "writer", "Name it\n```\n# Better"),
    ];
    github.state().reviews = vec![
        json!({"id": "r", "state": "CHANGES_REQUESTED", "body": "Add docs", "author": {"login": "writer"}}),
    ];
    let check = |id: u32, conclusion: &str| json!({"id": id, "name": format!("job{id}"), "conclusion": conclusion, "app": {"slug": "github-actions"}, "output": {"summary": "See elsewhere"}});
    github.state().checks = vec![check(0, "success"), check(1, "failure"), check(2, "timed_out")];
    for part in ["/permission", "\"endCursor\":\"2\"", "page=2"] {
        github.state().fails = Some(part);
        lab.loope(&["pr", "--address"]).exits(1).says("502");
    }
    assert_eq!(lab.prompts("claude").len(), 1);

    github.state().limits = vec![("page=2", Limit::Primary(3000))];
    lab.loope(&["pr", "--address"]).exits(1).says("rate limit is reached, for about 5");
    github.state().limits = vec![
        ("\"endCursor\":\"2\"", Limit::Primary(0)),
        ("latestOpinionatedReviews", Limit::Secondary(1)),
        ("/writer/permission", Limit::Primary(0)),
        ("page=2", Limit::Secondary(1)),
    ];

    // The follow-up is not paid for again if its pull request could not be updated.
    github.state().fails = Some("pulls/7");
    lab.loope(&["pr", "--address"]).exits(1).says("502");
    assert!(github.state().limits.is_empty());
    github.state().checks.clear();
    lab.loope(&["pr", "--address", "1"]).exits(0).says("Nothing to address");
    let [_, prompt] = &lab.prompts("claude")[..] else { panic!("one follow-up was due") };
    has(
        prompt,
        &["answer.txt:1", "````", "# Better", "Add docs", "expected 43", "job2", "See elsewhere"],
    );
    assert!(
        !["SETTLED", "UNTRUSTED", "job0", "Cleaning up"].iter().any(|word| prompt.contains(word))
    );
    assert_eq!((on_the_remote(&lab, "turn.txt"), github.state().requests.len()), ("2".into(), 1));
}
