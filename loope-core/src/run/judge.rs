//! What a finished attempt means for its step.

use super::event::Event;
use super::kind::Kind;
use super::state::State;
use crate::Role;
use crate::agent::answer::{Answer, FindingState, Raised, Ruling, Severity, Verdict};
use crate::record::{Finding, Point, Request, StepStatus};
use crate::step::{Judged, Owed, Step};

/// What an answer in this `role` must have.
pub(super) fn owed(state: &State, role: Role) -> Owed {
    match role {
        Role::Designer if state.start.kind == Kind::Split => Owed::Tasks,
        Role::Designer => Owed::Contract,
        _ if role.judges() => Owed::Verdict,
        _ => Owed::Nothing,
    }
}

/// The decision that an open step is due, or `None` if it is ready for an attempt.
pub(super) fn decide(state: &State, step: &Step) -> Option<Event> {
    let plan = &step.plan;
    if !plan.role.writes() && *step.tree() != state.tree {
        return Some(ended(step, StepStatus::Superseded, "the checkout changed meanwhile"));
    }
    if plan.check.is_some() && plan.id <= state.checks_after {
        return Some(ended(step, StepStatus::Superseded, "the checks were reloaded"));
    }
    let answer = match step.judge(owed(state, plan.role), state.settings())? {
        Judged::Answered(answer) => answer,
        Judged::Retry(retry) => return Some(Event::Retrying { step: plan.id, retry }),
        Judged::Ended(status, reason) => return Some(ended(step, status, &reason)),
    };
    // A reviewer who blocks and also asks something has blocked. One who passes and asks something
    // is not sure, so the run waits for the answer.
    let blocks = plan.role.judges() && answer.verdict == Some(Verdict::Block);
    Some(match &answer.question {
        Some(question) if !blocks => {
            Event::Asked(Request { step: Some(plan.id), ..Request::new(Point::Question, question) })
        }
        _ if plan.role.judges() => verdict(state, step, answer),
        _ => ended(step, StepStatus::Done, ""),
    })
}

fn ended(step: &Step, status: StepStatus, reason: &str) -> Event {
    Event::StepEnded {
        step: step.plan.id,
        status,
        reason: reason.into(),
        raised: Vec::new(),
        rulings: Vec::new(),
    }
}

/// A review passes only if it says so and leaves no defect open.
fn verdict(state: &State, step: &Step, answer: &Answer) -> Event {
    let is_verifier = step.plan.role == Role::Verifier;
    let rulings = if is_verifier { rulings(state, step, answer) } else { Vec::new() };
    let upholds = state.open_defects().any(|defect| {
        rulings.iter().any(|ruling| ruling.id == defect.id && ruling.state == FindingState::Open)
    });
    let found = found_in(answer, upholds);
    let passes = says_pass(answer) && !upholds && !found.iter().any(is_a_defect);
    Event::StepEnded {
        step: step.plan.id,
        status: if passes { StepStatus::Passed } else { StepStatus::Blocked },
        reason: String::new(),
        raised: new_findings(state, step, &found, &rulings),
        rulings,
    }
}

fn says_pass(answer: &Answer) -> bool {
    answer.verdict == Some(Verdict::Pass)
}

fn is_a_defect(raised: &Raised) -> bool {
    raised.severity == Some(Severity::Defect)
}

/// What `answer` finds, each with a severity. `upholds` says that it keeps an old defect open.
fn found_in(answer: &Answer, upholds: bool) -> Vec<Raised> {
    let unlabelled = if says_pass(answer) { Severity::Note } else { Severity::Defect };
    let mut found = answer.findings.clone();
    if upholds {
        // A verifier's message that only explains why an old defect stands is no new finding.
        found.retain(|raised| raised.text != answer.text.trim());
    }
    for raised in &mut found {
        raised.severity.get_or_insert(unlabelled);
    }
    // The implementer needs a reason for a block. If it names no defect, the whole message is one.
    if !says_pass(answer) && !upholds && !found.iter().any(is_a_defect) {
        let severity = Some(Severity::Defect);
        found.push(Raised { text: whole_message(answer), severity, ..Raised::default() });
    }
    found
}

/// Numbers those of `found` that repeat neither each other nor a finding that stays open.
fn new_findings(state: &State, step: &Step, found: &[Raised], rulings: &[Ruling]) -> Vec<Finding> {
    let stays_open = |old: &&Finding| {
        !rulings.iter().any(|ruling| ruling.id == old.id && ruling.state != FindingState::Open)
    };
    let mut new: Vec<Finding> = Vec::new();
    for raised in found {
        let severity = if is_a_defect(raised) { Severity::Defect } else { Severity::Note };
        let is_the_same = |old: &Finding| {
            let has_its_place = old.file == raised.file && old.line == raised.line;
            old.text == raised.text && old.severity == severity && has_its_place
        };
        if !state.open_findings().filter(stays_open).chain(&new).any(is_the_same) {
            let number = state.findings.len() + new.len() + 1;
            let finding = Finding::new(number, &raised.text, severity, Some(step.plan.id));
            new.push(Finding { file: raised.file.clone(), line: raised.line, ..finding });
        }
    }
    new
}

/// An answer that came through a CLI's schema channel may have findings but no message.
fn whole_message(answer: &Answer) -> String {
    match answer.text.trim() {
        "" => answer.findings.iter().map(|raised| &*raised.text).collect::<Vec<_>>().join("\n"),
        text => text.into(),
    }
}

/// A verifier's rulings on the open findings. If it rules twice on one, `open` wins. If it passes
/// the work, that closes every defect on which it gives no ruling.
fn rulings(state: &State, step: &Step, answer: &Answer) -> Vec<Ruling> {
    // Without an edit nothing was fixed, and the report must not say that it was.
    let unedited = state.turns().next_back().is_some_and(|turn| turn.plan.tree == step.plan.tree);
    let closed = if unedited { FindingState::Dismissed } else { FindingState::Resolved };
    let rule = |finding: &Finding| {
        let given = answer.rulings.iter().filter(|ruling| ruling.id == finding.id);
        given.min_by_key(|ruling| ruling.state != FindingState::Open).cloned().or_else(|| {
            let closes = says_pass(answer) && finding.severity == Severity::Defect;
            closes.then(|| Ruling { id: finding.id.clone(), state: closed, reason: String::new() })
        })
    };
    state.open_findings().filter_map(rule).collect()
}
