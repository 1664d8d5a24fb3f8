//! Sorts the files of a change by what they do. All gates start from this.

use super::subject::Subject;
use super::test_files::inline::{self, Spliced};
use super::test_files::manifests::Manifest;
use super::test_files::scripts::{self, Scripts};
use crate::git::{Change, ChangeKind, TreeId};
use crate::host::Trees;
use crate::text::files::{configures_runner, is_code, is_test, is_test_module, may_be_run, split};
use crate::text::paths::{PathSet, is_within};
use crate::workspace::dependencies::is_manifest;

/// What can be told of a change without running anything.
#[derive(Default)]
pub(super) struct SortedChange {
    pub all: Vec<Change>,
    /// Changed files that judge the work: existing tests, runners' settings, and scripts that the
    /// checks run.
    pub test_files: Vec<String>,
    /// New tests, with their fixtures and helpers.
    pub added_tests: Vec<String>,
    /// The same for those that were there before.
    pub edited_tests: Vec<String>,
    /// Source files with tests inside, each put together from one side's code and the other's tests.
    pub spliced: Spliced,
    /// New and edited code that the checks should exercise.
    pub source: Vec<String>,
    /// The diff without context.
    pub patch: String,
}

impl SortedChange {
    pub(super) fn of<T: Trees>(trees: &mut T, subject: &Subject) -> Result<Self, T::Error> {
        let mut change =
            Self { all: trees.changes(subject.base, subject.tree)?, ..Self::default() };
        change.find_the_tests(trees, subject)?;
        let not_tests: Vec<_> = change.all.iter().filter(|it| !change.judges(&it.path)).collect();
        change.spliced = inline::splice(trees, subject.base, subject.tree, &not_tests)?;
        change.source = change.find_the_source(subject);
        change.patch = trees.patch(subject.base, subject.tree)?;
        Ok(change)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &String> {
        self.all.iter().map(|change| &change.path)
    }

    /// The changed paths that are not in [`source`](Self::source).
    pub(super) fn other_than_source(&self) -> impl Iterator<Item = &String> {
        self.paths().filter(|path| !self.source.contains(path))
    }

    /// Whether `path` is a test file, old or new.
    pub(super) fn judges(&self, path: &str) -> bool {
        self.test_files.iter().chain(&self.added_tests).any(|known| known == path)
    }

    fn find_the_tests<T: Trees>(
        &mut self,
        trees: &mut T,
        subject: &Subject,
    ) -> Result<(), T::Error> {
        let Subject { base, folder, settings, .. } = *subject;
        let globs = PathSet::new(&settings.test_files);
        // With a glob that cannot be read, any file may be meant.
        let is_configured = |path: &str| globs.as_ref().map_or(true, |globs| globs.contains(path));
        let may_edit_a_script = self.paths().any(|path| may_be_run(path));
        let scripts = scripts::find(trees, base, folder, &settings.checks, may_edit_a_script)?;
        let is_run_by_a_check = scripts.matcher();

        for change in &self.all {
            let path = &change.path;
            let is_new = change.kind == ChangeKind::Added;
            let is_a_test = is_configured(path) || is_test(subject.local(path));
            let is_a_runners_setting =
                configures_runner(subject.local(path)) || scripts.is_hook(path);
            let judges_the_work = if is_a_runners_setting || (is_a_test && !is_new) {
                true
            } else if let Some(manifest) = Manifest::of(path) {
                manifest_changes_the_tests(trees, subject, change, manifest, &scripts)?
            } else {
                !is_new && is_run_by_a_check(path)
            };
            if judges_the_work {
                self.test_files.push(path.clone());
            }
            // Rust's `tests.rs` only builds with the file that declares it, so it cannot be moved.
            if is_a_test && !is_test_module(path) {
                let list = if is_new { &mut self.added_tests } else { &mut self.edited_tests };
                list.push(path.clone());
            }
        }
        Ok(())
    }

    fn find_the_source(&self, subject: &Subject) -> Vec<String> {
        let caches = PathSet::new(&subject.settings.workspace.cache).unwrap_or_default();
        let is_source = |path: &String| {
            let local = subject.local(path);
            let is_about_tests =
                is_test(local) || configures_runner(local) || self.test_files.contains(path);
            is_code(path) && !is_about_tests && !is_manifest(path) && !caches.contains(path)
        };
        let present = self.all.iter().filter(|change| change.kind != ChangeKind::Deleted);
        present.map(|change| change.path.clone()).filter(is_source).collect()
    }
}

/// A `package.json` judges the work only if the change is to its test scripts, and so on.
fn manifest_changes_the_tests<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    change: &Change,
    manifest: Manifest,
    scripts: &Scripts,
) -> Result<bool, T::Error> {
    let Change { path, kind } = change;
    // A new package elsewhere has no say over the tests that were there before.
    let folder = split(path).0;
    let has_a_say = folder.is_empty() || is_within(subject.folder, folder) || is_test(path);
    if *kind == ChangeKind::Added && !has_a_say {
        return Ok(false);
    }
    let mut text_in = |tree: &TreeId, is_absent: bool| {
        if is_absent { Ok(Some(String::new())) } else { trees.read(tree, path) }
    };
    let old = text_in(subject.base, *kind == ChangeKind::Added)?;
    let new = text_in(subject.tree, *kind == ChangeKind::Deleted)?;
    match (old, new) {
        (Some(old), Some(new)) => Ok(manifest.tests_differ(&old, &new, &scripts.package_scripts)),
        // What cannot be read may have changed in any way.
        _ => Ok(true),
    }
}

/// `tree`, with new content in some of its files, given as path and text.
pub(super) fn with_texts<T: Trees>(
    trees: &mut T,
    tree: TreeId,
    texts: &[(String, String)],
) -> Result<TreeId, T::Error> {
    if texts.is_empty() {
        return Ok(tree);
    }
    let texts: Vec<_> = texts.iter().map(|(path, text)| (&**path, &**text)).collect();
    trees.replace(&tree, &texts)
}
