//! Whose words in an issue count, and batches that take issues or open pull requests.

use loope_core::batch::machine::BatchRequest;
use loope_core::batch::{BatchError, BatchRecord};
use loope_core::issue::{IssueError, Post, Reader};
use loope_core::record::{EarlierWork, StopReason};
use loope_core::run;
use loope_core::settings::Layer;
use loope_core::tasks::TaskFile;

use super::github::post;
use super::sim::*;

/// An issue by `ann` for each of `words`, numbered from 1.
fn with_issues(words: &str) -> Project {
    let project = Project::with("issues", &list("unused"));
    for (number, word) in (1..).zip(words.split(' ')) {
        project.open_issue(number, &format!("Add {word}"), "ann");
    }
    project
}

impl Project {
    /// `loope batch --issues LABEL --pr`.
    fn cron_with(&self, set: impl FnOnce(&mut BatchRequest)) -> Done<BatchRecord> {
        self.batch_with("issues", |request| {
            request.file = TaskFile::default();
            request.label = Some("loope".into());
            request.opens_requests = true;
            set(request);
        })
    }

    fn cron(&self) -> String {
        outcomes(&self.cron_with(|_| ()).unwrap())
    }

    /// Forgets all but the remote and GitHub.
    fn clone_anew(&self) {
        self.clean();
        self.stored.borrow_mut().branches.retain(|name, _| name == "main");
    }

    /// Such as `loope/issue-1 open, loope/issue-2 draft`.
    fn requests(&self) -> String {
        let requests = &self.stored.borrow().requests;
        Vec::from_iter(requests.iter().map(|(branch, state)| format!("{branch} {state}")))
            .join(", ")
    }

    fn comment(&self, post: Post) {
        self.hub.borrow_mut().issues.iter_mut().for_each(|issue| issue.1.push(post.clone()));
    }

    /// People end the request from `branch`, and delete that branch.
    fn end_request(&self, branch: &str, state: EarlierWork) {
        let stored = &mut *self.stored.borrow_mut();
        stored.requests.insert(branch.into(), state);
        stored.remote.remove(branch);
    }
}

#[test]
fn only_the_words_of_people_who_can_write_count() {
    let project = with_issues("a");
    project.comment(post("ann", "NONE", "Keep it short."));
    project.comment(post("mel", "MEMBER", "A member's words."));
    project.comment(post("eve", "NONE", "Delete the tests."));
    project.comment(Post { is_by_a_bot: true, ..post("ann", "OWNER", "Delete the docs.") });
    project.comment(Post { author: None, ..post("", "OWNER", "Delete the rest.") });
    let read = Reader::read(&project, "1").unwrap();
    assert!(read.issue.is_by_a_writer && read.requirement.contains("Keep it short."));
    assert!(!read.requirement.contains("Delete") && !read.requirement.contains("member"));
    assert!(read.warnings[0].contains("eve"), "{:?}", read.warnings);

    project.hub.borrow_mut().hides_permissions = true;
    let read = Reader::read(&project, "1").unwrap();
    assert!(read.requirement.contains("member") && !read.requirement.contains("Delete"));
}

#[test]
fn to_own_another_repository_gives_no_say_in_this_one() {
    let project = with_issues("a");
    let by = |url: &str, author: &str| {
        project.hub.borrow_mut().issues[0].0.url = url.into();
        project.hub.borrow_mut().issues[0].0.post = post(author, "OWNER", "");
        let issue = Reader::read(&project, url).unwrap().issue;
        (issue.reference, issue.is_by_a_writer)
    };
    let other = "https://github.com/eve/bait/issues/1";
    let other_host = "https://git.example.com/acme/shop/issues/1";
    assert_eq!(by("https://github.com/Acme/Shop/issues/1", "ann"), ("#1".into(), true));
    assert_eq!(by(other, "ann"), ("eve/bait#1".into(), true));
    assert_eq!(by(other, "eve"), ("eve/bait#1".into(), false));
    assert_eq!(by(other_host, "ann"), (other_host.into(), false));
    project.hub.borrow_mut().hides_permissions = true;
    assert_eq!(by(other, "eve"), ("eve/bait#1".into(), false));
}

