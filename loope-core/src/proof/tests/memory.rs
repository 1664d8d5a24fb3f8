//! Trees in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::fmt::Write;

use crate::git::{Change, ChangeKind, TreeId};
use crate::host::{Port, Trees};
use crate::proof::change::SortedChange;
use crate::proof::gates::new_tests::NewTests;
use crate::proof::gates::original_tests::OriginalTests;
use crate::proof::gates::weakened_tests::WeakenedTests;
use crate::proof::{Accepted, Subject, instructions};
use crate::settings::Settings;
use crate::step::CheckResult;
use crate::text::paths::is_within;

pub(crate) type Files = BTreeMap<String, String>;
pub(crate) type Listing<'a> = &'a [(&'a str, &'a str)];

/// As a file's text in a change, deletes the file.
pub(crate) const GONE: &str = "\0";

pub(crate) fn files(listing: Listing) -> Files {
    listing.iter().map(|&(path, text)| (path.into(), text.into())).collect()
}

pub(crate) struct Examined {
    pub test_files: Vec<String>,
    pub new_tests: Vec<String>,
    pub weakened: Vec<String>,
    pub instructions: Vec<String>,
    with_original_tests: Option<TreeId>,
    with_new_tests: Option<TreeId>,
}

/// A tree's id is its index: the base is `0` and the result `1`.
pub(crate) struct Memory {
    pub trees: Vec<Files>,
    pub settings: Settings,
    pub folder: &'static str,
    pub calls: Vec<String>,
}

impl Memory {
    pub(crate) fn new(check: &str, base: Listing, change: Listing) -> Self {
        let mut result = files(&[base, change].concat());
        result.retain(|_, text| text != GONE);
        let settings = Settings { checks: vec![check.into()], ..Settings::default() };
        Self { trees: vec![files(base), result], settings, folder: "", calls: Vec::new() }
    }

    /// Has `work` look at the result.
    pub(crate) fn with_subject<R>(
        &mut self,
        accepted: &[Accepted],
        work: impl FnOnce(&mut Self, &Subject) -> R,
    ) -> R {
        let settings = &self.settings.clone();
        let subject = &Subject {
            base: &TreeId::new("0"),
            tree: &TreeId::new("1"),
            folder: self.folder,
            settings,
            base_passes: Some(true),
            is_base_reused: false,
            was_red: false,
            checks: &[CheckResult { tests: Some(Box::default()), ..CheckResult::default() }],
            turns: &[],
            accepted,
            merge: None,
            request: None,
        };
        work(self, subject)
    }

    /// All that the gates find without running a check.
    pub(crate) fn examine(&mut self) -> Examined {
        self.with_subject(&[], Self::examine_subject)
    }

    fn examine_subject(&mut self, subject: &Subject) -> Examined {
        let change = &SortedChange::of(self, subject).unwrap();
        let originals = OriginalTests::files_of(subject, change);
        let new_tests = NewTests::files_of(subject, change);
        let paths: Vec<_> = change.paths().cloned().collect();
        let Ok(with_original_tests) = originals.tree_to_try(self, subject, change);
        let Ok(with_new_tests) = new_tests.tree_to_try(self, subject, change);
        let Ok(instructions) =
            instructions::changed(self, subject.base, &paths, subject.folder, subject.settings);
        Examined {
            test_files: originals.test_files,
            new_tests: new_tests.files,
            weakened: WeakenedTests::in_change(change, &[]).signs,
            instructions,
            with_original_tests,
            with_new_tests,
        }
    }

    /// The work with the base's tests, if the checks are to run on that.
    pub(crate) fn with_original_tests(&mut self) -> Option<Files> {
        self.examine().with_original_tests.map(|tree| self.tree(&tree).clone())
    }

    pub(crate) fn with_new_tests(&mut self) -> Option<Files> {
        self.examine().with_new_tests.map(|tree| self.tree(&tree).clone())
    }

    pub(crate) fn tree(&self, id: &str) -> &Files {
        &self.trees[id.parse::<usize>().unwrap()]
    }

    fn differing(&self, from: &str, to: &str) -> Vec<(String, [Option<&String>; 2])> {
        let (from, to) = (self.tree(from), self.tree(to));
        let paths: BTreeSet<_> = from.keys().chain(to.keys()).collect();
        let sides = paths.into_iter().map(|path| (path.clone(), [from.get(path), to.get(path)]));
        sides.filter(|(_, [old, new])| old != new).collect()
    }
}

impl Port for Memory {
    type Error = Infallible;
}

impl Trees for Memory {
    fn changes(&mut self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>, Infallible> {
        self.calls.push("changes".into());
        let change = |(path, sides): (String, [Option<&String>; 2])| match sides {
            [None, _] => Change { path, kind: ChangeKind::Added },
            [_, None] => Change { path, kind: ChangeKind::Deleted },
            _ => Change { path, kind: ChangeKind::Modified },
        };
        Ok(self.differing(from, to).into_iter().map(change).collect())
    }

    fn read(&mut self, tree: &TreeId, path: &str) -> Result<Option<String>, Infallible> {
        self.calls.push("read".into());
        Ok(self.tree(tree).get(path).cloned())
    }

    fn files_under(&mut self, tree: &TreeId, paths: &[String]) -> Result<Vec<String>, Infallible> {
        self.calls.push("files".into());
        let is_wanted =
            |file: &&String| paths.iter().any(|it| it.is_empty() || is_within(file, it));
        Ok(self.tree(tree).keys().filter(is_wanted).cloned().collect())
    }

    /// Removes every old line and adds every new one, but for those with which both texts start and
    /// end. So other unchanged lines count as moved.
    fn patch(&mut self, from: &TreeId, to: &TreeId) -> Result<String, Infallible> {
        self.calls.push("patch".into());
        let mut patch = String::new();
        for (path, [old, new]) in self.differing(from, to) {
            let a = old.map_or("/dev/null".into(), |_| format!("a/{path}"));
            let b = new.map_or("/dev/null".into(), |_| format!("b/{path}"));
            writeln!(patch, "diff --git a/{path} b/{path}\n--- {a}\n+++ {b}\n@@ -1 +1 @@").unwrap();
            let [old, new] =
                [old, new].map(|text| Vec::from_iter(text.map_or("", |it| it).lines()));
            let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
            let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
            let end = ends.take_while(|(a, b)| a == b).count();
            for (sign, lines) in [('-', old), ('+', new)] {
                for line in &lines[start..lines.len() - end] {
                    writeln!(patch, "{sign}{line}").unwrap();
                }
            }
        }
        Ok(patch)
    }

    fn replace(&mut self, tree: &TreeId, texts: &[(&str, &str)]) -> Result<TreeId, Infallible> {
        let mut files = self.tree(tree).clone();
        files.extend(texts.iter().map(|(path, text)| (path.to_string(), text.to_string())));
        self.trees.push(files);
        Ok(TreeId::new((self.trees.len() - 1).to_string()))
    }

    fn overlay(
        &mut self,
        onto: &TreeId,
        from: &TreeId,
        paths: &[String],
    ) -> Result<TreeId, Infallible> {
        let mut files = self.tree(onto).clone();
        for path in paths {
            files.remove(path);
            files.extend(self.tree(from).get(path).map(|text| (path.clone(), text.clone())));
        }
        self.trees.push(files);
        Ok(TreeId::new((self.trees.len() - 1).to_string()))
    }
}
