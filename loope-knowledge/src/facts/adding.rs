//! Adding facts, each in place of those that it derives again.

use std::collections::{HashMap, HashSet};

use super::admission::{Admissible, FactRefusal, Proposal};
use super::check::Check;
use super::fact::{Fact, Facts, gist, new_id};
use crate::Day;
use crate::text::looks_secret;
use crate::words::{shared, stems};

/// Of the facts with the same check, a new one may reword only the latest.
const MOST_COMPARED: usize = 32;

/// The facts, indexed so that adding many takes no longer for each than adding one.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Adding {
    /// `None` where one has been replaced.
    facts: Vec<Option<Fact>>,
    by_gist: HashMap<String, Vec<usize>>,
    by_check: HashMap<Check, Vec<usize>>,
    ids: HashSet<String>,
}

impl Facts {
    /// Stores a fact, in place of any that it derives again. A file fact is pending until
    /// [`settle`](Self::settle) sees it hold on the default branch.
    pub fn add(&mut self, admissible: Admissible, today: Day) -> Fact {
        self.add_many(|facts| facts.add(admissible, today))
    }

    /// Stores a claim that cannot be checked here, unless it is known already. Returns whether
    /// it was new.
    pub fn add_unchecked(&mut self, claim: &str) -> Result<bool, FactRefusal> {
        self.add_many(|facts| facts.add_unchecked(claim))
    }

    #[doc(hidden)]
    pub fn add_many<T>(&mut self, add: impl FnOnce(&mut Adding) -> T) -> T {
        let mut adding = Adding::default();
        self.0.drain(..).for_each(|fact| adding.push(fact));
        let outcome = add(&mut adding);
        self.0.extend(adding.facts.into_iter().flatten());
        outcome
    }
}

impl Adding {
    fn push(&mut self, fact: Fact) {
        self.by_gist.entry(gist(&fact.claim)).or_default().push(self.facts.len());
        if let Some(check) = &fact.check {
            self.by_check.entry(check.clone()).or_default().push(self.facts.len());
        }
        self.ids.insert(fact.id.clone());
        self.facts.push(Some(fact));
    }

    pub fn add(&mut self, Admissible(Proposal { claim, check }): Admissible, today: Day) -> Fact {
        let words = stems(&claim);
        let is_reworded = |old: &Fact| {
            let old = stems(&old.claim);
            // Claims that differ in a number say different things, however alike they read.
            let is_number = |word: &String| word.contains(|c: char| c.is_ascii_digit());
            shared(&words, &old) * 2 >= words.len().max(old.len())
                && !words.symmetric_difference(&old).any(is_number)
        };
        let mut same = self.by_gist.remove(&gist(&claim)).unwrap_or_default();
        let same_check = self.by_check.get(&check).into_iter().flatten().rev().take(MOST_COMPARED);
        same.extend(same_check.filter(|&&at| self.facts[at].as_ref().is_some_and(is_reworded)));
        same.sort_unstable();
        let earlier: Vec<_> = same.into_iter().filter_map(|at| self.facts[at].take()).collect();
        let settled = earlier.iter().any(|old| old.check.as_ref() == Some(&check) && !old.pending);
        let id = earlier.first().map_or_else(|| self.new_id(&claim), |old| old.id.clone());
        let pending = matches!(check, Check::File { .. }) && !settled;
        let (check, derived, other) = (Some(check), Some(today), Default::default());
        let fact = Fact { id, claim, check, derived, pending, other };
        self.push(fact.clone());
        fact
    }

    pub fn add_unchecked(&mut self, claim: &str) -> Result<bool, FactRefusal> {
        let new_gist = gist(claim);
        if new_gist.is_empty() {
            return Err(FactRefusal::NotOneLine);
        }
        if looks_secret(claim) {
            return Err(FactRefusal::Secret);
        }
        let is_new =
            self.by_gist.get(&new_gist).into_iter().flatten().all(|&at| self.facts[at].is_none());
        if is_new {
            let (id, claim, other) = (self.new_id(claim), claim.into(), Default::default());
            self.push(Fact { id, claim, check: None, derived: None, pending: false, other });
        }
        Ok(is_new)
    }

    fn new_id(&self, claim: &str) -> String {
        new_id(claim, |id| self.ids.contains(id))
    }
}