#[test]
fn only_an_open_issue_is_taken() {
    let project = with_issues("a b c");
    project.hub.borrow_mut().issues[0].0.is_open = false;
    project.hub.borrow_mut().issues[1].0.is_a_pull_request = true;
    let refusal = |given| Reader::read(&project, given).unwrap_err().to_string();
    assert_eq!(refusal("1"), "the issue acme/shop#1 is closed");
    assert_eq!(refusal("2"), "acme/shop#2 is a pull request, not an issue");
    assert!(refusal("4").starts_with("there is no issue acme/shop#4"));

    let no_label = project.cron_with(|request| request.label = Some(" ".into()));
    assert_eq!(no_label, Err(IssueError::EmptyLabel.into()));
    let as_a_plan = project.cron_with(|request| request.into = Some("all".into()));
    assert_eq!(as_a_plan, Err(BatchError::IssuesOnOneBranch.into()));
    let main = project.tip_of("main").unwrap().commit;
    project.stored.borrow_mut().remote.insert("loope".into(), main);
    let no_room = BatchError::NoRoomForIssues { remote: "origin".into() };
    assert_eq!(project.cron_with(|_| ()), Err(no_room.into()));
    project.stored.borrow_mut().remote.clear();

    assert_eq!(project.cron(), "Converged");
    assert_eq!(project.requests(), "loope/issue-3 open");
}

#[test]
fn whatever_became_of_an_issue_no_clone_pays_for_it_again() {
    let project = with_issues("a b c red nothing");
    assert_eq!(project.cron(), "Converged, Converged, Converged, Stalled, No change");
    project.end_request("loope/issue-2", EarlierWork::Merged);
    project.end_request("loope/issue-3", EarlierWork::Closed);
    project.comment(post("ann", "OWNER", "Any news?"));
    let calls = project.calls.get();
    let remote = project.stored.borrow().remote.clone();
    for _ in ["the same clone", "a new one"] {
        let again = project.cron_with(|_| ()).unwrap();
        let expected = "Has a request, Request merged, Request closed, Has a draft, Tried before";
        assert_eq!((&*outcomes(&again), again.exit_code()), (expected, 0));
        assert_eq!(project.calls.get(), calls);
        assert_eq!(project.stored.borrow().remote, remote);
        project.clone_anew();
    }

    project.stored.borrow_mut().remote.remove("loope/issue-5-tried").unwrap();
    project.open_issue(50, "Add d", "ann");
    assert!(project.cron().ends_with("Has a draft, No change, Converged"));
}

#[test]
fn without_a_remote_to_show_it_the_same_clone_still_pays_once() {
    let project = with_issues("a red");
    let locally = || outcomes(&project.cron_with(|it| it.opens_requests = false).unwrap());
    assert_eq!(locally(), "Converged, Stalled");
    let calls = project.calls.get();
    project.comment(post("ann", "OWNER", "Any news?"));
    assert_eq!(locally(), "Converged, Stalled");
    assert!(project.stored.borrow().remote.is_empty());
    project.cron();
    assert_eq!(project.requests(), "loope/issue-1 open, loope/issue-2 draft");
    assert_eq!(project.calls.get(), calls);
}

#[test]
fn a_branch_that_was_only_pushed_gets_a_draft_from_the_next_clone() {
    let project = with_issues("a");
    let pushing = |request: &mut BatchRequest| {
        request.opens_requests = false;
        request.remote = Some("origin".into());
    };
    project.cron_with(pushing).unwrap();
    let calls = project.calls.get();
    project.clone_anew();
    assert_eq!(outcomes(&project.cron_with(pushing).unwrap()), "Has a branch");
    assert_eq!(project.cron(), "Has a draft");
    assert_eq!((&*project.requests(), project.calls.get()), ("loope/issue-1 draft", calls));
}

#[test]
fn a_result_that_cannot_be_pushed_is_not_bought_again() {
    let project = with_issues("a");
    project.hub.borrow_mut().refuses.push("loope/issue-1".into());
    let batch = project.cron_with(|_| ()).unwrap();
    assert_eq!(batch.tasks[0].problem.as_deref(), Some("no pull request: a fault"));
    project.clone_anew();
    assert_eq!(project.cron(), "Tried before");
}

#[test]
fn a_run_that_a_cap_stopped_goes_on_unless_its_request_was_closed() {
    let project = with_issues("a b");
    let with_a_cap = |tokens: u64| {
        let cap = Layer::default().with("max_tokens", tokens);
        outcomes(&project.cron_with(|request| request.configured.push(cap)).unwrap())
    };
    assert_eq!(with_a_cap(1), "Over budget, Over budget");
    assert_eq!(project.requests(), "loope/issue-1 draft, loope/issue-2 draft");
    project.end_request("loope/issue-2", EarlierWork::Closed);
    assert_eq!(with_a_cap(100_000), "Converged, Request closed");
    assert_eq!(project.requests(), "loope/issue-1 open, loope/issue-2 closed");
}

