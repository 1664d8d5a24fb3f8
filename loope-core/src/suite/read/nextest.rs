//! What `cargo nextest run` prints, on both streams.

use std::io::BufRead;

use super::error::ReadError;
use super::run::{Run, each_line};
use crate::suite::results::Status;

/// A line's first word ends in this column. Tests' own output is indented, and so does not.
const WIDTH: usize = 12;

pub(super) fn read(input: &mut dyn BufRead, run: &mut Run) -> Result<(), ReadError> {
    // A run that a test started shows whole, if output is not captured.
    let mut open = 0_usize;
    let mut has_begun = false;
    each_line(input, |line| {
        let Some((word, rest)) = line.split_at_checked(WIDTH) else { return };
        match word.trim_start() {
            "Starting" => {
                open += 1;
                has_begun = true;
            }
            "Summary" => open = open.saturating_sub(1),
            word => {
                // The failures are listed again after the summary, which follows their last try.
                let status = match word.rsplit(' ').next() {
                    Some("PASS" | "LEAK") if open == 1 => Status::Passed,
                    Some("FLAKY" | "SLOW" | "SKIP" | "LEAK" | "PASS") => return,
                    _ if has_begun && open == 0 && !word.starts_with("FLAKY") => Status::Failed,
                    _ => return,
                };
                if let Some((binary, name)) = test_of(rest) {
                    run.test(status, binary, name);
                }
            }
        }
    })?;
    run.is_finished = open == 0;
    Ok(())
}

/// From ` [   0.004s] (1/2) calc tests::one`. Older versions have no count.
fn test_of(rest: &str) -> Option<(&str, &str)> {
    let (_, test) = rest.strip_prefix(" [")?.split_once("] ")?;
    let counted = test.strip_prefix('(').and_then(|test| test.split_once(") "));
    let (binary, name) = counted.map_or(test, |(_, test)| test).trim_start().split_once(' ')?;
    Some((binary, name.trim_start()))
}
