//! The doubts about a run's latest tree, and how far each has been waived.

use super::state::State;
use crate::proof::{Accepted, Doubt, Waiver, WorkKind};
use crate::record::{Point, Request, StepStatus};
use crate::suite::Names;
use crate::text::paths::listed;

struct Standing {
    doubt: Doubt,
    /// Such as "the reviewer accepted". `None` while it is for a person to accept.
    waived: Option<String>,
}

pub(super) struct Doubts(Vec<Standing>);

impl Doubts {
    pub(super) fn of(state: &State) -> Self {
        let mut doubts = state.gates_on(&state.tree).doubts(state.settings());
        doubts.extend(Doubt::about_old_failures(state.checks_on(&state.tree)));
        let mut standings = Vec::new();
        for doubt in doubts {
            let waived = match doubt.kind.waiver(state.settings(), WorkKind::Run) {
                Waiver::NotNeeded => continue,
                Waiver::Setting(key) => Some(format!("{key} allows")),
                Waiver::Reviewers if reviewers_accept(state) => {
                    Some("the reviewer accepted".into())
                }
                Waiver::Reviewers | Waiver::Person if was_accepted_before(state, &doubt) => {
                    Some("was accepted before".into())
                }
                Waiver::Reviewers | Waiver::Person | Waiver::Nobody => None,
            };
            standings.push(Standing { doubt, waived });
        }
        Self(standings)
    }

    pub(super) fn is_any_open(&self) -> bool {
        self.open().next().is_some()
    }

    fn open(&self) -> impl Iterator<Item = &Doubt> {
        self.0.iter().filter(|standing| standing.waived.is_none()).map(|standing| &standing.doubt)
    }

    /// What they are about, for a later run that proves the same change again.
    pub(super) fn accepted(&self, state: &State) -> Vec<Accepted> {
        let base = &state.start.base.tree;
        self.0.iter().map(|it| Accepted::new(&it.doubt, base, &state.tree)).collect()
    }

    /// What a person has to be asked, if anything.
    pub(super) fn request(&self, state: &State) -> Option<Request> {
        let unseen = state.not_shown().unseen;
        let always_asks = state.settings().asks_at("result") && !state.needs_no_review();
        if !self.is_any_open() && unseen.is_empty() && !always_asks {
            return None;
        }
        let mut sentences = Vec::new();
        if !unseen.is_empty() {
            let files = listed(&unseen);
            sentences.push(format!("The change is too large: no reviewer saw all of {files}."));
        }
        let mut implementers_words = String::new();
        if self.is_any_open() {
            sentences.extend(self.open().map(|doubt| doubt.question.clone()));
            implementers_words = state.last_words();
        } else {
            sentences.push("Accept this result?".into());
        }
        Some(Request {
            tree: Some(state.tree.to_string()),
            tests: self.open().map(|doubt| &doubt.tests).collect::<Names>().listed,
            files: self.open().flat_map(|doubt| &doubt.files).cloned().collect(),
            diff: self.open().map(|doubt| doubt.diff.as_str()).collect(),
            secrets: self.open().flat_map(|doubt| &doubt.secrets).cloned().collect(),
            said: implementers_words,
            ..Request::new(Point::Result, sentences.join(" "))
        })
    }

    /// The end of the outcome's sentence, once every doubt is waived or accepted.
    pub(super) fn caveats(&self) -> String {
        let mut text = String::new();
        for Standing { doubt, waived } in &self.0 {
            let conjunction = if text.is_empty() { "but" } else { "and" };
            let who = waived.as_deref().unwrap_or("a person accepted");
            text += &format!(", {conjunction} {}, which {who}", doubt.caveat);
        }
        text
    }
}

/// Whether every reviewer and verifier who passed the latest tree accepts its tests.
fn reviewers_accept(state: &State) -> bool {
    let is_current = |id: u32| id > state.verdicts_after();
    let passes: Vec<_> = (state.reviews())
        .filter(|step| is_current(step.plan.id) && step.status == Some(StepStatus::Passed))
        .collect();
    let mut answers = passes.iter().map(|step| step.answer().and_then(|it| it.accept_test_changes));
    !passes.is_empty() && answers.all(|accepts| accepts == Some(true))
}

/// A landing proves a run's change again, and must not ask again about what was accepted in that run.
fn was_accepted_before(state: &State, doubt: &Doubt) -> bool {
    let is_edited = state.tree != state.start.parent().tree;
    state.gates_on(&state.tree).was_accepted(doubt, state.start.kind.accepted(), is_edited)
}
