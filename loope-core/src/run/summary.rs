//! What the implementer says of its work. It is a claim, and never evidence.

use super::state::State;
use crate::git::TreeId;
use crate::record::commit_message::commit_text;
use crate::step::Step;
use crate::text::end_of;

const TURNS_QUOTED: usize = 3;
const LONGEST_QUOTE: usize = 1_000;

impl State {
    /// The latest summary that the implementer gave for `tree`, or for a tree that led to it.
    pub(super) fn summary(&self, tree: &TreeId) -> Option<String> {
        let made = self.steps.iter().rposition(|step| step.tree() == tree)?;
        let turns = self.steps[..=made].iter().filter(|step| step.plan.role.writes());
        turns.rev().find_map(|turn| commit_text(turn.answer()?.summary.as_ref()?))
    }

    /// The ends of the latest turns' messages, where a change to a test is explained.
    pub(super) fn last_words(&self) -> String {
        let said = self.turns().rev().take(TURNS_QUOTED).filter_map(Step::answer);
        let mut said: Vec<_> = said.map(|answer| end_of(answer.prose(), LONGEST_QUOTE)).collect();
        said.retain(|words| !words.is_empty());
        said.reverse();
        said.join("\n\n")
    }
}
