//! Which of a file's faults are tried, and in what order. A few telling ones are better than many:
//! each costs a run of the tests, and each that makes no difference may cost the implementer a turn.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::change::{Age, Change};
use super::faults::{self, Fault, Manner, Site, Worth};
use super::source::Source;
use super::spared::Standings;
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
    /// The new branch or loop that it tries.
    branch: Option<usize>,
}

/// Best first, and each function's first before any function's second.
pub(super) fn best_faults(
    source: &Source,
    change: &Change,
    standings: &Standings,
) -> Vec<Candidate> {
    let mut candidates = in_order(source, candidates(source, change, standings));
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

/// Best first. Equally good ones are spread over their function: its first, its last, its middle.
fn in_order(source: &Source, candidates: Vec<Candidate>) -> Vec<Candidate> {
    let merit = |it: &Candidate| (it.fault.worth, it.is_nested, it.fault.manner);
    let mut equals: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for candidate in candidates {
        let key = (merit(&candidate), function_of(source, candidate.statement));
        equals.entry(key).or_default().push(candidate);
    }
    let mut all =
        Vec::from_iter(equals.into_values().flat_map(|it| spread(it.len()).into_iter().zip(it)));
    all.sort_by_key(|(turn, it)| (merit(it), *turn, it.statement));
    all.into_iter().map(|(_, candidate)| candidate).collect()
}

/// The turn of each of `count` places in a row: both ends, and then the middle of each gap.
fn spread(count: usize) -> Vec<usize> {
    let mut turns = vec![1; count];
    let Some(first) = turns.first_mut() else { return turns };
    *first = 0;
    let mut gaps = VecDeque::from([(0, count - 1)]);
    let mut turn = 2;
    while let Some((start, end)) = gaps.pop_front() {
        let middle = usize::midpoint(start, end);
        if middle > start {
            turns[middle] = turn;
            turn += 1;
            gaps.extend([(start, middle), (middle, end)]);
        }
    }
    turns
}

/// The outermost function that a statement is in.
fn function_of(source: &Source, statement: usize) -> Option<usize> {
    source.outline.function_of(&source.outline.statements[statement]).map(|it| it.outermost)
}

/// Where the faults that were chosen so far are.
#[derive(Default)]
struct Taken<'a> {
    /// How many each function has, and the worth of its first.
    in_function: BTreeMap<Option<usize>, (usize, Worth)>,
    statements: BTreeSet<usize>,
    branches: BTreeSet<usize>,
    lines: BTreeSet<usize>,
    replacements: BTreeSet<(&'a str, String)>,
}

impl<'a> Taken<'a> {
    /// Gives how many its function had before, or `None` if the candidate would add too little.
    fn take(&mut self, source: &Source<'a>, candidate: &Candidate) -> Option<usize> {
        let fault = &candidate.fault;
        let function = function_of(source, candidate.statement);
        let (count, best) = self.in_function.entry(function).or_insert((0, fault.worth));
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
        let adds_little = *count >= room(*best, candidate.is_nested) || is_repeat || is_blunt;
        // No other fault tells whether a test takes this branch.
        let is_first_in_branch = candidate.branch.is_some_and(|it| !self.branches.contains(&it));
        if is_crowded || (adds_little && !is_first_in_branch) {
            return None;
        }
        self.branches.extend(candidate.branch);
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

fn candidates(source: &Source, change: &Change, standings: &Standings) -> Vec<Candidate> {
    let mut changed =
        Vec::from_iter((0..change.ages.len()).filter(|&at| change.ages[at] != Age::Old));
    changed.sort_by_key(|&at| change.ages[at] == Age::Moved);
    changed.truncate(MOST_STATEMENTS);
    let mut faults = Vec::new();
    for &statement in &changed {
        let site = Site::new(source, change, &standings.ordinary, statement);
        faults.extend(faults::at(&site).into_iter().map(|fault| (statement, fault)));
    }
    let mut served: BTreeSet<_> = faults.iter().map(|(at, _)| function_of(source, *at)).collect();
    for &statement in &changed {
        let function = function_of(source, statement);
        if !served.contains(&function)
            && let Some(fault) = last_resort(source, change, standings, statement)
        {
            served.insert(function);
            faults.push((statement, fault));
        }
    }
    let fixed = faults.iter().filter(|(_, fault)| fault.manner == Manner::FixBranch);
    let conditions: BTreeMap<_, _> = fixed.map(|(at, fault)| (*at, fault.worth)).collect();
    let is_added = |at: usize| change.ages[at] == Age::Added;
    let candidate = |(statement, fault): (usize, Fault)| {
        let is_nested =
            source.outline.around(statement).any(|at| is_added(at) && is_branch(source, at));
        let forks = |&at: &usize| {
            let keyword = source.outline.statements[at].keyword(&source.code);
            conditions.contains_key(&at)
                || is_branch(source, at)
                || matches!(keyword, "for" | "when")
        };
        // A guard that may never be needed has no claim to a fault of its own.
        let has_claim = |&at: &usize| {
            is_added(at) && conditions.get(&at).is_none_or(|worth| *worth <= Worth::New)
        };
        let branch = std::iter::once(statement).chain(source.outline.around(statement)).find(forks);
        Candidate { fault, statement, is_nested, branch: branch.filter(has_claim) }
    };
    faults.into_iter().map(candidate).collect()
}

/// Makes a function fail that can take no other fault, since it is a stub, or deletes or kills.
fn last_resort(
    source: &Source,
    change: &Change,
    standings: &Standings,
    statement: usize,
) -> Option<Fault> {
    let site = Site::new(source, change, &standings.for_failure, statement);
    let first = site.statement.head.start;
    if standings.ordinary.get(first) > standings.for_failure.get(first) {
        faults::failure_at(&site)
    } else {
        faults::in_stub(&site)
    }
}
