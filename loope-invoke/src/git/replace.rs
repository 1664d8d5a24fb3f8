//! A tree with new content in a few of its files. Only the folders above those files are read and
//! written, so the cost does not grow with the project.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use loope_core::git::TreeId;

use super::command::Git;
use super::objects::MOST_ARGUMENTS;
use super::path::{fields, os_path, path_bytes};
use crate::error::Result;

/// A line of `git ls-tree`, less its path.
struct Entry {
    /// Such as `100644 blob`.
    mode_and_type: String,
    object: String,
}

/// The entries of one folder, by name.
type Folder = BTreeMap<String, Entry>;
/// By path. That of the project's top is empty.
type Folders = BTreeMap<String, Folder>;

impl Git {
    /// `tree`, with these texts in these of its plain files. Any other path is passed over.
    pub(crate) fn replace(&self, tree: &TreeId, texts: &[(&str, &str)]) -> Result<TreeId> {
        let mut folders = self.folders_above(tree, texts.iter().map(|(path, _)| *path))?;
        let mut objects = HashMap::new();
        for (path, text) in texts {
            let file = entry_at(&mut folders, path);
            let Some(file) = file.filter(|it| it.mode_and_type.starts_with("100")) else {
                continue;
            };
            if !objects.contains_key(text) {
                let store = self.run(&["hash-object", "-w", "--stdin"]).input(*text);
                objects.insert(text, store.text()?);
            }
            file.object.clone_from(&objects[text]);
        }

        // A folder's tree holds the ids of its subfolders' trees, so the deepest are written first.
        let mut top = tree.clone();
        while let Some(deepest) = folders.keys().map(|path| depth(path)).max() {
            let (level, above): (Folders, Folders) =
                folders.into_iter().partition(|(path, _)| depth(path) == deepest);
            folders = above;
            for (path, written) in level.keys().zip(self.write_folders(level.values())?) {
                match entry_at(&mut folders, path) {
                    Some(entry) => entry.object = written,
                    None => top = TreeId::new(written),
                }
            }
        }
        Ok(top)
    }

    /// The folders of `tree` that have one of `paths` in or below them.
    fn folders_above<'p>(
        &self,
        tree: &TreeId,
        paths: impl Iterator<Item = &'p str>,
    ) -> Result<Folders> {
        let mut wanted = BTreeSet::new();
        for path in paths {
            wanted.insert("");
            wanted.extend(path.match_indices('/').map(|(end, _)| &path[..end]));
        }
        let mut folders = Folders::new();
        for some in Vec::from_iter(wanted).chunks(MOST_ARGUMENTS) {
            let list = self.run(&["--literal-pathspecs", "ls-tree", "-t", "-z", tree, "--"]);
            // With a slash at its end, a path stands for the folder's entries.
            let list = list.args(some.iter().map(|folder| os_path(&format!("./{folder}/"))));
            for line in fields(&list.bytes()?) {
                let Some((header, path)) = line.split_once('\t') else { continue };
                let Some((mode_and_type, object)) = header.rsplit_once(' ') else { continue };
                let entry = Entry { mode_and_type: mode_and_type.into(), object: object.into() };
                let (folder, name) = split(path);
                folders.entry(folder.into()).or_default().insert(name.into(), entry);
            }
        }
        Ok(folders)
    }

    /// Stores a tree for each, and returns their ids.
    fn write_folders<'f>(&self, folders: impl Iterator<Item = &'f Folder>) -> Result<Vec<String>> {
        let mut input = Vec::new();
        for folder in folders {
            for (name, Entry { mode_and_type, object }) in folder {
                input.extend(path_bytes(&format!("{mode_and_type} {object}\t{name}")));
                input.push(0);
            }
            input.push(0);
        }
        // A partial clone lacks the content of the files that are not checked out.
        let ids = self.run(&["mktree", "-z", "--missing", "--batch"]).input(input).text()?;
        Ok(ids.lines().map(Into::into).collect())
    }
}

fn entry_at<'f>(folders: &'f mut Folders, path: &str) -> Option<&'f mut Entry> {
    let (folder, name) = split(path);
    folders.get_mut(folder)?.get_mut(name)
}

/// The folder and the name.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn depth(folder: &str) -> usize {
    if folder.is_empty() { 0 } else { 1 + folder.matches('/').count() }
}
