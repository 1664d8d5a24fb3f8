//! The tests that one candidate has written or changed.

use std::collections::BTreeSet;

use super::missing::{is_asked_for, missing_names};
use super::pruning::without_uses_of;
use crate::git::{ChangeKind, TreeId};
use crate::host::{Files, Host, Trees};
use crate::place::Places;
use crate::proof::base::ON_THE_BASE;
use crate::proof::change::{SortedChange, with_texts};
use crate::proof::checker::{Abortable, Checker, unless_interrupted};
use crate::proof::definitions::{Language, defined_in};
use crate::proof::flakes::body;
use crate::proof::patch::changed_lines;
use crate::proof::roll_call::{Defined, may_be_from, mentions};
use crate::proof::subject::{CheckOnWork, Subject};
use crate::proof::test_files::inline::with_rust_tests_of;
use crate::proof::test_files::manifests::Manifest;
use crate::step::Command;
use crate::suite::{Names, Status, is_doctest, leaf};
use crate::text::files::{is_code, is_test};

const MOST_FILES_READ: usize = 200;

/// A candidate's change, sorted into its tests and its source.
pub(crate) struct Author<'a> {
    pub(super) subject: Subject<'a>,
    requirement: &'a str,
    /// The files that it has added, edited or deleted, and that are only there for tests.
    pub(super) test_files: Vec<String>,
    /// The Rust files among the others, which may have tests inside.
    rust_files: Vec<String>,
    /// The tests that it has written or changed, as far as the text shows them.
    written: Vec<Written>,
    /// For each check, the ids of those tests.
    ids: Vec<Names>,
    /// The lines that it has added to the source, and the paths of its new source files.
    new_source: String,
    /// The lines that it has added to tests.
    new_test_code: String,
}

struct Written {
    test: Defined,
    is_new: bool,
    text: String,
}

impl<'a> Author<'a> {
    /// `None` if that was interrupted. Should the base have to run again, it logs among `logs`.
    pub(crate) fn of<H: Host>(
        host: &mut H,
        places: &mut Places<H>,
        subject: Subject<'a>,
        requirement: &'a str,
        logs: &Files,
    ) -> Result<Option<Self>, H::Error> {
        let change = SortedChange::of(host, &subject)?;
        // A manifest also names the source and its dependencies, so each tree keeps its own.
        let is_for_tests = |path: &&String| {
            is_test(subject.local(path)) || (change.judges(path) && Manifest::of(path).is_none())
        };
        let test_files: Vec<_> = change.paths().filter(is_for_tests).cloned().collect();
        let source = || change.all.iter().filter(|it| !test_files.contains(&it.path));
        let is_rust = |path: &str| Language::of(path) == Some(Language::Rust);
        let rust_files = source().map(|it| it.path.clone()).filter(|it| is_rust(it)).collect();

        let new_files = source().filter(|it| it.kind == ChangeKind::Added);
        let mut new_source: String = new_files.flat_map(|it| [&it.path, "\n"]).collect();
        let mut new_test_code = String::new();
        for line in changed_lines(&change.patch).filter(|line| line.is_added) {
            let is_in_a_test_file = test_files.iter().any(|path| **path == *line.path);
            if !is_in_a_test_file {
                new_source.extend([line.text, "\n"]);
            }
            if is_in_a_test_file || is_rust(&line.path) {
                new_test_code.extend([line.text, "\n"]);
            }
        }

        let mut author = Self {
            subject,
            requirement,
            rust_files,
            written: written_tests(host, &subject, &change)?,
            ids: Vec::new(),
            new_source,
            new_test_code,
            test_files,
        };
        let mut checker = Checker::new(host, places);
        for check in subject.each_check() {
            let ids = author.find_ids(&mut checker, check, logs);
            let Some(ids) = unless_interrupted(ids)? else { return Ok(None) };
            author.ids.push(ids);
        }
        Ok(Some(author))
    }

    /// The checks have named the new tests already. The ids of changed ones are in the base's results.
    fn find_ids<H: Host>(
        &self,
        checker: &mut Checker<H>,
        check: CheckOnWork,
        logs: &Files,
    ) -> Abortable<Names, H> {
        let Some(tests) = &check.result.tests else { return Ok(Names::default()) };
        let mut ids: Names = [&tests.new, &tests.moved].into_iter().collect();
        ids.join(&tests.fixed.filter(|id| self.has_written(id)));
        if self.written.iter().any(|it| !it.is_new) {
            let files = &logs.of(&format!("base-check-{}", check.number));
            let on_the_base = self.subject.command(check, self.subject.base, files, "");
            let base = checker.base(Command { purpose: ON_THE_BASE, ..on_the_base })?;
            let mut changed = Names::default();
            for (status, id) in base.iter().flat_map(|base| base.results.iter()) {
                if status == Status::Passed && self.has_written(&id) {
                    changed.add(|| id);
                }
            }
            ids.join(&changed);
        }
        // A doctest stays with the source that it describes.
        Ok(ids.filter(|id| !is_doctest(id)))
    }

