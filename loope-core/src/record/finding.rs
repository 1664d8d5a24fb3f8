//! What reviews find.

use serde::{Deserialize, Serialize};

use crate::agent::answer::{FindingState, Severity};

/// Something that a review found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// `F1`, `F2`, …, stable for the run.
    pub id: String,
    /// The finding, whole.
    pub text: String,
    /// The file that it is about.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u64>,
    /// Only a defect blocks.
    pub severity: Severity,
    /// Whether it still stands.
    pub state: FindingState,
    /// The reason for the latest ruling.
    pub reason: Option<String>,
    /// The step that raised it, or `None` if a person did.
    pub step: Option<u32>,
}

impl Finding {
    pub(crate) fn new(number: usize, text: &str, severity: Severity, step: Option<u32>) -> Self {
        Self {
            id: format!("F{number}"),
            text: text.into(),
            file: None,
            line: None,
            severity,
            state: FindingState::Open,
            reason: None,
            step,
        }
    }

    /// `file:line`, as far as they are known.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or(file.clone(), |line| format!("{file}:{line}")))
    }
}
