//! Which of a file's faults are tried, and in what order. A few telling ones are better than many:
//! each costs a run of the tests, and each that makes no difference may cost the implementer a turn.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{Age, Change};
use super::faults::{self, Fault, Manner, Site, Worth};
use super::source::Source;
use super::spared::Standing;
use super::words::Words;

/// A fault that old tests would catch too is taken while its file has fewer than this. Beside a
/// single missed one, it shows whether the tests reach the change at all.
const MOST_WITH_EDITED: usize = 2;
/// How many changed statements of one file are looked at.
const MOST_STATEMENTS: usize = 2000;

pub(super) struct Candidate {
    pub fault: Fault,
    pub statement: usize,
    /// It is inside a branch that is new too, and so adds less to that branch's own fault.
    is_nested: bool,
}

/// Best first, and each function's first before any function's second.
pub(super) fn best_faults(
    source: &Source,
    change: &Change,
    standings: &[Standing],
) -> Vec<Candidate> {
    let mut candidates = candidates(source, change, standings);
    candidates.sort_by_key(|it| (it.fault.worth, it.is_nested, it.fault.manner));
    let Some(best) = candidates.first().map(|it| it.fault.worth) else { return candidates };
    if best >= Worth::Doubtful {
        candidates.truncate(1);
        return candidates;
    }
    let mut taken = Taken::default();
    let mut chosen = Vec::new();
    for candidate in candidates {
        let is_wanted = match candidate.fault.worth {
            Worth::Undoing | Worth::New => true,
            Worth::Edited => chosen.len() < MOST_WITH_EDITED,
            Worth::Doubtful | Worth::Moved => false,
        };
        if is_wanted && let Some(turn) = taken.take(source, &candidate) {
            chosen.push((turn, candidate));
        }
    }
    chosen.sort_by_key(|(turn, _)| *turn);
    chosen.into_iter().map(|(_, candidate)| candidate).collect()
}

/// Where the faults that were chosen so far are.
#[derive(Default)]
struct Taken<'a> {
    /// How many each function has, and the worth of its first.
    in_function: BTreeMap<Option<usize>, (usize, Worth)>,
    statements: BTreeSet<usize>,
    lines: BTreeSet<usize>,
    replacements: BTreeSet<(&'a str, String)>,
}

impl<'a> Taken<'a> {
    /// Gives how many its function had before, or `None` if the candidate would add too little.
    fn take(&mut self, source: &Source<'a>, candidate: &Candidate) -> Option<usize> {
        let fault = &candidate.fault;
        let function = source.outline.function_of(&source.outline.statements[candidate.statement]);
        let (count, best) =
            self.in_function.entry(function.map(|it| it.outermost)).or_insert((0, fault.worth));
        let line = source.code.lines.at(fault.bytes.start);
        let statement = stands_for(source, candidate.statement);
        let replacement = (&source.code.text[fault.bytes.clone()], fault.replacement.clone());
        // One edit is often made in many places. Two sums are not one edit, though.
        let is_one_token = fault.worth == Worth::New
            && matches!(
                fault.manner,
                Manner::SwapOperator | Manner::SwapConstant | Manner::MoveBoundary
            );
        let is_repeat = !is_one_token && self.replacements.contains(&replacement);
        // Any test that gets as far as a `return` notices that it gives nothing.
        let is_blunt = fault.manner == Manner::Return && *count >= 2;
        // That a branch is taken says nothing about where it starts.
        let is_crowded = fault.manner != Manner::MoveBoundary
            && (self.lines.contains(&line) || self.statements.contains(&statement));
        if *count >= room(*best, candidate.is_nested) || is_repeat || is_blunt || is_crowded {
            return None;
        }
        self.lines.insert(line);
        self.statements.insert(statement);
        self.replacements.insert(replacement);
        *count += 1;
        Some(*count - 1)
    }
}

/// A fault is taken while its function has fewer than this. New code is sampled more widely than a
/// mend of old code, which its best fault already undoes.
fn room(best_in_function: Worth, is_nested: bool) -> usize {
    match best_in_function {
        Worth::New => 3 - usize::from(is_nested),
        Worth::Undoing => 2 - usize::from(is_nested),
        Worth::Edited | Worth::Doubtful | Worth::Moved => 1,
    }
}

/// An `if` with one statement in it needs only one fault for the two.
fn stands_for(source: &Source, statement: usize) -> usize {
    let statements = &source.outline.statements;
    let is_only_child =
        |&parent: &usize| statements[parent].children.len() == 1 && is_branch(source, parent);
    statements[statement].parent.filter(is_only_child).unwrap_or(statement)
}

fn is_branch(source: &Source, statement: usize) -> bool {
    Words("if elif elsif else unless")
        .has(source.outline.statements[statement].keyword(&source.code))
}

fn candidates(source: &Source, change: &Change, standings: &[Standing]) -> Vec<Candidate> {
    let mut changed =
        Vec::from_iter((0..change.ages.len()).filter(|&at| change.ages[at] != Age::Old));
    changed.sort_by_key(|&at| change.ages[at] == Age::Moved);
    let mut candidates = Vec::new();
    for statement in changed.into_iter().take(MOST_STATEMENTS) {
        let site = Site::new(source, change, standings, statement);
        let is_nested = source
            .outline
            .around(statement)
            .any(|at| change.ages[at] == Age::Added && is_branch(source, at));
        candidates.extend(faults::at(&site).into_iter().map(|fault| Candidate {
            fault,
            statement,
            is_nested,
        }));
    }
    candidates
}
