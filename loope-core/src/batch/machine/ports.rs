//! All that a batch asks of the world. Each method observes or acts, and none decides.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::history::PlanHistory;
use super::names::Register;
use crate::Progress;
use crate::batch::error::BatchError;
use crate::git::{Base, CommitId};
use crate::host::Now;
use crate::issue::{IssueError, Issues};
use crate::landing::pull_request::Request;
use crate::landing::{HandoverError, Landing};
use crate::project::StartError;
use crate::record::batch::{BatchRecord, Finished};
use crate::record::{AddedSecret, Issue, Record, RunKind};
use crate::run::{Accepted, Draft, Shared, Start};
use crate::settings::{Layer, Settings, SettingsError};

/// What every part of a batch may use.
pub trait BatchPort {
    type Error: Display
        + From<BatchError>
        + From<HandoverError>
        + From<IssueError>
        + From<StartError>
        + From<SettingsError>;

    /// With the shared caps and waits in it.
    fn now(&self) -> Now;
    fn tell(&self, progress: Progress);
    /// `text` without the user's secrets.
    fn mask(&self, text: &str) -> String;
    /// Uses the caps and waits that the batch's runs share while they work.
    fn shared<T>(&self, work: impl FnOnce(&mut Shared) -> T) -> T;
}

pub struct Drafted {
    pub draft: Draft,
    /// What to tell the user when the run begins.
    pub notes: Vec<String>,
}

/// The checkout's files as a commit.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub base: Base,
    /// What the user may not expect of it.
    pub surprises: Vec<String>,
}

/// The user's files. Only admission is given this port, so nothing that the user does there later
/// can reach the batch.
pub trait UserFiles: BatchPort {
    fn is_git(&self) -> bool;
    /// The paths that git tracks, from the project's top.
    fn tracked_files(&self) -> Result<Vec<String>, Self::Error>;
    /// `path` is absolute, or from the project's top.
    fn has_file(&self, path: &str) -> bool;
    /// Chooses the agents, and reads the prompt files.
    fn draft(
        &self,
        kind: RunKind,
        requirement: &str,
        settings: Settings,
    ) -> Result<Drafted, Self::Error>;
    /// Fails if such a run could not begin.
    fn preflight(&self, kind: RunKind, draft: &Draft) -> Result<(), Self::Error>;
    fn snapshot(&self) -> Result<Snapshot, Self::Error>;
    /// Fails unless git knows the user, in whose name a landing commits.
    fn check_identity(&self) -> Result<(), Self::Error>;
    /// `error`, saying that the task at `place` in the file caused it.
    fn blame(&self, place: &str, error: Self::Error) -> Self::Error;
}

/// The repository's commits and branches.
pub trait Branches: BatchPort {
    fn resolve(&self, revision: &str) -> Result<Option<Base>, Self::Error>;
    fn tip(&self, branch: &str) -> Result<Option<Base>, Self::Error>;
    /// The different commits at which the remotes had `branch` when they were last fetched.
    fn fetched_tips(&self, branch: &str) -> Result<Vec<CommitId>, Self::Error>;
    /// The first parents from `tip` down, less the commits that `without` has.
    fn history(
        &self,
        tip: &CommitId,
        without: Option<&CommitId>,
    ) -> Result<PlanHistory, Self::Error>;
    fn is_ancestor(&self, ancestor: &CommitId, of: &CommitId) -> Result<bool, Self::Error>;
    fn is_checked_out(&self, branch: &str) -> Result<bool, Self::Error>;
    fn allows_branch_name(&self, name: &str) -> Result<bool, Self::Error>;
    /// The branches whose name is `first`, or starts with `first/`.
    fn branches_under(&self, first: &str) -> Result<Vec<String>, Self::Error>;
    /// The branches whose tips have the trailer of a finished task, each with its value.
    fn finished_tips(&self) -> Result<Vec<(String, Finished)>, Self::Error>;
    /// Fails unless the branch is at `from`. With `None` it must not exist.
    fn move_branch(
        &self,
        branch: &str,
        from: Option<&CommitId>,
        to: &CommitId,
    ) -> Result<(), Self::Error>;
}

