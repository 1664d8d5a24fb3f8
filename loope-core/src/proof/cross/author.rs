//! The tests that one candidate has written or changed.

use std::collections::{BTreeMap, BTreeSet};

use super::items::{Item, Kind, items, with_their_users};
use super::missing::{is_asked_for, miscalled_names, missing_names, offers};
use super::pruning::without_uses_of;
use super::rust::{RustFile, is_rust, rust_tests_in, with_the_authors_tests, without_rust_tests};
use crate::git::{ChangeKind, TreeId};
use crate::host::{Files, Host, Trees};
use crate::place::Places;
use crate::proof::base::ON_THE_BASE;
use crate::proof::change::{SortedChange, with_texts};
use crate::proof::checker::{Abortable, Checker, unless_interrupted};
use crate::proof::definitions::{Language, defined_in};
use crate::proof::patch::changed_lines;
use crate::proof::roll_call::{Defined, may_be_from, mentions};
use crate::proof::subject::{CheckOnWork, Subject};
use crate::proof::test_files::manifests::Manifest;
use crate::step::Command;
use crate::suite::{Names, Status, is_doctest};
use crate::text::files::{is_code, is_test};

const MOST_FILES_READ: usize = 200;

/// A candidate's change, sorted into its tests and its source.
pub(crate) struct Author<'a> {
    pub(super) subject: Subject<'a>,
    requirement: &'a str,
    /// The files that it has added, edited or deleted, and that are only there for tests.
    pub(super) test_files: Vec<String>,
    /// The other files of code that it has changed. Those in Rust may have tests inside.
    source_files: Vec<String>,
    /// What those have besides tests.
    source: Vec<Item>,
    /// The functions, types and variables among that which the base lacks.
    new_names: BTreeSet<String>,
    /// The test code of all the files that it has changed.
    test_code: Vec<Item>,
    /// The tests that it has written or changed, as far as the text shows them.
    written: Vec<Written>,
    /// For each check, the ids of those tests.
    ids: Vec<Names>,
    /// The lines that it has added to the source, and the paths of its new source files.
    new_source: String,
}

struct Written {
    test: Defined,
    is_new: bool,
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
        let source_files = source().map(|it| it.path.clone()).filter(|it| is_code(it)).collect();

        let new_files = source().filter(|it| it.kind == ChangeKind::Added);
        let mut new_source: String = new_files.flat_map(|it| [&it.path, "\n"]).collect();
        for line in changed_lines(&change.patch).filter(|line| line.is_added) {
            if test_files.iter().all(|path| **path != *line.path) {
                new_source.extend([line.text, "\n"]);
            }
        }

