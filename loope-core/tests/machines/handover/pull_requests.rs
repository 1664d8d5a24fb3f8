//! Pull requests on the simulated GitHub.

use loope_core::Role;
use loope_core::landing::pull_request::{CiCheck, Comment, NewRequest, Thread, address, open};
use loope_core::landing::{HandoverError, HandoverFailure};
use loope_core::record::{AddedSecret, Record, Spot};
use loope_core::run::Start;

use super::github::{Hosted, url_of};
use super::repository::*;
use crate::runs::sim::draft;

pub(super) const BRANCH: &str = "loope/0001";

impl Repository {
    pub(super) fn open(&self, id: &str) -> Result<Record, HandoverFailure<Error>> {
        self.command(|host| open(host, id))
    }

    pub(super) fn address(&self) -> Result<Option<Record>, HandoverFailure<Error>> {
        self.command(|host| address(host, "0001"))
    }

    pub(super) fn pushed(&self, branch: &str) -> Option<String> {
        self.remote.borrow().branches.get(branch).cloned()
    }

    #[track_caller]
    pub(super) fn only_request(&self) -> NewRequest {
        let requests = &self.remote.borrow().requests;
        assert_eq!(requests.len(), 1);
        requests[0].request.clone()
    }

    pub(super) fn comment(&self, author: Option<&str>, body: &str) {
        let comment = Comment {
            id: body.into(),
            author: author.map(Into::into),
            body: body.into(),
            ..Comment::default()
        };
        let thread = Thread { comments: vec![comment], ..Thread::default() };
        self.remote.borrow_mut().threads.push(thread);
    }
}

#[test]
fn a_draft_is_opened_for_unproven_work_and_a_follow_up_makes_it_ready() {
    let repository = Repository::new();
    repository.unproven_run("a");
    let run = repository.open("0001").unwrap();
    assert_eq!(run.pull_request.unwrap().url, Some(url_of(0)));
    let request = repository.only_request();
    assert!(request.is_draft);
    assert_eq!(request.head, BRANCH);
    assert_eq!(request.base.unwrap(), MAIN);

    // Its commit replaces the unproven one, which Loope itself has pushed.
    let follow_up = repository.run_after("0001", "c");
    repository.open(&follow_up.id).unwrap();
    assert!(!repository.only_request().is_draft);
    assert_eq!(repository.pushed(BRANCH), follow_up.commit);
}

#[test]
fn nothing_is_replaced_that_the_run_did_not_push_or_build_on() {
    let repository = Repository::with_three_runs();
    repository.open("0001").unwrap();
    let latest = repository.open("0002").unwrap().commit;
    let has_moved =
        HandoverError::RemoteHasMoved { remote: "origin".into(), branch: BRANCH.into() };
    assert_eq!(refusal(repository.open("0001")), has_moved);
    assert_eq!(repository.pushed(BRANCH), latest);
}

#[test]
fn uncommitted_work_is_never_pushed_and_unpublished_commits_go_with_a_warning() {
    let repository = Repository::new();
    repository.commit_word(MAIN, "mine");
    repository.run("a");
    repository.open("0001").unwrap();
    assert_eq!(repository.warnings.borrow().len(), 1);

    repository.commit_word(MAIN, "uncommitted");
    let id = repository.run("b").id;
    assert_eq!(refusal(repository.open(&id)), HandoverError::RestsOnUncommittedWork { id });
    assert_eq!(repository.remote.borrow().branches.len(), 1);
}

#[test]
fn the_remote_is_the_default_or_origin_or_the_only_one_and_a_fork_is_named() {
    for (names, push_default, chosen) in [
        (vec!["acme", "origin"], None, Some(("origin", BRANCH))),
        (vec!["acme"], None, Some(("acme", BRANCH))),
        (vec!["former"], None, Some(("former", BRANCH))),
        (vec!["me"], None, Some(("me", "me:loope/0001"))),
        (vec!["me", "origin"], Some("me"), Some(("me", "me:loope/0001"))),
        (vec!["me", "upstream"], Some("me"), Some(("me", "me:loope/0001"))),
        (vec!["me", "upstream"], None, None),
        (vec![], None, None),
    ] {
        let repository = Repository::new();
        repository.run("a");
        let owner = |name: &str| name.replace("origin", "acme").replace("upstream", "acme");
        let url =
            |name: &&str| (name.to_string(), format!("https://github.com/{}/shop", owner(name)));
        repository.remote.borrow_mut().urls = names.iter().map(url).collect();
        repository.remote.borrow_mut().push_default = push_default.map(Into::into);
        let opened = repository.open("0001");
        let Some((remote, head)) = chosen else {
            assert_eq!(refusal(opened), HandoverError::NoRemote);
            continue;
        };
        assert_eq!(opened.unwrap().pull_request.unwrap().remote, remote);
        assert_eq!(repository.only_request().head, head);
    }
}