/// Other repositories.
pub trait Remote: BatchPort {
    fn reach(&self, remote: &str) -> Result<(), Self::Error>;
    fn tip_on(&self, remote: &str, branch: &str) -> Result<Option<CommitId>, Self::Error>;
    /// The branches there whose names begin with `start`, with their tips.
    fn branches_on(
        &self,
        remote: &str,
        start: &str,
    ) -> Result<BTreeMap<String, CommitId>, Self::Error>;
    /// Whether `commit` has someone's uncommitted work in its history, which no remote has yet.
    fn rests_on_uncommitted_work(&self, commit: &CommitId) -> Result<bool, Self::Error>;
    /// The secrets that are added by the commits which a push of `commit` would publish.
    fn secrets_to_publish(
        &self,
        remote: &str,
        commit: &CommitId,
    ) -> Result<Vec<AddedSecret>, Self::Error>;
    /// False unless the branch there is at `from`. With `None` it must not exist.
    fn push(
        &self,
        remote: &str,
        branch: &str,
        from: Option<&CommitId>,
        to: &CommitId,
    ) -> Result<bool, Self::Error>;
}

/// The project's issues and pull requests on GitHub.
pub trait Requests: BatchPort {
    /// Fails if `gh` is not installed.
    fn issues(&self) -> Result<impl Issues<Error = Self::Error>, Self::Error>;
    /// Fails unless `gh` is installed, and can read the project's repository.
    fn reach_github(&self) -> Result<(), Self::Error>;
    /// The remote that `loope pr` pushes to.
    fn remote_for_requests(&self) -> Result<String, Self::Error>;
    /// In any state. One from a branch of that name in a stranger's fork is not among them.
    fn requests_from(&self, remote: &str, branch: &str) -> Result<Vec<Request>, Self::Error>;
    /// As `loope pr` does. `task` is the id under which progress is told.
    fn open_request(&self, task: &str, run: &str) -> Result<Record, Self::Error>;
    /// For a branch that is on `remote` already, and has no run here. Returns the draft's address.
    fn open_draft(
        &self,
        remote: &str,
        branch: &str,
        title: &str,
        issue: Option<&Issue>,
    ) -> Result<String, Self::Error>;
}

#[derive(Default)]
pub struct StoredRuns {
    /// Newest first, without their steps.
    pub records: Vec<Record>,
    /// The id of each run that cannot be read, with the reason.
    pub unreadable: Vec<(String, String)>,
}

/// What Loope stores in the project.
pub trait BatchRecords: BatchPort {
    fn runs(&self) -> Result<StoredRuns, Self::Error>;
    /// `None` if the run's journal cannot be read.
    fn settings_of(&self, run: &str) -> Option<Settings>;
    /// What was waived in the run.
    fn accepted_in(&self, run: &str) -> Vec<Accepted>;
    /// What people said to the run.
    fn told_to(&self, run: &str) -> Vec<String>;
    fn register(&self) -> Result<Register, Self::Error>;
    /// Takes the batch's lock if that exists, and creates nothing. False if another process has it.
    fn try_lock(&self, name: &str) -> Result<bool, Self::Error>;
    /// Takes the lock, creating it if need be, and stores the register as `enter` leaves it. False,
    /// with neither done, if `enter` returns false or the lock was created since `try_lock`.
    fn claim(
        &self,
        name: &str,
        enter: impl FnOnce(&mut Register) -> bool,
    ) -> Result<bool, Self::Error>;
    /// Empties the batch's news, and adds to them from now on.
    fn begin_news(&self, name: &str) -> Result<(), Self::Error>;
    fn end_news(&self, record: &BatchRecord);
    /// Returns the report's path.
    fn write_report(&self, name: &str, markdown: &str) -> Result<String, Self::Error>;
}

/// Working on the runs of the batch's tasks. `task` is the id under which progress is told.
pub trait TaskRuns: BatchPort {
    /// Drives a new run until it stops. Admission has made the checks before starting.
    fn start(&self, task: &str, start: Start, notes: Vec<String>) -> Result<Record, Self::Error>;
    fn resume(&self, task: &str, run: &str, limits: &Layer) -> Result<Record, Self::Error>;
    /// The run that `error` cut off, if it had begun.
    fn cut_off_by(&self, error: &Self::Error) -> Option<Record>;
    /// Whether `error` says that a run had begun, and that its records are gone.
    fn deleted_the_records(&self, error: &Self::Error) -> bool;
    fn land(&self, task: &str, run: &str, branch: &str) -> Result<Landing, Self::Error>;
}
