//! What `cargo test` prints, on both streams.

use std::collections::BTreeSet;
use std::io::BufRead;

use serde::Deserialize;

use super::error::ReadError;
use super::run::{Run, Waiting, each_line};
use crate::suite::names::DOCTEST;
use crate::suite::results::Status;
use crate::text::files::is_in;

const MOST_FAILURES: usize = 200_000;

#[derive(Default)]
struct Output {
    /// The binary that runs.
    group: String,
    harness: Option<Harness>,
    /// That binary has `harness = false`. It may print what libtest does, or only some of that.
    is_own_harness: bool,
    /// Whether that binary has said that tests failed.
    has_failed: bool,
}

/// From `running 3 tests` to `test result:`.
#[derive(Default)]
struct Harness {
    announced: usize,
    tests: Waiting,
    /// What came while a harness that a test started was printing too.
    beside_nested: Waiting,
    nested: usize,
    /// Once it sums up: whether the list that it is at is of failures.
    list: Option<bool>,
    failures: BTreeSet<String>,
    /// The test that has overflowed its stack, which ends the binary before any summary.
    overflowed: Option<String>,
}

/// With `--format json`.
#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    event: String,
    #[serde(default)]
    name: String,
}

pub(super) fn read(input: &mut dyn BufRead, run: &mut Run) -> Result<(), ReadError> {
    // With `--message-format json`, no line says which binary runs. Any may then be such a one.
    let is_own_harness = !run.own_harnesses.is_empty();
    let mut output = Output { group: "cargo".into(), is_own_harness, ..Output::default() };
    each_line(input, |line| output.line(line, run))?;
    run.is_finished = output.harness.is_none() || output.is_own_harness;
    output.close(None, run);
    Ok(())
}

impl Output {
    fn line(&mut self, line: &str, run: &mut Run) {
        if self.is_own_harness && comes_after_a_binary(line) {
            self.close(None, run);
        }
        let Some(harness) = &mut self.harness else { return self.between_harnesses(line, run) };
        if announced(line).is_some() {
            harness.nested += 1;
        } else if let Some(failed) = failed_in_summary(line) {
            match harness.nested.checked_sub(1) {
                Some(left) => harness.nested = left,
                None => self.close(Some(failed), run),
            }
        } else if line.starts_with("  process didn't exit successfully") && harness.nested == 0 {
            run.failed_otherwise = true;
            harness.failures.extend(harness.overflowed.take());
            self.close(None, run);
        } else if line.starts_with("{ \"type\"") {
            self.event(line, run);
        } else {
            harness.line(line);
        }
    }

    fn between_harnesses(&mut self, line: &str, run: &mut Run) {
        if let Some(group) = group_of(line) {
            self.group = group;
            self.has_failed = false;
            self.is_own_harness = run.own_harnesses.iter().any(|binary| line.contains(binary));
        } else if let Some(announced) = announced(line) {
            self.harness = Some(Harness { announced, ..Harness::default() });
        } else if line.starts_with("{ \"type\"") {
            self.event(line, run);
        } else if says_a_binary_failed(line) {
            run.failed_otherwise |= !self.has_failed;
        } else if line.starts_with("error: could not compile") {
            run.failed_otherwise = true;
        }
    }

    fn event(&mut self, line: &str, run: &mut Run) {
        let Ok(Event { kind, event, name }) = serde_json::from_str(line) else { return };
        let status = match (&*kind, &*event) {
            ("suite", "started") => return self.harness = Some(Harness::default()),
            ("suite", _) => return self.harness = None,
            ("test", "ok") => Status::Passed,
            ("test", "failed") => Status::Failed,
            ("test", "ignored") => Status::Skipped,
            _ => return,
        };
        self.has_failed |= status == Status::Failed;
        run.test(status, &self.group, &marked(&name));
    }