#[test]
fn a_strangers_request_from_a_branch_of_the_same_name_is_left_alone() {
    let repository = Repository::with_three_runs();
    let theirs = Hosted::open(NewRequest {
        head: format!("stranger:{BRANCH}"),
        base: None,
        title: "Theirs".into(),
        body: String::new(),
        is_draft: true,
    });
    repository.remote.borrow_mut().requests.push(theirs.clone());
    assert_eq!(repository.open("0001").unwrap().pull_request.unwrap().url, Some(url_of(1)));
    assert_eq!(repository.remote.borrow().requests[0], theirs);
}

#[test]
fn without_gh_it_pushes_and_names_the_page_for_opening() {
    let repository = Repository::with_three_runs();
    repository.remote.borrow_mut().has_gh = false;
    let run = repository.open("0001").unwrap();
    assert_eq!(repository.pushed(BRANCH), run.commit);
    assert_eq!(run.next_steps_after_a_push(), []);
    let page = run.pull_request.unwrap().open_at.unwrap();
    assert_eq!(page, "https://github.com/acme/shop/pull/new/loope/0001");
    assert_eq!(refusal(repository.address()), HandoverError::NoPullRequest { id: "0001".into() });
}

#[test]
fn a_plan_is_pushed_under_its_branchs_name_unless_that_is_the_default_branch() {
    for (branch, pushed_as) in [("plan", "plan"), (MAIN, "loope/0004")] {
        let repository = Repository::new();
        let base = repository.build_a_plan(branch);
        let review = repository.review_the_plan(branch, base);
        repository.open(&review.id).unwrap();
        assert_eq!(repository.pushed(pushed_as).unwrap(), *repository.top(branch).commit);
    }
}

#[test]
fn the_body_holds_no_secret() {
    let repository = Repository::new();
    let mut start = Start::run(draft(), repository.top(MAIN));
    start.settings.checks = vec!["deploy hunter2".into()];
    repository.build(start, "a");
    repository.open("0001").unwrap();
    let body = repository.only_request().body;
    assert!(body.contains("deploy [masked]") && !body.contains("hunter2"), "{body}");
}

#[test]
fn the_title_and_the_body_are_masked_before_they_are_cut() {
    let repository = Repository::new();
    let mut start = Start::run(draft(), repository.top(MAIN));
    start.requirement = format!("{} hunter2 and more", "a".repeat(65));
    repository.build(start, "a");
    repository.open("0001").unwrap();
    let description = repository.only_request();
    assert!(!format!("{description:?}").contains("hunt"), "{description:?}");
}

#[test]
fn a_secret_is_not_pushed_until_it_is_accepted_not_even_as_a_draft() {
    let repository = Repository::new();
    repository.unproven_run("a");
    let secret = |is_accepted| AddedSecret::new("API_KEY", Spot::Message, Some("1"), is_accepted);
    repository.remote.borrow_mut().secrets = vec![secret(true), secret(false)];
    let holds_it = HandoverError::HoldsSecrets { secrets: vec![secret(false)] };
    assert_eq!(refusal(repository.open("0001")), holds_it);
    assert_eq!((repository.pushed(BRANCH), repository.remote.borrow().requests.len()), (None, 0));

    repository.remote.borrow_mut().secrets.pop();
    assert_eq!(repository.open("0001").unwrap().commit, repository.pushed(BRANCH));
}

