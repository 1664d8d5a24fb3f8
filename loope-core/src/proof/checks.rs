//! All of the checks on one tree: the base, or one that a gate has put together.

use serde::{Deserialize, Serialize};

use super::examine::examine;
use super::gate::{Gate, Subject};
use super::witness;
use crate::git::TreeId;
use crate::host::{Files, Host};
use crate::settings::Settings;
use crate::step::{CheckResult, Command};

/// How the checks do on a tree before any work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    pub checks: Vec<CheckResult>,
    pub strays: Vec<String>,
    pub notes: Vec<String>,
}

/// Runs every check on `tree`, with its output among `logs`. `None` if that was interrupted.
pub(crate) fn baseline<H: Host>(
    host: &mut H,
    settings: &Settings,
    tree: &TreeId,
    logs: &Files,
) -> Result<Option<Baseline>, H::Error> {
    let mut all = Baseline::default();
    for (number, check) in (1..).zip(&settings.checks) {
        let log = logs.of(&format!("check-{number}"));
        let (result, written) =
            Command { settings, line: check, tree, files: &log }.run(host, &mut |_| {})?;
        let Some(result) = result else { return Ok(None) };
        all.checks.push(result);
        all.strays.extend(written.strays);
        all.notes.extend(written.notes);
    }
    Ok(Some(all))
}

/// Runs the gates, with their checks' output among `logs`. `None` if that was interrupted.
pub(crate) fn gate<H: Host>(
    host: &mut H,
    subject: &Subject,
    logs: &Files,
) -> Result<Option<Gate>, H::Error> {
    let examined = examine(host, subject, &|host, tree, name| {
        Ok(baseline(host, subject.settings, tree, &logs.of(name))?.map(|all| all.checks))
    });
    let Some(mut gate) = examined? else { return Ok(None) };
    let established = witness::establish(host, subject, &mut gate, logs)?;
    gate.notes = gate.sentences();
    Ok(established.map(|()| gate))
}
