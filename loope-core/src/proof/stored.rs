//! How a check did on a tree, kept for the other runs and loops of the project.

use std::io::BufRead;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::trial::Trial;
use crate::git::TreeId;
use crate::host::Host;
use crate::naming::stable_hash;
use crate::place::PlaceKind;
use crate::settings::Settings;
use crate::step::{CheckResult, Command};
use crate::suite::Results;

/// Another run's results are taken for this long, since the machine changes too.
const SHELF_LIFE_MS: u64 = 12 * 3600 * 1000;

/// Names the results of one check, on one tree, in one kind of place.
#[derive(Clone, Copy)]
pub(super) struct Key(pub u64);

impl Key {
    /// For `command`, in work that is done in a place of this `kind`.
    pub(super) fn of(command: Command, kind: PlaceKind) -> Self {
        let place = match kind {
            PlaceKind::Checkout => "checkout",
            PlaceKind::Workspace => "workspace",
        };
        Self::new(command.settings, command.tree, place, &[command.line])
    }

    /// For check number `index` in a fresh clone, where it may use what the checks before it built.
    pub(super) fn in_a_clone(
        settings: &Settings,
        tree: &TreeId,
        index: usize,
        is_like_ci: bool,
    ) -> Self {
        let lines: Vec<_> = settings.checks.iter().take(index + 1).map(String::as_str).collect();
        Self::new(settings, tree, if is_like_ci { "clone in CI" } else { "clone" }, &lines)
    }

    /// Results are shared only within a release, since another may name the tests otherwise.
    fn new(settings: &Settings, tree: &TreeId, place: &str, lines: &[&str]) -> Self {
        let all = json!([
            env!("CARGO_PKG_VERSION"),
            tree,
            lines,
            settings.workspace,
            settings.clone,
            settings.test_reports,
            place,
            settings.isolate_home,
        ]);
        Self(stable_hash(all.to_string().as_bytes()))
    }

    pub(super) fn store<H: Host>(self, host: &mut H, trial: &Trial) -> Result<(), H::Error> {
        let header = json!(Header {
            at_ms: host.now().ms,
            surroundings: trial.result.beside.is_empty().then(|| host.surroundings()),
            result: CheckResult { excuse: None, is_flaky: false, ..trial.result.clone() },
        });
        host.store_results(self.0, &|file| {
            writeln!(file, "{header}")?;
            trial.results.write(file)
        })
    }

    /// What was last stored, however long ago.
    pub(super) fn latest<H: Host>(self, host: &mut H) -> Result<Option<Trial>, H::Error> {
        Ok(self.read(host)?.map(Stored::trial))
    }

    /// The same, unless it was found in another environment. While a run waits, another may replace
    /// its results with ones in which, say, the database's tests are skipped.
    pub(super) fn latest_in_these_surroundings<H: Host>(
        self,
        host: &mut H,
    ) -> Result<Option<Trial>, H::Error> {
        let Some(stored) = self.read(host)? else { return Ok(None) };
        let is_alike = stored.header.surroundings.is_none_or(|it| it == host.surroundings());
        Ok(is_alike.then(|| stored.trial()))
    }

    /// The same, but only if the check would still end that way, as far as Loope can tell.
    pub(super) fn current<H: Host>(self, host: &mut H) -> Result<Option<Trial>, H::Error> {
        let Some(stored) = self.read(host)? else { return Ok(None) };
        Ok(stored.still_holds(host.now().ms, host.surroundings()).then(|| stored.trial()))
    }

    fn read<H: Host>(self, host: &mut H) -> Result<Option<Stored>, H::Error> {
        Ok(host.stored_results(self.0)?.and_then(|mut file| Stored::read(&mut file)))
    }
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

    fn trial(self) -> Trial {
        Trial { result: self.header.result, results: self.results }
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
