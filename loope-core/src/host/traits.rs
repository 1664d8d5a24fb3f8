use std::io::{self, BufRead, Write};

use super::data::{
    Call, Called, Dependencies, Edits, Exit, Extent, Files, Ignored, Installed, Listen, Now, Place,
    Prepared, Profile, Undone, Visitor,
};
use super::memory::{Learning, Recall};
use crate::Progress;
use crate::agent::{AgentRef, Decoded};
use crate::git::{Branch, Change, CommitId, TreeId};
use crate::record::DiffStat;
use crate::suite::Results;

type Done<T, H> = Result<T, <H as Trees>::Error>;

/// Reading and combining git trees. Paths are relative to the project's top.
pub trait Trees {
    type Error: std::fmt::Display;

    fn changes(&mut self, from: &TreeId, to: &TreeId) -> Done<Vec<Change>, Self>;
    /// A file's text in `tree`; `None` if it is missing, not a file, or over 1 MiB.
    fn read(&mut self, tree: &TreeId, path: &str) -> Done<Option<String>, Self>;
    /// The diff without context lines or binary files, cut off after a few MiB.
    fn patch(&mut self, from: &TreeId, to: &TreeId) -> Done<String, Self>;
    /// The tree `onto`, with `paths` as `from` has them, or lacks them.
    fn overlay(&mut self, onto: &TreeId, from: &TreeId, paths: &[String]) -> Done<TreeId, Self>;
    /// `tree`, with these texts in these of its plain files.
    fn replace(&mut self, tree: &TreeId, texts: &[(&str, &str)]) -> Done<TreeId, Self>;

    /// Those of `paths` that `tree` may have. It saves reading the others one by one.
    fn present(&mut self, _tree: &TreeId, paths: Vec<String>) -> Done<Vec<String>, Self> {
        Ok(paths)
    }

    fn changed_paths(&mut self, from: &TreeId, to: &TreeId) -> Done<Vec<String>, Self> {
        Ok(self.changes(from, to)?.into_iter().map(|change| change.path).collect())
    }
}

/// Takes the result of the call at an index, as soon as it has ended.
pub type Finished<'a, H> = &'a mut dyn FnMut(&mut H, usize, Called) -> Done<(), H>;

/// All that a run or a tick can have done.
pub trait Host: Trees {
    fn now(&mut self) -> Now;
    /// Returns at `until_ms`, or earlier if the work is cancelled.
    fn wait(&mut self, until_ms: u64);
    fn tell(&mut self, progress: Progress);
    /// `text` with markers in the place of secrets, so that it may be stored.
    fn mask(&self, text: &str) -> String;

    /// Gets the workspace, or the checkout, ready for work on `tree`.
    fn prepare(&mut self, tree: &TreeId) -> Done<Prepared, Self>;
    /// The checkout's tree, less what checks have left there, if the work is done in place.
    fn checkout_holds(&self) -> Option<&TreeId>;
    /// Whether a file that the checkout ignores, at a path `among` these, changed since `since_ms`.
    fn ignored_changed(&self, since_ms: u64, among: &dyn Fn(&str) -> bool) -> bool;
    /// Has what follows happen in `place`. A workspace is made to hold `tree`.
    fn enter(&mut self, place: Place, tree: &TreeId, visitor: Visitor) -> Done<(), Self>;
    /// Runs `setup` again in the workspace that was entered, if what it left there is stale.
    fn install(&mut self, files: &Files) -> Done<Installed, Self>;
    /// `None` without a workspace.
    fn dependencies(&self) -> Option<Dependencies>;
    /// Takes out of the workspace's dependencies whatever an agent has put there.
    fn reset_dependencies(&mut self) -> Done<(), Self>;
    /// Links what a failed command's `output` missed beside the workspace, and names the new links.
    fn link_missed(&mut self, output: &str) -> Done<Vec<String>, Self>;
    /// Names what was written since `enter`. In a workspace that is undone, and only the rewritten
    /// files that are to be kept get into the repository.
    fn undo(&mut self, tree: &TreeId, keep: &dyn Fn(&str) -> bool) -> Done<Undone, Self>;
    /// Leaves the workspace with no ignored files but those that the settings provide.
    fn clear_ignored(&mut self) -> Done<Ignored, Self>;
    /// Should this process die before `keep`, the files are to be pinned as `pin`.
    fn begin_turn(&mut self, pin: &str) -> Done<(), Self>;
    /// What was written since `begin_turn`. What no tree can hold is saved among `files`.
    fn end_turn(&mut self, files: &Files) -> Done<Edits, Self>;
    /// The tree that a turn had left when its process died, if that can be found.
    fn salvage(&mut self, pin: &str) -> Done<Option<TreeId>, Self>;
    /// Makes `tree` the turn's result. In place, `paths` are put back as `tree` has them.
    fn keep(&mut self, pin: &str, tree: &TreeId, paths: &[String]) -> Done<(), Self>;

