//! What a run has established about each of its trees.

use super::kind::Kind;
use super::state::State;
use crate::git::TreeId;
use crate::proof::{CloneProof, CloneVerdict, Doubt, GateResults, Waiver, WorkKind};
use crate::step::{CheckResult, Step};

impl State {
    /// The finished step of check number `index` on `tree`.
    pub(super) fn check_on(&self, tree: &TreeId, index: usize) -> Option<&Step> {
        self.steps_of_check(tree, index).rfind(|step| step.check().is_some())
    }

    /// What counts for check number `index` on `tree`: its result in a fresh clone, and until there
    /// is one, its latest where the work is done.
    fn result_on(&self, tree: &TreeId, index: usize) -> Option<&CheckResult> {
        let in_a_clone = self.clone_of(tree).and_then(|proof| proof.result(index));
        in_a_clone.or_else(|| self.check_on(tree, index)?.check())
    }

    /// What a fresh clone has shown about `tree`.
    pub(super) fn clone_of(&self, tree: &TreeId) -> Option<&CloneProof> {
        self.evidence.get(tree)?.clone.as_ref()
    }

    pub(super) fn has_passed_in_a_clone(&self, tree: &TreeId) -> bool {
        self.clone_of(tree).is_some_and(|proof| proof.verdict == CloneVerdict::Passed)
    }

    /// Whether the latest tree has passed its checks, and has yet to be tried in a fresh clone.
    pub(super) fn awaits_a_clone(&self) -> bool {
        self.settings().proves_in_a_clone()
            && self.clone_of(&self.tree).is_none()
            && self.passes_checks(&self.tree)
    }

    /// The latest result of each check that has run on `tree`.
    pub(super) fn checks_on<'a>(
        &'a self,
        tree: &'a TreeId,
    ) -> impl Iterator<Item = &'a CheckResult> {
        let indexes = 0..self.settings().checks.len();
        indexes.filter_map(move |index| self.result_on(tree, index))
    }

    /// Whether every check passes on `tree`, but for tests that fail on the base too.
    pub(super) fn passes_checks(&self, tree: &TreeId) -> bool {
        let good = self.checks_on(tree).filter(|check| check.is_no_worse());
        good.count() == self.settings().checks.len()
    }

    /// The first check that is worse on `tree` than on the base, with its number.
    pub(super) fn failing_check(&self, tree: &TreeId) -> Option<(usize, &CheckResult)> {
        (0..self.settings().checks.len()).find_map(|index| {
            let check = self.result_on(tree, index)?;
            (!check.is_no_worse()).then_some((index, check))
        })
    }

    /// What each check came to on `tree`. One that failed there before it passed is flaky.
    pub(crate) fn results_on(&self, tree: &TreeId) -> Vec<CheckResult> {
        let result = |index| {
            let result = self.result_on(tree, index)?;
            let has_failed = self.tries_on(tree, index).any(|earlier| !earlier.is_no_worse());
            let is_flaky = result.is_flaky || (result.is_no_worse() && has_failed);
            Some(CheckResult { is_flaky, ..result.clone() })
        };
        (0..self.settings().checks.len()).filter_map(result).collect()
    }

    /// Every result of check number `index` on `tree`.
    pub(super) fn tries_on(
        &self,
        tree: &TreeId,
        index: usize,
    ) -> impl Iterator<Item = &CheckResult> {
        self.steps_of_check(tree, index).filter_map(Step::check)
    }

    /// The steps that check `tree`, oldest first.
    pub(super) fn check_steps_on(
        &self,
        tree: &TreeId,
    ) -> impl DoubleEndedIterator<Item = &Step> + use<'_> {
        let ids = self.evidence.get(tree).into_iter().flat_map(|evidence| &evidence.check_steps);
        ids.filter_map(|&id| self.step(id))
    }

    fn steps_of_check(
        &self,
        tree: &TreeId,
        index: usize,
    ) -> impl DoubleEndedIterator<Item = &Step> + use<'_> {
        self.check_steps_on(tree).filter(move |step| step.plan.check == Some(index))
    }

    /// What the gates have found on `tree` so far.
    pub(super) fn gates_on(&self, tree: &TreeId) -> &GateResults {
        static NONE: GateResults = GateResults::NONE;
        self.evidence.get(tree).map_or(&NONE, |evidence| &evidence.gates)
    }

    /// Whether turn number `iteration` may be told of missed mutants. The last is kept for what a review
    /// finds. A landing only resolves, and the tasks of a plan have each heard of their own.
    pub(super) fn may_hear_of_mutants_in(&self, iteration: u32) -> bool {
        let proves_again = matches!(self.start.kind, Kind::Landing(_) | Kind::PlanReview(_));
        iteration < self.most_turns() && !proves_again
    }

    /// The one turn of the run that is told of missed mutants.
    pub(super) fn turn_for_missed_mutants(&self) -> Option<&Step> {
        let mut turns = self.turns().filter(|it| self.may_hear_of_mutants_in(it.plan.iteration));
        turns.find(|turn| !self.gates_on(&turn.plan.tree).missed_mutants().is_empty())
    }

    /// The steps whose failure stops the run. A turn that was only for missed mutants is not among
    /// them: the work was green without it, and mutants never block.
    pub(super) fn failed_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.has_failed() && !self.is_only_for_mutants(step))
    }

    fn is_only_for_mutants(&self, step: &Step) -> bool {
        if self.turn_for_missed_mutants().is_none_or(|turn| turn.plan.id != step.plan.id) {
            return false;
        }
        let earlier_turn = self.turns().rfind(|turn| turn.plan.id < step.plan.id);
        let since = earlier_turn.map_or(0, |turn| turn.plan.id)..=step.plan.id;
        let has_a_message = self.told > 0 && since.contains(&self.told_after);
        let follows_a_review = self.reviews().any(|review| since.contains(&review.plan.id));
        !has_a_message && !follows_a_review
    }

    /// The first of the gates' doubts about `tree` that has this `waiver`.
    pub(super) fn doubt_for(&self, waiver: Waiver, tree: &TreeId) -> Option<Doubt> {
        self.gates_on(tree).doubt_for(waiver, self.settings(), WorkKind::Run)
    }

    /// Why the checks that passed on `tree` say nothing about it.
    pub(super) fn untested(&self, tree: &TreeId) -> Option<String> {
        // A reviewed branch brings its own `setup`, and must not gain by one that spoils the base.
        if self.baseline.iter().flatten().any(|check| check.has_setup_failed) {
            return Some("`setup` fails on the base, so no test was held against it".into());
        }
        self.gates_on(tree).untested().or_else(|| self.clone_of(tree)?.untested())
    }
}
