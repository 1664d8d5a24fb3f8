//! Tests inside source files: Rust's test items, and doctests in Rust and Python.
//!
//! To run the original tests, Loope takes a test file whole from the base. That cannot work for a
//! `src/lib.rs` that holds both the code and its `mod tests`. So this module splices such a file:
//! it takes the source from one version, and the tests from the other.

mod doc;
mod doc_comments;
mod docstrings;
mod doctests;
mod language;
mod rust;
mod rust_tokens;

use self::language::Language;
use self::rust::TestCode;
use crate::git::{Change, ChangeKind, TreeId};
use crate::host::Trees;

/// The spliced files, each as its path and its new text.
#[derive(Default)]
pub(in crate::proof) struct Spliced {
    /// The work's source with the base's tests, for running the original tests. A file is left out
    /// if its old tests need no second run.
    pub original: Vec<(String, String)>,
    /// The base's source with the work's tests, for trying the new tests on the base.
    pub grafted: Vec<(String, String)>,
}

/// Splices those of the changed `source` files whose tests differ between `base` and `tree`.
pub(in crate::proof) fn splice<T: Trees>(
    trees: &mut T,
    base: &TreeId,
    tree: &TreeId,
    source: &[&Change],
) -> Result<Spliced, T::Error> {
    let mut files = Vec::new();
    for change in source {
        if let Some(file) = SourceFile::read(trees, base, tree, change)? {
            files.push(file);
        }
    }
    let rust_tests: Vec<Option<RustTests>> = files.iter().map(RustTests::of).collect();
    let restores_rust_tests = needs_restoring(&Vec::from_iter(rust_tests.iter().flatten()));
    let removed_rust_docs = removed_docs(&files, Language::Rust);
    let removed_python_docs = removed_docs(&files, Language::Python);

    let mut spliced = Spliced::default();
    for (file, tests) in files.iter().zip(&rust_tests) {
        let changed_tests = tests.as_ref().filter(|tests| tests.have_changed());
        let tests_to_restore = if restores_rust_tests { changed_tests } else { None };
        let removed_docs = match file.language {
            Language::Rust => &removed_rust_docs,
            Language::Python => &removed_python_docs,
        };
        if let Some(text) = file.with_original_tests(tests_to_restore, removed_docs) {
            spliced.original.push((file.path.into(), text));
        }
        if let Some(tests) = changed_tests
            && !file.old.is_empty()
        {
            spliced.grafted.push((file.path.into(), tests.old.with_tests_of(&tests.new)));
        }
    }
    Ok(spliced)
}

/// The Rust file `source` with the test code of the file `tests` in place of its own. `None` if they
/// have the same test code, or if either cannot be read as Rust.
pub(in crate::proof) fn with_rust_tests_of(source: &str, tests: &str) -> Option<String> {
    let both = RustTests { old: TestCode::of(source)?, new: TestCode::of(tests)? };
    both.have_changed().then(|| both.old.with_tests_of(&both.new))
}

/// A changed source file that may hold tests.
struct SourceFile<'a> {
    path: &'a str,
    language: Language,
    /// The base's text. It is empty if the work added the file.
    old: String,
    /// The work's text. It is empty if the work deleted the file.
    new: String,
}

impl<'a> SourceFile<'a> {
    /// `None` if the file is in another language, cannot be read, or plainly has no tests.
    fn read<T: Trees>(
        trees: &mut T,
        base: &TreeId,
        tree: &TreeId,
        change: &'a Change,
    ) -> Result<Option<Self>, T::Error> {
        let path = change.path.as_str();
        let Some(language) = Language::of(path) else { return Ok(None) };
        let old = match change.kind {
            ChangeKind::Added => Some(String::new()),
            _ => trees.read(base, path)?,
        };
        let new = match change.kind {
            ChangeKind::Deleted => Some(String::new()),
            _ => trees.read(tree, path)?,
        };
        let Some(old) = old else { return Ok(None) };
        let Some(new) = new else { return Ok(None) };
        if !language.may_hold_tests(&old) && !language.may_hold_tests(&new) {
            return Ok(None);
        }
        Ok(Some(Self { path, language, old, new }))
    }

    /// The work's text, with the base's doctests and the base's side of `rust_tests`. `None` if
    /// there is nothing to put back.
    fn with_original_tests(
        &self,
        rust_tests: Option<&RustTests>,
        removed_docs: &str,
    ) -> Option<String> {
        if self.new.is_empty() {
            return None;
        }
        let with_old_items = rust_tests.map(|tests| tests.new.with_tests_of(&tests.old));
        let new = with_old_items.as_deref().unwrap_or(&self.new);
        let old = format!("{}{removed_docs}", self.old);
        doctests::restore(&old, new, self.language).or(with_old_items)
    }
}

/// The docs of all the items that the work removed from files in `language`.
///
/// The work may move `def neg` from `x.py` to `y.py`, and edit its example on the way. To notice
/// that, each file is compared with these docs as well as with its own old text.
fn removed_docs(files: &[SourceFile], language: Language) -> String {
    files
        .iter()
        .filter(|file| file.language == language)
        .map(|file| doctests::removed_items(&file.old, &file.new, language))
        .collect()
}

/// The test code of one Rust file, on the base and in the work.
struct RustTests<'a> {
    old: TestCode<'a>,
    new: TestCode<'a>,
}

impl<'a> RustTests<'a> {
    /// `None` unless both versions of `file` can be read as Rust.
    fn of(file: &'a SourceFile) -> Option<Self> {
        if file.language != Language::Rust {
            return None;
        }
        Some(Self { old: TestCode::of(&file.old)?, new: TestCode::of(&file.new)? })
    }

    fn have_changed(&self) -> bool {
        self.old.tests != self.new.tests || self.old.helpers != self.new.helpers
    }

    /// The base's tests that this file no longer has in the same form.
    fn lost_tests(&self) -> impl Iterator<Item = u64> {
        self.old.tests.iter().copied().filter(|test| !self.new.tests.contains(test))
    }

    fn has_gained(&self, test: u64) -> bool {
        self.new.tests.contains(&test) && !self.old.tests.contains(&test)
    }

    /// Whether the file had test code on the base, and its helpers now differ.
    fn has_changed_helpers(&self) -> bool {
        !self.old.is_empty() && self.old.helpers != self.new.helpers
    }
}

/// Whether to put the base's Rust tests back for a second run.
///
/// That is needed if the work edited or deleted a test, or changed the helpers that old tests may
/// use. It is not needed if the work only added tests.
fn needs_restoring(files: &[&RustTests]) -> bool {
    let lost_tests: Vec<u64> = files.iter().flat_map(|file| file.lost_tests()).collect();
    if lost_tests.is_empty() {
        return files.iter().any(|file| file.has_changed_helpers());
    }
    // A test that moved to another file with its code would not compile in its old place. So a
    // move alone restores nothing, even though the helpers have moved too.
    let has_moved = |test: u64| files.iter().any(|file| file.has_gained(test));
    !lost_tests.into_iter().all(has_moved)
}
