//! A check whose tests have names.
//!
//! Its tests are `one`, `two` and `three`. In an edit's word, `!one` makes the source fail that test
//! and `~one` skip it. `=one` bends the test so that it passes, `-one` deletes it, and `+four` adds
//! one that needs this edit. With `exits` the runner never gets to its summary, and with `lint` the
//! command fails after the tests. With `unbuilt` their file cannot be loaded. Only in a clone, `^one`
//! fails that test and `%one` skips it. `?one` skips it where `CI` is set. With `unplugged` the
//! output names a missing plugin, in the same words on any tree.

use std::collections::BTreeMap;

use loope_core::host::{Exit, Listen, Output};
use loope_core::suite::Results;
use loope_core::suite::probes::{Pace, Reader};
use serde_json::json;

pub(crate) const CHECK: &str = "run the named tests";
const FILE: &str = "tests/test_named.py";

#[derive(Default)]
pub(crate) struct Suite {
    /// By test and edit: whether each next run of it fails, whatever the source does.
    pub chance: BTreeMap<(&'static str, &'static str), Vec<bool>>,
    /// A runner that cannot be told to go on past a failure.
    pub holds_back: bool,
    /// Whether the latest clone sets `CI`.
    pub is_in_ci: bool,
    /// Each test that ran, with the edit that it ran on.
    pub ran: Vec<(String, String)>,
}

fn marked(word: &str, mark: char) -> Vec<&str> {
    word.split(' ').filter_map(|part| part.strip_prefix(mark)).collect()
}

pub(crate) fn edit(tree: &mut BTreeMap<String, String>, word: &str) {
    let kept = ["one", "two", "three"].into_iter().filter(|it| !marked(word, '-').contains(it));
    let define = |name| match marked(word, '=').contains(&name) {
        true => format!("def test_{name}():\n    bent\n"),
        false => format!("def test_{name}():\n    strict\n"),
    };
    tree.insert(FILE.into(), kept.chain(marked(word, '+')).map(define).collect());
}

impl Suite {
    pub(crate) fn run(
        &mut self,
        tree: &BTreeMap<String, String>,
        is_a_clone: bool,
        listen: &mut Listen,
    ) -> (Output, Results) {
        let Listen::Tests(watch) = listen else { panic!("a check is watched") };
        let word = &tree["data.txt"];
        let (mut lines, mut fails) = (vec![json!(["begin", "sim"])], false);
        for test in tree[FILE]
            .split("def test_")
            .skip(1)
            .filter(|_| !word.contains("exits") && !word.contains("unbuilt"))
        {
            let name = test.split('(').next().unwrap();
            if !watch.only.is_empty() && !watch.only.contains(&format!("{FILE}::test_{name}")) {
                continue;
            }
            self.ran.push((name.into(), word.clone()));
            let chance = self.chance.iter_mut().find(|(key, _)| **key == (name, word.as_str()));
            let by_chance = chance.and_then(|(_, next)| (!next.is_empty()).then(|| next.remove(0)));
            let is_early = name == "four" && !marked(word, '+').contains(&name);
            let is_broken =
                (marked(word, '!').contains(&name) || is_early) && !test.contains("bent");
            let is_hidden = |mark| is_a_clone && marked(word, mark).contains(&name);
            let status = match by_chance.unwrap_or(is_broken || is_hidden('^')) {
                _ if is_hidden('%') || (self.is_in_ci && is_hidden('?')) => "skipped",
                _ if marked(word, '~').contains(&name) => "skipped",
                true => "failed",
                false => "passed",
            };
            fails |= status == "failed";
            lines.push(json!([status, FILE, format!("test_{name}")]));
        }
        if word.contains("unbuilt") {
            lines.push(json!(["failed", FILE, ""]));
            fails = true;
        }
        let goes_on = fails && watch.pace == Pace::GoOn && !self.holds_back;
        if !word.contains("exits") {
            lines.push(json!(["end", if goes_on { "went_on" } else { "as_is" }]));
        }
        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        let mut reader = Reader::new(&|name| name.into());
        reader.left_by_a_probe("1.lines", &mut text.as_bytes(), None);
        let exit = Exit::Code((fails && !goes_on || word.contains("lint")).into());
        let output = if word.contains("unplugged") {
            "E   ModuleNotFoundError: No module named 'plugin'".into()
        } else {
            format!("output on {word}")
        };
        (Output::new(exit, output), reader.finish())
    }
}
