//! How the checks do before any work. That is found once for a tree, and shared between runs.

use serde::{Deserialize, Serialize};

use super::checker::{Abortable, Checker, unless_interrupted};
use super::stored::Key;
use super::trial::Trial;
use crate::git::TreeId;
use crate::host::{Files, Host};
use crate::place::{PlaceKind, Places};
use crate::settings::Settings;
use crate::step::{CheckResult, Command};
use crate::suite::{Pace, Watch};

/// The purpose of a command that runs on the base.
pub(super) const ON_THE_BASE: Option<&str> = Some("base");

/// How the checks do on a tree before any work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    pub checks: Vec<CheckResult>,
    pub strays: Vec<String>,
    pub notes: Vec<String>,
}

/// Finds every check's result on `tree`, with its output among `logs`. `None` if that was
/// interrupted.
pub(crate) fn baseline<H: Host>(
    host: &mut H,
    places: &mut Places<H>,
    settings: &Settings,
    tree: &TreeId,
    logs: &Files,
) -> Result<Option<Baseline>, H::Error> {
    let mut checker = Checker::new(host, places);
    let mut checks = Vec::new();
    for (number, line) in (1..).zip(&settings.checks) {
        let files = &logs.of(&format!("check-{number}"));
        let command = Command { settings, line, tree, files, purpose: ON_THE_BASE };
        checker.host.reserve_results(checker.key(command).0)?;
        let result = checker.reuse_or_measure(command);
        checker.host.release_results();
        let Some(result) = unless_interrupted(result)? else { return Ok(None) };
        checks.push(result);
    }
    Ok(Some(Baseline { checks, strays: checker.written.strays, notes: checker.written.notes }))
}

impl<H: Host> Checker<'_, H> {
    /// Runs `command` as a base is run: to its end, whatever fails.
    pub(super) fn measure(&mut self, command: Command) -> Abortable<Trial, H> {
        self.run(Command { purpose: ON_THE_BASE, ..command }, &Watch::all(Pace::GoOn), None)
    }

    /// Keeps what `command` came to, for work that starts from its tree.
    pub(super) fn store(&mut self, command: Command, trial: &Trial) -> Result<(), H::Error> {
        self.key(command).store(self.host, trial)
    }

    /// How `command` did on its tree, which is a base. `None` with `no_baseline`.
    pub(super) fn base(&mut self, command: Command) -> Abortable<Option<Trial>, H> {
        if command.settings.no_baseline {
            return Ok(None);
        }
        let key = self.key(command);
        let stored = match self.places.kind() {
            PlaceKind::Workspace => key.latest_in_these_surroundings(self.host)?,
            // The checkout has moved on, so nothing could stand in for what it gave.
            _ => key.latest(self.host)?,
        };
        if let Some(trial) = stored {
            return Ok(Some(trial));
        }
        let trial = self.measure(command)?;
        self.store(command, &trial)?;
        Ok(Some(trial))
    }

    /// Runs `command` on the base again, and replaces `base` with what comes of it. Returns false,
    /// and leaves `base` alone, if the new run tells less than the old one.
    pub(super) fn renew(&mut self, command: Command, base: &mut Trial) -> Abortable<bool, H> {
        let again = self.measure(command)?;
        let says_nothing = again.results.is_empty() || again.result.exit_code.is_none();
        // The checkout has moved on, so the base is now run in a workspace, which may lack what the
        // user has installed.
        let lacks_dependencies = self.places.kind() == PlaceKind::Checkout
            && again.results.has_a_failed_group()
            && !base.results.has_a_failed_group();
        if says_nothing || lacks_dependencies {
            return Ok(false);
        }
        self.store(command, &again)?;
        *base = again;
        Ok(true)
    }

    fn reuse_or_measure(&mut self, command: Command) -> Abortable<CheckResult, H> {
        // The checkout has more than its tree, and `fresh` asks for nothing of earlier runs.
        let may_reuse = self.places.kind() == PlaceKind::Workspace && !command.settings.fresh;
        if may_reuse && let Some(Trial { result, .. }) = self.key(command).current(self.host)? {
            let said = format!("Another run tried this tree already.\n\n{}", result.transcript());
            self.host.write(command.files, "output.log", &said)?;
            return Ok(CheckResult { is_reused: true, ..result });
        }
        let trial = self.measure(command)?;
        self.store(command, &trial)?;
        Ok(trial.result)
    }

    fn key(&self, command: Command) -> Key {
        Key::of(command, self.places.kind())
    }
}
