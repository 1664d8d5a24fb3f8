//! The evidence in a run's record: why to believe its outcome.

use super::state::State;
use crate::Role;
use crate::git::TreeId;
use crate::proof::CloneProof;
use crate::record::{Evidence, Point, Proof, ProofKind, StepStatus};
use crate::step::{CheckResult, Step};
use crate::text::one_line;
use crate::text::paths::listed;

pub(super) fn about(state: &State, tree: &TreeId) -> Evidence {
    let results = state.results_on(tree);
    let mut items = checks(state, tree, &results);
    items.extend(state.clone_of(tree).map(CloneProof::proof));
    items.extend(tests(state, tree, &results));
    items.extend(state.steps.iter().filter_map(|step| verdict(state, step, tree)));
    items.extend(files_not_shown(state));
    items.extend(state.gates_on(tree).proofs());
    if state.settings().sandbox {
        let detail =
            "The agents' programs, the checks and setup were confined. The network was open.";
        items.push(proof(ProofKind::Gate, "sandbox", Some(true), detail.into()));
    }
    items.extend(approvals(state));
    for words in state.guidance() {
        items.push(proof(ProofKind::Approval, "a person's words", None, one_line(&words, 1_000)));
    }
    Evidence { items }
}

fn proof(kind: ProofKind, name: &str, holds: Option<bool>, detail: String) -> Proof {
    Proof { kind, name: name.into(), holds, detail, step: None, output: String::new() }
}

fn checks(state: &State, tree: &TreeId, results: &[CheckResult]) -> Vec<Proof> {
    let mut proofs = Vec::new();
    for (index, command) in state.settings().checks.iter().enumerate() {
        let on_the_base = match state.baseline.as_ref().and_then(|checks| checks.get(index)) {
            Some(check) if check.passed => "; passed on the base",
            Some(_) => "; failed on the base",
            None => "",
        };
        let Some((step, result)) = state.check_on(tree, index).zip(results.get(index)) else {
            let detail = format!("not run on this tree{on_the_base}");
            proofs.push(proof(ProofKind::Check, command, None, detail));
            continue;
        };
        let detail = format!("{}{on_the_base}{}", result.ending, result.remarks());
        // A check whose only failures are old ones speaks neither for the work nor against it.
        let holds = if result.excuse.is_some() { None } else { Some(result.passed) };
        proofs.push(Proof {
            // The step has the output of the run that passed.
            step: (!result.fails_only_in_a_clone).then_some(step.plan.id),
            output: result.excerpt.clone(),
            ..proof(ProofKind::Check, command, holds, detail)
        });
    }
    proofs
}

fn tests(state: &State, tree: &TreeId, results: &[CheckResult]) -> Option<Proof> {
    let tests = state.gates_on(tree).summary(results)?;
    Some(proof(ProofKind::Gate, "tests", tests.holds(), tests.sentence()))
}

/// What `step` ruled, if it is a review. That counts only if it is the last word on `tree`.
fn verdict(state: &State, step: &Step, tree: &TreeId) -> Option<Proof> {
    let stage = state.settings().stage_name(step.plan.stage?);
    let status = step.status.filter(|it| matches!(it, StepStatus::Passed | StepStatus::Blocked))?;
    let name = format!("{} {} ({stage})", step.plan.role, step.agent()?);
    let ruled = |holds, about: &str| {
        let detail = format!("{status} {about}");
        Some(Proof { step: Some(step.plan.id), ..proof(ProofKind::Verdict, &name, holds, detail) })
    };
    if step.plan.tree != *tree {
        ruled(None, "an earlier tree")
    } else if is_overruled(state, step) {
        ruled(None, "this tree, before a later ruling")
    } else {
        ruled(Some(status == StepStatus::Passed), "this tree")
    }
}

/// Whether a verifier has since passed the same tree, in the same stage.
fn is_overruled(state: &State, review: &Step) -> bool {
    state.steps.iter().skip(review.plan.id as usize).any(|later| {
        later.plan.role == Role::Verifier
            && later.plan.stage == review.plan.stage
            && later.plan.tree == review.plan.tree
            && later.status == Some(StepStatus::Passed)
    })
}

fn files_not_shown(state: &State) -> Option<Proof> {
    let not_shown = state.not_shown();
    let files = [not_shown.summarised, not_shown.unseen].concat();
    if files.is_empty() {
        return None;
    }
    let detail = format!("No reviewer was shown the whole change to {}.", listed(&files));
    Some(proof(ProofKind::Gate, "files shown", None, detail))
}

fn approvals(state: &State) -> impl Iterator<Item = Proof> {
    let granted = state.granted.iter().filter(|request| request.point != Point::Question);
    granted.map(|request| {
        let name = request.stage.as_deref().unwrap_or(request.point.as_str());
        let detail = format!("a person said yes to: {}", request.text);
        proof(ProofKind::Approval, name, Some(true), detail)
    })
}
