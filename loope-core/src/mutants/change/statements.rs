//! Tells the statements that are new from those that were edited, or only moved.

use std::collections::{HashMap, HashSet};

use super::diff;
use super::edit::Edit;
use crate::mutants::lines::Lines;
use crate::mutants::source::{Key, Source};
use crate::mutants::token::Kind;

/// How many old statements a new one is compared with, to find the one that it replaced.
const MOST_COMPARED: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::mutants) enum Age {
    /// It is as it was and where it was, but for comments and layout.
    Old,
    /// It is as it was, in another place.
    Moved,
    /// It replaced this statement of the first earlier version.
    Edited(usize),
    Added,
}

pub(in crate::mutants) struct Change<'a> {
    new: &'a Source<'a>,
    old: Option<&'a Source<'a>>,
    /// For each line, whether it is in none of the earlier versions.
    pub lines: Vec<bool>,
    pub ages: Vec<Age>,
    /// The functions that were there before.
    old_functions: HashSet<Option<&'a str>>,
    /// Those of them that lost a statement.
    rewritten: HashSet<Option<&'a str>>,
    /// The statements that are gone from this file.
    gone: Vec<Vec<Key<'a>>>,
}

/// The statements that are gone from any file, and so may have moved to another.
pub(in crate::mutants) struct Moves<'a>(HashSet<Vec<Key<'a>>>);

impl<'a> Moves<'a> {
    pub(in crate::mutants) fn among<'b>(changes: impl Iterator<Item = &'b Change<'a>>) -> Self
    where
        'a: 'b,
    {
        Moves(changes.flat_map(|it| it.gone.iter().cloned()).collect())
    }
}

impl<'a> Change<'a> {
    /// `old` is the first of the `earlier` texts, if it could be read.
    pub(in crate::mutants) fn of(
        new: &'a Source<'a>,
        old: Option<&'a Source<'a>>,
        earlier: &[&str],
    ) -> Self {
        let mut lines = vec![true; new.code.lines.count()];
        for text in earlier {
            let added = diff::added_lines(&Lines::of(text), &new.code.lines);
            lines.iter_mut().zip(added).for_each(|(line, added)| *line &= added);
        }
        let age = |own: &Vec<usize>| {
            let mut touched =
                own.iter().flat_map(|&at| new.code.lines.around(&new.code.bytes(at..at + 1)));
            if touched.any(|line| lines[line]) { Age::Added } else { Age::Old }
        };
        let ages = new.outline.own_tokens.iter().map(age).collect();
        let mut change = Change {
            new,
            old,
            lines,
            ages,
            old_functions: HashSet::new(),
            rewritten: HashSet::new(),
            gone: Vec::new(),
        };
        if let Some(old) = old {
            change.old_functions =
                old.outline.functions.iter().map(|it| it.name).chain([None]).collect();
            let gone = change.find_unchanged(old);
            change.find_edits(old, gone);
        }
        change
    }

    pub(in crate::mutants) fn find_moves(&mut self, moves: &Moves<'a>) {
        for (at, age) in self.ages.iter_mut().enumerate() {
            if *age == Age::Added && moves.0.contains(&self.new.keys(at)) {
                *age = Age::Moved;
            }
        }
    }

