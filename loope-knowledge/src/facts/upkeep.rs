//! Keeping the store true: what the default branch refutes goes.

use std::collections::HashMap;

use super::{Check, Fact, FactState, Facts, Survey};
use crate::Day;

const LONGEST_WAIT_DAYS: i64 = 30;
const MOST_CHECKED_FACTS: usize = 2_000;

impl Facts {
    /// Brings the facts in line with the project, and returns a sentence for each that was
    /// deleted or moved.
    ///
    /// `tip` surveys the default branch's tip, and `checkout` the files as the user has them; they
    /// may be of an earlier copy of these facts. `elsewhere` lists the files on the tip in which
    /// a refuted check's text is found, or is `None` if it cannot tell.
    pub fn settle(
        &mut self,
        tip: &Survey<'_>,
        checkout: &Survey<'_>,
        today: Day,
        mut elsewhere: impl FnMut(&Check) -> Option<Vec<String>>,
    ) -> Vec<String> {
        let (on_tip, here) = (by_id(tip), by_id(checkout));
        let mut told = Vec::new();
        self.0.retain_mut(|fact| {
            let state = |states: &States| {
                states.get(fact.id.as_str()).filter(|(seen, _)| *seen == fact).map(|seen| seen.1)
            };
            let (on_tip, here) = (state(&on_tip), state(&here));
            fact.pending &= on_tip != Some(FactState::Holds);
            let Some(check @ Check::File { file, contains }) = &fact.check else { return true };
            let claim = crate::text::flattened(&fact.claim);
            if on_tip != Some(FactState::Refuted) {
                return true;
            }
            if fact.pending {
                let waited =
                    fact.derived.is_none_or(|day| today.days_since(day) > LONGEST_WAIT_DAYS);
                let expired = waited && here == Some(FactState::Refuted);
                told.extend(
                    expired
                        .then(|| format!("deleted a fact that never reached the project: {claim}")),
                );
                return !expired;
            }
            match elsewhere(check).as_deref() {
                None => {}
                Some([moved]) => {
                    told.push(format!("a fact follows its text from {file} to {moved}: {claim}"));
                    fact.check = Some(Check::file(moved, contains));
                }
                Some(_) => {
                    told.push(format!("deleted a fact that {file} no longer supports: {claim}"));
                    return false;
                }
            }
            true
        });
        let checked = self.0.iter().filter(|fact| fact.check.is_some()).count();
        let oldest = self
            .0
            .extract_if(.., |fact| fact.check.is_some())
            .take(checked.saturating_sub(MOST_CHECKED_FACTS));
        told.extend(
            oldest.map(|fact| format!("deleted the oldest fact, to make room: {}", fact.claim)),
        );
        told
    }
}

type States<'a> = HashMap<&'a str, (&'a Fact, FactState)>;

fn by_id<'a>(survey: &Survey<'a>) -> States<'a> {
    survey.results().map(|(fact, state)| (fact.id.as_str(), (fact, state))).collect()
}
