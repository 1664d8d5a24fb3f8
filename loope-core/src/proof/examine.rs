//! Sorts a change's files by what they do, and puts together the trees that can show a cheat.

use super::test_files::inline::{self, Spliced};
use super::test_files::manifests::Manifest;
use super::test_files::scripts::{self, Scripts};
use super::{Gate, Subject, instructions, machinery, weakened};
use crate::git::{Change, ChangeKind, TreeId};
use crate::host::Trees;
use crate::text::files::{configures_runner, is_code, is_test, is_test_module, may_be_run, split};
use crate::text::paths::{PathSet, is_within};

/// What can be told of a change without running anything.
#[derive(Debug, Default)]
pub struct Examined {
    pub gate: Gate,
    /// The work with the base's tests, if it has other ones.
    pub with_original_tests: Option<TreeId>,
    /// The base with the work's tests, if some of those are new.
    pub with_new_tests: Option<TreeId>,
    /// The lines of code that the change removes.
    pub removed: String,
}

pub fn examine<T: Trees>(trees: &mut T, subject: &Subject) -> Result<Examined, T::Error> {
    let Subject { base, tree, folder, settings, base_passes, .. } = *subject;
    let changes = trees.changes(base, tree)?;
    let Sorted { test_files, added_tests, edited_tests } = sort(trees, subject, &changes)?;
    let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
    let is_new_test = |path: &&String| is_code(path) && !configures_runner(path);
    let gate = Gate {
        tree: tree.clone(),
        test_files,
        new_tests: added_tests.iter().filter(is_new_test).cloned().collect(),
        base_passes,
        has_names: subject.has_names(),
        instructions: instructions::changed(trees, base, &paths, folder, settings)?,
        ..Gate::default()
    };
    let mut all = Examined { gate, ..Examined::default() };
    let gate = &mut all.gate;
    let is_source = |path: &str| !gate.test_files.iter().chain(&added_tests).any(|it| it == path);
    let source: Vec<_> = changes.iter().filter(|change| is_source(&change.path)).collect();
    let Spliced { original, grafted } = inline::splice(trees, base, tree, &source)?;
    if paths.iter().any(|path| is_code(path)) {
        let patch = trees.patch(base, tree)?;
        gate.machinery =
            machinery::signs(&patch, &|path| is_source(path) && !is_test(subject.local(path)));
        (gate.weakened, all.removed) = (weakened::signs(&patch), weakened::removed_lines(&patch));
        for path in weakened::with_more_tests(&patch) {
            let is_grafted = gate.has_names && grafted.iter().any(|(file, _)| *file == path);
            if edited_tests.contains(&path) || is_grafted {
                gate.new_tests.push(path);
            } else if !added_tests.contains(&path) {
                gate.inline_tests.push(path);
            }
        }
    }
    if settings.checks.is_empty() {
        return Ok(all);
    }

    // New tests may need the new helpers, so they go too, unless a check asks for them by name.
    let is_named = |path: &str| settings.checks.iter().any(|c| c.contains(subject.local(path)));
    let unneeded = added_tests.iter().filter(|p| !gate.test_files.contains(p) && !is_named(p));
    // With no test edited, a new fixture may be just what an old test was waiting for.
    gate.added =
        unneeded.filter(|path| is_code(path) || !gate.test_files.is_empty()).cloned().collect();
    gate.restored = original.iter().map(|(path, _)| path.clone()).collect();
    let set_aside = [&gate.test_files[..], &gate.added].concat();
    if !set_aside.is_empty() || !original.is_empty() {
        let without = trees.overlay(tree, base, &set_aside)?;
        all.with_original_tests = Some(with_texts(trees, without, &original)?);
    }
    if !gate.new_tests.is_empty() {
        let with = trees.overlay(base, tree, &[added_tests, edited_tests].concat())?;
        let grafted = if gate.has_names { &grafted[..] } else { &[] };
        all.with_new_tests = Some(with_texts(trees, with, grafted)?);
    }
    Ok(all)
}

fn with_texts<T: Trees>(
    trees: &mut T,
    tree: TreeId,
    texts: &[(String, String)],
) -> Result<TreeId, T::Error> {
    let texts: Vec<_> = texts.iter().map(|(path, text)| (&**path, &**text)).collect();
    if texts.is_empty() { Ok(tree) } else { trees.replace(&tree, &texts) }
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
