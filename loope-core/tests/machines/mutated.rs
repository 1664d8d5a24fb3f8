//! A check for work with mutants.
//!
//! An edit whose word has `sums` writes three functions, `one`, `two` and `three`, each of which can
//! take a fault. The base has the tests `old_1` to `old_6`, and the work adds `new`. With `mended`
//! in the word, that fails with any fault.

use std::time::Duration;

use loope_core::host::{Exit, Listen, Output};
use loope_core::suite::Results;
use loope_core::suite::probes::Reader;
use serde_json::json;

use crate::host::Tree;

pub(crate) const CHECK: &str = "run the tests of the sums";
pub(crate) const FILE: &str = "sums.py";
pub(crate) const SOURCE: &str = "def one(x):\n    return x + 1\n\n\ndef two(x):\n    return x * 2\n\n\n\
                                 def three(x):\n    return x == 3\n";
const FUNCTIONS: [&str; 3] = ["one", "two", "three"];

/// What a fault in a function does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Effect {
    #[default]
    Nothing,
    Fails(&'static str),
    /// An old test fails by chance, the first time.
    Flakes,
    DoesNotLoad,
    /// A linter refuses it, but not its fallback, which no test notices.
    IsRefused,
    Hangs,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Sums {
    pub effects: [Effect; 3],
    pub test_ms: u64,
    /// What a tree takes to build, unless an implementer has left it.
    pub build_ms: u64,
    /// `new` needs what an old test sets up.
    pub fails_alone: bool,
    /// Nothing loads outside the checkout.
    pub needs_the_checkout: bool,
    /// The faulty function, or `work`, and how many tests were asked for, of each try for the mutants.
    pub tries: Vec<(&'static str, usize)>,
    pub spent_ms: u64,
}

impl Sums {
    pub(crate) fn run(
        &mut self,
        tree: &Tree,
        is_the_checkout: bool,
        listen: &mut Listen,
    ) -> (Output, Results) {
        let Listen::Tests(watch) = listen else { panic!("a check is watched") };
        let source = tree.get(FILE);
        let mut functions =
            source.map_or(SOURCE, String::as_str).split("def ").zip(SOURCE.split("def "));
        let faulty = functions.position(|(now, sound)| now != sound).map(|at| at.max(1) - 1);
        let effect = match faulty {
            _ if self.needs_the_checkout && !is_the_checkout => Effect::DoesNotLoad,
            Some(_) if tree["data.txt"].contains("mended") => Effect::Fails("new"),
            Some(function) => self.effects[function],
            None => Effect::Nothing,
        };
        let has_met_all_tests = faulty.is_some_and(|at| self.tries.contains(&(FUNCTIONS[at], 0)));
        let effect = match effect {
            Effect::Flakes if !has_met_all_tests => Effect::Fails("old_1"),
            Effect::IsRefused if source.is_some_and(|it| !it.contains("raise")) => {
                Effect::DoesNotLoad
            }
            other => other,
        };
        let mut tests = Vec::from_iter((1..=6).map(|number| format!("old_{number}")));
        tests.extend(source.map(|_| "new".into()));
        let is_asked =
            |test: &String| watch.only.iter().any(|id| id.ends_with(&format!("::{test}")));
        tests.retain(|test| watch.only.is_empty() || is_asked(test));

        let is_a_try = watch.time_limit.is_some() || watch.is_timed;
        let mut elapsed = Duration::from_millis(if is_a_try { self.build_ms } else { 0 });
        let mut lines = vec![json!(["begin", "sim"])];
        let mut exit = Exit::Code(0);
        if effect == Effect::DoesNotLoad {
            lines.push(json!(["failed", "t.py", ""]));
            exit = Exit::Code(2);
            tests.clear();
        }
        for test in &tests {
            elapsed += Duration::from_millis(self.test_ms);
            let is_alone = test == "new" && self.fails_alone && tests.len() == 1;
            let fails = is_alone || matches!(effect, Effect::Fails(name) if name == test);
            lines.push(json!([if fails { "failed" } else { "passed" }, "t.py", test]));
            if fails {
                exit = Exit::Code(1);
                break;
            }
        }
        lines.push(json!(["end", "as_is"]));
        if let Some(limit) = watch.time_limit.filter(|it| effect == Effect::Hangs || elapsed > *it)
        {
            (exit, elapsed) = (Exit::TimedOut, limit);
            lines.truncate(1);
        }
        if is_a_try {
            self.tries.push((faulty.map_or("work", |at| FUNCTIONS[at]), watch.only.len()));
            self.spent_ms += elapsed.as_millis() as u64;
        }

        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        let mut reader = Reader::new(&|name| name.into());
        reader.left_by_a_probe("1.lines", &mut text.as_bytes(), None);
        let mut output = Output::new(exit, "output".into());
        output.elapsed = elapsed;
        (output, reader.finish())
    }
}
