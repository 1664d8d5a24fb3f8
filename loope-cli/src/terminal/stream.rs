//! Standard output and standard error, and their colours.

use std::env;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::sync::OnceLock;

use clap::ColorChoice;
use clap::builder::styling::{AnsiColor, Style};

use crate::failure::{Failure, Result};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();
pub(crate) const ATTENTION: Style = AnsiColor::Yellow.on_default();
pub(crate) const COMMAND: Style = AnsiColor::Cyan.on_default();

pub(super) static COLOUR: OnceLock<ColorChoice> = OnceLock::new();
pub(super) static STDOUT_ERROR: OnceLock<io::Error> = OnceLock::new();

/// The first choice that is not left open holds.
pub(crate) fn set_colour(choice: ColorChoice) {
    if choice != ColorChoice::Auto {
        let _ = COLOUR.set(choice);
    }
}

/// Fails if a result could not be saved. A reader that went away has lost nothing.
pub(crate) fn check_stdout() -> Result<()> {
    let reader_left = |error: &io::Error| {
        error.kind() == ErrorKind::BrokenPipe
            || error.raw_os_error() == Some(rustix::io::Errno::IO.raw_os_error())
    };
    match STDOUT_ERROR.get().filter(|error| !reader_left(error)) {
        Some(error) => Err(Failure::new(format!("cannot write to stdout: {error}"))),
        None => Ok(()),
    }
}

/// Whether the shell has given `terminal` to another job.
pub(super) fn in_background(terminal: impl AsFd) -> bool {
    rustix::termios::tcgetpgrp(terminal).is_ok_and(|job| job != rustix::process::getpgrp())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    /// Results.
    Out,
    /// Progress, warnings and errors.
    Err,
}

impl Stream {
    /// Whether it is a terminal that can move its cursor.
    pub(crate) fn is_live(self) -> bool {
        let is_terminal = match self {
            Self::Out => io::stdout().is_terminal(),
            Self::Err => io::stderr().is_terminal(),
        };
        is_terminal && env::var_os("TERM").is_some_and(|term| term != "dumb")
    }

    pub(crate) fn has_colour(self) -> bool {
        match COLOUR.get() {
            Some(ColorChoice::Always) => true,
            Some(ColorChoice::Never) => false,
            _ => self.is_live() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        }
    }

    /// Its columns, if it is a terminal.
    pub(crate) fn width(self) -> Option<usize> {
        let size = match self {
            Self::Out => rustix::termios::tcgetwinsize(io::stdout()),
            Self::Err => rustix::termios::tcgetwinsize(io::stderr()),
        };
        size.ok().map(|size| size.ws_col.into()).filter(|&columns| columns > 0)
    }

    /// Writes text that is safe as it is, and returns whether anyone is still reading.
    pub(crate) fn write(self, safe: &str) -> bool {
        let send = |to: &mut dyn Write| to.write_all(safe.as_bytes()).and_then(|()| to.flush());
        match self {
            Self::Out => send(&mut io::stdout().lock()).map_err(|e| STDOUT_ERROR.set(e)).is_ok(),
            Self::Err => send(&mut io::stderr().lock()).is_ok(),
        }
    }
}
