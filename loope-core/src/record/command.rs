//! The commands that Loope runs beside its steps, such as `setup` or a gate's run of the checks.

use serde::{Deserialize, Serialize};

/// One run of `setup`, or of a check for a base, a gate, a retry or a fresh clone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CommandRecord {
    /// Why it ran, such as `setup`, `original tests` or `fresh clone`.
    pub purpose: String,
    /// The shell command.
    pub command: String,
    /// How it ended, such as `exit 1`, or for a mutant `caught by test_fee`. It is empty while the command
    /// runs. A gate may well expect a command to fail.
    pub ending: String,
    /// How long it took.
    pub elapsed_ms: u64,
    /// The file with its output, relative to the run's or loop's folder.
    pub log: String,
    /// The last step that had ended by then; 0 if none had.
    pub after_step: u32,
}
