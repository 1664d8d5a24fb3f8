//! Whether a script examines a command's output.
//!
//! In `./app | grep -q 42`, `./app` is the code under test, which the work is free to change. In
//! `./ci.sh | tee log` the output is only shown, so `ci.sh` is what judges the work.

use super::shell::ShellCommand;
use super::wrappers::unwrapped;
use crate::text::files::is_in;

/// Programs that show, keep or delete output without judging it.
const PASSIVE_PROGRAMS: &str = "tee cat tail head ts less more rm";
/// How many later commands are searched for one that takes the output.
const MOST_COMMANDS_AHEAD: usize = 50;

/// Whether one of the `later` commands takes the output of `command` and does more than show it.
pub(super) fn is_examined(command: &ShellCommand, later: &[ShellCommand]) -> bool {
    let later = &later[..later.len().min(MOST_COMMANDS_AHEAD)];
    if command.is_piped {
        return rest_of_pipeline(later).iter().any(|reader| !is_passive(reader));
    }
    let Some(file) = &command.output_file else { return false };
    later.iter().any(|reader| examines_file(reader, file))
}

/// The commands up to and including the first whose output is not piped on.
fn rest_of_pipeline(later: &[ShellCommand]) -> &[ShellCommand] {
    match later.iter().position(|command| !command.is_piped) {
        Some(last) => &later[..=last],
        None => later,
    }
}

/// True for `diff out expected`, `cat out | grep 42` and `test "$(cat out)" = 42`. False for a
/// plain `cat out`.
fn examines_file(reader: &ShellCommand, file: &String) -> bool {
    if reader.captured.iter().any(|inner| inner.words.contains(file)) {
        return true;
    }
    reader.words.contains(file) && (reader.is_piped || !is_passive(reader))
}

fn is_passive(command: &ShellCommand) -> bool {
    unwrapped(&command.words).first().is_some_and(|program| is_in(program, PASSIVE_PROGRAMS))
}