    /// `failed` is the count in the harness's summary, if it gave one.
    fn close(&mut self, failed: Option<usize>, run: &mut Run) {
        let Some(Harness { announced, tests, beside_nested, failures, .. }) = self.harness.take()
        else {
            return;
        };
        // trybuild prints lines of the same form for its files.
        let is_stray = |name: &str| tests.count > announced && name.ends_with(".rs");
        // If a test ran `cargo test` itself, this harness's lines may lie among that run's.
        let lacks_some = tests.count < announced;
        let among =
            beside_nested.iter().filter(|(status, _)| lacks_some && *status != Status::Failed);
        for (status, name) in tests.iter().filter(|(_, name)| !is_stray(name)).chain(among) {
            if !failures.contains(name) {
                run.test(status, &self.group, &marked(name));
            }
        }
        failures.iter().for_each(|name| run.test(Status::Failed, &self.group, &marked(name)));
        self.has_failed |= failed.is_some_and(|count| count > 0);
        run.failed_otherwise |= !tests.is_whole() || failed.is_some_and(|it| it > failures.len());
    }
}

impl Harness {
    fn line(&mut self, line: &str) {
        if self.nested == 0 && matches!(line, "failures:" | "successes:") {
            // Tests' output comes between two such lines, and the names after the last.
            self.list = Some(line == "failures:");
            self.failures.clear();
        } else if let Some(is_of_failures) = self.list {
            let has_room = self.failures.len() < MOST_FAILURES;
            if is_of_failures
                && self.nested == 0
                && has_room
                && let Some(name) = line.strip_prefix("    ")
                && name.len() < 1024
            {
                self.failures.insert(name.into());
            }
        } else if let Some(thread) = line.strip_suffix(" has overflowed its stack") {
            let name = thread.split('\'').nth(1).filter(|name| !is_in(name, "main <unknown>"));
            self.overflowed = name.map(Into::into);
        } else if let Some((status, name)) = result_of(line) {
            let list = if self.nested == 0 { &mut self.tests } else { &mut self.beside_nested };
            list.push(status, name);
        }
    }
}

/// What tests print without capture can come before `test`, and in the place of `ok`. The list of
/// failures at the end puts such a line right.
fn result_of(line: &str) -> Option<(Status, &str)> {
    let (before, outcome) = line.split_once(" ...")?;
    let name = before.strip_prefix("test ").or_else(|| Some(before.rsplit_once("test ")?.1))?;
    let modes = [" - should panic", " - compile fail", " - compile"];
    let name = modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name).trim_end();
    let is_name = !name.contains(' ') || name.contains(" - ") || name.contains("::");
    let status = match outcome.trim_start() {
        "FAILED" => Status::Failed,
        outcome if outcome == "ignored" || outcome.starts_with("ignored, ") => Status::Skipped,
        _ => Status::Passed,
    };
    (is_name && !name.is_empty()).then_some((status, name))
}

fn comes_after_a_binary(line: &str) -> bool {
    group_of(line).is_some() || announced(line).is_some() || says_a_binary_failed(line)
}

fn says_a_binary_failed(line: &str) -> bool {
    line.starts_with("error: test failed") || line.starts_with("error: doctest failed")
}

fn marked(name: &str) -> String {
    format!("{name}{}", if name.contains(" (line ") { DOCTEST } else { "" })
}

fn announced(line: &str) -> Option<usize> {
    let (count, unit) = line.strip_prefix("running ")?.split_once(' ')?;
    if matches!(unit, "test" | "tests") { count.parse().ok() } else { None }
}

fn failed_in_summary(line: &str) -> Option<usize> {
    let (_, counts) = line.strip_prefix("test result: ")?.split_once(" passed; ")?;
    counts.split_once(" failed")?.0.parse().ok()
}

/// The crate, for its unit tests and doctests, or the file of an integration test.
fn group_of(line: &str) -> Option<String> {
    if let Some(library) = line.strip_prefix("   Doc-tests ") {
        return Some(library.into());
    }
    let target = line.strip_prefix("     Running ")?;
    let binary = match target.rsplit_once(" (") {
        Some((file, _)) if !file.starts_with("unittests") => return Some(file.into()),
        Some((_, binary)) => binary,
        // With `--verbose`, the command is shown.
        None => target.split(' ').find(|word| word.contains("/deps/"))?,
    };
    Some(binary.rsplit('/').next()?.rsplit_once('-')?.0.into())
}