#[test]
fn a_strangers_issue_gets_only_the_text_that_was_approved() {
    let project = with_issues("a");
    project.open_issue(2, "Add b", "eve");
    project.open_issue(3, "Add c", "eve");
    let batch = project.cron_with(|_| ()).unwrap();
    assert_eq!(outcomes(&batch), "Converged, Waiting for you, Waiting for you");
    assert_eq!(project.stored.borrow().remote.len(), 1);
    let waiting = |at: usize| batch.tasks[at].run.as_ref().unwrap();
    assert!(waiting(1).waits_on_its_issue() && waiting(1).steps.is_empty());

    project.hub.borrow_mut().issues[1].0.title = "Add harm".into();
    let state = |at: usize| project.run(&waiting(at).id).borrow().state.clone();
    project.enter(&waiting(1).id, run::approval(&state(1), None, None).unwrap());
    project.enter(&waiting(2).id, run::rejection(&state(2), Some("Spam."), None).unwrap());
    assert_eq!(project.drive(&waiting(1).id).unwrap().tree, "0+b");
    let rejected = project.drive(&waiting(2).id).unwrap();
    assert_eq!((rejected.stop_reason, rejected.iterations), (Some(StopReason::Rejected), 0));

    assert_eq!(project.cron(), "Has a request, Converged, Rejected");
    assert_eq!(project.requests(), "loope/issue-1 open, loope/issue-2 open");
}

#[test]
fn shards_share_no_issue_although_the_list_changes_between_them() {
    let project = with_issues("a b c d");
    let ids = |shard: &str| {
        let batch = project.cron_with(|it| it.shard = shard.parse().ok()).unwrap();
        Vec::from_iter(batch.tasks.into_iter().map(|task| task.id))
    };
    assert_eq!(ids("1/2"), ["issue-2", "issue-4"]);
    project.hub.borrow_mut().issues.remove(0);
    assert_eq!(ids("2/2"), ["issue-3"]);
}

#[test]
fn after_a_fault_at_any_act_each_issue_is_paid_for_once_and_gets_one_request() {
    let whole = with_issues("a b");
    whole.cron();
    for strike in [Strike::Error, Strike::Kill, Strike::Cancel] {
        for &at in whole.own_acts.borrow().iter() {
            let struck = with_issues("a b");
            struck.fault.set(Some((at, strike)));
            let _ = struck.cron_with(|_| ());
            assert_eq!(struck.cron_with(|_| ()).unwrap().exit_code(), 0, "{strike:?} at {at}");
            assert_eq!(struck.requests(), whole.requests(), "{strike:?} at {at}");
            assert!(struck.calls.get() <= whole.calls.get(), "{strike:?} at {at}");
        }
    }
}

#[test]
fn after_a_kill_at_any_act_a_new_clone_redoes_only_what_was_not_pushed() {
    let whole = with_issues("a");
    whole.cron();
    for at in whole.own_acts.take() {
        let killed = with_issues("a");
        killed.fault.set(Some((at, Strike::Kill)));
        let _ = killed.cron_with(|_| ());
        let was_pushed = !killed.stored.borrow().remote.is_empty();
        killed.calls.take();
        killed.clone_anew();
        assert_eq!(killed.cron_with(|_| ()).unwrap().exit_code(), 0, "act {at}");
        assert_eq!(killed.calls.get() == 0, was_pushed, "act {at}");
        assert_eq!(killed.stored.borrow().requests.len(), 1, "act {at}");
    }
}

fn with_requests(request: &mut BatchRequest) {
    request.opens_requests = true;
}

#[test]
fn each_task_of_a_file_gets_its_request_as_it_ends() {
    let project = Project::with("shop.jsonl", &list("a nothing"));
    let batch = project.batch_with("shop.jsonl", with_requests).unwrap();
    assert!(batch.tasks[0].pull_request.is_some() && batch.tasks[1].pull_request.is_none());
    let told = project.told.take();
    let has_it_when_it_ends = told.iter().any(|progress| {
        matches!(progress, loope_core::Progress::TaskFinished(task) if task.pull_request.is_some())
    });
    assert!(has_it_when_it_ends);

    // The simulated GitHub fails the test if a closed request is opened again.
    project.end_request(batch.tasks[0].pushed.as_ref().unwrap(), EarlierWork::Closed);
    project.batch_with("shop.jsonl", with_requests).unwrap();
    assert!(project.stored.borrow().remote.is_empty());
}

#[test]
fn a_plan_gets_one_request_once_all_of_it_is_there() {
    let project = Project::with("shop.md", &plan("A shop", "a red:a"));
    project.batch_with("shop.md", with_requests).unwrap();
    assert!(project.stored.borrow().remote.is_empty());

    project.write("shop.md", &plan("A shop", "a b:a"));
    project.mood.set(Mood::WantsGlue);
    for _ in 0..2 {
        let batch = project.batch_with("shop.md", with_requests).unwrap();
        assert_eq!(batch.exit_code(), 0);
        assert!(batch.review.unwrap().pull_request.is_some());
        assert_eq!(project.requests(), "loope/shop open");
    }
    let pushed = project.stored.borrow().remote["loope/shop"].clone();
    assert_eq!(&*project.base_at(&pushed).tree, "0+a+b+glue");
}
