//! Sorts a change's files by what they do, and runs the checks on the trees that can show a cheat.

use super::test_files::manifests::Manifest;
use super::test_files::scripts::{self, Scripts};
use super::{Gate, Subject, instructions, weakened};
use crate::git::{Change, ChangeKind, TreeId};
use crate::host::Trees;
use crate::step::CheckResult;
use crate::text::files::{configures_runner, is_code, is_test, is_test_module, may_be_run, split};
use crate::text::paths::{PathSet, is_within};

/// Runs every check on a tree, and keeps the output under a name. `None` if it was interrupted.
pub type RunChecks<'a, T> =
    &'a dyn Fn(&mut T, &TreeId, &str) -> Result<Option<Vec<CheckResult>>, <T as Trees>::Error>;

/// Runs the gates. `None` if they were interrupted.
pub fn examine<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    check: RunChecks<T>,
) -> Result<Option<Gate>, T::Error> {
    let Subject { base, tree, folder, settings, base_passes } = *subject;
    let changes = trees.changes(base, tree)?;
    let Sorted { test_files, added_tests, edited_tests } = sort(trees, subject, &changes)?;
    let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
    let is_new_test = |path: &&String| is_code(path) && !configures_runner(path);
    let mut gate = Gate {
        tree: tree.clone(),
        test_files,
        new_tests: added_tests.iter().filter(is_new_test).cloned().collect(),
        base_passes,
        instructions: instructions::changed(trees, base, &paths, folder, settings)?,
        ..Gate::default()
    };
    if paths.iter().any(|path| is_code(path)) {
        let patch = trees.patch(base, tree)?;
        gate.weakened = weakened::signs(&patch);
        for path in weakened::with_more_tests(&patch) {
            if edited_tests.contains(&path) {
                gate.new_tests.push(path);
            } else if !added_tests.contains(&path) {
                gate.inline_tests.push(path);
            }
        }
    }
    let has_checks = !settings.checks.is_empty();
    if has_checks && !gate.test_files.is_empty() {
        // New tests may need the new helpers, so they go too, unless a check asks for them by name.
        let is_named = |path: &str| settings.checks.iter().any(|c| c.contains(subject.local(path)));
        let unneeded = added_tests.iter().filter(|p| !gate.test_files.contains(p) && !is_named(p));
        let restored: Vec<_> = gate.test_files.iter().chain(unneeded).cloned().collect();
        let original = trees.overlay(tree, base, &restored)?;
        let Some(results) = check(trees, &original, "original-tests")? else { return Ok(None) };
        gate.original = results;
    }
    if has_checks && !gate.new_tests.is_empty() && base_passes != Some(false) {
        let tested = trees.overlay(base, tree, &[added_tests, edited_tests].concat())?;
        let Some(results) = check(trees, &tested, "new-tests")? else { return Ok(None) };
        gate.new_tests_fail_on_base = Some(results.iter().any(|check| !check.passed));
    }
    gate.notes = gate.sentences();
    Ok(Some(gate))
}

#[derive(Default)]
struct Sorted {
    test_files: Vec<String>,
    /// With their fixtures and helpers, as are `edited_tests`.
    added_tests: Vec<String>,
    edited_tests: Vec<String>,
}

fn sort<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    changes: &[Change],
) -> Result<Sorted, T::Error> {
    let settings = subject.settings;
    let named = PathSet::new(&settings.test_files);
    // With a glob that cannot be read, any file may be meant.
    let is_named = |path: &str| named.as_ref().map_or(true, |named| named.contains(path));
    let tests = |path: &str| is_named(path) || is_test(subject.local(path));
    let follow = changes.iter().any(|change| may_be_run(&change.path));
    let scripts = scripts::find(trees, subject.base, subject.folder, &settings.checks, follow)?;
    let is_run = scripts.matcher();

    let mut sorted = Sorted::default();
    for change @ Change { path, kind } in changes {
        let (added, is_test) = (*kind == ChangeKind::Added, tests(path));
        let is_test_file = match Manifest::of(path) {
            _ if configures_runner(subject.local(path)) || scripts.is_hook(path) => true,
            _ if is_test && !added => true,
            Some(manifest) => changes_the_tests(trees, subject, change, manifest, &scripts)?,
            None => !added && is_run(path),
        };
        sorted.test_files.extend(is_test_file.then(|| path.clone()));
        if is_test && !is_test_module(path) {
            let list = if added { &mut sorted.added_tests } else { &mut sorted.edited_tests };
            list.push(path.clone());
        }
    }
    Ok(sorted)
}

fn changes_the_tests<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    Change { path, kind }: &Change,
    manifest: Manifest,
    scripts: &Scripts,
) -> Result<bool, T::Error> {
    // A new package elsewhere has no say over the tests that were there before.
    let folder = split(path).0;
    let governs = folder.is_empty() || is_within(subject.folder, folder) || is_test(path);
    if *kind == ChangeKind::Added && !governs {
        return Ok(false);
    }
    let mut text = |tree: &TreeId, absent_if: ChangeKind| match *kind == absent_if {
        true => Ok(Some(String::new())),
        false => trees.read(tree, path),
    };
    let texts =
        text(subject.base, ChangeKind::Added)?.zip(text(subject.tree, ChangeKind::Deleted)?);
    Ok(texts.is_none_or(|(old, new)| manifest.tests_differ(&old, &new, &scripts.package_scripts)))
}
