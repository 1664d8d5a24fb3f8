//! What work an old run holds, and so what becomes of the run and its branches.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::git::{Branch, CommitId, TreeId};
use crate::only_copy::{Fate, LetGo, Pins, Shelved, fate, is_a_tools_output, shelf_in};
use crate::record::{Record, Set, StopReason};
use crate::run::state::State;

/// How much longer a run that has landed stays for the sake of the files that were kept beside its
/// result. Meanwhile each cleaning names them.
pub(super) const GRACE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// A piece of work that would be deleted with a run.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Work {
    /// The turns of a run that was cut off before it could put them on a branch.
    Undelivered,
    Result(CommitId),
    /// A later tree than the result, which has not passed the checks.
    Revision(TreeId),
    Shelved(Shelved),
    /// An entry that left the user's own stash during a turn in place.
    UsersStash(CommitId),
    File(PathBuf),
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undelivered => write!(f, "its latest work, which is on no branch"),
            Self::Result(commit) => write!(f, "its result {commit:.12}"),
            Self::Revision(tree) => write!(f, "a later revision, the tree {tree:.12}"),
            Self::Shelved(entry) => write!(f, "{entry} that its implementer left"),
            Self::UsersStash(commit) => write!(f, "your stash entry {commit:.12}"),
            Self::File(path) => write!(f, "{}", path.display()),
        }
    }
}

/// Where a run's result is, outside the run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Whereabouts {
    /// A branch that is not the run's own has its change.
    pub has_landed: bool,
    /// The run's branch still has it, and is not being deleted.
    pub is_on_its_branch: bool,
    /// It is in the files of a folder without git, where it can get no further. In a repository, the
    /// same is not committed yet, and counts for nothing.
    pub is_applied: bool,
    /// For a landing or a recheck: the run that it serves has landed in another way, or is gone.
    pub is_superseded: bool,
    /// It is a candidate, and another one is its set's result.
    pub is_passed_over: bool,
}

fn by_set(records: &[Record]) -> BTreeMap<&str, Vec<&Record>> {
    let mut by_set = BTreeMap::<_, Vec<_>>::new();
    for run in records {
        run.set_id().into_iter().for_each(|id| by_set.entry(id).or_default().push(run));
    }
    by_set
}

/// Those of all `records` that another candidate has beaten, unless a person has shown that they want
/// one all the same: by pushing it, or by building on it.
pub(super) fn passed_over(records: &[Record]) -> BTreeSet<String> {
    let mut built_on = BTreeSet::new();
    for run in records {
        built_on.extend(run.after.as_deref());
        built_on.insert(&*run.base);
    }
    let mut beaten = BTreeSet::new();
    for set in by_set(records).into_iter().filter_map(|(id, runs)| Set::among(runs, id, false)) {
        for run in set.members().iter().filter(|run| set.has_passed_over(&run.id)) {
            let own_commit = run.commit.as_deref().filter(|commit| **commit != run.base);
            let was_pushed =
                run.pull_request.as_ref().is_some_and(|it| it.run.as_ref() == Some(&run.id));
            let is_built_on =
                own_commit.into_iter().chain([&*run.id]).any(|it| built_on.contains(it));
            if !was_pushed && !is_built_on {
                beaten.insert(run.id.clone());
            }
        }
    }
    beaten
}

/// The candidates that another may still need, each with the id of that one. A set that was cut short
/// goes on with the messages in its first run's folder, and its caps count what all have spent.
pub(super) fn needed_to_resume(records: &[Record]) -> BTreeMap<String, String> {
    let was_cut_short = |run: &&&Record| {
        let is_held_up = |it: StopReason| {
            it == StopReason::AwaitingApproval || (it.is_resumable() && !it.is_stuck())
        };
        run.stop_reason.is_some_and(is_held_up) && run.discarded.is_none()
    };
    let mut needed = BTreeMap::new();
    for runs in by_set(records).values() {
        let is_decided = runs.iter().any(|run| run.winner().is_some() || run.landed.is_some());
        let last = runs.iter().filter(was_cut_short).max_by_key(|run| &run.id);
        if !is_decided && let Some(last) = last {
            let others = runs.iter().filter(|run| run.id != last.id);
            needed.extend(others.map(|run| (run.id.clone(), last.id.clone())));
        }
    }
    needed
}

