//! All of the gates, on a tree that is no worse than the base.

use super::checker::{Abortable, Checker, unless_interrupted};
use super::examine::{Examined, examine};
use super::gate::{Gate, Subject};
use crate::host::{Files, Host};
use crate::place::Places;

/// Runs the gates, with their checks' output among `logs`. `None` if that was interrupted.
pub(crate) fn gate<H: Host>(
    host: &mut H,
    places: &mut Places<H>,
    subject: &Subject,
    logs: &Files,
) -> Result<Option<Gate>, H::Error> {
    unless_interrupted(all(&mut Checker::new(host, places), subject, logs))
}

fn all<H: Host>(bench: &mut Checker<H>, subject: &Subject, logs: &Files) -> Abortable<Gate, H> {
    let mut examined = examine(bench.host, subject)?;
    bench.try_the_original_tests(subject, &mut examined, &logs.of("original-tests"))?;
    let Examined { mut gate, with_new_tests, .. } = examined;
    if let Some(tree) = &with_new_tests {
        bench.try_the_new_tests(subject, tree, &mut gate, &logs.of("new-tests"))?;
    }
    if !subject.settings.checks.is_empty() {
        let others =
            gate.sort_out_the_source(subject, bench.host.changes(subject.base, subject.tree)?);
        bench.judge_what_is_installed(subject, &mut gate, &others, &logs.of("own-dependencies"))?;
        bench.find_a_witness(subject, &mut gate, &others, &logs.of("witness"))?;
    }
    gate.notes = gate.sentences();
    Ok(gate)
}
