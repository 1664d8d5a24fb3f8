//! Finds the rules files that Claude Code, Codex, OpenCode or Gemini CLI would load.

use std::collections::{BTreeMap, BTreeSet};

use super::configured::{Configured, SETTINGS};
use super::references::{imports, link_target, resolve};
use crate::git::TreeId;
use crate::host::Trees;
use crate::text::files::{extension, is_code, is_in};
use crate::text::paths::{PathSet, is_within};
use crate::workspace::rules::LOADED;

const MOST_FOLDERS: usize = 64;
const MOST_FILES_READ: usize = 96;
const MOST_IMPORTS_OF_A_FILE: usize = 200;

pub(super) struct RulesFile {
    pub path: String,
    /// Empty if the file is a link, is imported and missing, or is beyond the most that are read.
    pub text: String,
    pub is_unread: bool,
}

/// Those that are loaded in `folder` and above `paths`, and all that those import. `local` has
/// further files beside those of `tree`, by path.
pub(super) fn rules_in_force<T: Trees>(
    trees: &mut T,
    tree: &TreeId,
    local: &BTreeMap<String, String>,
    folder: &str,
    paths: &[String],
) -> Result<Vec<RulesFile>, T::Error> {
    let mut files = Files { trees, tree, local };
    let mut queue = files.entry_points(&folders_above(folder, paths))?;
    let mut missing = BTreeSet::new();
    let mut rules = Vec::new();
    while let Some(path) = queue.get(rules.len()).cloned() {
        let is_unread = rules.len() >= MOST_FILES_READ;
        let mut text = if is_unread { String::new() } else { files.read(&path)? };
        let mut named = files.behind_the_link(&path, &text)?;
        if !named.is_empty() {
            text.clear();
        } else if !is_code(&path) {
            let mut imported = imports(&path, &text);
            imported.truncate(MOST_IMPORTS_OF_A_FILE);
            let present = files.under(&imported)?;
            let absent;
            (named, absent) = imported.into_iter().partition(|path| present.contains(path));
            missing.extend(absent);
        }
        add_new(&mut queue, named);
        rules.push(RulesFile { path, text, is_unread });
    }
    rules.extend(missing.into_iter().map(|path| RulesFile {
        path,
        text: String::new(),
        is_unread: false,
    }));
    Ok(rules)
}

/// A tree, and the user's files beside it.
struct Files<'a, T> {
    trees: &'a mut T,
    tree: &'a TreeId,
    local: &'a BTreeMap<String, String>,
}

impl<T: Trees> Files<'_, T> {
    /// The files that a CLI reads first, from the outermost of `folders` inward.
    fn entry_points(&mut self, folders: &[String]) -> Result<Vec<String>, T::Error> {
        let mut wanted = in_each(folders, &LOADED);
        let others = in_each(folders, &[&SETTINGS[..], &[".claude"]].concat());
        let mut present = self.under(&[&wanted[..], &others].concat())?;

        let mut configured = Configured::default();
        let mut further = Vec::new();
        for folder in folders {
            let found = |name: &str| resolve(folder, name).filter(|path| present.contains(path));
            for name in SETTINGS {
                if let Some(path) = found(name) {
                    configured.add(folder, name, &self.read(&path)?);
                }
            }
            // A folder is never listed itself, so this `.claude` is a link.
            if let Some(link) = found(".claude") {
                let target = Vec::from_iter(link_target(&link, &self.read(&link)?));
                further.extend(in_each(&target, &["CLAUDE.md", "rules"]));
            }
        }
        further.extend(in_each(folders, &configured.names));
        present.extend(self.under(&further)?);
        wanted.extend(further);

        let mut entry_points = Vec::new();
        for path in &wanted {
            add_new(&mut entry_points, loaded_at(path, &present));
        }
        for glob in &configured.globs {
            add_new(&mut entry_points, self.matching(glob)?);
        }
        Ok(entry_points)
    }

    /// The files that `path` stands for, if it is a link with this `text`.
    fn behind_the_link(&mut self, path: &str, text: &str) -> Result<Vec<String>, T::Error> {
        let Some(target) = link_target(path, text) else { return Ok(Vec::new()) };
        let present = self.under(std::slice::from_ref(&target))?;
        Ok(loaded_at(&target, &present))
    }

    fn matching(&mut self, glob: &str) -> Result<Vec<String>, T::Error> {
        let Ok(globs) = PathSet::new(&[format!("/{glob}")]) else { return Ok(Vec::new()) };
        let is_plain = |part: &&str| !part.contains(['*', '?', '[', '{']);
        let plain_start: Vec<_> = glob.split('/').take_while(is_plain).collect();
        let files = self.under(&[plain_start.join("/")])?;
        Ok(files.into_iter().filter(|path| globs.contains(path)).collect())
    }

    fn under(&mut self, paths: &[String]) -> Result<BTreeSet<String>, T::Error> {
        if paths.is_empty() {
            return Ok(BTreeSet::new());
        }
        let is_wanted = |file: &&String| paths.iter().any(|path| is_within(file, path));
        let local = self.local.keys().filter(is_wanted).cloned();
        Ok(self.trees.files_under(self.tree, paths)?.into_iter().chain(local).collect())
    }

    /// Empty if it is no text.
    fn read(&mut self, path: &str) -> Result<String, T::Error> {
        let text = self.trees.read(self.tree, path)?.or_else(|| self.local.get(path).cloned());
        Ok(text.filter(|text| !text.contains('\0')).unwrap_or_default())
    }
}

/// The file `path`, or else the Markdown files in the folder `path`. A name without an extension
/// there may be a link to another folder.
fn loaded_at(path: &str, present: &BTreeSet<String>) -> Vec<String> {
    let is_loaded = |file: &&String| {
        let extension = extension(file);
        let may_be_rules = extension.is_empty() || is_in(&extension, "md mdc markdown");
        *file == path || (is_within(file, path) && may_be_rules)
    };
    present.iter().filter(is_loaded).cloned().collect()
}

fn in_each(folders: &[String], names: &[impl AsRef<str>]) -> Vec<String> {
    let mut paths = Vec::new();
    for folder in folders {
        paths.extend(names.iter().filter_map(|name| resolve(folder, name.as_ref())));
    }
    paths
}

fn add_new(paths: &mut Vec<String>, more: Vec<String>) {
    for path in more {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
}

/// The project's top, `folder`, and the folders on the way to it and to each of `paths`.
fn folders_above(folder: &str, paths: &[String]) -> Vec<String> {
    let mut folders = vec![String::new()];
    let inside_the_folder = format!("{folder}/");
    for path in [&inside_the_folder].into_iter().chain(paths) {
        for (end, _) in path.match_indices('/') {
            let above = path[..end].to_owned();
            if folders.len() < MOST_FOLDERS && !folders.contains(&above) {
                folders.push(above);
            }
        }
    }
    folders
}
