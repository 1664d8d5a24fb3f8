//! The lines in which whoever waits for a job's program tells the supervisor about it.

use std::io::{PipeWriter, Write};

use super::Ending;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Report {
    /// The program could not be started, with this `errno`.
    Refused(i32),
    Exited(i32),
    Signalled(i32),
    /// From a keeper: no process of the job is left.
    Gone,
}

impl Report {
    pub(super) fn of_status(code: Option<i32>, signal: Option<i32>) -> Option<Self> {
        code.map(Self::Exited).or(signal.map(Self::Signalled))
    }

    pub(super) fn ending(self) -> Option<Ending> {
        match self {
            Self::Exited(code) => Some(Ending::Exited(code)),
            Self::Signalled(signal) => Some(Ending::Signalled(signal)),
            Self::Refused(_) | Self::Gone => None,
        }
    }

    /// One short write, which a pipe never splits.
    pub(super) fn send(self, mut pipe: &PipeWriter) {
        let line = match self {
            Self::Refused(errno) => format!("refused {errno}\n"),
            Self::Exited(code) => format!("exited {code}\n"),
            Self::Signalled(signal) => format!("signalled {signal}\n"),
            Self::Gone => "gone\n".to_owned(),
        };
        // If the supervisor has died, nobody needs to know.
        let _ = pipe.write_all(line.as_bytes());
    }

    pub(super) fn parse(line: &str) -> Option<Self> {
        match line.split_once(' ') {
            Some(("refused", errno)) => errno.parse().ok().map(Self::Refused),
            Some(("exited", code)) => code.parse().ok().map(Self::Exited),
            Some(("signalled", signal)) => signal.parse().ok().map(Self::Signalled),
            _ => (line == "gone").then_some(Self::Gone),
        }
    }
}