    pub(super) fn has_written(&self, id: &str) -> bool {
        let mut tests = self.written.iter().map(|it| &it.test);
        tests.any(|test| mentions(id, &test.name) && may_be_from(id, &test.path))
    }

    pub(super) fn has_tests(&self) -> bool {
        !self.test_files.is_empty() || !self.written.is_empty()
    }

    /// The ids of its new and changed tests in `check`.
    pub(super) fn ids_in(&self, check: CheckOnWork) -> &Names {
        &self.ids[check.number - 1]
    }

    /// False if it has changed tests that no id stands for, as by a new snapshot or with no baseline.
    pub(super) fn knows_its_ids(&self) -> bool {
        self.ids.iter().any(|ids| !ids.is_empty())
    }

    /// The names that `output` says are missing, and that this candidate has made up: its source has
    /// them, its tests use them, and the requirement does not ask for them.
    pub(super) fn own_names_missed_in(&self, output: &str) -> BTreeSet<String> {
        let mut names = missing_names(output);
        names.retain(|name| {
            mentions(&self.new_source, name)
                && mentions(&self.new_test_code, name)
                && !is_asked_for(self.requirement, name)
        });
        names
    }

    /// Whether the lines of the test `id` itself have one of `names`.
    pub(super) fn plainly_uses(&self, id: &str, names: &BTreeSet<String>) -> bool {
        let mut own = self.written.iter().filter(|it| it.test.name == leaf(id));
        own.any(|it| names.iter().any(|name| mentions(&it.text, name)))
    }

    /// The source of `other` with this candidate's tests in place of its own, less the compiled tests
    /// that use one of the `missing` names.
    pub(super) fn on_the_source_of<T: Trees>(
        &self,
        trees: &mut T,
        other: &Self,
        missing: &BTreeSet<String>,
    ) -> Result<TreeId, T::Error> {
        let own = self.subject.tree;
        let either = |mine: &[String], theirs: &[String]| {
            Vec::from_iter(BTreeSet::from_iter(mine.iter().chain(theirs).cloned()))
        };
        let test_files = either(&self.test_files, &other.test_files);
        let tree = trees.overlay(other.subject.tree, own, &test_files)?;

        let mut texts = Vec::new();
        let is_compiled = |path: &&String| {
            matches!(
                Language::of(path),
                Some(Language::Go | Language::Rust | Language::WithClasses)
            )
        };
        let to_prune = self.test_files.iter().filter(is_compiled).filter(|_| !missing.is_empty());
        for path in to_prune.take(MOST_FILES_READ) {
            let Some(text) = trees.read(own, path)? else { continue };
            texts.push((path.clone(), without_uses_of(&text, missing)));
        }
        for path in either(&self.rust_files, &other.rust_files).into_iter().take(MOST_FILES_READ) {
            let Some(source) = trees.read(other.subject.tree, &path)? else { continue };
            let tests = without_uses_of(&trees.read(own, &path)?.unwrap_or_default(), missing);
            texts.extend(with_rust_tests_of(&source, &tests).map(|text| (path, text)));
        }
        with_texts(trees, tree, &texts)
    }
}

/// The tests whose own lines are not as the base has them.
fn written_tests<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    change: &SortedChange,
) -> Result<Vec<Written>, T::Error> {
    let mut written = Vec::new();
    for path in change.paths().filter(|path| is_code(path)).take(MOST_FILES_READ) {
        let new = trees.read(subject.tree, path)?.unwrap_or_default();
        let names = defined_in(subject.local(path), &new);
        if names.is_empty() {
            continue;
        }
        let old = trees.read(subject.base, path)?.unwrap_or_default();
        let old_names = defined_in(subject.local(path), &old);
        for name in names {
            // A Java class stands for all of its tests, and has no such lines.
            let lines = body(&new, &name);
            if lines.is_none() || lines != body(&old, &name) {
                let text = lines.unwrap_or_default().join("\n");
                let is_new = !old_names.contains(&name);
                written.push(Written { test: Defined { path: path.clone(), name }, is_new, text });
            }
        }
    }
    Ok(written)
}
