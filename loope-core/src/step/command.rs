//! A check, or another command that a project configures.

use super::ending::{check_result, interrupted};
use super::report::{CheckResult, Outcome, Report};
use super::workspace::{Written, after_reading, place_for};
use crate::git::TreeId;
use crate::host::{Files, Host};
use crate::settings::Settings;
use crate::text::one_line;

/// Runs `command` on `tree`. The result is `None` if it was interrupted.
pub(crate) fn command<H: Host>(
    host: &mut H,
    settings: &Settings,
    command: &str,
    tree: &TreeId,
    files: &Files,
    stdout: &mut dyn FnMut(&[u8]),
) -> Result<(Option<CheckResult>, Written), H::Error> {
    let place = place_for(host, tree);
    host.enter(place, tree)?;
    let result = check_result(command, host.shell(command, files, stdout)?, settings);
    let kind =
        if settings.checks.iter().any(|check| check == command) { "check" } else { "command" };
    let who = format!("the {kind} `{}`", one_line(command, 60));
    Ok((result, after_reading(host, place, tree, &who)?))
}

/// An attempt at a step that is one check.
pub(crate) fn check<H: Host>(
    host: &mut H,
    settings: &Settings,
    check: &str,
    tree: &TreeId,
    files: &Files,
) -> Result<Report, H::Error> {
    let (result, written) = command(host, settings, check, tree, files, &mut |_| {})?;
    if let Some(result) = &result {
        host.write(files, "result.md", &result.transcript())?;
    }
    let outcome = result.map_or(Outcome::Failed(interrupted()), Outcome::Checked);
    Ok(Report { notes: written.notes, strays: written.strays, ..Report::new(outcome) })
}
