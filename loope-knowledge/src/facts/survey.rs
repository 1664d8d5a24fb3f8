//! Running every fact's check over a project's files.

use std::collections::BTreeMap;

use super::Facts;
use super::check::{Check, Content, FactState, Reading};

/// The states of all facts in one tree. Ask for [`files`](Self::files) and
/// [`give`](Self::give) each; a fact whose file is not given stays unknown.
#[derive(Clone, Debug)]
pub struct Survey<'a> {
    pub(super) facts: &'a Facts,
    pub(super) states: Vec<FactState>,
    pub(super) by_file: BTreeMap<&'a str, Vec<(usize, &'a str)>>,
}

impl Facts {
    /// Begins to check every fact against one tree.
    pub fn survey(&self) -> Survey<'_> {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        let states = self.0.iter().enumerate().map(|(at, fact)| match &fact.check {
            Some(Check::File { file, contains }) => {
                by_file.entry(file.as_str()).or_default().push((at, contains.as_str()));
                FactState::Unknown
            }
            Some(Check::Command { .. }) if fact.derived.is_some() => FactState::Verified,
            _ => FactState::Unchecked,
        });
        Survey { facts: self, states: states.collect(), by_file }
    }
}

impl<'a> Survey<'a> {
    /// The files that the checks read, each once.
    pub fn files(&self) -> Vec<&'a str> {
        self.by_file.keys().copied().collect()
    }

    /// Runs the checks that read `file`.
    pub fn give(&mut self, file: &str, content: Content<'_>) {
        let reading = Reading::new(content);
        for &(at, wanted) in self.by_file.get(file).into_iter().flatten() {
            self.states[at] = reading.test(wanted);
        }
    }

    /// Each fact with its state, oldest first.
    pub fn results(&self) -> impl Iterator<Item = (&'a super::Fact, FactState)> {
        self.facts.0.iter().zip(self.states.iter().copied())
    }
}
