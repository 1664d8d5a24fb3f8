//! A batch's name, which its report, its lock and its page go by.
//!
//! The name is that of the task file: `tasks` for `tasks.md`. But Spec Kit calls every plan
//! `tasks.md`, so where files share a name, each also gets its folder's: `tasks-login`.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::plan::{PlanBranch, hash_of};
use crate::naming::stable_hash;
use crate::tasks::TaskFile;
use crate::text::head;

/// In bytes. A file's name has 255 for the stem, the folder, a hash and a shard.
const LONGEST_STEM: usize = 100;
const LONGEST_FOLDER: usize = 60;

/// Where a batch's file or folder is.
#[derive(Clone, Debug, Default)]
pub struct TaskPath {
    /// With links resolved: from the project's top if it is in the project, and else absolute.
    pub resolved: String,
    /// As the user gave it.
    pub given: String,
}

fn stem(path: &str) -> &str {
    Path::new(path).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

fn as_name(text: &str, longest: usize) -> String {
    head(text, longest).replace(|c: char| !c.is_alphanumeric(), "-")
}

fn short_name(path: &str) -> String {
    as_name(stem(path), LONGEST_STEM)
}

/// The names that the file at `path` may go by, the shortest first. They depend on nothing else, so
/// every clone of the project has the same. No other file has the last.
fn names_for(path: &str) -> Vec<String> {
    let mut name = short_name(path);
    let mut names = vec![name.clone()];
    if let Some(folder) = Path::new(path).parent().and_then(Path::file_name) {
        name = format!("{name}-{}", as_name(&folder.to_string_lossy(), LONGEST_FOLDER));
        names.push(name.clone());
    }
    names.push(format!("{name}-{:08x}", stable_hash(path.as_bytes()) as u32));
    names
}

/// A name that a file may go by.
pub(super) struct PossibleName {
    pub(super) name: String,
    /// Whether another file that git tracks could go by it just as well. Then neither takes it, so
    /// that it does not matter which of them a machine runs first.
    pub(super) is_contested: bool,
}

impl TaskPath {
    /// For tasks that are in no file, such as `issues-bug`.
    pub fn named(name: &str) -> Self {
        let name = as_name(name, LONGEST_STEM);
        Self { resolved: name.clone(), given: name }
    }

    /// The file's name without its extension, in letters, digits and hyphens.
    pub fn short_name(&self) -> String {
        short_name(&self.resolved)
    }

    /// The file's name without its extension, as the user wrote it.
    pub(super) fn given_stem(&self) -> &str {
        stem(&self.given)
    }

    /// A file at the project's top, or outside the project, never yields its name to a tracked one.
    pub(super) fn is_in_a_subfolder(&self) -> bool {
        !self.resolved.starts_with('/') && self.resolved.contains('/')
    }

    /// The shortest first.
    pub(super) fn candidates(&self, tracked: &[String]) -> Vec<PossibleName> {
        let file_name = Path::new(&self.resolved).file_name();
        let is_a_namesake =
            |path: &&String| **path != self.resolved && Path::new(path).file_name() == file_name;
        let namesakes = tracked.iter().filter(is_a_namesake);
        let contested: Vec<_> = namesakes.flat_map(|path| names_for(path)).collect();
        let candidate = |name| PossibleName { is_contested: contested.contains(&name), name };
        names_for(&self.resolved).into_iter().map(candidate).collect()
    }
}

/// Which file has which name. This is a stored format: add to it, and never change a meaning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Register {
    files: Vec<KnownFile>,
}

/// A task file, as it was when its batch last began.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct KnownFile {
    pub(super) name: String,
    path: String,
    /// Stands for its title and its tasks.
    content: String,
    pub(super) plan: Option<PlanBranch>,
}

/// The name of a batch, and the other files that it must be kept apart from.
pub(super) struct Identity {
    pub(super) entry: KnownFile,
    pub(super) namesakes: Vec<KnownFile>,
}

impl Identity {
    /// Whether the batch called `name` is that of another file with this one's name.
    pub(super) fn is_a_namesake(&self, name: &str) -> bool {
        self.namesakes.iter().any(|other| other.name == name)
    }
}

fn content_of(file: &TaskFile) -> String {
    let mut tasks: Vec<_> = file.tasks.iter().chain(&file.done).map(hash_of).collect();
    tasks.sort_unstable();
    let mut bytes = file.title.clone().into_bytes();
    bytes.extend(tasks.into_iter().flat_map(u64::to_le_bytes));
    format!("{:016x}", stable_hash(&bytes))
}

impl Register {
    /// The name that the file at `path` went by when it was last run.
    pub fn name_of(&self, path: &TaskPath) -> Option<&str> {
        self.files.iter().find(|entry| entry.path == path.resolved).map(|entry| &*entry.name)
    }

    /// The entries that bear on the name of the file at `path`, its own included.
    fn near(&self, path: &str) -> Vec<&KnownFile> {
        let names = names_for(path);
        let is_near =
            |entry: &&KnownFile| short_name(&entry.path) == names[0] || names.contains(&entry.name);
        self.files.iter().filter(is_near).collect()
    }

    /// A file keeps the name that it has, also if it was moved. A new file takes the shortest of
    /// its `candidates` that is free. `exists` says whether there is a file at a path.
    pub(super) fn identify(
        &self,
        path: &TaskPath,
        file: &TaskFile,
        candidates: &[PossibleName],
        exists: impl Fn(&str) -> bool,
    ) -> Identity {
        let near = self.near(&path.resolved);
        let content = content_of(file);
        let at_this_path = near.iter().find(|entry| entry.path == path.resolved);
        // A file is also gone while another git branch is checked out, so the content must match.
        let moved_here = || near.iter().find(|it| it.content == content && !exists(&it.path));
        let known = at_this_path.or_else(moved_here);

        let is_free = |candidate: &&PossibleName| {
            !candidate.is_contested && near.iter().all(|entry| entry.name != candidate.name)
        };
        let free = candidates.iter().find(is_free).or(candidates.last());
        let name = known.map(|entry| &entry.name).or(free.map(|candidate| &candidate.name));
        let entry = KnownFile {
            name: name.cloned().unwrap_or_default(),
            path: path.resolved.clone(),
            plan: known.and_then(|entry| entry.plan.clone()),
            content,
        };
        let namesakes = near.into_iter().filter(|other| other.name != entry.name).cloned();
        Identity { namesakes: namesakes.collect(), entry }
    }

    /// Adds `entry`, which was chosen when the register read as `seen`. False if another process
    /// has entered something since that the choice did not take into account.
    pub(super) fn enter(&mut self, entry: &KnownFile, seen: &Self) -> bool {
        if self.near(&entry.path) != seen.near(&entry.path) {
            return false;
        }
        match self.files.iter_mut().find(|known| known.name == entry.name) {
            Some(known) => known.clone_from(entry),
            None => self.files.push(entry.clone()),
        }
        true
    }
}
