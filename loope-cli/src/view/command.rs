//! The commands that run beside a run's steps, such as `setup`.

use loope_invoke::record::CommandRecord;
use loope_invoke::text::one_line;

use super::time;
use crate::terminal::Line;

const LONGEST_COMMAND: usize = 40;

/// `fresh clone: cargo test`.
pub(crate) fn name(command: &CommandRecord) -> Line {
    Line::new()
        .plain(&command.purpose)
        .plain(": ")
        .plain(one_line(&command.command, LONGEST_COMMAND))
}

/// The command with how it ended. It gets no tick or cross, since a gate may want it to fail.
pub(crate) fn summary(command: &CommandRecord) -> Line {
    let details = format!("  {} · {}", command.ending, time::span(command.elapsed_ms));
    Line::new().dim("·    ").then(name(command)).dim(details)
}
