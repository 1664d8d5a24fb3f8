//! What a workspace holds beside its tree. The result will have none of it. So only what the
//! project's settings provide stays, and the implementer hears of the rest before a review is bought.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::Permissions;
use std::path::{Path, PathBuf};

use loope_core::host::Ignored;
use loope_core::text::is_code;
use loope_core::text::paths::PathSet;
use loope_core::workspace::build_folders::is_only_for_tools;
use loope_core::workspace::dependencies::is_installed;
use loope_store::dir::Dir;
use loope_store::store::FOLDER;
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::git::{WorkTree, os_path, path_text};

/// The most that is held of one copied path, and kept of one turn's ignored files.
const SMALL: Budget = Budget { entries: 200, bytes: LARGEST_KEPT };
pub(super) const LARGEST_KEPT: u64 = 1 << 20;
/// A build can have millions of files, and those to keep are near its top.
const MOST_LOOKED_AT: usize = 20_000;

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

/// The ignored files that are no turn's work, in a form that outlasts the process.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Spared {
    caches: Vec<String>,
    provided: Vec<String>,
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

    pub(crate) fn spared(&self, caches: &[String]) -> Spared {
        let text = |path: &PathBuf| path_text(path.as_os_str().as_encoded_bytes());
        Spared { caches: caches.to_vec(), provided: self.provided.iter().map(text).collect() }
    }

    /// For a workspace whose holder has died.
    pub(super) fn sparing(files: &WorkTree, spared: &Spared) -> Result<Self> {
        Ok(Self {
            root: Dir::open(files.git.dir())?,
            caches: PathSet::new(&spared.caches).unwrap_or_default(),
            provided: spared.provided.iter().map(|path| os_path(path)).collect(),
            copies: Vec::new(),
        })
    }

    /// After `setup` has run again.
    pub(crate) fn provide(&mut self, files: &WorkTree, caches: &[String]) {
        self.provided = provided(files, caches);
    }

    /// The content of the small ones among the files that [`clear`](Self::clear) would remove,
    /// but for those that are `safe` in some tree.
    pub(crate) fn small_strays(
        &self,
        files: &WorkTree,
        safe: &BTreeSet<PathBuf>,
    ) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let mut budget = SMALL;
        let mut small = Vec::new();
        let strays = self.most_worth_keeping_first(self.strays(files)?);
        for path in strays.iter().filter(|path| !safe.contains(*path)) {
            for (path, content) in read(&self.root, path, &mut budget).into_iter().flatten() {
                if let Content::File(bytes, _) = content
                    && !safe.contains(&path)
                {
                    small.push((path, bytes));
                }
            }
        }
        Ok(small)
    }

    /// The files at or below `strays`, one by one, so that a large one costs no other its place. Code
    /// comes first, and then what is nearest to the top. A folder such as `node_modules` comes last,
    /// and as a whole.
    fn most_worth_keeping_first(&self, strays: Vec<PathBuf>) -> Vec<PathBuf> {
        let mut waiting = VecDeque::from(strays);
        let mut files = Vec::new();
        let mut of_tools = Vec::new();
        for _ in 0..MOST_LOOKED_AT {
            let Some(path) = waiting.pop_front() else { break };
            let Ok(Some(folder)) = self.root.sub(&path) else {
                files.push(path);
                continue;
            };
            if is_only_for_tools(&path.file_name().unwrap_or_default().to_string_lossy()) {
                of_tools.push(path);
                continue;
            }
            let mut names = folder.entries().unwrap_or_default();
            names.sort();
            waiting.extend(names.iter().map(|name| path.join(name)));
        }
        files.sort_by_cached_key(|path| !is_code(&path.to_string_lossy()));
        [files, of_tools].concat()
    }

    /// Removes the ignored files that the last snapshot saw and that nothing provides, and undoes
    /// edits to copied files.
    pub(crate) fn clear(&self, files: &mut WorkTree) -> Result<Ignored> {
        let mut cleared = Ignored::default();
        for path in self.strays(files)? {
            self.root.remove_all(&path)?;
            // Git holds no empty folder either.
            let mut folders = path.ancestors().skip(1);
            folders.find(|folder| self.root.remove_empty(folder).is_err());
            cleared.made.push(path.to_string_lossy().into());
        }
        files.ignored.retain(|path| self.root.has(os_path(path)));
        for (path, held) in &self.copies {
            // Behind a link there is nothing of the workspace's to put back.
            if self.root.stat(path).is_ok()
                && read(&self.root, path, &mut { SMALL }).as_ref() != Some(held)
            {
                self.restore(path, held)?;
                cleared.restored.push(path.to_string_lossy().into());
            }
        }
        Ok(cleared)
    }

    fn strays(&self, files: &WorkTree) -> Result<Vec<PathBuf>> {
        let mut strays = Vec::new();
        let ignored = files.ignored.iter().filter(|path| path.trim_end_matches('/') != FOLDER);
        for path in ignored.map(|path| os_path(path)).chain([FOLDER.into()]) {
            self.find_strays(&path, &mut strays)?;
        }
        Ok(strays)
    }

    fn find_strays(&self, path: &Path, strays: &mut Vec<PathBuf>) -> Result<()> {
        let is_provided = path.ancestors().any(|above| self.provided.contains(above));
        if is_provided || self.caches.contains(&path.to_string_lossy()) || !self.root.has(path) {
            return Ok(());
        }
        let below = self.provided.range(path.to_owned()..).next();
        if below.is_some_and(|below| below.starts_with(path))
            && let Ok(Some(folder)) = self.root.sub(path)
        {
            let names = folder.entries()?;
            return names.iter().try_for_each(|name| self.find_strays(&path.join(name), strays));
        }
        strays.push(path.into());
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
