//! In a landing or a plan's last review: are the changes to the tests still those that were accepted?
//!
//! A person who lets `assert answer() == 42` become `== 43` has accepted that edit, and not whatever
//! an agent does to that test later. A file may still gain other edits, such as a new test. Then it
//! must keep the accepted lines, and the checks must also pass with its accepted version.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::original_tests::{OriginalTests, start_of_the_diff};
use crate::git::{Change, ChangeKind, TreeId};
use crate::host::{Host, Trees};
use crate::proof::accepted::Accepted;
use crate::proof::change::{SortedChange, with_texts};
use crate::proof::checker::{Abortable, Checker};
use crate::proof::doubt::{Doubt, DoubtKind, WorkKind};
use crate::proof::gate::{Gate, GateInput, Statement, result_of};
use crate::proof::patch::{Edits, edits_by_file, squeezed};
use crate::proof::subject::Subject;
use crate::proof::test_files::inline;
use crate::settings::Settings;
use crate::step::Command;
use crate::text::paths::listed;

const ACCEPTED_TESTS: &str = "accepted tests";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AcceptedTests {
    /// Whether the work needs no change to its tests but those that were accepted.
    pub suffice: bool,
    /// If it does: the files that have changed since they were accepted.
    pub changed_since: Vec<String>,
    /// Set if the original tests pass, so that no other gate objects: the start of the changes to
    /// the tests. An agent may have kept the branch's 42, and emptied the test of 43.
    pub unasked_diff: Option<String>,
}

impl Gate for AcceptedTests {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        let subject = input.subject;
        let is_allowed = DoubtKind::ChangedTests.waiver(subject.settings, WorkKind::Run).is_given();
        let has_any = subject.accepted.iter().any(|it| it.kind == DoubtKind::ChangedTests);
        let originals = result_of::<OriginalTests>(&input.earlier);
        let Some(originals) = originals else { return Ok(Self::default()) };
        if is_allowed || !has_any {
            return Ok(Self::default());
        }
        let versions = AcceptedVersions::of(checker.host, subject, input.change, originals)?;
        if !versions.has_lost_lines {
            let needs_no_trial = !originals.needs_the_changes() || versions.tree == *subject.tree;
            if needs_no_trial || versions.pass(checker, input)? {
                return Ok(Self { suffice: true, ..Self::default() });
            }
        }
        let mut unasked_diff = None;
        if !originals.needs_the_changes() {
            unasked_diff = Some(start_of_the_diff(checker.host, &versions.tree, subject.tree)?);
        }
        Ok(Self { suffice: false, changed_since: versions.changed_since, unasked_diff })
    }

    fn doubts(&self, _: &Settings) -> Vec<Doubt> {
        let Some(diff) = self.unasked_diff.clone() else { return Vec::new() };
        let files = self.changed_since.clone();
        let caveat = format!("with further changes to {}", listed(&files));
        let question = "Accept them as they are now?".into();
        vec![Doubt { question, files, diff, ..Doubt::new(DoubtKind::ChangedTests, caveat) }]
    }

    fn statements(&self) -> Vec<Statement> {
        let statement = |detail| Statement::worth_a_look(ACCEPTED_TESTS, detail);
        Vec::from_iter(self.sentence().map(statement))
    }

    fn remarks_for_reviewers(&self) -> Vec<String> {
        self.warnings()
    }
}

impl AcceptedTests {
    pub(in crate::proof) fn sentence(&self) -> Option<String> {
        if self.changed_since.is_empty() {
            return None;
        }
        let files = listed(&self.changed_since);
        Some(format!("The changes to {files} are no longer those that were accepted."))
    }
}

/// The work, with no change to its tests but the accepted ones.
#[derive(Default)]
pub(in crate::proof) struct AcceptedVersions {
    pub tree: TreeId,
    /// Whether a file lacks a line that an accepted change gave it.
    pub has_lost_lines: bool,
    changed_since: Vec<String>,
    /// The files in which `tree` has other tests than the work, new test files aside.
    put_back: Vec<String>,
}

/// All that was accepted of one file.
struct AcceptedFile<'a> {
    /// The latest acceptance.
    accepted: &'a Accepted,
    /// The edit that was shown for that.
    edit: Vec<String>,
    /// The lines that accepted edits have added, and that no later one has removed.
    lines: Vec<String>,
    times: usize,
}

