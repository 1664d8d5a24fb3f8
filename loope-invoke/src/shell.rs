//! Checks, setup and other commands that a project configures.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use loope_core::excerpt::Excerpter;
use loope_core::run::CheckResult;
use loope_core::secrets::MaskStream;
use loope_core::text::bytes_text;

use crate::error::Result;
use crate::process::{Ending, Flow, Watcher};
use crate::session::{Files, Session};

pub(crate) const STEP_OUTPUT_LIMIT: u64 = 1 << 30;
const EXCERPT_BYTES: usize = 12 * 1024;

/// How a process ended, for a person.
pub(crate) fn ending_text(
    ending: Ending,
    timeout: Option<Duration>,
    idle: Option<Duration>,
) -> String {
    let seconds = |limit: Option<Duration>| limit.unwrap_or_default().as_secs_f64();
    match ending {
        Ending::Exited(code) => format!("exit {code}"),
        Ending::Signalled(signal) => format!("killed by signal {signal}"),
        Ending::TimedOut => format!("timed out after {}s", seconds(timeout)),
        Ending::Idle => format!("timed out after {}s without any output", seconds(idle)),
        Ending::OutputLimit => format!("printed more than {}", bytes_text(STEP_OUTPUT_LIMIT)),
        Ending::Lingered | Ending::Stopped | Ending::Cancelled => "interrupted".into(),
    }
}

impl Session<'_> {
    /// Runs `command` with `sh`, keeping its output in `output.log`. `None` if it was interrupted.
    pub(crate) fn shell(
        &self,
        command: &str,
        dir: &Path,
        files: &Files,
    ) -> Result<Option<CheckResult>> {
        self.shell_with(command, dir, files, &mut |_| {})
    }

    /// Like `shell`, and hands standard output to `stdout` too.
    pub(crate) fn shell_with(
        &self,
        command: &str,
        dir: &Path,
        files: &Files,
        stdout: &mut dyn FnMut(&[u8]),
    ) -> Result<Option<CheckResult>> {
        let (secrets, timeout) = (&self.project.secrets, self.settings.command_timeout());
        let job = self.job("/bin/sh", dir).args(["-c", &secrets.unmask(command)]);
        // Python trusts its cached code for a whole second, in which a gate may swap the source.
        let job = job.timeout(timeout).env("PYTHONDONTWRITEBYTECODE", "1");
        let name = files.name("output.log");
        let mut log = Log {
            file: files.dir.create(&name)?,
            excerpter: Excerpter::new(EXCERPT_BYTES),
            masks: [secrets.stream(), secrets.stream()],
            stdout,
        };
        let ending = self.project.world.supervisor.run(job, &mut log)?.ending;
        let excerpt = log.finish().map_err(|error| files.dir.failed(&name, error))?;
        let passed = ending == Ending::Exited(0);
        Ok((ending != Ending::Cancelled).then(|| CheckResult {
            command: command.into(),
            passed,
            cannot_start: matches!(ending, Ending::Exited(126 | 127)),
            ending: ending_text(ending, timeout, self.settings.silence_timeout()),
            excerpt: if passed { String::new() } else { excerpt },
        }))
    }
}

struct Log<'a> {
    file: File,
    excerpter: Excerpter,
    masks: [MaskStream; 2],
    stdout: &'a mut dyn FnMut(&[u8]),
}

impl Log<'_> {
    fn take(&mut self, stream: usize, bytes: &[u8]) -> io::Result<Flow> {
        let masked = self.masks[stream].push(bytes);
        self.excerpter.push(masked);
        self.file.write_all(masked).map(|()| Flow::Continue)
    }

    fn finish(mut self) -> io::Result<String> {
        for rest in self.masks.each_mut().map(MaskStream::finish) {
            self.excerpter.push(&rest);
            self.file.write_all(&rest)?;
        }
        Ok(self.excerpter.finish())
    }
}

impl Watcher for Log<'_> {
    fn stdout(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        (self.stdout)(bytes);
        self.take(0, bytes)
    }

    fn stderr(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        self.take(1, bytes)
    }
}
