//! Checks, setup, `notify` and other commands for `sh`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::time::Duration;

use loope_core::host::exit_text;
use loope_core::host::{Exit, Output};
use loope_core::project::{Ended, notification};
use loope_core::sandbox::Occupant;
use loope_core::text::excerpt::Excerpter;
use loope_core::text::one_line;
use loope_core::text::secrets::MaskStream;
use loope_store::steps::StepFiles;

use super::state::Session;
use crate::error::Result;
use crate::process::{Finished, Flow, Watcher};
use crate::system::Site;

const EXCERPT_BYTES: usize = 12 * 1024;
const SEARCHED_BYTES: u64 = 256 * 1024;
const NOTIFY_TIMEOUT: Duration = Duration::from_secs(30);

impl Session<'_> {
    /// Runs `command`, keeps its output in `output.log`, and hands standard output to `stdout`
    /// too.
    pub(crate) fn shell(
        &self,
        command: &str,
        site: &Site,
        files: &StepFiles,
        stdout: &mut dyn FnMut(&[u8]),
    ) -> Result<Output> {
        self.shell_within(self.settings.command_timeout(), command, site, files, stdout)
    }

    /// The same, with another `timeout` than that of the settings.
    pub(crate) fn shell_within(
        &self,
        timeout: Option<Duration>,
        command: &str,
        site: &Site,
        files: &StepFiles,
        stdout: &mut dyn FnMut(&[u8]),
    ) -> Result<Output> {
        let secrets = &self.repo.secrets;
        let job = self.job("/bin/sh", site).args(["-c", &secrets.unmask(command)]);
        // Python trusts its cached code for a whole second, in which a gate may swap the source.
        let job = job.timeout(timeout).env("PYTHONDONTWRITEBYTECODE", "1");
        let cell =
            self.sandbox().map(|it| it.cell(Occupant::Command, (site, 0), &BTreeMap::new(), None));
        let cell = cell.transpose()?;
        let job = cell.iter().fold(job, |job, cell| cell.confine(cell.house(job)));
        let mut log = Log {
            file: files.create("output.log")?,
            excerpter: Excerpter::new(EXCERPT_BYTES),
            masks: [secrets.stream(), secrets.stream()],
            stdout,
        };
        let Finished { ending, elapsed, .. } = self.repo.env.supervisor.run(job, &mut log)?;
        let mut excerpt =
            log.finish().map_err(|e| files.dir.failed(files.name("output.log"), e))?;
        let denial = cell.and_then(|cell| cell.advice(&format!("{excerpt}\n{}", start_of(files))));
        if let Some(denial) = denial.clone().filter(|_| ending.exit() != Exit::Code(0)) {
            excerpt += &format!("\nLoope: {denial}\n");
            self.warn_once(denial);
        }
        Ok(Output { exit: ending.exit(), excerpt, denial, elapsed })
    }

    /// Tells the user's `notify` command. Its failure is only a warning.
    pub(crate) fn notify(&self, ended: Ended) {
        let (env, root) = (&self.repo.env, &self.repo.root);
        let event = notification(ended, &root.to_string_lossy());
        let Some((command, event)) = self.config.user.settings.notify.as_ref().zip(event) else {
            return;
        };
        let job = env.job("sh", root).args(["-c", command]).timeout(Some(NOTIFY_TIMEOUT));
        match env.supervisor.capture(job.stdin(format!("{event}\n").into_bytes()), 1 << 20) {
            Ok(output) if output.finished.success() => {}
            Ok(output) => {
                let ending = exit_text(output.finished.ending.exit(), Some(NOTIFY_TIMEOUT), None);
                let said = one_line(&String::from_utf8_lossy(&output.stderr), 200);
                self.warn(format!("the notify command failed ({ending}) {said}"));
            }
            Err(error) => self.warn(format!("the notify command failed: {error}")),
        }
    }
}

/// As much of a command's output as is searched for what the sandbox denied it.
fn start_of(files: &StepFiles) -> String {
    let mut start = Vec::new();
    if let Ok(Some(log)) = files.dir.open_file(files.name("output.log")) {
        let _ = log.take(SEARCHED_BYTES).read_to_end(&mut start);
    }
    String::from_utf8_lossy(&start).into()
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
