//! What `go test -v` prints on standard output, also as `-json` wraps it.

use std::collections::{HashMap, HashSet};
use std::io::BufRead;

use serde::Deserialize;

use super::error::ReadError;
use super::run::{MOST_SILENT, Run, Waiting, each_line};
use crate::naming::stable_hash;
use crate::suite::results::Status;

const MOST_OPEN_PACKAGES: usize = 256;
const MOST_RUNNING: usize = 2_000_000;

/// One package's output so far. Its name comes last.
#[derive(Default)]
struct Package {
    /// The tests that have begun and not ended, by hash. What a test logs begins none.
    running: HashSet<u64>,
    /// The test that began or went on last, less its subtest.
    latest: String,
    tests: Waiting,
    has_failures: bool,
    has_summary: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    package: String,
    output: String,
}

pub(super) fn read(input: &mut dyn BufRead, run: &mut Run) -> Result<(), ReadError> {
    run.is_finished = true;
    let mut open = HashMap::<String, Package>::new();
    each_line(input, |line| {
        let event = line.starts_with("{\"").then(|| serde_json::from_str(line).ok()).flatten();
        let event: Option<Event> = event.filter(|event: &Event| !event.package.is_empty());
        let (key, line) =
            event.as_ref().map_or(("", line), |it| (&it.package, it.output.trim_end()));
        if let Some((has_passed, name)) = closing(line) {
            open.remove(key).unwrap_or_default().close(name, has_passed, run);
        } else if let Some(package) = open.get_mut(key) {
            package.line(line);
        } else if open.len() < MOST_OPEN_PACKAGES {
            open.entry(key.into()).or_default().line(line);
        }
    })?;
    run.is_finished &= open.values().all(|it| it.tests.count == 0 && it.running.is_empty());
    Ok(())
}

/// `ok  \tPACKAGE\t0.1s`, or the same with `FAIL`.
fn closing(line: &str) -> Option<(bool, &str)> {
    let (word, rest) =
        line.split_once('\t').filter(|(word, _)| matches!(*word, "ok  " | "FAIL"))?;
    Some((word != "FAIL", rest.split_whitespace().next()?))
}

impl Package {
    fn line(&mut self, line: &str) {
        if let Some(name) = line.strip_prefix("=== RUN ").or_else(|| line.strip_prefix("=== CONT "))
        {
            name.trim().split('/').next().unwrap_or_default().clone_into(&mut self.latest);
        }
        if let Some(name) = line.strip_prefix("=== RUN ") {
            if self.running.len() < MOST_RUNNING {
                self.running.insert(stable_hash(name.trim().as_bytes()));
            }
        } else if matches!(line, "PASS" | "FAIL") {
            self.has_summary = true;
        } else if let Some((word, rest)) =
            line.rsplit_once("--- ").and_then(|it| it.1.split_once(": "))
            && let Some((name, _)) = rest.split_once(" (")
            && let Some(status) = status_of(word)
            // What a test logs is indented further than its own result.
            && line.len() - line.trim_start().len() <= 4 * name.matches('/').count()
            && self.running.remove(&stable_hash(name.as_bytes()))
        {
            self.has_failures |= status == Status::Failed;
            self.tests.push(status, name);
        }
    }

    /// go says that such a test has passed.
    fn with_only_skipped_subtests(&self) -> HashSet<&str> {
        let skipped = self.tests.iter().filter(|(status, _)| *status == Status::Skipped);
        let above_a_skip: HashSet<_> = skipped.flat_map(|(_, test)| parents(test)).collect();
        let mut hollow = above_a_skip.clone();
        for (status, test) in self.tests.iter() {
            if status != Status::Skipped && !above_a_skip.contains(test) {
                parents(test).for_each(|parent| _ = hollow.remove(parent));
            }
        }
        hollow
    }

    fn close(self, name: &str, has_passed: bool, run: &mut Run) {
        let hollow = self.with_only_skipped_subtests();
        for (status, test) in self.tests.iter() {
            let is_hollow = status == Status::Passed && hollow.contains(test);
            run.test(if is_hollow { Status::Skipped } else { status }, name, test);
        }
        if has_passed && self.tests.count == 0 && self.running.is_empty() {
            if !self.has_summary && run.silent.len() < MOST_SILENT {
                run.silent.push(name.into());
            }
        } else if has_passed {
            // What `TestMain` prints can run into the summary's line.
            run.is_finished &= self.has_summary || self.running.is_empty();
        } else {
            // A stack overflow, or a panic in another goroutine, ends a test without a result.
            let has_crashed = self.running.contains(&stable_hash(self.latest.as_bytes()));
            if has_crashed && !self.has_failures {
                run.test(Status::Failed, name, &self.latest);
            }
            // It did not build, or a panic kept the rest of its tests from running.
            run.failed_otherwise |= !self.has_failures || !self.has_summary;
        }
        run.failed_otherwise |= !self.tests.is_whole();
    }
}

/// `TestA` and `TestA/small`, for `TestA/small/odd`.
fn parents(test: &str) -> impl Iterator<Item = &str> {
    test.match_indices('/').map(|(at, _)| &test[..at])
}

fn status_of(word: &str) -> Option<Status> {
    match word {
        "PASS" => Some(Status::Passed),
        "FAIL" => Some(Status::Failed),
        "SKIP" => Some(Status::Skipped),
        _ => None,
    }
}
