//! Which of a file's faults are tried, and in what order. A few telling ones are better than many:
//! each costs a run of the tests, and each that makes no difference may cost the implementer a turn.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{Age, Change};
use super::faults::{self, Fault, Manner, Site, Worth};
use super::source::Source;
use super::spared;
use super::words::Words;

const MOST_IN_A_FUNCTION: usize = 3;
/// A fault that old tests would catch too is taken while its file has fewer than this.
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
pub(super) fn best_faults(source: &Source, change: &Change) -> Vec<Candidate> {
    let mut candidates = candidates(source, change);
    candidates.sort_by_key(|it| (it.fault.worth, it.is_nested, it.fault.manner));
    if candidates.first().is_some_and(|best| best.fault.worth >= Worth::Doubtful) {
        candidates.truncate(1);
        return candidates;
    }
    let outline = &source.outline;
    let mut taken_in: BTreeMap<Option<usize>, usize> = BTreeMap::new();
    let mut statements = BTreeSet::new();
    let mut lines = BTreeSet::new();
    let mut replacements = BTreeSet::new();
    let mut chosen = Vec::new();
    for candidate in candidates {
        let function = outline.function_of(&outline.statements[candidate.statement]);
        let taken = taken_in.entry(function.map(|it| it.outermost)).or_default();
        let line = source.code.lines.at(candidate.fault.bytes.start);
        let statement = stands_for(source, candidate.statement);
        let fault = &candidate.fault;
        // One edit is often made in many places.
        let replacement = (&source.code.text[fault.bytes.clone()], fault.replacement.clone());
        let is_repeat = fault.manner != Manner::SwapOperator && replacements.contains(&replacement);
        let is_surplus = fault.worth == Worth::Edited && chosen.len() >= MOST_WITH_EDITED;
        if *taken >= room_for(&candidate) || is_repeat || is_surplus || lines.contains(&line) {
            continue;
        }
        if statements.insert(statement) {
            lines.insert(line);
            replacements.insert(replacement);
            chosen.push((*taken, candidate));
            *taken += 1;
        }
    }
    chosen.sort_by_key(|(turn, _)| *turn);
    chosen.into_iter().map(|(_, candidate)| candidate).collect()
}

/// A fault is taken while its function has fewer than this.
fn room_for(candidate: &Candidate) -> usize {
    match candidate.fault.worth {
        Worth::Undoing | Worth::New if candidate.is_nested => MOST_IN_A_FUNCTION - 1,
        Worth::Undoing | Worth::New => MOST_IN_A_FUNCTION,
        Worth::Edited => 1,
        Worth::Doubtful | Worth::Moved => 0,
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

fn candidates(source: &Source, change: &Change) -> Vec<Candidate> {
    let standings = spared::standings(source);
    let mut changed =
        Vec::from_iter((0..change.ages.len()).filter(|&at| change.ages[at] != Age::Old));
    changed.sort_by_key(|&at| change.ages[at] == Age::Moved);
    let mut candidates = Vec::new();
    for statement in changed.into_iter().take(MOST_STATEMENTS) {
        let site = Site::new(source, change, &standings, statement);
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
