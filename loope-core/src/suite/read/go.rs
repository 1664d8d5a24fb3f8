//! What `go test -v` prints on standard output, also as `-json` wraps it.

use std::collections::{HashMap, HashSet};
use std::io::BufRead;

use serde::Deserialize;

use super::error::ReadError;
use super::run::{Run, Waiting, each_line};
use crate::naming::stable_hash;
use crate::suite::results::Status;

const MOST_OPEN_PACKAGES: usize = 256;
const MOST_RUNNING: usize = 2_000_000;

/// One package's output so far. Its name comes last.
#[derive(Default)]
struct Package {
    /// The tests that have begun and not ended, by hash. What a test logs begins none.
    running: HashSet<u64>,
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

    fn close(self, name: &str, has_passed: bool, run: &mut Run) {
        self.tests.iter().for_each(|(status, test)| run.test(status, name, test));
        if has_passed {
            run.is_finished &= self.has_summary;
        } else {
            // It did not build, or a panic kept the rest of its tests from running.
            run.failed_otherwise |= !self.has_failures || !self.has_summary;
        }
        run.failed_otherwise |= !self.tests.is_whole();
    }
}

fn status_of(word: &str) -> Option<Status> {
    match word {
        "PASS" => Some(Status::Passed),
        "FAIL" => Some(Status::Failed),
        "SKIP" => Some(Status::Skipped),
        _ => None,
    }
}