pub(super) fn is_old(updated_at_ms: u64, now_ms: u64, older_than: Duration) -> bool {
    Duration::from_millis(now_ms.saturating_sub(updated_at_ms)) >= older_than
}

/// The commit of the run's result, unless it has changed nothing.
pub(super) fn result_of(state: &State) -> Option<&CommitId> {
    let delivery = state.delivery.as_ref()?;
    delivery.commit.as_ref().filter(|_| delivery.tree != state.start.base.tree)
}

/// Each piece of work in the run, with its fate. `files` are the kept files in its folder.
/// `has_expired` says that its work has landed, and that the [`GRACE`] is over.
pub(super) fn fates(
    state: &State,
    result: Whereabouts,
    pins: &Pins,
    files: &[PathBuf],
    is_discarded: bool,
    has_expired: bool,
) -> Vec<(Work, Fate)> {
    let discarded = is_discarded.then_some(LetGo::Discarded);
    let is_rejected = state.halt.as_ref().is_some_and(|it| it.reason == StopReason::Rejected);
    // A person who rejects or discards a result has seen its trees, and not what lies beside them.
    let is_unwanted = is_rejected || state.discarded.is_some() || result.is_passed_over;
    let let_go = discarded.or(is_unwanted.then_some(LetGo::Rejected));
    let expired = has_expired.then_some(LetGo::OverTheBound);
    // A landing's turns serve only to land its run.
    let let_go = let_go.or(expired.filter(|_| result.is_superseded));

    let mut fates = Vec::new();
    if let Some(work) = latest_work(state) {
        fates.push((work, fate(false, let_go)));
    }
    if let Some(commit) = result_of(state).filter(|_| has_own_work(state)) {
        let is_kept = result.has_landed || result.is_on_its_branch || result.is_applied;
        fates.push((Work::Result(commit.clone()), fate(is_kept, let_go)));
    }
    let stashes = pins.iter().filter(|(name, _)| name.starts_with("stash-"));
    let stashes = stashes.map(|(_, commit)| Work::UsersStash(CommitId::new(commit)));
    let shelved = shelf_in(pins).into_iter().map(Work::Shelved);
    fates.extend(stashes.chain(shelved).map(|work| (work, fate(false, discarded))));
    let files = files.iter().filter(|path| !is_a_tools_output(&path.to_string_lossy()));
    fates.extend(files.map(|path| (Work::File(path.clone()), fate(false, discarded.or(expired)))));
    fates
}

/// A landing without a turn has only merged, and git can do that again.
fn has_own_work(state: &State) -> bool {
    let has_written = state.turns().next().is_some();
    let is_mechanical = state.start.kind.given().is_some() && !has_written;
    !state.settings().dry_run && !is_mechanical
}

/// What the run has done that its result does not have.
fn latest_work(state: &State) -> Option<Work> {
    if state.settings().dry_run || state.turns().next().is_none() {
        return None;
    }
    // A run that was resumed and then killed may have got further than its branch.
    let Some(delivery) = state.delivery.as_ref().filter(|_| state.delivered) else {
        return Some(Work::Undelivered);
    };
    (delivery.tree != state.tree).then(|| Work::Revision(state.tree.clone()))
}

/// Whether `land` may still be asked for the run. It needs the journal, for the proof.
pub(super) fn is_yet_to_land(state: &State, result: Whereabouts) -> bool {
    let has_converged = state.halt.as_ref().is_some_and(|it| it.reason == StopReason::Converged);
    let is_settled = result.has_landed || result.is_applied || result.is_superseded;
    let is_wanted =
        state.discarded.is_none() && !state.settings().dry_run && !result.is_passed_over;
    has_converged && result_of(state).is_some() && !is_settled && is_wanted
}

/// The run's branch, if Loope chose its name. A branch that the user named always stays.
pub(super) fn own_branch(state: &State) -> Option<&Branch> {
    let branch = state.delivery.as_ref()?.branch.as_ref()?;
    // Of several candidates, only the winner gets the name that the user gave.
    let is_a_candidates = state.start.candidate.is_some() && branch.contains(&state.start.id);
    (state.settings().branch.is_none() || is_a_candidates).then_some(branch)
}

#[test]
fn a_run_is_old_from_the_very_millisecond_and_never_if_it_is_from_the_future() {
    let second = Duration::from_secs(1);
    assert!(!is_old(0, 999, second));
    assert!(is_old(0, 1000, second));
    assert!(!is_old(5000, 1000, second));
}
