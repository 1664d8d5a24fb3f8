//! Reading the events of format 1 and 2, which left some decisions to whoever read them.
//!
//! These are the rules of the releases that wrote those formats. They must never change, even where
//! today's rules do, or an old run would read differently.

use super::event::Event;
use super::state::State;
use crate::record::Point;
use crate::settings::Settings;

const LAST_FORMAT: u32 = 2;

/// What today's journal would have in place of `event`, which comes next after `state`. `None` if
/// it would have the same.
pub(super) fn translate(state: &State, event: &Event) -> Option<Vec<Event>> {
    if state.start.format > LAST_FORMAT {
        return None;
    }
    match event {
        Event::Resumed { settings, reopen, died_at_ms, is_reloaded, .. } => {
            let could_not_start = state.baseline.iter().flatten().any(|check| check.cannot_start);
            Some(vec![Event::Resumed {
                settings: settings.clone(),
                reopen: reopen.clone(),
                died_at_ms: *died_at_ms,
                is_reloaded: *is_reloaded,
                drops_baseline: *is_reloaded || could_not_start,
                withdraws_question: withdrew_the_question(state, settings),
            }])
        }
        Event::Told { message, .. } => {
            let is_past_its_turn = state.iterations() > 0 || state.start.kind.only_judges();
            let last_stage = state.settings().review.len().saturating_sub(1);
            Some(vec![Event::Told {
                message: message.clone(),
                grants_a_turn: is_past_its_turn && !state.has_unseen_message,
                stage: state.stages_passed.min(last_stage),
            }])
        }
        Event::Prepared(prepared) if prepared.drifted_to.is_some() => {
            Some(vec![event.clone(), Event::ReviewsVoided])
        }
        _ => None,
    }
}

impl State {
    /// Older releases had no gate for secrets, and only warned of those in a run's diff. These are
    /// the names in that warning.
    pub fn secrets_warned_of(&self) -> Vec<&str> {
        let notes = self.delivery.iter().flat_map(|delivery| &delivery.notes);
        let lists = notes.filter_map(|note| {
            note.strip_prefix("a diff holds the secret value of ")?
                .strip_suffix("; look before you push")
        });
        lists.flat_map(|list| list.split(", ")).collect()
    }
}

fn withdrew_the_question(state: &State, new: &Settings) -> bool {
    let old = state.settings();
    let has_other_policies =
        new.on_test_changes() != old.on_test_changes() || new.known_failures != old.known_failures;
    has_other_policies && state.asking.as_ref().is_some_and(|it| it.point == Point::Result)
}
