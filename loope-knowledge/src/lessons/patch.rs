//! A diff, as much of it as rules look at.

use std::collections::BTreeMap;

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
        for section in diff.split("\ndiff --git ") {
            let (header, hunks) = section.split_once("\n@@ ").unwrap_or((section, ""));
            let mut path = None;
            for line in header.lines() {
                if let Some(raw) = line.strip_prefix(':') {
                    for name in raw.split('\t').skip(1) {
                        files.entry(unquoted(name).into()).or_default();
                    }
                } else if let Some(name) = line.strip_prefix("--- ").or(line.strip_prefix("+++ ")) {
                    let name = unquoted(name);
                    path = name.strip_prefix("a/").or(name.strip_prefix("b/")).or(path);
                }
            }
            if let Some(path) = path {
                files.entry(path.into()).or_default().read(hunks);
            }
        }
        Self { files }
    }
}

impl FileChange {
    fn read(&mut self, hunks: &str) {
        for line in hunks.lines().skip(1) {
            match line.split_at_checked(1) {
                Some(("+", text)) => self.added.extend([text, "\n"]),
                Some(("-", text)) => self.removed.extend([text, "\n"]),
                Some((" ", _)) => self.lines_kept += 1,
                _ => {}
            }
        }
    }
}

fn unquoted(name: &str) -> &str {
    name.trim_end_matches('\t').trim_matches('"')
}
