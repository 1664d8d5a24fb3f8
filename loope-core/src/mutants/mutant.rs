//! What goes in, and what comes out.

use std::ops::Range;

use super::lines::Lines;

/// A source file as the work left it, with the versions that it came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFile<'a> {
    /// Its extension gives the language. Without one, the file's `#!` line does.
    pub path: &'a str,
    /// The whole file.
    pub text: &'a str,
    /// None for a new file, the base's version for a run, and both sides for a merge. Only what is
    /// in none of them counts as changed.
    pub earlier: Vec<&'a str>,
}

impl<'a> ChangedFile<'a> {
    /// `earlier` may be an array, a `Vec` or an `Option`.
    pub fn new(path: &'a str, text: &'a str, earlier: impl IntoIterator<Item = &'a str>) -> Self {
        ChangedFile { path, text, earlier: earlier.into_iter().collect() }
    }
}

/// One small fault in a changed file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mutant {
    /// The path of the file.
    pub file: String,
    /// The first line of the fault, from 1.
    pub line: u32,
    /// The whole line or lines before the fault, trimmed.
    pub from: String,
    /// The same with the fault. It is empty if the fault removes them.
    pub to: String,
    /// The name of the function that the fault is in, where that can be told.
    pub function: Option<String>,
    /// Where `from` and `to` go in the file, with the white space around them.
    bytes: Range<usize>,
    original: String,
    faulty: String,
    fallback: Option<Box<Mutant>>,
}

impl Mutant {
    /// The mutant of `file` that has `replacement` in place of these bytes.
    pub(super) fn new(
        file: &ChangedFile,
        lines: &Lines,
        replaced: &Range<usize>,
        replacement: &str,
        function: Option<&str>,
    ) -> Self {
        let touched = lines.around(replaced);
        let bytes = lines.bytes(touched.clone());
        let original = file.text[bytes.clone()].to_owned();
        let before = &file.text[bytes.start..replaced.start];
        let faulty = [before, replacement, &file.text[replaced.end..bytes.end]].concat();
        Mutant {
            file: file.path.to_owned(),
            line: u32::try_from(touched.start + 1).unwrap_or(u32::MAX),
            from: original.trim().replace("\r\n", "\n"),
            to: faulty.trim().replace("\r\n", "\n"),
            function: function.map(str::to_owned),
            bytes,
            original,
            faulty,
            fallback: None,
        }
    }

    pub(super) fn with_fallback(self, fallback: Option<Mutant>) -> Self {
        Mutant { fallback: fallback.map(Box::new), ..self }
    }

    /// The mutant to try if this one does not build, or a linter refuses it. It makes the same
    /// function fail just before its first changed statement, so it shows only whether a test gets
    /// that far. The mutants of one function share it.
    ///
    /// There is none outside of functions, in a `const fn`, or for a mutant that is of this kind.
    pub fn fallback(&self) -> Option<&Mutant> {
        self.fallback.as_deref()
    }

    /// The file's `text` with the fault in it, or `None` if the lines that the fault replaces are
    /// no longer in their place.
    pub fn apply(&self, text: &str) -> Option<String> {
        if text.get(self.bytes.clone())? != self.original {
            return None;
        }
        Some([&text[..self.bytes.start], &self.faulty, &text[self.bytes.end..]].concat())
    }
}
