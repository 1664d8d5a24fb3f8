//! How the checks do before any work. That is found once for a tree, and shared between runs.

use std::io::BufRead;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::checker::{Abortable, Checker, unless_interrupted};
use super::trial::Trial;
use crate::git::TreeId;
use crate::host::{Files, Host};
use crate::naming::stable_hash;
use crate::place::{PlaceKind, Places};
use crate::settings::Settings;
use crate::step::{CheckResult, Command};
use crate::suite::{Pace, Results, Watch};

/// Another run's results are taken for this long, since the machine changes too.
const SHELF_LIFE_MS: u64 = 12 * 3600 * 1000;

/// How the checks do on a tree before any work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    pub checks: Vec<CheckResult>,
    pub strays: Vec<String>,
    pub notes: Vec<String>,
}

/// The first line of a file of stored results. The results of the tests follow it.
#[derive(Serialize, Deserialize)]
struct Header {
    at_ms: u64,
    /// `None` if the check used files outside the project, which may have changed since.
    surroundings: Option<u64>,
    result: CheckResult,
}

struct Stored {
    header: Header,
    results: Results,
}

impl Stored {
    fn read(from: &mut dyn BufRead) -> Option<Self> {
        let header = serde_json::from_str(&from.lines().next()?.ok()?).ok()?;
        Some(Self { header, results: Results::read(from)? })
    }

    fn still_holds(&self, now_ms: u64, surroundings: u64) -> bool {
        let age_ms = now_ms.checked_sub(self.header.at_ms);
        age_ms.is_some_and(|age_ms| age_ms < SHELF_LIFE_MS)
            && self.header.surroundings == Some(surroundings)
            && !self.may_be_the_machines_fault()
    }

    /// A timeout, a missing program or a failed import may have been mended since.
    fn may_be_the_machines_fault(&self) -> bool {
        let result = &self.header.result;
        result.exit_code.is_none() || result.cannot_start || self.results.has_a_failed_group()
    }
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
        let command = Command { settings, line, tree, files };
        checker.host.reserve_results(checker.key(command))?;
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
        self.run(command, &Watch::all(Pace::GoOn), None)
    }

    /// Keeps what `command` came to, for work that starts from its tree.
    pub(super) fn store(&mut self, command: Command, trial: &Trial) -> Result<(), H::Error> {
        let dependencies = self.dependencies();
        let stays_inside = dependencies.is_none_or(|found| found.beside.is_empty());
        let header = json!(Header {
            at_ms: self.host.now().ms,
            surroundings: stays_inside.then(|| self.host.surroundings()),
            result: CheckResult { excuse: None, is_flaky: false, ..trial.result.clone() },
        });
        self.host.store_results(self.key(command), &|file| {
            writeln!(file, "{header}")?;
            trial.results.write(file)
        })
    }

    /// How `command` did on its tree, which is a base. `None` with `no_baseline`.
    pub(super) fn base(&mut self, command: Command) -> Abortable<Option<Trial>, H> {
        if command.settings.no_baseline {
            return Ok(None);
        }
        if let Some(Stored { header, results }) = self.stored(command)? {
            return Ok(Some(Trial { result: header.result, results }));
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
        if may_reuse
            && let Some(stored) = self.stored(command)?
            && stored.still_holds(self.host.now().ms, self.host.surroundings())
        {
            let result = stored.header.result;
            let said = format!("Another run tried this tree already.\n\n{}", result.transcript());
            self.host.write(command.files, "output.log", &said)?;
            return Ok(CheckResult { is_reused: true, ..result });
        }
        let trial = self.measure(command)?;
        self.store(command, &trial)?;
        Ok(trial.result)
    }

    fn stored(&mut self, command: Command) -> Result<Option<Stored>, H::Error> {
        let file = self.host.stored_results(self.key(command))?;
        Ok(file.and_then(|mut file| Stored::read(&mut file)))
    }

    /// Results are shared only within a release, since another may name the tests otherwise.
    fn key(&self, command: Command) -> u64 {
        let Command { settings, line, tree, .. } = command;
        let all = json!([
            env!("CARGO_PKG_VERSION"),
            tree,
            line,
            settings.workspace,
            settings.clone,
            settings.test_reports,
            self.places.kind() == PlaceKind::Checkout,
            settings.isolate_home,
        ]);
        stable_hash(all.to_string().as_bytes())
    }
}
