//! Gathers the results of all the runners that one check started.

use std::io::BufRead;

use super::run::Run;
use super::{cargo, go, junit, lines, nextest};
use crate::suite::results::{JUNIT, Results, Status};

type Parser = fn(&mut dyn BufRead, &mut Run);

pub struct Reader<'a> {
    results: Results,
    /// Takes out of a name what must not be stored: secrets, and the workspace's path.
    clean: &'a dyn Fn(&str) -> String,
    /// How many of the results came from probes and shims.
    probed: usize,
}

impl<'a> Reader<'a> {
    pub fn new(clean: &'a dyn Fn(&str) -> String) -> Self {
        Self { results: Results::default(), clean, probed: 0 }
    }

    /// Reads the file called `name` in the folder that `LOOPE_TESTS` named, if it holds results.
    /// `end` is the text of the file with `.end` after that name, in which a shim says how its
    /// runner ended.
    pub fn left_by_a_probe(&mut self, name: &str, input: &mut dyn BufRead, end: Option<&str>) {
        let (runner, parser): (_, Parser) = match name.split('.').collect::<Vec<_>>()[..] {
            [_, "lines"] => ("", lines::read),
            ["cargo", _] => ("cargo test", cargo::read),
            ["nextest", _] => ("nextest", nextest::read),
            ["go", _] => ("go test", go::read),
            _ => return,
        };
        self.read(runner, &|_| false, |run| {
            parser(input, run);
            if !runner.is_empty() {
                let (code, how) =
                    end.and_then(|end| end.trim().split_once(' ')).unwrap_or_default();
                run.is_finished &= !code.is_empty();
                run.failed_otherwise |= !matches!(code, "" | "0") && !run.has_failures;
                run.went_on = how == "went_on";
            }
        });
        self.probed = self.results.len();
    }

    /// Reads a JUnit report, after all that the probes left. One of the same tests is passed over.
    pub fn report(&mut self, input: &mut dyn BufRead) {
        let probed = self.probed;
        let is_known = |(results, name): (&Results, &str)| {
            // Reporters join a test's name and those of its suites each in their own way.
            let words = |name: &'_ str| name.replace(" > ", " ").replace("::", " ");
            let name = format!(" {}", words(name).trim());
            (0..probed).any(|at| format!(" {}", words(results.parts(at).1)).ends_with(&name))
        };
        self.read(JUNIT, &is_known, |run| junit::read(input, run));
    }

    /// Nothing is entered if the first result `is_known`.
    fn read(
        &mut self,
        runner: &str,
        is_known: &dyn Fn((&Results, &str)) -> bool,
        parse: impl FnOnce(&mut Run),
    ) {
        let (Self { results, clean, .. }, mut is_repeat) = (self, None);
        let mut add = |status: Status, group: &str, name: &str| {
            if !*is_repeat.get_or_insert_with(|| is_known((results, name))) {
                results.add(status, &clean(group), &clean(name));
            }
        };
        let (has_failures, is_finished, failed_otherwise, went_on) = Default::default();
        let runner = runner.into();
        let mut run =
            Run { add: &mut add, runner, has_failures, is_finished, failed_otherwise, went_on };
        parse(&mut run);
        let Run { runner, has_failures, is_finished, failed_otherwise, went_on, .. } = run;
        if is_repeat != Some(true) {
            let endings = &mut results.endings;
            endings.runners.extend(Some(runner).filter(|runner| !runner.is_empty()));
            endings.unfinished += u32::from(!is_finished);
            endings.failed_otherwise |=
                failed_otherwise || went_on && !(has_failures && is_finished);
            endings.held_back |= has_failures && !went_on;
        }
    }

    pub fn finish(self) -> Results {
        self.results.sorted()
    }
}
