//! Files that git cannot store, which must not cost the others their place in a snapshot.

use std::path::Path;

use loope_core::text::{bytes_text, one_line};

use super::Git;
use super::path::{os_path, path_list};
use crate::error::{Error, Result};

/// Git holds a file in memory several times over.
pub(crate) const LARGEST_FILE: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Refused {
    pub(crate) path: String,
    why: String,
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
    pub(super) fn update_index(&self, flags: &[&str], paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let command = self.run(&["update-index"]).args(flags);
        command.args(["-z", "--stdin"]).input(path_list(paths)).done()
    }

    /// Like `update_index`, but goes on past the files that git refuses, and returns those.
    pub(super) fn update_what_can_be(
        &self,
        flags: &[&str],
        paths: &[String],
    ) -> Result<Vec<Refused>> {
        let (mut left, mut refused) = (vec![paths], Vec::new());
        while let Some(paths) = left.pop() {
            let Err(error) = self.update_index(flags, paths) else { continue };
            let Error::Git { message, .. } = &error else { return Err(error) };
            let named = paths.iter().position(|path| names(message, path));
            let Some(at) = named.filter(|_| !error.is_disk_full()) else { return Err(error) };
            if let [path] = paths {
                let said = message.lines().find(|line| names(line, path)).unwrap_or(message);
                let said = said.trim_start_matches("fatal: ").trim_start_matches("error: ");
                refused.push(Refused { path: path.clone(), why: one_line(said, 200) });
            } else {
                left.extend([&paths[at + 1..], &paths[at..=at], &paths[..at]]);
            }
        }
        Ok(refused)
    }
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
