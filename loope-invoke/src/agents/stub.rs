//! The agent of a dry run. It is deterministic, and its first review blocks.

use loope_core::agent::{Failure, FailureKind};
use loope_core::{Role, Usage};

use super::in_process::{Agent, Turn};

const FILE: &str = "DRY_RUN.md";

pub(crate) struct Stub;

impl Agent for Stub {
    fn answer(&self, turn: &mut Turn<'_>) -> Result<String, Failure> {
        turn.spend(Usage::default().costing(0.0));
        let path = turn.dir().join(FILE);
        let written = std::fs::read_to_string(&path).unwrap_or_default();
        Ok(match turn.role() {
            Role::Designer if turn.wants_tasks() => {
                r#"{"tasks": [{"id": "stub", "requirement": "A dry run makes up one task"}]}"#
                    .into()
            }
            Role::Designer => {
                "# Stub design\n\nA dry run writes one file and revises it once.".into()
            }
            Role::Implementer => {
                // Removed first, since the project could have a link of this name.
                let _ = std::fs::remove_file(&path);
                std::fs::write(
                    &path,
                    format!("{written}A stub wrote this in step {}.\n", turn.step()),
                )
                .map_err(|error| Failure::new(FailureKind::Other, error.to_string()))?;
                format!("Stub: wrote {FILE}.")
            }
            Role::Reviewer if written.lines().count() < 2 => {
                r#"{"verdict": "block", "findings": ["Stub finding: a dry run blocks once."]}"#
                    .into()
            }
            _ => r#"{"verdict": "pass"}"#.into(),
        })
    }
}
