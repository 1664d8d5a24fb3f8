//! A statement beside the one that it replaced.

use std::ops::Range;

use super::diff;
use crate::mutants::source::{Key, Source};
use crate::mutants::token::{Kind, Token};

pub(in crate::mutants) struct Edit<'a> {
    pub old: &'a Source<'a>,
    new: &'a Source<'a>,
    was: usize,
    is: usize,
    old_tokens: Vec<usize>,
    new_tokens: Vec<usize>,
    old_keys: Vec<Key<'a>>,
    new_keys: Vec<Key<'a>>,
}

/// Some tokens of the old statement, and those that stand in their place.
pub(in crate::mutants) struct Swap {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl<'a> Edit<'a> {
    pub(super) fn new(old: &'a Source<'a>, was: usize, new: &'a Source<'a>, is: usize) -> Self {
        Edit {
            old,
            new,
            was,
            is,
            old_tokens: old.telling_tokens(was).collect(),
            new_tokens: new.telling_tokens(is).collect(),
            old_keys: old.keys(was),
            new_keys: new.keys(is),
        }
    }

    /// Whether the old statement had these tokens in a row.
    pub(in crate::mutants) fn had(&self, tokens: Range<usize>) -> bool {
        contains(&self.old_keys, &self.new_keys[self.among_keys(tokens)])
    }

    /// Whether these tokens were put between two that used to be neighbours.
    pub(in crate::mutants) fn inserted(&self, tokens: Range<usize>) -> bool {
        let Range { start, end } = self.among_keys(tokens);
        let before = start.saturating_sub(2);
        let after = (end + 1).min(self.new_keys.len());
        let without = [&self.new_keys[before..start], &self.new_keys[end..after]].concat();
        let were_neighbours = if start == 0 {
            self.old_keys.starts_with(&without)
        } else if end == after {
            self.old_keys.ends_with(&without)
        } else {
            contains(&self.old_keys, &without)
        };
        were_neighbours
            && self.grew_by(end - start)
            && !contains(&self.old_keys, &self.new_keys[before..after])
    }

    /// Whether the statement has at least this many tokens more than it had.
    pub(in crate::mutants) fn grew_by(&self, tokens: usize) -> bool {
        self.new_keys.len() >= self.old_keys.len() + tokens
    }

    /// Each place where the two differ. One side is empty where tokens were only added or removed.
    pub(in crate::mutants) fn swaps(&self) -> Vec<Swap> {
        diff::hunks(&self.old_keys, &self.new_keys).into_iter().map(|it| self.swap(it)).collect()
    }

    /// From the first difference to the last. Neither side is empty.
    pub(in crate::mutants) fn whole(&self) -> Option<Swap> {
        let shortest = self.old_keys.len().min(self.new_keys.len()).checked_sub(1)?;
        let pairs = self.old_keys.iter().zip(&self.new_keys);
        let start = pairs.take(shortest).take_while(|(old, new)| old == new).count();
        let pairs = self.old_keys.iter().rev().zip(self.new_keys.iter().rev());
        let same_end = pairs.take(shortest - start).take_while(|(old, new)| old == new).count();
        Some(
            self.swap((
                start..self.old_keys.len() - same_end,
                start..self.new_keys.len() - same_end,
            )),
        )
    }

    /// The tokens that were added, if all of the old ones are still there in their order.
    pub(in crate::mutants) fn additions(&self) -> Option<Vec<usize>> {
        let mut old = self.old_keys.iter().peekable();
        let new = self.new_keys.iter().zip(&self.new_tokens);
        let added =
            new.filter(|(key, _)| old.next_if_eq(key).is_none()).map(|(_, &at)| at).collect();
        old.peek().is_none().then_some(added)
    }

    fn swap(&self, (old, new): (Range<usize>, Range<usize>)) -> Swap {
        Swap { old: stretch(&self.old_tokens, old), new: stretch(&self.new_tokens, new) }
    }

    fn among_keys(&self, tokens: Range<usize>) -> Range<usize> {
        let position = |token| self.new_tokens.partition_point(|&at| at < token);
        position(tokens.start)..position(tokens.end.max(tokens.start))
    }

    /// Whether all that differs is the names of local variables or parameters.
    pub(in crate::mutants) fn only_renames_locals(&self) -> bool {
        let is_renamed = |(&was, &is): (&usize, &usize)| {
            let old_name = self.old.code.token(was);
            let new_name = self.new.code.token(is);
            let place = place_among_locals(self.old, self.was, old_name);
            place.is_some()
                && place == place_among_locals(self.new, self.is, new_name)
                && !self.both_know(old_name)
                && !self.both_know(new_name)
        };
        let pairs = self.old_tokens.iter().zip(&self.new_tokens);
        self.old_keys.len() == self.new_keys.len()
            && pairs.filter(|(was, is)| self.old.key(**was) != self.new.key(**is)).all(is_renamed)
    }

    /// Whether a name is used in both versions: of the file for a member, or else of the function.
    pub(in crate::mutants) fn both_know(&self, name: Token) -> bool {
        let knows = |source: &Source, statement: usize| {
            let function = source.outline.function_of(&source.outline.statements[statement]);
            match function.filter(|_| name.kind == Kind::Word) {
                Some(it) => source
                    .code
                    .slice(it.signature.start..source.code.partner(it.block))
                    .iter()
                    .any(|it| it.text == name.text),
                None => source.names.contains(name.text),
            }
        };
        knows(self.old, self.was) && knows(self.new, self.is)
    }
}

/// How many parameters and assignments its function has before the one that brings in `name`.
fn place_among_locals(source: &Source, statement: usize, name: Token) -> Option<usize> {
    let code = &source.code;
    let function = source.outline.function_of(&source.outline.statements[statement])?;
    let is_bound = |&at: &usize| {
        let is_in_brackets =
            code.parent(at).is_some_and(|open| code.token(open).kind == Kind::Open);
        let is_assigned = matches!(code.token(at + 1).text, "=" | ":=") && !is_in_brackets;
        let is_parameter = at < function.block && is_in_brackets;
        code.token(at).kind == Kind::Word
            && (is_parameter || is_assigned || code.before(at).word() == "for")
    };
    let mut bound = (function.signature.start..code.partner(function.block)).filter(is_bound);
    bound.position(|at| name.kind == Kind::Word && code.token(at).text == name.text)
}

/// From the first of these `tokens` to the last.
fn stretch(tokens: &[usize], among: Range<usize>) -> Range<usize> {
    let past_all = tokens.last().map_or(0, |last| last + 1);
    let start = tokens.get(among.start).copied().unwrap_or(past_all);
    start..tokens[among].last().map_or(start, |last| last + 1)
}

fn contains(all: &[Key], some: &[Key]) -> bool {
    some.is_empty() || all.windows(some.len()).any(|window| window == some)
}