#[test]
fn whichever_act_fails_the_error_says_whether_it_is_pushed_and_one_request_comes_of_it() {
    let whole = Repository::with_three_runs();
    let commit = whole.open("0002").unwrap().commit;
    let before_an_act = (0..whole.moments.get()).step_by(2).map(|it| (it, Meanwhile::Fail));
    let at_any_moment = (0..whole.moments.get()).map(|it| (it, Meanwhile::Kill));
    for (moment, fault) in before_an_act.chain(at_any_moment) {
        let repository = Repository::with_three_runs();
        repository.strike_at(moment, fault);
        let opened = repository.open("0002");
        if let Meanwhile::Fail = fault {
            let says_pushed = matches!(opened, Ok(_) | Err(HandoverFailure::AfterPush { .. }));
            assert_eq!(says_pushed, repository.pushed("loope/0002").is_some(), "{moment}");
        }
        let run = repository.open("0002").unwrap();
        assert_eq!(run.pull_request.unwrap().url, Some(url_of(0)));
        assert_eq!(repository.pushed("loope/0002"), commit);
        assert_eq!(repository.only_request(), whole.only_request());
    }
}

pub(super) fn with_a_request() -> Repository {
    let repository = Repository::new();
    repository.run("a");
    repository.open("0001").unwrap();
    repository
}

#[test]
fn a_follow_up_hears_once_of_the_open_comments_of_writers_and_of_the_failed_checks() {
    let repository = with_a_request();
    assert_eq!(repository.address(), Ok(None));
    repository.comment(Some("write"), "SETTLED");
    repository.remote.borrow_mut().threads[0].is_resolved = true;
    for author in [Some("read"), Some("stranger"), None] {
        repository.comment(author, "UNTRUSTED");
    }
    assert_eq!(repository.address(), Ok(None));

    repository.comment(Some("write"), "Name it");
    repository.comment(Some("admin"), "Drop hunter2");
    for (job, conclusion) in [(0, "success"), (1, "failure"), (2, "timed_out")] {
        let head = repository.pushed(BRANCH).unwrap();
        repository.remote.borrow_mut().checks.entry(head).or_default().push(CiCheck {
            name: format!("job{job}"),
            conclusion: Some(conclusion.into()),
            summary: Some(format!("See job {job} elsewhere")),
            job: Some(job),
        });
    }
    let follow_up = repository.address().unwrap().unwrap();
    assert_eq!(repository.pushed(BRANCH), follow_up.commit);
    let prompt = repository.runs.borrow()[&follow_up.id].prompt(Role::Implementer, 0).to_owned();
    for said in ["write: Name it", "Drop [masked]", "\nexpected 43\n", "See job 2 elsewhere"] {
        assert!(prompt.contains(said), "{said} is not in {prompt}");
    }
    for unsaid in ["SETTLED", "UNTRUSTED", "job0", "Cleaning up", "See job 1"] {
        assert!(!prompt.contains(unsaid), "{unsaid} is in {prompt}");
    }
    assert_eq!(repository.address(), Ok(None));
}

#[test]
fn a_follow_up_of_the_users_own_is_not_taken_for_an_answer_to_the_comments() {
    let repository = with_a_request();
    repository.run_after("0001", "private");
    assert_eq!(repository.address(), Ok(None));
    assert_eq!(repository.pushed(BRANCH), repository.record_of("0001").commit);
}

#[test]
fn after_a_kill_at_any_moment_the_comments_are_addressed_by_one_follow_up() {
    let commented = || {
        let repository = with_a_request();
        repository.comment(Some("write"), "Name it");
        repository.moments.set(0);
        repository
    };
    let whole = commented();
    whole.address().unwrap().unwrap();
    let acts_of_the_run = whole.runs.borrow()["0002"].world.acts;
    let between_acts = (0..whole.moments.get()).map(|moment| (moment, Meanwhile::Kill));
    let inside_the_run = (1..=acts_of_the_run).map(|act| (0, Meanwhile::KillRun(act)));
    for (moment, fault) in between_acts.chain(inside_the_run) {
        let repository = commented();
        repository.strike_at(moment, fault);
        repository.address().unwrap_err();
        repository.address().unwrap();
        assert_eq!(repository.runs.borrow().len(), 2, "{fault:?} at {moment}");
        assert_eq!(repository.agent_calls(), whole.agent_calls(), "{fault:?} at {moment}");
        assert_eq!(repository.pushed(BRANCH), repository.record_of("0002").commit);
        assert_eq!(repository.address(), Ok(None));
    }
}
