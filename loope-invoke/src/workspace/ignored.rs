//! What a workspace holds beside its tree. The result will have none of it. So only what the
//! project's settings provide stays, and the implementer hears of the rest before a review is bought.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Permissions;
use std::path::{Path, PathBuf};

use loope_core::host::Ignored;
use loope_core::text::paths::PathSet;
use loope_core::workspace::dependencies::is_installed;
use loope_store::dir::Dir;
use loope_store::store::FOLDER;
use rustix::fs::FileType;

use crate::error::Result;
use crate::git::{WorkTree, os_path};

/// The most that is held of one copied path, and kept of one turn's ignored files.
const SMALL: Budget = Budget { entries: 200, bytes: 1 << 20 };

#[derive(Clone, Copy)]
struct Budget {
    entries: u64,
    bytes: u64,
}

#[derive(PartialEq)]
enum Content {
    File(Vec<u8>, Permissions),
    Link(PathBuf),
    Special,
}

type Contents = BTreeMap<PathBuf, Content>;

pub(crate) struct IgnoredFiles {
    root: Dir,
    caches: PathSet,
    /// What `copy`, `clone` and `setup` put there, and the caches that are named by their path.
    provided: BTreeSet<PathBuf>,
    /// The small copied paths, as they were once `setup` had run.
    copies: Vec<(PathBuf, Contents)>,
}

/// What was taken out or put back.
#[derive(Default)]
pub(crate) struct Cleared {
    pub(crate) paths: Ignored,
    /// The content of those removed files that were small.
    pub(crate) kept: Vec<(PathBuf, Vec<u8>)>,
}

impl IgnoredFiles {
    /// Takes stock of a workspace that has just been prepared.
    pub(crate) fn new(files: &WorkTree, caches: &[String], copied: &[String]) -> Result<Self> {
        let root = Dir::open(files.git.dir())?;
        let (provided, caches) =
            (provided(files, caches), PathSet::new(caches).unwrap_or_default());
        let copies = (copied
            .iter()
            .filter(|path| !caches.contains(path) && !is_installed(path))
            .map(PathBuf::from))
        .filter_map(|path| read(&root, &path, &mut { SMALL }).map(|held| (path, held)))
        .collect();
        Ok(Self { root, caches, provided, copies })
    }

    /// After `setup` has run again.
    pub(crate) fn provide(&mut self, files: &WorkTree, caches: &[String]) {
        self.provided = provided(files, caches);
    }

    /// Removes the ignored files that the last snapshot saw and that nothing provides, and undoes
    /// edits to copied files.
    pub(crate) fn clear(&self, files: &mut WorkTree) -> Result<Cleared> {
        let (mut cleared, mut budget) = (Cleared::default(), SMALL);
        for path in files.ignored.iter().map(|path| os_path(path)).chain([FOLDER.into()]) {
            self.remove(&path, &mut budget, &mut cleared)?;
        }
        files.ignored.retain(|path| self.root.has(os_path(path)));
        for (path, held) in &self.copies {
            // Behind a link there is nothing of the workspace's to put back.
            if self.root.stat(path).is_ok()
                && read(&self.root, path, &mut { SMALL }).as_ref() != Some(held)
            {
                self.restore(path, held)?;
                cleared.paths.restored.push(path.to_string_lossy().into());
            }
        }
        Ok(cleared)
    }

    fn remove(&self, path: &Path, budget: &mut Budget, cleared: &mut Cleared) -> Result<()> {
        let name = path.to_string_lossy();
        let is_provided = path.ancestors().any(|above| self.provided.contains(above));
        if is_provided || self.caches.contains(&name) || !self.root.has(path) {
            return Ok(());
        }
        let below = self.provided.range(path.to_owned()..).next();
        if below.is_some_and(|below| below.starts_with(path))
            && let Ok(Some(folder)) = self.root.sub(path)
        {
            let names = folder.entries()?;
            return names
                .iter()
                .try_for_each(|name| self.remove(&path.join(name), budget, cleared));
        }
        let contents = read(&self.root, path, budget).into_iter().flatten();
        cleared.kept.extend(contents.filter_map(|(path, content)| match content {
            Content::File(bytes, _) => Some((path, bytes)),
            _ => None,
        }));
        self.root.remove_all(path)?;
        // Git holds no empty folder either.
        let mut folders = path.ancestors().skip(1);
        folders.find(|folder| self.root.remove_empty(folder).is_err());
        cleared.paths.made.push(name.into());
        Ok(())
    }

    fn restore(&self, path: &Path, held: &Contents) -> Result<()> {
        self.root.remove_all(path)?;
        for (path, file) in held {
            if let Content::Link(target) = file {
                self.root.link(path, target)?;
            }
            let Content::File(bytes, permissions) = file else { continue };
            self.root.write(path, bytes)?;
            let file = self.root.open_file(path)?;
            let set = file.map_or(Ok(()), |file| file.set_permissions(permissions.clone()));
            set.map_err(|error| self.root.failed(path, error))?;
        }
        Ok(())
    }
}

fn provided(files: &WorkTree, caches: &[String]) -> BTreeSet<PathBuf> {
    let named = files.ignored.iter().chain(&files.left_out).chain(caches);
    let named = named.filter(|path| *path != FOLDER);
    named.map(|path| os_path(path.trim_start_matches("./").trim_matches('/'))).collect()
}

/// The files at or below `path`, if they can be read within `budget`, which they then use up.
fn read(root: &Dir, path: &Path, budget: &mut Budget) -> Option<Contents> {
    let (mut left, mut contents, mut paths) = (*budget, Contents::new(), vec![path.to_owned()]);
    while let Some(path) = paths.pop() {
        left.entries = left.entries.checked_sub(1)?;
        match root.kind(&path).ok()?? {
            FileType::Directory => {
                let names = root.sub(&path).ok()??.entries().ok()?;
                paths.extend(names.iter().map(|name| path.join(name)));
            }
            FileType::RegularFile => {
                let file = root.open_file(&path).ok()??.metadata().ok()?;
                left.bytes = left.bytes.checked_sub(file.len())?;
                let bytes = root.read(&path, file.len()).ok()??;
                contents.insert(path, Content::File(bytes, file.permissions()));
            }
            _ => {
                let target = std::fs::read_link(root.path().join(&path));
                contents.insert(path, target.map_or(Content::Special, Content::Link));
            }
        }
    }
    *budget = left;
    Some(contents)
}
