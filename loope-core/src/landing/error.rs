//! Why a result was not handed over.

use std::path::PathBuf;

use super::discard_error::DiscardError;
use crate::record::AddedSecret;
use crate::text::paths::listed;

/// Why a result was not landed, applied or pushed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HandoverError {
    /// It was to be discarded or brought back.
    #[error(transparent)]
    Discard(#[from] DiscardError),
    /// The run that was to land is still working, or was cut off.
    #[error("only proven work lands, and run {id} has not ended")]
    NotEnded {
        /// The run.
        id: String,
    },
    /// The run that was to land stopped without converging.
    #[error("only proven work lands, and run {id} did not converge: {detail}")]
    NotConverged {
        /// The run.
        id: String,
        /// Why it stopped.
        detail: String,
    },
    /// The run that was to land is a candidate that did not converge, and another of its set did.
    #[error("run {id} did not converge, but run {winner} did, for the same requirement")]
    AnotherHasWon {
        /// The run.
        id: String,
        /// The candidate that was chosen.
        winner: String,
    },
    /// No run was named, and the latest is one task of a plan that has not had its last review.
    #[error("the plan on {branch} is not finished")]
    PlanUnfinished {
        /// The plan's branch.
        branch: String,
    },
    /// No branch was named, and `HEAD` is detached.
    #[error("no branch is checked out")]
    NoBranchCheckedOut,
    /// The branch to land on does not exist, or has no commit.
    #[error("there is no branch {branch}")]
    NoSuchBranch {
        /// The name that was given.
        branch: String,
    },
    /// A review's fix was to land on a branch without the work that was reviewed.
    #[error("{branch} lacks the work that run {id} mends")]
    LacksReviewedWork {
        /// The review.
        id: String,
        /// The branch to land on.
        branch: String,
    },
    /// An earlier result would come along, and it is not proven.
    #[error("run {id} builds on run {earlier}, which did not converge")]
    BuildsOnUnproven {
        /// The run that was to land.
        id: String,
        /// The run that did not converge.
        earlier: String,
        /// The commit that has the work of both.
        commit: String,
    },
    /// A standing loop was named, and it has kept no tick since its work was last merged.
    #[error("loop {name} has no work to hand over")]
    LoopHasNoWork {
        /// The loop.
        name: String,
    },
    /// The branch to land on is the one that has the run's result, or that it reviewed.
    #[error("{branch} is the very branch that has the work of run {id}")]
    LandsOnItself {
        /// The run that was to land.
        id: String,
        /// The branch to land on.
        branch: String,
    },
    /// Work with a merge commit lands with its whole history, and that has more than the work.
    #[error(
        "the branch of run {id} has a merge, so it cannot land without {commit:.12}, which the run \
         only started from"
    )]
    MergeBringsMore {
        /// The run that was to land.
        id: String,
        /// A commit of the user's, or one that Loope made of uncommitted work.
        commit: String,
    },
    /// The work had landed, and someone has taken it out again. Landing does not overrule them.
    #[error("run {id} had landed on {branch}, but its work has been reverted there")]
    Reverted {
        /// The run that was to land.
        id: String,
        /// The branch to land on.
        branch: String,
        /// The commit that reverts it, if one says so.
        revert: Option<String>,
    },
    /// An agent resolved the conflicts by giving up the whole change.
    #[error("nothing of run {id} is left once its conflicts with {branch} are resolved")]
    NothingLeft {
        /// The run that was to land.
        id: String,
        /// The branch to land on.
        branch: String,
        /// The run that resolved the conflicts.
        landing: String,
    },
    /// Each time that a proof ended, the branch had moved again.
    #[error("{branch} moved during every proof")]
    BranchKeepsMoving {
        /// The branch to land on.
        branch: String,
    },
    /// A commit that a run made is no longer in the repository.
    #[error("the commit {commit} is gone")]
    CommitGone {
        /// Its id.
        commit: String,
    },
    /// The wait for another landing was interrupted, or the proof before a push.
    #[error("interrupted before anything was handed over")]
    Interrupted,
    /// The branch to land on is being rebased, in one of the repository's worktrees.
    #[error("{branch} is in the middle of a rebase")]
    BranchBeingRebased {
        /// That branch.
        branch: String,
    },
    /// The checkout that has the branch is in the middle of a git operation.
    #[error("{} is in the middle of a {operation}", checkout.display())]
    UnfinishedOperation {
        /// Its top.
        checkout: PathBuf,
        /// Such as `merge`.
        operation: &'static str,
    },
    /// To move the branch would overwrite uncommitted edits in its checkout.
    #[error("your edits to {} are in the way of the landing", listed(paths))]
    EditsInTheWay {
        /// The edited files.
        paths: Vec<String>,
    },
    /// The change conflicts with the checkout, so no file was changed.
    #[error("nothing was applied, because of conflicts in {}", listed(paths))]
    Conflicts {
        /// The files that conflict.
        paths: Vec<String>,
    },
    /// Git cannot read files that the change would replace.
    #[error("git cannot read {}, so the change was not written", listed(paths))]
    UnreadableFiles {
        /// Those files.
        paths: Vec<String>,
    },
    /// Someone saved a file while the change was being written, so that was taken back.
    #[error("{path} was saved meanwhile, so the change was not written")]
    SavedMeanwhile {
        /// The file.
        path: String,
    },
    /// Someone saved a file after it was written, so it cannot be taken back.
    #[error("{path} has been saved again")]
    SavedAgain {
        /// The file.
        path: String,
    },
    /// Writing the change failed, and so did taking it back. The checkout has a part of it.
    #[error("{failure}; but not all could be put back: {obstacle}")]
    NotPutBack {
        /// Why writing failed.
        failure: String,
        /// Why taking it back failed.
        obstacle: String,
        /// The folder with the files that were taken out of the checkout.
        originals: PathBuf,
    },
    /// The run started from uncommitted work, which is part of its history.
    #[error("run {id} rests on uncommitted work of yours, which a push would publish")]
    RestsOnUncommittedWork {
        /// The run.
        id: String,
    },
    /// The commits to push add secrets that nobody has accepted.
    #[error("a push would publish {}", AddedSecret::listed(secrets))]
    HoldsSecrets {
        /// Each with the commit that adds it.
        secrets: Vec<AddedSecret>,
    },
    /// The user's own `pre-push` hook failed.
    #[error("your pre-push hook, which --no-verify skips, refuses the push: {said}")]
    HookRefused {
        /// The end of what it said.
        said: String,
    },
    /// A run wrote the `pre-push` hook that the checkout has, in a commit that no remote has yet.
    #[error("a run has changed your pre-push hook, {}, so Loope does not run it; --no-verify pushes without it", path.display())]
    HookFromARun {
        /// From the project's top.
        path: PathBuf,
    },
    /// There is no commit of this name.
    #[error("there is no commit {revision}")]
    NoSuchCommit {
        /// The name that was given.
        revision: String,
    },
    /// The repository has no remote, or several and no default among them.
    #[error("no remote stands out to push to")]
    NoRemote,
    /// The branch on the remote has commits that a push would replace.
    #[error(
        "{branch} on {remote} has commits that this run does not build on, so nothing was pushed"
    )]
    RemoteHasMoved {
        /// The remote.
        remote: String,
        /// The branch there.
        branch: String,
    },
    /// A push would bring back commits that someone has taken off the branch on the remote.
    #[error("someone has taken commits off {branch} on {remote}, so they were not pushed again")]
    RemoteWasCutBack {
        /// The remote.
        remote: String,
        /// The branch there.
        branch: String,
        /// Its tip after Loope's last push.
        commit: String,
    },
    /// The remote has branches of the wanted name and of all its variants.
    #[error("{remote} has {branch} already, and all names like it")]
    NamesTaken {
        /// The remote.
        remote: String,
        /// The wanted name.
        branch: String,
    },
    /// The work had to be replayed on a remote's branch, and the proof there did not converge.
    #[error("run {id} is not proven on top of {branch}, so nothing was pushed")]
    NotProvenThere {
        /// The run that was to be pushed.
        id: String,
        /// Such as `origin/main`.
        branch: String,
        /// The run that tried to prove it there.
        landing: String,
    },
    /// Unproven work had to be replayed on a remote's branch, and conflicts with that.
    #[error("run {id} is not proven, and conflicts with {branch} in {}", listed(paths))]
    DraftConflicts {
        /// The run that was to be pushed.
        id: String,
        /// Such as `origin/main`.
        branch: String,
        /// The files that conflict.
        paths: Vec<String>,
    },
    /// Someone has closed the pull request without merging it.
    #[error("the pull request {url} is closed")]
    RequestClosed {
        /// Its address.
        url: String,
    },
    /// The pull request is merged, so nothing more can go into it.
    #[error("the pull request {url} is merged")]
    RequestMerged {
        /// Its address.
        url: String,
    },
    /// The remote has neither the branch that a pull request was merged into, nor a default one.
    #[error("{url} was merged into {branch}, which is gone")]
    BaseGone {
        /// The request's address.
        url: String,
        /// That branch.
        branch: String,
    },
    /// No pull request was opened for the run.
    #[error("run {id} has no pull request")]
    NoPullRequest {
        /// The run.
        id: String,
    },
    /// An address does not have the form `https://host/owner/name/pull/number`.
    #[error("{url} is no pull request's address")]
    NotAPullRequest {
        /// That address.
        url: String,
    },
    /// The program `gh` is needed, and is not installed.
    #[error("reading a pull request needs gh, which is not on PATH")]
    NoGh,
    /// A call of `gh` failed.
    #[error("gh {command} failed ({how}): {said}")]
    GhFailed {
        /// The first words of the call.
        command: String,
        /// How it ended.
        how: String,
        /// The end of what it said.
        said: String,
    },
    /// GitHub refuses calls for longer than Loope waits.
    #[error("GitHub's rate limit is reached, for about {minutes} more minutes")]
    RateLimited {
        /// How long it asks to wait.
        minutes: u64,
    },
    /// The wait for the end of a rate limit was interrupted.
    #[error("interrupted while waiting for GitHub's rate limit")]
    InterruptedWaitingForGitHub,
    /// `gh` printed something other than what was asked for.
    #[error("gh gave an answer that cannot be read: {reason}")]
    GhUnreadable {
        /// What is wrong with the answer.
        reason: String,
    },
}

impl HandoverError {
    /// Whether the request itself is wrong, or a program is missing.
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            Self::NoBranchCheckedOut
                | Self::LandsOnItself { .. }
                | Self::NoSuchBranch { .. }
                | Self::NoSuchCommit { .. }
                | Self::NoRemote
                | Self::NoGh
        )
    }
}

/// A host's error, with what had been done when it struck.
#[derive(Clone, Debug, PartialEq)]
pub enum HandoverFailure<E> {
    /// No branch is known to have moved, here or on a remote.
    Early(E),
    /// `branch` has gained `commits`, oldest first.
    AfterLanding { branch: String, commits: Vec<String>, cause: E },
    /// The result is on `remote`, as `branch`.
    AfterPush { remote: String, branch: String, cause: E },
}

impl<E> From<E> for HandoverFailure<E> {
    fn from(cause: E) -> Self {
        Self::Early(cause)
    }
}
