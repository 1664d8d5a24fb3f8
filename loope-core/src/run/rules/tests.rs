//! The rules about turns, each on the shortest journal that shows it. Whole runs are tested on the
//! simulated host.

use super::turns::is_stuck;
use super::{Move, next};
use crate::Role;
use crate::agent::answer::Answer;
use crate::git::{Base, TreeId};
use crate::host::Now;
use crate::place::Prepared;
use crate::record::{StepStatus, StopReason};
use crate::run::draft::Draft;
use crate::run::event::{Entry, Event};
use crate::run::person::told;
use crate::run::start::Start;
use crate::run::state::State;
use crate::step::{Answered, CheckResult, Outcome, Report, StepPlan};

const DISPUTE: &str = r#"{"disputes": [{"id": "F1", "reason": "it is checked upstream"}]}"#;

/// A run with one check, from the tree `base`.
struct Story(State);

fn answer(text: &str) -> Report {
    let answered = Answered { answer: Answer::parse(text, None), ..Answered::default() };
    Report::new(Outcome::Answered(Box::new(answered)))
}

impl Story {
    fn new() -> Self {
        let mut draft = Draft::default();
        draft.settings.checks = vec!["test".into()];
        draft.settings.no_baseline = true;
        draft.settings.max_iters = 9;
        let base = Base { tree: TreeId::new("base"), ..Base::default() };
        Self(State::default())
            .then(Event::Started(Box::new(Start::run(draft, base))))
            .then(Event::Prepared(Prepared::default()))
    }

    fn then(mut self, event: Event) -> Self {
        self.0.fold(&Entry { at_ms: 0, event });
        self
    }

    fn step(self, role: Role, report: Report, status: StepStatus) -> Self {
        let step = self.0.last_id() + 1;
        let plan = StepPlan {
            id: step,
            role,
            agent: None,
            folder: String::new(),
            iteration: self.0.iterations() + u32::from(role == Role::Implementer),
            tree: self.0.tree.clone(),
            stage: role.judges().then_some(0),
            check: (role == Role::Check).then_some(0),
        };
        let reason = String::new();
        self.then(Event::Planned { steps: vec![plan] })
            .then(Event::AttemptStarted { step, agent: None })
            .then(Event::AttemptEnded { step, report: Box::new(report) })
            .then(Event::StepEnded { step, status, reason, raised: vec![], rulings: vec![] })
    }

    fn turn_with(self, tree: &str, report: Report) -> Self {
        let report = Report { tree: Some(TreeId::new(tree)), ..report };
        self.step(Role::Implementer, report, StepStatus::Done)
    }

    fn turn(self, tree: &str) -> Self {
        self.turn_with(tree, answer("Done."))
    }

    fn check(self, passed: bool) -> Self {
        let report = Report::new(Outcome::Checked(CheckResult { passed, ..Default::default() }));
        self.step(Role::Check, report, if passed { StepStatus::Passed } else { StepStatus::Failed })
    }

    fn blocked(self) -> Self {
        self.step(Role::Reviewer, answer("VERDICT: BLOCK"), StepStatus::Blocked)
    }

    fn message(self) -> Self {
        let event = told(&self.0, "Use tabs".into());
        self.then(event)
    }

    fn is_stuck(&self) -> bool {
        is_stuck(&self.0, self.0.turns().next_back().unwrap())
    }

    fn next_role(&self) -> Option<Role> {
        let Move::Decide(Event::Planned { steps }) = next(&self.0, &Now::default()) else {
            return None;
        };
        Some(steps[0].role)
    }
}

#[test]
fn a_turn_is_stuck_if_it_leaves_or_brings_back_a_tree_that_failed() {
    let failed = || Story::new().turn("a").check(false);
    assert!(!failed().turn("b").is_stuck());
    assert!(failed().turn("a").is_stuck());
    assert!(failed().turn("b").check(false).turn("a").is_stuck());
    assert!(failed().turn("base").is_stuck());
}

#[test]
fn a_turn_is_not_stuck_on_a_tree_that_has_yet_to_be_checked() {
    assert!(!Story::new().turn("a").message().turn("a").is_stuck());
}

#[test]
fn a_passing_tree_may_be_left_as_it_is_until_a_reviewer_has_blocked_it() {
    let passing = || Story::new().turn("a").check(true);
    assert!(!passing().turn("a").is_stuck());
    assert!(passing().blocked().turn("a").is_stuck());
    assert!(!passing().blocked().message().turn("a").is_stuck());
}

#[test]
fn one_dispute_is_heard_and_only_if_the_checks_pass() {
    let disputed = || Story::new().turn("a").check(true).blocked().turn_with("a", answer(DISPUTE));
    assert!(!disputed().is_stuck());
    assert!(disputed().blocked().turn_with("a", answer(DISPUTE)).is_stuck());
    assert!(Story::new().turn("a").check(false).turn_with("a", answer(DISPUTE)).is_stuck());
}

#[test]
fn the_implementer_hears_once_of_files_that_git_refused() {
    let refused = || Report { refused: vec!["pipe".into()], ..answer("Done.") };
    let first = Story::new().turn_with("a", refused());
    assert_eq!(first.next_role(), Some(Role::Implementer));
    assert_eq!(first.turn_with("b", refused()).next_role(), Some(Role::Check));
}

#[test]
fn a_run_whose_turns_changed_nothing_ends_without_a_check() {
    let Move::Decide(Event::Halting(halt)) = next(&Story::new().turn("base").0, &Now::default())
    else {
        panic!("the run goes on");
    };
    assert_eq!(halt.reason, StopReason::NoChange);
}

#[test]
fn messages_that_one_turn_will_see_together_grant_one_turn() {
    assert_eq!(Story::new().message().0.most_turns(), 9);
    assert_eq!(Story::new().turn("a").message().message().0.most_turns(), 10);
    assert_eq!(Story::new().turn("a").message().turn("b").message().0.most_turns(), 11);
}
