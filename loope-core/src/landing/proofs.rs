//! Which runs speak for which commits of a chain. A proof belongs to a tree, so a run is matched by
//! the trees that it began and ended with. A trailer only says which runs are worth a look.

use std::collections::BTreeSet;
use std::ops::Range;

use super::chain::Chain;
use super::commit::Commit;
use super::ports::{History, Runs};
use crate::agent::answer::{FindingState, Severity};
use crate::record::{Finding, Record, StopReason};
use crate::run::State;

/// A run that converged on the change which the commits in `range` make.
pub(super) struct Span {
    pub run: Record,
    pub range: Range<usize>,
    /// False for a run with other settings, such as a review that someone made of the same tree.
    /// It still shows what has landed.
    pub is_related: bool,
    /// False if later commits have only come back to the run's tree, as by a revert.
    pub is_what_it_saw: bool,
}

/// The runs that have to do with a chain.
pub(super) struct Proofs {
    /// The run itself, those that it builds on, and their landings and rechecks. Newest first.
    pub related: Vec<Record>,
    /// Those of the run itself come first.
    pub spans: Vec<Span>,
    /// The run whose branch the chain is.
    pub owner: String,
    /// The latest review of the branch's tree, if that has found a defect.
    pub objection: Option<Record>,
    /// The runs that have proven the branch, or work on top of it, as it was when that landed. The one
    /// that landed last comes first.
    pub earlier_states: Vec<Record>,
}

impl Proofs {
    pub(super) fn of<H: History + Runs>(
        host: &H,
        run: &State,
        chain: &Chain,
    ) -> Result<Self, H::Error> {
        let own = run.record();
        let mut named: BTreeSet<_> = chain.named_runs().collect();
        named.extend(run.start.kind.earlier().iter().map(|earlier| &*earlier.run));
        named.extend(own.serves());
        named.insert(&own.id);
        let is_related = |other: &Record| {
            named.contains(&*other.id)
                || other.serves().is_some_and(|id| named.contains(id))
                || (other.is_whole_plan() && chain.commits.iter().any(Commit::has_an_agents_work))
                || other.rechecks_the_same_loop(&own)
        };

        let all = if is_plain(&own, chain) { vec![own.clone()] } else { host.all_runs()? };
        let mut spans = Vec::new();
        for other in all.iter().filter(|other| other.converged && !other.dry_run) {
            let ranges = ranges(host, other, &chain.commits)?;
            let ends = || ranges.iter().map(|range| range.end);
            let is_its_commit =
                |end: &usize| other.commit.as_deref() == Some(&chain.commits[end - 1].id);
            let own_end = ends().find(is_its_commit).or(ends().min());
            spans.extend(ranges.iter().map(|range| Span {
                run: other.clone(),
                range: range.clone(),
                is_related: is_related(other),
                is_what_it_saw: Some(range.end) == own_end,
            }));
        }
        spans.sort_by_key(|span| span.run.id != own.id);
        let related = all.iter().filter(|other| is_related(other)).cloned().collect();
        let is_an_earlier_state = |other: &&Record| {
            let took_it_over = (other.rechecks.is_some() || other.after.is_some())
                && chain.commits.iter().any(|commit| *commit.parent.commit == other.base);
            let may_be_there = if other.id == own.id {
                // The user may have cherry-picked the run's own commit before they amended it.
                own.landed.is_some() || chain.delivered.is_edited()
            } else {
                other.has_landed_beyond_a_plan()
            };
            let is_a_proof = other.converged && other.lands.is_none();
            is_a_proof && may_be_there && (is_related(other) || took_it_over)
        };
        let mut earlier_states: Vec<_> = all.iter().filter(is_an_earlier_state).cloned().collect();
        earlier_states.sort_by_key(|other| own.landed.is_none() || other.landed != own.landed);
        let has_judged_it = |other: &&Record| {
            let has_a_verdict = other.converged || is_objected_to(other);
            has_a_verdict && other.lands.is_none() && other.tree == *chain.delivered.top.tree
        };
        let objection = all.iter().find(has_judged_it).filter(|it| !it.converged).cloned();
        let owner = own.serves().unwrap_or(&own.id).to_owned();
        Ok(Self { related, spans, owner, objection, earlier_states })
    }

