//! Keeping a job's output in memory, within bounds.

use std::io;

use super::{Ending, Finished, Flow, Watcher};

const STDERR_TAIL: usize = 64 * 1024;

/// A finished job and its output.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Captured {
    /// How it ended.
    pub finished: Finished,
    /// Its standard output, up to the limit.
    pub stdout: Vec<u8>,
    /// The last 64 KiB of its standard error.
    pub stderr: Vec<u8>,
}

pub(super) struct Collector {
    limit: usize,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Collector {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, stdout: Vec::new(), stderr: Vec::new() }
    }

    pub(super) fn finish(self, mut finished: Finished) -> Captured {
        if finished.ending == Ending::Stopped {
            finished.ending = Ending::OutputLimit;
        }
        Captured { finished, stdout: self.stdout, stderr: self.stderr }
    }
}

impl Watcher for Collector {
    fn stdout(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        let room = self.limit - self.stdout.len();
        self.stdout.extend_from_slice(&bytes[..bytes.len().min(room)]);
        Ok(if bytes.len() > room { Flow::Stop } else { Flow::Continue })
    }

    fn stderr(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        self.stderr.extend_from_slice(bytes);
        self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_TAIL));
        Ok(Flow::Continue)
    }
}
