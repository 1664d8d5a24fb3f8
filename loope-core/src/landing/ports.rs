//! What a handover asks of the repository and of the runs.

use super::branch_settings::BranchSettings;
use super::commit::Commit;
use super::error::HandoverError;
use crate::Progress;
use crate::git::{Base, CommitId, Refs, TreeId};
use crate::record::{PullRequest, Record};
use crate::run::{Event, Feedback, Foundation, RunError, Start, State};
use crate::settings::Settings;

/// What all of these ports share.
pub trait HandoverPort {
    type Error: From<HandoverError> + From<RunError>;
}

#[derive(Default)]
pub struct Merged {
    /// With conflict markers, if there are conflicts.
    pub tree: TreeId,
    pub conflicts: Vec<String>,
    /// What git says of the conflicts.
    pub reasons: String,
}

impl Merged {
    /// Whether the tree `onto` had the whole change before the merge.
    pub(super) fn adds_nothing_to(&self, onto: &TreeId) -> bool {
        self.tree == *onto && self.conflicts.is_empty()
    }
}

/// What a merge does with a new file in a folder that the other side has moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MovedFolders {
    /// The file moves too, and counts as a conflict.
    Follow,
    /// The file stays in the old folder.
    Ignore,
}

/// Commits and branches. Nothing here moves a branch.
pub trait History: HandoverPort {
    /// Makes a run's commits readable, if the folder has got git since that run began.
    fn adopt(&self, run: &Start) -> Result<(), Self::Error>;
    fn current_branch(&self) -> Result<Option<String>, Self::Error>;
    fn tip(&self, branch: &str) -> Result<Option<Base>, Self::Error>;
    fn resolve(&self, revision: &str) -> Result<Option<Base>, Self::Error>;
    /// `None` if there is no such commit, or it has no parent.
    fn commit(&self, id: &str) -> Result<Option<Commit>, Self::Error>;
    /// `top` and its first parents, oldest first, less all that is at or below one of `bounds`. Of a
    /// very long line, only the newest commits.
    fn line(&self, top: &str, bounds: &[&str]) -> Result<Vec<Commit>, Self::Error>;
    /// A commit is its own ancestor.
    fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool, Self::Error>;
    fn refs(&self) -> Result<Refs, Self::Error>;
    /// Whether `commit` was merged or squashed into `tip`, whatever has changed there since.
    fn has_merged(&self, tip: &str, commit: &str) -> Result<bool, Self::Error>;
    /// The newest commit that is at or below both.
    fn merge_base(&self, one: &str, other: &str) -> Result<Option<Base>, Self::Error>;
    /// A commit that `tip` has and `since` lacks, whose `Loope-Landed` trailer names `result`.
    fn find_by_trailer(
        &self,
        result: &str,
        since: &str,
        tip: &str,
    ) -> Result<Option<CommitId>, Self::Error>;
    /// The newest few commits that `tip` has and `since` lacks, with `subject` in their messages.
    fn find_by_subject(
        &self,
        subject: &str,
        since: &str,
        tip: &str,
    ) -> Result<Vec<Commit>, Self::Error>;
    /// The newest commit at or below `tip` that says, as `git revert` does, that it reverts `commit`.
    fn find_revert(&self, commit: &str, tip: &str) -> Result<Option<CommitId>, Self::Error>;
    /// The messages of the commits that `to` has and `from` lacks, cut short.
    fn messages(&self, from: &str, to: &str) -> Result<String, Self::Error>;
    /// The tree `onto`, with the change that leads `from` one tree `to` the other.
    fn merge(
        &self,
        onto: &TreeId,
        from: &TreeId,
        to: &TreeId,
        folders: MovedFolders,
    ) -> Result<Merged, Self::Error>;
}

/// The project's runs, and the person who watches.
pub trait Runs: HandoverPort {
    /// A run that no other process can write to, for as long as this is kept.
    type Claim: AsRef<State>;