    /// Runs `command` with `sh` once it has its turn among the project's checks. Returns how it
    /// ended with the part of its output that says most, and its tests' results if they are wanted.
    fn shell(
        &mut self,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Done<((Exit, String), Results), Self>;
    /// Stands for all that commands find here beside their tree, such as the environment.
    fn surroundings(&self) -> u64;
    /// What was last stored under `key`, by any run or loop that works in the same folder.
    fn stored_results(&mut self, key: u64) -> Done<Option<Box<dyn BufRead>>, Self>;
    fn store_results(
        &mut self,
        key: u64,
        write: &dyn Fn(&mut dyn Write) -> io::Result<()>,
    ) -> Done<(), Self>;
    /// Waits until no other run is about to store `key`, and has them wait until the next call.
    fn reserve_results(&mut self, key: Option<u64>) -> Done<(), Self>;
    fn profile(&self, agent: &AgentRef) -> Profile;
    /// Makes `calls` side by side.
    fn call(&mut self, calls: &[Call], finished: Finished<Self>) -> Done<(), Self>;
    /// What the call that wrote `files` had said when its process died.
    fn transcript(&mut self, agent: &AgentRef, files: &Files) -> Done<Decoded, Self>;

    /// Sets aside the files of the attempt before number `attempt`. A second time it does nothing.
    fn begin_attempt(&mut self, files: &Files, attempt: usize) -> Done<(), Self>;
    fn write(&mut self, files: &Files, name: &str, text: &str) -> Done<(), Self>;
    /// Writes `changes.diff`, for `git apply`. Returns the secrets that it holds, by name.
    fn write_patch(&mut self, from: &TreeId, to: &TreeId, files: &Files)
    -> Done<Vec<String>, Self>;
    /// The first `limit` bytes of the diff for a prompt, and whether that is all of it.
    fn diff(&mut self, from: &TreeId, to: &TreeId, limit: usize) -> Done<(String, bool), Self>;
    /// Writes that diff where an agent can read it, and returns the file's path.
    fn write_diff(
        &mut self,
        from: &TreeId,
        to: &TreeId,
        files: &Files,
        name: &str,
    ) -> Done<String, Self>;
    /// The lines in `tree` that match an extended regular expression, each after its file.
    fn grep(&mut self, tree: &TreeId, pattern: &str) -> Done<Vec<(String, String)>, Self>;
    fn extents(&mut self, from: &TreeId, to: &TreeId) -> Done<Vec<Extent>, Self>;
    fn stat(&mut self, from: &TreeId, to: &TreeId) -> Done<DiffStat, Self>;

    /// Keeps the tree or commit `object` safe from `git gc`, under `name`.
    fn pin(&mut self, name: &str, object: &str) -> Done<(), Self>;
    fn commit(&mut self, tree: &TreeId, parent: &CommitId, message: &str) -> Done<CommitId, Self>;
    /// Points `wanted`, or one of its variants, at `commit`. A folder without git has no branch.
    fn publish(&mut self, wanted: &Branch, commit: &CommitId) -> Done<Option<Branch>, Self>;

    /// A block of project memory for a prompt. Trouble with the memory is only a warning.
    fn recall(&mut self, wanted: Recall) -> String;
    /// Admits what it can, and returns a sentence for each proposal.
    fn learn(&mut self, learning: &Learning) -> Vec<String>;
}
