//! What the probes for Python and Node write: a JSON list of strings on each line.
//!
//! ```text
//! ["begin", RUNNER]
//! ["in", FOLDER]
//! ["passed" | "failed" | "skipped", GROUP, NAME]
//! ["end", "as_is" | "went_on" | "went_on_despite"]
//! ```
//!
//! The groups after `in` are relative to that folder.
//!
//! With `went_on`, the runner exits with 0 although tests failed. With `went_on_despite`, it does
//! so although something else is wrong, such as too little coverage.

use std::io::BufRead;

use super::error::ReadError;
use super::run::{Run, each_line};
use crate::suite::results::Status;
use crate::text::one_line;

pub(super) fn read(input: &mut dyn BufRead, run: &mut Run) -> Result<(), ReadError> {
    each_line(input, |line| {
        // JavaScript and Python can write half of a surrogate pair, which no Rust string holds.
        let parse = |line: &str| serde_json::from_str::<Vec<String>>(line);
        let words = parse(line).or_else(|_| parse(&line.replace("\\ud", "ud"))).unwrap_or_default();
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["begin", runner] => run.runner = one_line(runner, 20),
            ["in", folder] => run.folder = folder.into(),
            ["passed", group, name] => run.test(Status::Passed, group, name),
            ["failed", group, name] => run.test(Status::Failed, group, name),
            ["skipped", group, name] => run.test(Status::Skipped, group, name),
            ["end", how] => {
                run.is_finished = true;
                run.went_on = how != "as_is";
                run.failed_otherwise |= how == "went_on_despite";
            }
            // The line was too long to read.
            _ => run.failed_otherwise |= line.starts_with("[\"failed\""),
        }
    })
}
