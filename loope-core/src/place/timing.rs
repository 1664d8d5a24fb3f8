//! Telling of a command that is no step of its own, as it begins and as it ends.

use std::time::Duration;

use crate::Progress;
use crate::host::{Clock, Files, Output, Records, exit_text};
use crate::record::CommandRecord;

/// How long a command may run, and how long it may be silent.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Limits {
    pub timeout: Option<Duration>,
    pub idle_timeout: Option<Duration>,
}

impl Limits {
    pub(crate) fn of(settings: &crate::settings::Settings) -> Self {
        Self { timeout: settings.command_timeout(), idle_timeout: settings.silence_timeout() }
    }

    /// How a command that had these limits ended, such as "timed out after 600s".
    pub(crate) fn ending(self, output: &Output) -> String {
        exit_text(output.exit, self.timeout, self.idle_timeout)
    }
}

/// A command that has begun.
pub(crate) struct Timing {
    record: CommandRecord,
    began_ms: u64,
}

impl Timing {
    /// Tells the user that `command`, which logs among `files`, begins for this `purpose`.
    pub(crate) fn begin(
        host: &mut (impl Clock + Records),
        purpose: &str,
        command: &str,
        files: &Files,
    ) -> Self {
        let record = CommandRecord {
            purpose: purpose.into(),
            command: command.into(),
            log: files.path_of("output.log"),
            ..CommandRecord::default()
        };
        host.tell(Progress::CommandStarted(record.clone()));
        Self { record, began_ms: host.now().ms }
    }

    pub(crate) fn end(
        self,
        host: &mut (impl Clock + Records),
        output: &Output,
        limits: Limits,
    ) -> CommandRecord {
        self.end_as(host, limits.ending(output))
    }

    pub(crate) fn end_as(self, host: &mut (impl Clock + Records), ending: String) -> CommandRecord {
        let elapsed_ms = host.now().ms.saturating_sub(self.began_ms);
        let record = CommandRecord { ending, elapsed_ms, ..self.record };
        host.tell(Progress::CommandFinished(record.clone()));
        record
    }
}
