//! Git's unified diffs, a line at a time.

const FILE: &str = "diff --git ";

/// What a line of a diff is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiffLine {
    /// `diff --git a/… b/…`, which begins a file.
    File,
    /// Any other line before the file's first hunk.
    Header,
    /// `@@ … @@`.
    Hunk,
    /// A line that the change adds.
    Added,
    /// A line that it removes.
    Removed,
    /// A line of context.
    Kept,
    /// Anything else, such as `\ No newline at end of file`.
    Note,
}

/// Tells the lines of a diff apart: `--- a` is a header in one place, and a removed line in another.
#[derive(Clone, Debug, Default)]
pub struct DiffReader {
    in_header: bool,
    path: Option<String>,
}

impl DiffReader {
    /// Takes the next line, or as much of its start as is there.
    pub fn read(&mut self, line: &str) -> DiffLine {
        if line.starts_with(FILE) || !line.is_empty() && FILE.starts_with(line) {
            (self.in_header, self.path) = (true, None);
            return DiffLine::File;
        }
        self.in_header &= !line.starts_with('@');
        if self.in_header {
            let name = line.strip_prefix("--- ").or(line.strip_prefix("+++ ")).map(unquoted);
            let path = name.and_then(|name| name.strip_prefix("a/").or(name.strip_prefix("b/")));
            self.path = path.map(Into::into).or(self.path.take());
            return DiffLine::Header;
        }
        match line.bytes().next() {
            Some(b'@') => DiffLine::Hunk,
            Some(b'+') => DiffLine::Added,
            Some(b'-') => DiffLine::Removed,
            Some(b' ') => DiffLine::Kept,
            _ => DiffLine::Note,
        }
    }

    /// The file that the latest hunk is in: its new path, or its old one if it is deleted.
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }
}

pub(crate) fn unquoted(name: &str) -> &str {
    name.trim_end_matches('\t').trim_matches('"')
}
