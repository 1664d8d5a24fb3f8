//! Sorts the files of a change by what they do. All gates start from this.

use super::subject::Subject;
use super::test_files::extended::{self, Extended};
use super::test_files::inline::{self, Spliced};
use super::test_files::linters::{configures_a_linter, newly_ignores_code};
use super::test_files::manifests::Manifest;
use super::test_files::scripts::{self, Scripts};
use crate::git::{Change, ChangeKind, TreeId};
use crate::host::Trees;
use crate::text::files::{configures_runner, is_code, is_test, is_test_module, may_be_run, split};
use crate::text::paths::{PathSet, is_within};
use crate::workspace::build_folders::is_third_party;
use crate::workspace::dependencies::is_manifest;

/// What can be told of a change without running anything.
#[derive(Default)]
pub(super) struct SortedChange {
    pub all: Vec<Change>,
    /// Changed files that judge the work: existing tests, the settings of runners and linters, and
    /// scripts that the checks run.
    pub test_files: Vec<String>,
    /// Manifests among those, each with the work's text but the base's test settings.
    pub original_manifests: Vec<(String, String)>,
    /// The settings for linters in packages that the work adds. Those cannot be checked without them.
    pub new_packages_linters: Vec<String>,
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

    pub(super) fn adds(&self, path: &str) -> bool {
        self.all.iter().any(|change| change.path == path && change.kind == ChangeKind::Added)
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
        let old = self.all.iter().filter(|change| change.kind != ChangeKind::Added);
        let old: Vec<_> = old.map(|change| &*change.path).collect();
        let extended = extended::find(trees, base, &old, &is_run_by_a_check)?;

        for change in &self.all {
            let path = &change.path;
            let is_new = change.kind == ChangeKind::Added;
            let is_a_test = is_configured(path) || is_test(subject.local(path));
            let is_a_runners_setting =
                configures_runner(subject.local(path)) || scripts.is_hook(path);
            let as_extended = extended.get(path).copied();
            let as_a_tsconfig =
                (as_extended == Some(Extended::TsConfig)).then_some(Manifest::TsConfig);
            let judges_the_work = if is_a_runners_setting || (is_a_test && !is_new) {
                true
            } else if let Some(manifest) = Manifest::of(path).or(as_a_tsconfig) {
                let edit = ManifestEdit::of(trees, subject, change, manifest, &scripts)?;
                self.original_manifests.extend(edit.original.map(|text| (path.clone(), text)));
                edit.changes_the_tests
            } else if configures_a_linter(subject.local(path)) || as_extended.is_some() {
                let is_its_own = is_new && is_in_a_new_package(trees, subject, &self.all, path)?;
                if is_its_own {
                    self.new_packages_linters.push(path.clone());
                }
                !is_its_own
            } else {
                (!is_new && is_run_by_a_check(path))
                    || newly_ignores_code(trees, base, subject.tree, path)?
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
        let is_source = |path: &String| {
            let local = subject.local(path);
            let is_a_setting = configures_runner(local) || configures_a_linter(local);
            let is_about_tests = is_test(local) || is_a_setting || self.test_files.contains(path);
            is_code(path) && !is_about_tests && !is_manifest(path) && !is_third_party(path)
        };
        let present = self.all.iter().filter(|change| change.kind != ChangeKind::Deleted);
        present.map(|change| change.path.clone()).filter(is_source).collect()
    }
}

/// An edit to a file such as `package.json`, which holds test settings among much else.
#[derive(Default)]
struct ManifestEdit {
    /// True for a new `test` script, and false for a new dependency.
    changes_the_tests: bool,
    /// The work's manifest with the base's test settings, if the two can be told apart.
    original: Option<String>,
}

impl ManifestEdit {
    fn of<T: Trees>(
        trees: &mut T,
        subject: &Subject,
        change: &Change,
        manifest: Manifest,
        scripts: &Scripts,
    ) -> Result<Self, T::Error> {
        let Change { path, kind } = change;
        if *kind == ChangeKind::Added && !has_a_say(trees, subject, path, manifest)? {
            return Ok(Self::default());
        }
        let mut text_in = |tree: &TreeId, is_absent: bool| {
            if is_absent { Ok(Some(String::new())) } else { trees.read(tree, path) }
        };
        let old = text_in(subject.base, *kind == ChangeKind::Added)?;
        let new = text_in(subject.tree, *kind == ChangeKind::Deleted)?;
        // What cannot be read may have changed in any way.
        let Some((old, new)) = old.zip(new) else {
            return Ok(Self { changes_the_tests: true, original: None });
        };
        let changes_the_tests = manifest.tests_differ(&old, &new, &scripts.package_scripts);
        let mut original = None;
        if changes_the_tests && *kind == ChangeKind::Modified {
            original = manifest.with_original_tests(&old, &new);
        }
        Ok(Self { changes_the_tests, original })
    }
}

/// Whether a new manifest at `path` steers the checks of what was there before. A new package
/// elsewhere does not. But Ruff goes by the `pyproject.toml` that is nearest to each file.
fn has_a_say<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    path: &str,
    manifest: Manifest,
) -> Result<bool, T::Error> {
    let folder = split(path).0;
    if folder.is_empty() || is_within(subject.folder, folder) || is_test(path) {
        return Ok(true);
    }
    Ok(manifest == Manifest::Pyproject && !is_new_folder(trees, subject, folder)?)
}

/// Whether `path` is in a new folder that has a manifest of its own.
fn is_in_a_new_package<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    changes: &[Change],
    path: &str,
) -> Result<bool, T::Error> {
    let added = changes.iter().filter(|it| it.kind == ChangeKind::Added && is_manifest(&it.path));
    let folders = added.map(|manifest| split(&manifest.path).0);
    let nearest = folders.filter(|folder| is_within(path, folder)).max_by_key(|it| it.len());
    nearest.map_or(Ok(false), |folder| is_new_folder(trees, subject, folder))
}

fn is_new_folder<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    folder: &str,
) -> Result<bool, T::Error> {
    Ok(trees.files_under(subject.base, &[folder.into()])?.is_empty())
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
