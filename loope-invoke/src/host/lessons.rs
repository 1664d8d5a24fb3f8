//! Lessons in a run.

use loope_core::run::{State, Step};
use loope_core::{Role, lessons, prompt};

use super::RunHost;
use crate::knowledge::Accepted;

impl RunHost<'_> {
    /// The lessons that fire for `step`, as a block for its prompt.
    pub(super) fn lessons(&self, state: &State, step: &Step) -> String {
        self.session.with_memory(|knowledge| match step.plan.role {
            Role::Implementer => knowledge.hint(&prompt::failing_output(state, step), None, None),
            Role::Reviewer => knowledge.rules_set_off(&state.start.base.tree, &step.plan.tree),
            _ => Ok(String::new()),
        })
    }

    pub(super) fn learn_lessons(&self, state: &State) -> Vec<String> {
        let rejected = &lessons::rejected_trees(state);
        let work = Accepted { base: &state.start.base.commit, tree: &state.tree, rejected };
        self.session
            .with_memory(|knowledge| knowledge.learn_lessons(&lessons::proposed(state), work))
    }
}