    pub(in crate::mutants) fn edit(&self, statement: usize) -> Option<Edit<'a>> {
        let Age::Edited(was) = self.ages[statement] else { return None };
        Some(Edit::new(self.old?, was, self.new, statement))
    }

    /// Whether the function was there before and has lost nothing, so that it would do what it
    /// used to do without the statements that were added.
    pub(in crate::mutants) fn only_adds_to(&self, function: Option<&'a str>) -> bool {
        self.old_functions.contains(&function) && !self.rewritten.contains(&function)
    }

    /// Marks what only moved within its function, and gives the old statements that are left over.
    fn find_unchanged(&mut self, old: &'a Source<'a>) -> Vec<usize> {
        let identity = |source: &'a Source<'a>, at: usize| {
            (source.outline.function_name(&source.outline.statements[at]), source.keys(at))
        };
        let mut unmatched: HashMap<_, Vec<usize>> = HashMap::new();
        for at in (0..old.outline.statements.len()).rev() {
            unmatched.entry(identity(old, at)).or_default().push(at);
        }
        let mut untouched_first = Vec::from_iter(0..self.ages.len());
        untouched_first.sort_by_key(|&at| self.ages[at]);
        for at in untouched_first {
            if let Some(was) = unmatched.get_mut(&identity(self.new, at)).and_then(Vec::pop)
                && self.ages[at] != Age::Old
            {
                let stayed = neighbours(old, was) == neighbours(self.new, at);
                self.ages[at] = if stayed { Age::Old } else { Age::Moved };
            }
        }
        let mut gone = Vec::from_iter(unmatched.into_values().flatten());
        gone.sort_unstable();
        gone
    }

    fn find_edits(&mut self, old: &'a Source<'a>, gone: Vec<usize>) {
        let mut by_function: HashMap<_, Vec<_>> = HashMap::new();
        for was in gone {
            let function = old.outline.function_name(&old.outline.statements[was]);
            by_function.entry(function).or_default().push((was, sorted(old.keys(was))));
        }
        let mut pairs = Vec::new();
        for (is, statement) in self.new.outline.statements.iter().enumerate() {
            let candidates = by_function.get(&self.new.outline.function_name(statement));
            let Some(candidates) = candidates.filter(|_| self.ages[is] == Age::Added) else {
                continue;
            };
            let keys = sorted(self.new.keys(is));
            let has_same_shape = |was: usize| {
                old.outline.statements[was].block.is_some() == statement.block.is_some()
                    || old.outline.statements[was].keyword(&old.code)
                        == statement.keyword(&self.new.code)
            };
            for (was, old_keys) in
                candidates.iter().take(MOST_COMPARED).filter(|it| has_same_shape(it.0))
            {
                pairs.extend(distance(old_keys, &keys).map(|distance| (distance, is, *was)));
            }
        }
        pairs.sort_unstable();
        let mut replaced = HashSet::new();
        for (_, is, was) in pairs {
            if self.ages[is] == Age::Added && replaced.insert(was) {
                self.ages[is] = Age::Edited(was);
            }
        }
        for (function, candidates) in by_function {
            for (was, _) in candidates.into_iter().filter(|(was, _)| !replaced.contains(was)) {
                self.rewritten.insert(function);
                self.gone.push(old.keys(was));
            }
        }
    }
}

/// How the statement around this one starts, and the one before it.
fn neighbours<'a>(source: &Source<'a>, at: usize) -> [Option<Vec<Key<'a>>>; 2] {
    let statement = &source.outline.statements[at];
    let start = |at: usize| source.telling_tokens(at).take(20).map(|it| source.key(it)).collect();
    [statement.parent.map(start), statement.previous.map(start)]
}

/// Without the punctuation that any two statements share.
fn sorted(mut keys: Vec<Key>) -> Vec<Key> {
    keys.retain(|(kind, text)| {
        !matches!(kind, Kind::Open | Kind::Close) && !matches!(*text, "." | ",")
    });
    keys.sort_unstable();
    keys
}

/// How unlike two statements are, in thousandths, if one could be an edit of the other.
fn distance(old: &[Key], new: &[Key]) -> Option<usize> {
    let shortest = old.len().min(new.len());
    let total = old.len() + new.len();
    if shortest * 12 < total {
        return None;
    }
    let mut shared = 0;
    let mut rest = new.iter().peekable();
    for key in old {
        while rest.next_if(|it| *it < key).is_some() {}
        shared += usize::from(rest.next_if_eq(&key).is_some());
    }
    let is_alike = shared * 4 >= total || shared * 4 >= shortest * 3;
    (is_alike && shared > 0).then(|| 1000 - 2000 * shared / total)
}
