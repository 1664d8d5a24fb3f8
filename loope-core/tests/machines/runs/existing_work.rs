//! What agents are told when the work was there before their run: in a landing, a review that mends,
//! and a follow-up.

use loope_core::Role::{Implementer, Reviewer};
use loope_core::Usage;
use loope_core::git::Base;
use loope_core::record::StopReason::*;
use loope_core::run::{Confinement, Custom, Foundation, Merge, Review, Start, State};

use super::sim::*;

const WORDS: [&str; 5] = ["Begin gently", "Use tabs", "Which colour?", "Blue", "Not so loud"];

/// A run that has had each of [`WORDS`] from a person, or asked it of one.
fn much_advised() -> Sim {
    let mut sim = Sim::new(|it| it.approve = vec!["start".into(), "result".into()])
        .agent("claude", [ask("Which colour?"), edit("a"), edit("b"), edit("c")]);
    sim.drive();
    sim.journal.inbox.push("Use tabs".into());
    sim.approve(Some("Begin gently"));
    sim.approve(Some("Blue"));
    sim.reject(Some("Not so loud"));
    assert_eq!(sim.approve(None), Converged);
    sim
}

fn landing_of(run: &State) -> Start {
    let tip = base("tip");
    let merged = Base { tree: base("merged").tree, ..tip.clone() };
    let merge = Merge { conflicts: vec!["data.txt".into()], ..Merge::default() };
    let mut start = Start::landing(run, &tip, merged, merge, Usage::default(), Confinement::Added);
    start.settings.approve.clear();
    start
}

fn driven(start: Start) -> Sim {
    let mut sim = Sim::starting(|own| *own = start).agent("claude", [edit("resolved")]);
    while sim.advance().unwrap() {}
    assert_eq!(sim.record().stop_reason, Some(Converged));
    sim
}

#[test]
fn all_that_a_run_was_told_reaches_its_landing_and_its_follow_up() {
    let run = much_advised();
    let follow_up = Start::follow_up(draft(), &run.state, Foundation::Result, None).unwrap();
    for later in [landing_of(&run.state), follow_up].map(driven) {
        for prompt in [later.prompt(Implementer, 0), later.prompt(Reviewer, 0)] {
            assert!(WORDS.iter().all(|words| prompt.matches(words).count() == 1), "{prompt}");
        }
    }
}

#[test]
fn a_second_landing_hears_once_of_what_the_run_and_the_first_were_told() {
    let run = much_advised();
    let mut first = Sim::starting(|own| *own = landing_of(&run.state));
    first.journal.inbox.push("Keep both lines".into());
    while first.advance().unwrap() {}
    let second = landing_of(&run.state).also_told(first.state.all_it_was_told());
    assert_eq!(second.told, [run.state.all_it_was_told(), vec!["Keep both lines".into()]].concat());
}

#[test]
fn a_landings_agents_resolve_and_its_reviewer_sees_the_resolution_by_itself() {
    let mut start = landing_of(&much_advised().state);
    start.prompts.insert(Reviewer, Custom { extend: None, replace: Some("Be kind.".into()) });
    let landing = driven(start);
    let turn = landing.prompt(Implementer, 0);
    assert!(turn.contains("Do not do the task again") && !turn.contains("Make the change that"));
    let review = landing.prompt(Reviewer, 0);
    assert!(review.contains("Be kind.") && review.contains("no fresh review of the task"));
    let (resolution, whole) = review.split_once("## The whole change").unwrap();
    assert!(resolution.contains("-merged\n+resolved") && whole.contains("-tip\n+resolved"));
}

#[test]
fn whoever_mends_reviewed_work_is_told_that_it_exists_and_is_shown_it() {
    let review = Review { work: base("theirs"), branch: None, against: None, mends: true };
    let mut sim = Sim::starting(|own| *own = Start::review(draft(), base(BASE), review))
        .agent("codex", [block("a race"), pass()]);
    assert_eq!(sim.drive(), Converged);
    let turn = sim.prompt(Implementer, 0);
    for held in ["exists already", "-red-base\n+theirs", "a race", "all of your fixes"] {
        assert!(turn.contains(held), "{held} in {turn}");
    }
    assert!(!turn.contains("Make the change that") && !turn.contains("before any change"));
}