    /// The spans that count as proofs.
    pub(super) fn proving(&self) -> impl Iterator<Item = &Span> {
        self.spans.iter().filter(|span| span.is_related)
    }

    pub(super) fn covers(&self, index: usize) -> bool {
        self.proving().any(|span| span.range.contains(&index))
    }

    /// `range`, cut into the shortest parts that each have a proof. `None` if it cannot be.
    pub(super) fn divide(&self, range: Range<usize>) -> Option<Vec<(&Span, Range<usize>)>> {
        let start_of = |span: &Span| span.range.start.max(range.start);
        // For each place that proofs reach without a gap: the one that ends there.
        let mut reached: Vec<Option<&Span>> = vec![None; range.end + 1];
        for end in range.start + 1..=range.end {
            let mut fitting: Vec<_> = self.proving().filter(|span| span.range.end == end).collect();
            fitting.retain(|it| start_of(it) == range.start || reached[start_of(it)].is_some());
            reached[end] = fitting.into_iter().min_by_key(|span| end - start_of(span));
        }
        let mut parts = Vec::new();
        let mut end = range.end;
        while end > range.start {
            let span = reached[end]?;
            parts.push((span, start_of(span)..end));
            end = start_of(span);
        }
        parts.reverse();
        Some(parts)
    }
}

/// Whether a reviewer has blocked the run's tree. That stands until the tree changes, or another review
/// passes it. A check that failed may simply be tried again.
pub(super) fn is_objected_to(run: &Record) -> bool {
    let is_open = |it: &Finding| it.state == FindingState::Open && it.severity == Severity::Defect;
    run.stop_reason == Some(StopReason::Blocked) && run.findings.iter().any(is_open)
}

/// Whether the run's own record says all that there is to know. Most results are one untouched commit,
/// and a batch lands hundreds of those.
fn is_plain(run: &Record, chain: &Chain) -> bool {
    let [only] = &chain.commits[..] else { return false };
    let stands_alone = run.after.is_none() && run.rechecks.is_none();
    stands_alone && run.converged && run.landed.is_none() && run.commit.as_deref() == Some(&only.id)
}

/// The stretches of `commits` that make the change which `run` proved. A run that began further
/// down covers them from the first.
fn ranges<H: History>(
    host: &H,
    run: &Record,
    commits: &[Commit],
) -> Result<Vec<Range<usize>>, H::Error> {
    let mut ranges = Vec::new();
    for end in (1..=commits.len()).filter(|end| *commits[end - 1].tree == run.tree) {
        let Some(base) = host.resolve(&run.base)? else { break };
        let below = &commits[..end];
        let same_commit = below.iter().rposition(|commit| commit.parent.commit == base.commit);
        let same_tree = || below.iter().rposition(|commit| commit.parent.tree == base.tree);
        match same_commit.or_else(same_tree) {
            Some(start) => ranges.push(start..end),
            None if began_below(host, &base.commit, below)? => ranges.push(0..end),
            None => {}
        }
        // What the last review of a plan mended can land by itself, after the tasks.
        if run.is_whole_plan() && commits[end - 1].run() == Some(&run.id) {
            ranges.push(end - 1..end);
        }
    }
    Ok(ranges)
}

/// Whether `base` is below the first of `commits`, or is what a merge among them has brought in.
fn began_below<H: History>(host: &H, base: &str, commits: &[Commit]) -> Result<bool, H::Error> {
    let Some(first) = commits.first() else { return Ok(false) };
    if host.is_ancestor(base, &first.parent.commit)? {
        return Ok(true);
    }
    let Some(merge) = commits.iter().rfind(|commit| commit.is_merge()) else { return Ok(false) };
    Ok(host.is_ancestor(base, &merge.id)? && !host.is_ancestor(&first.id, base)?)
}