impl AcceptedVersions {
    pub(in crate::proof) fn of<T: Trees>(
        trees: &mut T,
        subject: &Subject,
        change: &SortedChange,
        originals: &OriginalTests,
    ) -> Result<Self, T::Error> {
        let mut versions = Self { tree: subject.tree.clone(), ..Self::default() };
        let original = originals.tree_to_try(trees, subject, change)?;
        let Some((original, latest)) = original.zip(subject.accepted.last()) else {
            return Ok(versions);
        };
        let edits = edits_by_file(&trees.patch(&original, subject.tree)?);
        let accepted_files = accepted_files(trees, subject)?;
        let mut never_accepted = Vec::new();
        for path in originals.files_in_doubt() {
            let Some(file) = accepted_files.get(&path) else {
                never_accepted.push(path);
                continue;
            };
            // After a clean merge the file differs, and the edit to it does not.
            let is_as_shown = edits.get(&path) == Some(&file.edit)
                || !trees.changed_paths(&file.accepted.tree, subject.tree)?.contains(&path);
            if is_as_shown && file.times == 1 {
                continue;
            }
            let has_lost_lines = match trees.read(subject.tree, &path)? {
                Some(text) => file.lacks_a_line(&text),
                None => !is_as_shown,
            };
            if !is_as_shown {
                let is_source = originals.restored.contains(&path);
                versions.take_from(trees, subject, &file.accepted.tree, &path, is_source)?;
            }
            if has_lost_lines || !is_as_shown {
                versions.changed_since.push(path);
            }
            versions.has_lost_lines |= has_lost_lines;
        }
        versions.put_back.extend_from_slice(&never_accepted);

        // A new test file can patch what the others use, or need an edit that has been undone.
        let is_worth_a_run = subject.has_names() || !versions.put_back.is_empty();
        if is_worth_a_run && !originals.added.is_empty() {
            let mut added_since = trees.changed_paths(&latest.tree, subject.tree)?;
            added_since.retain(|path| originals.added.contains(path));
            added_since.retain(|path| !accepted_files.contains_key(path));
            versions.tree = trees.overlay(&versions.tree, &latest.tree, &added_since)?;
        }
        versions.tree = trees.overlay(&versions.tree, &original, &never_accepted)?;
        Ok(versions)
    }

    /// Takes the tests at `path` from the tree `accepted`. A file that `is_source` keeps its code.
    fn take_from<T: Trees>(
        &mut self,
        trees: &mut T,
        subject: &Subject,
        accepted: &TreeId,
        path: &str,
        is_source: bool,
    ) -> Result<(), T::Error> {
        if is_source {
            let change = Change { path: path.into(), kind: ChangeKind::Modified };
            let spliced = inline::splice(trees, accepted, subject.tree, &[&change])?;
            self.tree = with_texts(trees, self.tree.clone(), &spliced.original)?;
        } else {
            self.tree = trees.overlay(&self.tree, accepted, &[path.into()])?;
        }
        self.put_back.push(path.into());
        Ok(())
    }

    /// Whether the checks do as well with them as on the work.
    fn pass<H: Host>(&self, checker: &mut Checker<H>, input: &GateInput) -> Abortable<bool, H> {
        let mut trial = OriginalTests { test_files: self.put_back.clone(), ..Default::default() };
        let Subject { settings, base, .. } = *input.subject;
        for check in input.subject.each_check() {
            let files = &input.logs.of(&format!("accepted-tests-check-{}", check.number));
            let purpose = Some(ACCEPTED_TESTS);
            let on_base = Command {
                settings,
                line: check.line,
                tree: base,
                files: &files.of("base"),
                purpose,
            };
            let base = checker.base(on_base)?;
            let command = Command { tree: &self.tree, files, ..on_base };
            let result = trial.run_originals(checker, command, base.as_ref(), check.result)?;
            if !result.is_some_and(|result| result.passed) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl AcceptedFile<'_> {
    /// A line that a formatter has only wrapped is still there. One that is commented out is not.
    fn lacks_a_line(&self, text: &str) -> bool {
        let is_comment =
            |line: &str| ["#", "//"].iter().any(|it| line.trim_start().starts_with(it));
        let whole = squeezed(text);
        let code: String = text.lines().filter(|line| !is_comment(line)).map(squeezed).collect();
        let is_there = |line: &String| {
            let searched = if is_comment(line) { &whole } else { &code };
            searched.contains(&squeezed(line))
        };
        !self.lines.iter().all(is_there)
    }
}

fn accepted_files<'a, T: Trees>(
    trees: &mut T,
    subject: &Subject<'a>,
) -> Result<BTreeMap<String, AcceptedFile<'a>>, T::Error> {
    let mut files: BTreeMap<String, AcceptedFile> = BTreeMap::new();
    for accepted in subject.accepted.iter().filter(|it| it.kind == DoubtKind::ChangedTests) {
        let mut edits = edits_in(trees, subject, accepted)?;
        for path in &accepted.files {
            let edit = edits.remove(path).unwrap_or_default();
            let earlier = files.remove(path);
            let times = earlier.as_ref().map_or(0, |file| file.times) + 1;
            let mut lines = earlier.map(|file| file.lines).unwrap_or_default();
            let removed: BTreeSet<_> = edit.iter().filter_map(|it| it.strip_prefix('-')).collect();
            lines.retain(|line| !removed.contains(line.as_str()));
            lines.extend(edit.iter().filter_map(|it| it.strip_prefix('+')).map(String::from));
            files.insert(path.clone(), AcceptedFile { accepted, edit, lines, times });
        }
    }
    Ok(files)
}

/// The changes to the tests that were shown when `accepted` was.
fn edits_in<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    accepted: &Accepted,
) -> Result<Edits, T::Error> {
    let then = &Subject { base: &accepted.base, tree: &accepted.tree, ..*subject };
    let change = &SortedChange::of(trees, then)?;
    let original = OriginalTests::files_of(then, change).tree_to_try(trees, then, change)?;
    Ok(edits_by_file(&trees.patch(original.as_ref().unwrap_or(then.base), then.tree)?))
}
