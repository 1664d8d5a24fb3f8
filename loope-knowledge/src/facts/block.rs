//! The block of facts in a prompt.

use std::cmp::Reverse;

use super::{Check, Fact, FactState, Survey};
use crate::text::{flattened, looks_secret};
use crate::tokens;
use crate::words::{shared, stems};

const SECTIONS: [(FactState, &str); 3] = [
    (FactState::Holds, "## Facts about this project, each checked against its files just now"),
    (FactState::Verified, "## Facts that a command once established"),
    (FactState::Unchecked, "## Older notes on this project: unchecked, and possibly out of date"),
];
/// Every line between these starts with a dash, so none can close the fence.
const FENCE: (&str, &str) = ("\n\n```text\n", "```\n\n");
/// Relevance is judged by this much of a requirement.
const REQUIREMENT_CHARS: usize = 16_000;

impl Survey<'_> {
    /// The facts to put into a prompt, as Markdown of at most `budget` tokens.
    ///
    /// Only what holds is asserted, and unchecked entries come last. The most relevant to
    /// `requirement` go in first, then the most recently derived.
    pub fn block(&self, requirement: &str, budget: usize) -> String {
        let topic = stems(&requirement.chars().take(REQUIREMENT_CHARS).collect::<String>());
        let section = |state| SECTIONS.iter().position(|(wanted, _)| *wanted == state);
        let mut candidates: Vec<_> = (self.results().enumerate())
            .filter_map(|(order, (fact, state))| {
                Some((order, fact, section(state)?, line(fact, state)?))
            })
            .collect();
        candidates.sort_by_cached_key(|(order, fact, section, line)| {
            let relevance = if topic.is_empty() { 0 } else { shared(&stems(line), &topic) };
            (
                SECTIONS[*section].0 == FactState::Unchecked,
                Reverse((relevance, fact.derived, *order)),
            )
        });

        let frame = |section: usize, lines: &str| {
            format!("{}{}{lines}{}", SECTIONS[section].1, FENCE.0, FENCE.1)
        };
        let (mut chosen, mut left) = (SECTIONS.map(|_| String::new()), budget);
        for (_, _, section, line) in candidates {
            let cost = tokens(&line)
                + if chosen[section].is_empty() { tokens(&frame(section, "")) } else { 0 };
            if let Some(rest) = left.checked_sub(cost) {
                left = rest;
                chosen[section] += &line;
            }
        }
        let sections = chosen.iter().enumerate().filter(|(_, lines)| !lines.is_empty());
        let mut block: String = sections.map(|(section, lines)| frame(section, lines)).collect();
        block.pop();
        block
    }
}

fn line(fact: &Fact, state: FactState) -> Option<String> {
    let claim = flattened(&fact.claim);
    let source = match (&fact.check, fact.derived, state) {
        (Some(Check::File { file, .. }), ..) => flattened(file),
        (_, Some(day), FactState::Verified) => format!("verified {day}, not re-checked"),
        _ => "unchecked".into(),
    };
    (!claim.is_empty() && !looks_secret(&claim)).then(|| format!("- {claim} ({source})\n"))
}
