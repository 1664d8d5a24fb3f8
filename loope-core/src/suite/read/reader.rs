//! Gathers the results of one runner, or of all that a check started.

use std::io::BufRead;

use super::error::ReadError;
use super::folders::Folders;
use super::format::Format;
use super::lines;
use super::repeats::Probed;
use super::run::{MOST_SILENT, Run};
use crate::suite::results::{Results, Status};
use crate::text::one_line;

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
        reader.enter(format.runner(), |run| format.parse(&mut input, run))?;
    }
    let results = reader.finish();
    if results.endings.too_many { Err(ReadError::TooLarge) } else { Ok(results) }
}

/// Gathers what the probes, the shims and the JUnit reports of one check hold. An input that cannot
/// be read to its end counts as a runner that did not finish.
pub struct Reader<'a> {
    results: Results,
    /// Takes the secrets out of a name.
    mask: &'a dyn Fn(&str) -> String,
    folders: Folders,
    /// Set once the reports have begun.
    probed: Option<Probed>,
}

impl<'a> Reader<'a> {
    /// A reader that passes each test's name and group through `mask`.
    pub fn new(mask: &'a dyn Fn(&str) -> String) -> Self {
        Self { results: Results::default(), mask, folders: Folders::default(), probed: None }
    }

    /// For a check that ran in these `folders`, whose paths then appear in no id.
    pub fn within(self, folders: Folders) -> Self {
        Self { folders, ..self }
    }

    /// Reads the file called `name` in the folder that the probes report to, if it holds results.
    /// The files of one runner must come in the order of their numbers.
    ///
    /// `end` is the text of the file with `.end` after that name, which a shim writes:
    ///
    /// ```text
    /// in FOLDER
    /// own_harness BINARY
    /// EXIT_CODE as_is | went_on
    /// ```
    pub fn left_by_a_probe(&mut self, name: &str, input: &mut dyn BufRead, end: Option<&str>) {
        // `enter` has counted an error as an unfinished runner.
        let _ = match name.split('.').collect::<Vec<_>>()[..] {
            [_, "lines"] => self.enter("", |run| lines::read(input, run)),
            ["cargo", _] => self.left_by_a_shim(Format::CargoTest, input, end),
            ["nextest", _] => self.left_by_a_shim(Format::Nextest, input, end),
            ["go", _] => self.left_by_a_shim(Format::GoTest, input, end),
            _ => return,
        };
    }

    fn left_by_a_shim(
        &mut self,
        format: Format,
        input: &mut dyn BufRead,
        end: Option<&str>,
    ) -> Result<(), ReadError> {
        self.enter(format.runner(), |run| {
            let mut exit_code = None;
            for line in end.unwrap_or_default().lines().filter_map(|line| line.split_once(' ')) {
                match line {
                    // A package's import path says where it is.
                    ("in", _) if format == Format::GoTest => {}
                    ("in", folder) => run.folder = folder.into(),
                    ("own_harness", binary) => run.own_harnesses.push(binary.into()),
                    (code, how) => {
                        exit_code = Some(code);
                        run.went_on = how == "went_on";
                    }
                }
            }
            let parsed = format.parse(input, run);
            run.is_finished &= exit_code.is_some();
            run.failed_otherwise |= exit_code.is_some_and(|code| code != "0") && !run.has_failures;
            parsed
        })
    }

    /// Reads a JUnit report, after all that the probes left. It passes over the tests that a probe
    /// has told of.
    pub fn report(&mut self, input: &mut dyn BufRead) {
        self.probed.get_or_insert_with(|| Probed::of(&self.results));
        let format = Format::Junit;
        // `enter` has counted an error as an unfinished runner.
        let _ = self.enter(format.runner(), |run| format.parse(input, run));
    }

    /// Enters one run of a runner.
    fn enter(
        &mut self,
        runner: &str,
        parse: impl FnOnce(&mut Run) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        let Self { results, mask, folders, probed } = self;
        let mut only_repeats = None;
        let mut add = |status: Status, folder: &str, group: &str, name: &str| {
            let group = mask(&folders.group(folder, group));
            let name = mask(&folders.without_paths(name));
            let is_repeat =
                probed.as_ref().is_some_and(|it| it.has(results, status, &group, &name));
            *only_repeats.get_or_insert(true) &= is_repeat;
            if !is_repeat {
                results.add(status, &group, &name);
            }
            !is_repeat
        };
        let mut run = Run::new(runner, &mut add);
        let parsed = parse(&mut run);
        run.is_finished &= parsed.is_ok();
        let Run { runner, silent, has_failures, is_finished, failed_otherwise, went_on, .. } = run;
        if only_repeats == Some(true) {
            return parsed;
        }
        let endings = &mut results.endings;
        if !runner.is_empty() {
            endings.runners.insert(runner);
        }
        let room = MOST_SILENT.saturating_sub(endings.silent.len());
        let silent = silent.iter().take(room).map(|group| mask(&folders.group("", group)));
        endings.silent.extend(silent.map(|group| one_line(&group, 400)));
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
