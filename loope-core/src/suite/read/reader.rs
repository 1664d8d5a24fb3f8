//! Gathers the results of one runner, or of all that a check started.

use std::io::BufRead;

use super::error::ReadError;
use super::format::Format;
use super::lines;
use super::run::Run;
use crate::suite::results::{Results, Status};

/// Reads the results in one runner's output or report.
pub fn read(format: Format, input: impl BufRead) -> Result<Results, ReadError> {
    read_all(format, [input])
}

/// Reads several outputs or reports as one suite, such as Maven's report for each class.
pub fn read_all(
    format: Format,
    inputs: impl IntoIterator<Item = impl BufRead>,
) -> Result<Results, ReadError> {
    let mut reader = Reader::new(&|name| name.into());
    for mut input in inputs {
        reader.enter(format.runner(), 0, |run| format.parse(&mut input, run))?;
    }
    let results = reader.finish();
    if results.endings.too_many { Err(ReadError::TooLarge) } else { Ok(results) }
}

/// Gathers what the probes, the shims and the JUnit reports of one check hold. An input that cannot
/// be read to its end counts as a runner that did not finish.
pub struct Reader<'a> {
    results: Results,
    /// Takes out of a name what must not be stored: secrets, and the workspace's path.
    clean: &'a dyn Fn(&str) -> String,
    /// How many of the results came from probes and shims.
    probed: usize,
}

impl<'a> Reader<'a> {
    /// A reader that passes each test's name and group through `clean`.
    pub fn new(clean: &'a dyn Fn(&str) -> String) -> Self {
        Self { results: Results::default(), clean, probed: 0 }
    }

    /// Reads the file called `name` in the folder that `LOOPE_TESTS` named, if it holds results.
    /// `end` is the text of the file with `.end` after that name, in which a shim says how its
    /// runner ended.
    pub fn left_by_a_probe(&mut self, name: &str, input: &mut dyn BufRead, end: Option<&str>) {
        // `enter` has counted an error as an unfinished runner.
        let _ = match name.split('.').collect::<Vec<_>>()[..] {
            [_, "lines"] => self.enter("", 0, |run| lines::read(input, run)),
            ["cargo", _] => self.left_by_a_shim(Format::CargoTest, input, end),
            ["nextest", _] => self.left_by_a_shim(Format::Nextest, input, end),
            ["go", _] => self.left_by_a_shim(Format::GoTest, input, end),
            _ => return,
        };
        self.probed = self.results.len();
    }

    fn left_by_a_shim(
        &mut self,
        format: Format,
        input: &mut dyn BufRead,
        end: Option<&str>,
    ) -> Result<(), ReadError> {
        let (code, how) = end.and_then(|end| end.trim().split_once(' ')).unwrap_or_default();
        self.enter(format.runner(), 0, |run| {
            let parsed = format.parse(input, run);
            run.is_finished &= !code.is_empty();
            run.failed_otherwise |= !matches!(code, "" | "0") && !run.has_failures;
            run.went_on = how == "went_on";
            parsed
        })
    }

    /// Reads a JUnit report, after all that the probes left. If a probe has already told of the
    /// report's first test, the whole report is passed over.
    pub fn report(&mut self, input: &mut dyn BufRead) {
        let format = Format::Junit;
        // `enter` has counted an error as an unfinished runner.
        let _ = self.enter(format.runner(), self.probed, |run| format.parse(input, run));
    }

    /// Enters one run of a runner, unless its first test is among the first `known` results.
    fn enter(
        &mut self,
        runner: &str,
        known: usize,
        parse: impl FnOnce(&mut Run) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        let Self { results, clean, .. } = self;
        let mut is_repeat = None;
        let mut add = |status: Status, group: &str, name: &str| {
            if !*is_repeat.get_or_insert_with(|| is_among_first(known, results, name)) {
                results.add(status, &clean(group), &clean(name));
            }
        };
        let mut run = Run::new(runner, &mut add);
        let parsed = parse(&mut run);
        run.is_finished &= parsed.is_ok();
        let Run { runner, has_failures, is_finished, failed_otherwise, went_on, .. } = run;
        if is_repeat == Some(true) {
            return parsed;
        }
        let endings = &mut results.endings;
        if !runner.is_empty() {
            endings.runners.insert(runner);
        }
        endings.unfinished += u32::from(!is_finished);
        // A runner that was made to exit with 0 must show the failing tests that this covered up.
        let hides_a_failure = went_on && !(has_failures && is_finished);
        endings.failed_otherwise |= failed_otherwise || hides_a_failure;
        endings.held_back |= has_failures && !went_on;
        parsed
    }

    /// All that was read.
    pub fn finish(self) -> Results {
        self.results.sorted()
    }
}

/// Whether one of the first `count` results is of the test that a report calls `name`.
fn is_among_first(count: usize, results: &Results, name: &str) -> bool {
    // Reporters join a test's name and those of its suites each in their own way.
    let words = |name: &str| name.replace(" > ", " ").replace("::", " ");
    let name = format!(" {}", words(name).trim());
    (0..count).any(|at| format!(" {}", words(results.parts(at).1)).ends_with(&name))
}
