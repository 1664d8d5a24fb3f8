//! A diff, as much of it as rules look at.

use std::collections::BTreeMap;

use crate::diff::{DiffLine, DiffReader, unquoted};

/// A change to a project's files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch {
    pub(super) files: BTreeMap<String, FileChange>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct FileChange {
    pub(super) added: String,
    pub(super) removed: String,
    pub(super) lines_kept: usize,
}

impl Patch {
    /// Reads the output of `git diff --raw --patch`, with whole files as context (`-U1000000`).
    ///
    /// The raw lines name every file, even if the patch is cut short. The context tells how much
    /// of a file was overwritten.
    pub fn parse(diff: &str) -> Self {
        let mut files = BTreeMap::<String, FileChange>::new();
        let mut reader = DiffReader::default();
        for line in diff.lines() {
            let kind = reader.read(line);
            let Some(path) = reader.path() else {
                for name in line.strip_prefix(':').unwrap_or_default().split('\t').skip(1) {
                    files.entry(unquoted(name).into()).or_default();
                }
                continue;
            };
            let text = [line.get(1..).unwrap_or_default(), "\n"];
            match kind {
                DiffLine::Added => files.entry(path.into()).or_default().added.extend(text),
                DiffLine::Removed => files.entry(path.into()).or_default().removed.extend(text),
                DiffLine::Kept => files.entry(path.into()).or_default().lines_kept += 1,
                _ => {}
            }
        }
        Self { files }
    }
}