    fn state(&self, id: &str) -> Result<State, Self::Error>;
    fn record(&self, id: &str) -> Result<Record, Self::Error>;
    /// The runs that are newer than the run `id`, newest first. All runs, if there is no such run.
    fn runs_after(&self, id: Option<&str>) -> Result<Vec<Record>, Self::Error>;
    /// All runs, newest first, also those that cleaning has archived.
    fn all_runs(&self) -> Result<Vec<Record>, Self::Error>;
    fn claim(&self, id: &str) -> Result<Self::Claim, Self::Error>;
    fn enter(&self, run: &mut Self::Claim, event: Event) -> Result<(), Self::Error>;
    /// Writes `run.json` and the report again, in case a kill has left them behind the journal.
    fn mend_views(&self, run: &Self::Claim) -> Result<(), Self::Error>;
    /// Drives a stopped run on, until it stops again.
    fn resume(&self, id: &str) -> Result<Record, Self::Error>;
    /// Starts a run that goes on from `earlier`, and drives it until it stops.
    fn follow_up(
        &self,
        earlier: &State,
        requirement: &str,
        foundation: Foundation,
        feedback: Feedback,
    ) -> Result<Record, Self::Error>;
    /// Starts a landing or a recheck, and drives it until it stops. The user is warned of `notes`.
    fn prove(&self, start: Start, notes: Vec<String>) -> Result<Record, Self::Error>;
    /// Whether a new run in the checkout would be confined.
    fn asks_for_the_sandbox(&self) -> bool;
    fn tell(&self, progress: Progress);
    /// `text` without the user's secrets.
    fn mask(&self, text: &str) -> String;
}

#[derive(Clone, Copy, Debug)]
pub struct NewCommit<'a> {
    pub tree: &'a TreeId,
    pub parents: &'a [&'a CommitId],
    pub message: &'a str,
    /// The commit whose author it keeps, with the time of writing. `None` for the user, now.
    pub author_of: Option<&'a CommitId>,
}

/// Moving a branch.
pub trait Target: History + Runs {
    /// Keeps all other landings in the repository waiting, for as long as it is kept.
    type Lock;

    /// Fails unless git knows who the user is.
    fn check_identity(&self) -> Result<(), Self::Error>;
    fn wait_for_other_landings(&self) -> Result<Self::Lock, Self::Error>;
    /// The settings that a new run in the checkout would have. `None` if they cannot be read.
    fn current_settings(&self) -> Option<Settings>;
    /// The `loope.toml` in `commit` that holds for work in `folder`, if there is one.
    fn settings_in(
        &self,
        commit: &Base,
        folder: &str,
    ) -> Result<Option<BranchSettings>, Self::Error>;
    /// Fails if edits in the checkout of `branch` would keep it from moving from `tip` to `tree`.
    fn check_the_way(&self, branch: &str, tip: &Base, tree: &TreeId) -> Result<(), Self::Error>;
    /// Where the branch of `request` is on its remote now. `None` if it is gone, or cannot be reached.
    fn pushed_tip(&self, request: &PullRequest) -> Option<CommitId>;
    /// The tree `onto`, with `paths` as `from` has them, or lacks them.
    fn overlay(
        &self,
        onto: &TreeId,
        from: &TreeId,
        paths: &[String],
    ) -> Result<TreeId, Self::Error>;
    /// Makes a commit with the user's git identity, signed if they sign theirs. It moves no branch.
    fn commit_as_user(&self, commit: NewCommit) -> Result<CommitId, Self::Error>;
    /// Moves `branch`, and its checkout if it has one, on behalf of `run`. Returns false, and
    /// changes nothing, if the branch is no longer at `from`.
    fn move_branch(
        &self,
        branch: &str,
        from: &Base,
        to: &Base,
        run: &str,
    ) -> Result<bool, Self::Error>;
}

/// The paths in which the checkout differed from the tree that it was given.
#[derive(Default)]
pub struct AppliedPaths {
    pub files: Vec<String>,
    /// These were left as they are.
    pub submodules: Vec<String>,
    /// So were these, which the change only takes out of git.
    pub untracked: Vec<String>,
}

/// The files in the user's checkout.
pub trait CheckoutFiles: History + Runs {
    type Snapshot: AsRef<TreeId>;

    /// The files as they are now, with all that is uncommitted.
    fn snapshot(&self) -> Result<Self::Snapshot, Self::Error>;
    /// Keeps `tree` among the refs of `run`, so that the user can get those files back.
    fn back_up(&self, tree: &TreeId, run: &Start) -> Result<(), Self::Error>;
    /// Makes the files as `tree` has them: all, or none if one has been saved since `snapshot`.
    fn write(
        &self,
        snapshot: Self::Snapshot,
        tree: &TreeId,
        run: &str,
    ) -> Result<AppliedPaths, Self::Error>;
    /// Notes, for cleaning, that the run's result is in the checkout.
    fn mark_applied(&self, run: &Self::Claim) -> Result<(), Self::Error>;
}
