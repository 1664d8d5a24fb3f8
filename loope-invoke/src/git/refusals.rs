//! Files that git cannot store, which must not cost the others their place in a snapshot.

use std::path::Path;

use loope_core::text::{bytes_text, one_line};
use walkdir::WalkDir;

use super::Git;
use super::path::{os_path, path_list, path_text};
use super::pruned::MOST_TRIES;
use crate::error::{Error, Result};

/// Git holds a file in memory several times over.
pub(crate) const LARGEST_FILE: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Refused {
    pub(crate) path: String,
    why: String,
}

impl Refused {
    fn new(path: &str, why: &str) -> Self {
        Self { path: path.into(), why: one_line(why, 200) }
    }

    /// Those that git's `messages` name between `before` and `after`.
    fn named_in(messages: &str, (before, after): (&str, &str), why: &str) -> Vec<Self> {
        let named = |line: &'_ str| {
            Some(Self::new(format!("{line}\n").strip_prefix(before)?.split_once(after)?.0, why))
        };
        messages.lines().filter_map(named).collect()
    }

    /// What `git status` has passed over, by its `warnings`.
    pub(super) fn shut_folders(warnings: &str) -> Vec<Self> {
        Self::named_in(
            warnings,
            ("warning: could not open directory '", "': "),
            "it cannot be read",
        )
    }

    /// The file at which git gave up, by its `error`.
    pub(super) fn unfilterable(error: &str) -> Option<Self> {
        Self::named_in(error, ("fatal: ", ": clean filter '"), "its filter fails").pop()
    }
}

/// Git does not look into the folder of a submodule that is not checked out.
pub(super) fn in_empty_submodules(top: &Path, submodules: &[(String, String)]) -> Vec<Refused> {
    let folders = submodules.iter().map(|(path, _)| top.join(os_path(path)));
    let found =
        folders.filter(|it| !it.join(".git").exists()).flat_map(|it| WalkDir::new(it).min_depth(1));
    let files = found.flatten().filter(|entry| !entry.file_type().is_dir());
    let why = "its submodule is not checked out";
    let refused = |path: &Path| {
        Some(Refused::new(
            &path_text(path.strip_prefix(top).ok()?.as_os_str().as_encoded_bytes()),
            why,
        ))
    };
    files.filter_map(|entry| refused(entry.path())).collect()
}

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", one_line(&self.path, 200), self.why)
    }
}

/// Git would wait for ever on a pipe, and run out of memory on a huge file.
pub(super) fn unfit(top: &Path, path: &str) -> Option<Refused> {
    let found = top.join(os_path(path)).symlink_metadata().ok()?;
    let why = if !(found.is_file() || found.is_dir() || found.is_symlink()) {
        "it is a pipe, socket or device".into()
    } else if found.len() > LARGEST_FILE {
        format!("it is over the limit of {}", bytes_text(LARGEST_FILE))
    } else {
        return None;
    };
    Some(Refused { path: path.into(), why })
}

impl Git {
    /// Returns git's warnings.
    pub(super) fn update_index(&self, flags: &[&str], paths: &[String]) -> Result<String> {
        if paths.is_empty() {
            return Ok(String::new());
        }
        let update = || {
            let command = self.run(&["update-index"]).args(flags).args(["-z", "--stdin"]);
            command.input(path_list(paths)).with_warnings().map(|(_, said)| said)
        };
        let mut updated = update();
        for _ in 0..MOST_TRIES {
            if !updated.as_ref().is_err_and(has_lost_its_draft) {
                break;
            }
            updated = update();
        }
        updated
    }

    /// Puts `entries` into the index, in a form that `update-index --index-info` takes.
    pub(crate) fn enter(&self, entries: Vec<String>) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let enter = self.run(&["update-index", "--replace", "-z", "--index-info"]);
        enter.input(path_list(entries)).done()
    }

    /// Git reads a file whose time is that of the index whenever it writes the index.
    pub(super) fn forget_the_time_of(&self, path: &str) -> Result<()> {
        let entry = self.run(&["ls-files", "--stage", "-z", "--"]).arg(format!(":(literal){path}"));
        self.run(&["update-index", "-z", "--index-info"]).input(entry.bytes()?).done()
    }

    /// Like `update_index`, but goes on past the files that git refuses, and returns those.
    pub(super) fn update_what_can_be(
        &self,
        flags: &[&str],
        paths: &[String],
    ) -> Result<Vec<Refused>> {
        let (mut left, mut refused) = (vec![paths], Vec::new());
        while let Some(paths) = left.pop() {
            let error = match self.update_index(flags, paths) {
                Ok(said) => {
                    refused.extend(Refused::named_in(
                        &said,
                        ("Ignoring path ", "\n"),
                        "git forbids that name",
                    ));
                    continue;
                }
                Err(error) => error,
            };
            let Error::Git { message, .. } = &error else { return Err(error) };
            let named = paths.iter().position(|path| names(message, path));
            let Some(at) = named.filter(|_| !error.is_disk_full()) else { return Err(error) };
            if let [path] = paths {
                let said = message.lines().find(|line| names(line, path)).unwrap_or(message);
                let said = said.trim_start_matches("fatal: ").trim_start_matches("error: ");
                refused.push(Refused::new(path, said));
            } else {
                left.extend([&paths[at + 1..], &paths[at..=at], &paths[..at]]);
            }
        }
        Ok(refused)
    }
}

/// A `git gc --prune=now` deletes the objects that are being written, and their folders. That is no
/// fault of the file's.
fn has_lost_its_draft(error: &Error) -> bool {
    let Error::Git { message, .. } = error else { return false };
    message.contains("failed to insert into database") && message.contains("No such file")
}

/// Whether git's `message` has `path` as a word of its own.
fn names(message: &str, path: &str) -> bool {
    let path = os_path(path).to_string_lossy().into_owned();
    message.match_indices(&path).any(|(at, _)| {
        let (before, after) = (&message[..at], &message[at + path.len()..]);
        before.ends_with([' ', '\'', '"'])
            && (after.is_empty() || after.starts_with([' ', '\'', '"', ':', '\n']))
    })
}
