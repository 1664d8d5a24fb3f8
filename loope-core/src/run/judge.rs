//! What a finished attempt means for its step.

use super::event::Event;
use super::kind::Kind;
use super::state::State;
use crate::Role;
use crate::agent::answer::{Answer, FindingState, Raised, Ruling, Severity, Verdict};
use crate::record::{Finding, Point, Request, StepStatus};
use crate::step::{Judged, Owed, Step};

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
    // A block stands whatever else is asked; a pass with a question is a doubt.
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
    let (step, reason) = (step.plan.id, reason.into());
    Event::StepEnded { step, status, reason, raised: Vec::new(), rulings: Vec::new() }
}

/// A step passes only if it says so and leaves no defect open.
fn verdict(state: &State, step: &Step, answer: &Answer) -> Event {
    let says_pass = answer.verdict == Some(Verdict::Pass);
    let rulings = match step.plan.role {
        Role::Verifier => rulings(state, step, answer, says_pass),
        _ => Vec::new(),
    };
    let upheld = state.open_defects().any(|finding| {
        rulings.iter().any(|ruling| ruling.id == finding.id && ruling.state == FindingState::Open)
    });
    let unlabelled = if says_pass { Severity::Note } else { Severity::Defect };
    // A message that only upholds old findings is not a new one.
    let new = answer.findings.iter().filter(|raised| !upheld || raised.text != answer.text.trim());
    let mut found: Vec<_> =
        new.map(|raised| (raised, raised.severity.unwrap_or(unlabelled))).collect();
    let defective = found.iter().any(|(_, severity)| *severity == Severity::Defect);
    let whole = Raised { text: whole_message(answer), ..Raised::default() };
    if !says_pass && !defective && !upheld {
        found.push((&whole, Severity::Defect));
    }

    let mut raised: Vec<Finding> = Vec::new();
    for (new, severity) in found {
        let closed = |id: &str| rulings.iter().any(|r| r.id == id && r.state != FindingState::Open);
        let same = |old: &Finding| {
            (&old.text, &old.file, old.line, old.severity)
                == (&new.text, &new.file, new.line, severity)
        };
        if !state.open_findings().filter(|old| !closed(&old.id)).chain(&raised).any(same) {
            let number = state.findings.len() + raised.len() + 1;
            let finding = Finding::new(number, &new.text, severity, Some(step.plan.id));
            raised.push(Finding { file: new.file.clone(), line: new.line, ..finding });
        }
    }
    let passes = says_pass && !defective && !upheld;
    let status = if passes { StepStatus::Passed } else { StepStatus::Blocked };
    Event::StepEnded { step: step.plan.id, status, reason: String::new(), raised, rulings }
}

/// An answer that came through a CLI's schema channel may have findings but no message.
fn whole_message(answer: &Answer) -> String {
    match answer.text.trim() {
        "" => answer.findings.iter().map(|raised| &*raised.text).collect::<Vec<_>>().join("\n"),
        text => text.into(),
    }
}

/// One ruling for each open finding that gets one. Of two that disagree, `open` wins.
fn rulings(state: &State, step: &Step, answer: &Answer, says_pass: bool) -> Vec<Ruling> {
    // Without an edit nothing was fixed, and the report must not say that it was.
    let unedited = state.turns().next_back().is_some_and(|turn| turn.plan.tree == step.plan.tree);
    let closed = if unedited { FindingState::Dismissed } else { FindingState::Resolved };
    let rule = |finding: &Finding| {
        let given = answer.rulings.iter().filter(|ruling| ruling.id == finding.id);
        given.min_by_key(|ruling| ruling.state != FindingState::Open).cloned().or_else(|| {
            let closes = says_pass && finding.severity == Severity::Defect;
            closes.then(|| Ruling { id: finding.id.clone(), state: closed, reason: String::new() })
        })
    };
    state.open_findings().filter_map(rule).collect()
}
