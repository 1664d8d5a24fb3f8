//! A run's design contract, and a person's edits to it.

use std::borrow::Cow;

use super::error::RunError;
use super::kind::Kind;
use super::state::State;
use crate::Role;
use crate::agent::answer::Answer;
use crate::record::StepStatus;
use crate::step::Step;
use crate::tasks::plan_text;

/// In bytes.
pub const LARGEST_CONTRACT: u64 = 2 << 20;

impl State {
    /// What the work is held to: the design as a person edited it, or else as the designer wrote
    /// it. For a split, it is the plan that the designer's tasks make.
    pub fn contract(&self) -> Option<Cow<'_, str>> {
        let design = self.design();
        if self.start.kind == Kind::Split
            && let Some(design) = design
            && let Ok(plan) = plan_text(&self.start.requirement, &design.tasks)
        {
            return Some(plan.into());
        }
        self.edited_contract.as_deref().or(design.map(Answer::prose)).map(Cow::from)
    }

    /// The designer's latest answer, unless a person has rejected it.
    fn design(&self) -> Option<&Answer> {
        let is_a_design = |step: &&Step| {
            step.plan.role == Role::Designer && step.status == Some(StepStatus::Done)
        };
        self.steps.iter().skip(self.design_after as usize).rfind(is_a_design)?.answer()
    }
}

/// `file`, the text of the contract's file, if a person has changed it.
pub(super) fn edited(state: &State, file: Option<&str>) -> Result<Option<String>, RunError> {
    let Some(text) = file.map(str::trim) else { return Ok(None) };
    let contract = state.contract();
    if text.is_empty() {
        let has_a_contract = contract.is_some_and(|contract| !contract.trim().is_empty());
        return if has_a_contract { Err(RunError::ContractEmpty) } else { Ok(None) };
    }
    // Until the designer has written a new design, the file still has the rejected one.
    let rejected = state.rejected_design.as_ref().map(|design| &*design.text);
    let is_unchanged = contract.as_deref().or(rejected) == Some(text);
    Ok((!is_unchanged).then(|| text.to_owned()))
}

/// What to write to the contract's file, which now has `current`, when a person submits `text`.
/// `None` if that changes nothing. `is_stale` says that the file has changed since they read it.
pub fn contract_to_store(
    state: &State,
    current: &str,
    text: &str,
    is_stale: bool,
) -> Result<Option<String>, RunError> {
    if state.asking.is_none() {
        return Err(RunError::ContractFixed { id: state.start.id.clone() });
    }
    // A browser sends a form's lines with CRLF.
    let text = text.replace("\r\n", "\n");
    let differs = text.trim() != current.trim();
    if differs && is_stale {
        return Err(RunError::ContractChanged);
    }
    if text.len() as u64 >= LARGEST_CONTRACT || text.contains('\0') {
        return Err(RunError::ContractNotText);
    }
    if !differs {
        return Ok(None);
    }
    edited(state, Some(&text))?;
    Ok(Some(format!("{}\n", text.trim_end())))
}