        let mut author = Self {
            subject,
            requirement,
            test_files,
            source_files,
            source: Vec::new(),
            new_names: BTreeSet::new(),
            test_code: Vec::new(),
            written: Vec::new(),
            ids: Vec::new(),
            new_source,
        };
        for path in change.paths().filter(|path| is_code(path)).take(MOST_FILES_READ) {
            author.read(host, path)?;
        }
        let mut checker = Checker::new(host, places);
        for check in subject.each_check() {
            let ids = author.find_ids(&mut checker, check, logs);
            let Some(ids) = unless_interrupted(ids)? else { return Ok(None) };
            author.ids.push(ids);
        }
        Ok(Some(author))
    }

    /// Takes in the changed file at `path`.
    fn read<T: Trees>(&mut self, trees: &mut T, path: &String) -> Result<(), T::Error> {
        let new = trees.read(self.subject.tree, path)?.unwrap_or_default();
        let old = trees.read(self.subject.base, path)?.unwrap_or_default();
        let is_a_test_file = self.test_files.contains(path);
        let test_code_of = |text: &str| match is_a_test_file {
            true => items(text),
            false => items(&rust_tests_in(path, text).unwrap_or_default()),
        };
        let test_code = test_code_of(&new);
        let old_code = test_code_of(&old);
        if !is_a_test_file {
            let source = items(&without_rust_tests(path, &new));
            let old_names: BTreeSet<_> = items(&old).into_iter().map(|item| item.name).collect();
            let names = source.iter().map(|item| item.name.clone());
            self.new_names
                .extend(names.filter(|name| !name.is_empty() && !old_names.contains(name)));
            self.source.extend(source);
        }

        // A test has changed also if its table of cases or its helper has.
        let edited = test_code.iter().filter(|it| it.kind != Kind::Other && !old_code.contains(it));
        let edited = edited.map(|it| it.name.clone()).filter(|name| !name.is_empty());
        let edited = with_their_users(test_code.iter(), &edited.collect());
        let local = self.subject.local(path);
        let old_names = defined_in(local, &old);
        for name in defined_in(local, &new) {
            let is_new = !old_names.contains(&name);
            // A Java class stands for all of its tests, and is no such item.
            let is_an_item = test_code.iter().any(|it| it.kind != Kind::Other && it.name == name);
            if is_new || edited.contains(&name) || (is_a_test_file && !is_an_item) {
                self.written.push(Written { test: Defined { path: path.clone(), name }, is_new });
            }
        }
        self.test_code.extend(test_code);
        Ok(())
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

    /// Whether the candidate chose `name` itself: its new source has it, and the requirement does not.
    pub(super) fn has_made_up(&self, name: &str) -> bool {
        mentions(&self.new_source, name) && !is_asked_for(self.requirement, name)
    }

    /// The functions, types and variables that it has made up.
    pub(super) fn made_up_names(&self) -> BTreeSet<String> {
        self.new_names.iter().filter(|name| self.has_made_up(name)).cloned().collect()
    }

    /// Those of them that the source of `other` does not offer to tests.
    pub(super) fn names_lacking_in<T: Trees>(
        &self,
        trees: &mut T,
        other: &Self,
    ) -> Result<BTreeSet<String>, T::Error> {
        let mut names = self.made_up_names();
        for path in either(&self.source_files, &other.source_files).iter().take(MOST_FILES_READ) {
            let source = trees.read(other.subject.tree, path)?.unwrap_or_default();
            let source = without_rust_tests(path, &source);
            names.retain(|name| !offers(&source, Language::of(path), name));
        }
        Ok(names)
    }

    /// JavaScript hands out `undefined` for a name that is missing, so no error tells of it.
    pub(super) fn has_tests_in_javascript(&self) -> bool {
        self.test_files.iter().any(|path| Language::of(path) == Some(Language::JavaScript))
    }

    /// `names`, with those of its tests and their helpers that use one.
    pub(super) fn with_their_users(&self, names: &BTreeSet<String>) -> BTreeSet<String> {
        with_their_users(self.test_code.iter(), names)
    }

    /// The names that `output` says are missing or take other arguments, and that this candidate has
    /// made up for its tests to use. Those in `known` count too, such as the alias of an import.
    pub(super) fn own_names_missed_in(
        &self,
        output: &str,
        known: &BTreeSet<String>,
    ) -> BTreeSet<String> {
        let is_used = |name: &str| self.test_code.iter().any(|item| mentions(&item.text, name));
        let mut names = missing_names(output);
        // A key is a value, which a requirement writes as a plain word: "gold pays nothing".
        let is_a_required_key = |name: &str| {
            output.contains(&format!("KeyError: '{name}'")) && mentions(self.requirement, name)
        };
        let is_its_own =
            |name: &str| self.has_made_up(name) && is_used(name) && !is_a_required_key(name);
        names.retain(|name| known.contains(name) || is_its_own(name));
        let made_up = self.made_up_names();
        let is_its_own =
            |name: &String| made_up.contains(name) || self.has_added_a_parameter_to(name);
        names.extend(miscalled_names(output).into_iter().filter(is_its_own));
        names
    }

    /// Whether its function `name` has an optional parameter that the requirement does not ask for.
    fn has_added_a_parameter_to(&self, name: &str) -> bool {
        let functions = self.source.iter().filter(|item| item.name == name);
        let lists = functions.filter_map(|item| item.text.split_once('(')?.1.split_once(')'));
        let optional = lists.flat_map(|(list, _)| list.split(',')).filter(|it| it.contains('='));
        optional.filter_map(|it| it.split([':', '=']).next()).any(|it| self.has_made_up(it.trim()))
    }

    /// The source of `other` with this candidate's tests in place of its own, less what uses one of the
    /// `unwanted` names.
    pub(super) fn on_the_source_of<T: Trees>(
        &self,
        trees: &mut T,
        other: &Self,
        unwanted: &BTreeSet<String>,
    ) -> Result<TreeId, T::Error> {
        let own = self.subject.tree;
        let test_files = either(&self.test_files, &other.test_files);
        let tree = trees.overlay(other.subject.tree, own, &test_files)?;

        let mut texts = BTreeMap::new();
        for path in self.test_files.iter().filter(|_| !unwanted.is_empty()).take(MOST_FILES_READ) {
            if let Some(language) = Language::of(path)
                && let Some(text) = trees.read(own, path)?
            {
                texts.insert(path.clone(), without_uses_of(&text, language, unwanted));
            }
        }
        let source_files = either(&self.source_files, &other.source_files);
        let mut rust_files = Vec::new();
        for path in source_files.into_iter().filter(|it| is_rust(it)).take(MOST_FILES_READ) {
            let text = trees.read(own, &path)?.unwrap_or_default();
            let tests = without_uses_of(&text, Language::Rust, unwanted);
            let source = trees.read(other.subject.tree, &path)?;
            rust_files.push(RustFile { path, tests, source });
        }
        texts.extend(with_the_authors_tests(&rust_files));
        // Only a file that the tree has can be given another text.
        let new_files =
            rust_files.iter().filter(|it| it.source.is_none() && texts.contains_key(&it.path));
        let new_files: Vec<_> = new_files.map(|it| it.path.clone()).collect();
        let tree =
            if new_files.is_empty() { tree } else { trees.overlay(&tree, own, &new_files)? };
        with_texts(trees, tree, &Vec::from_iter(texts))
    }
}

fn either(mine: &[String], theirs: &[String]) -> Vec<String> {
    Vec::from_iter(BTreeSet::from_iter(mine.iter().chain(theirs).cloned()))
}
