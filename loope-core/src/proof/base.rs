//! How the checks do before any work. That is found once for a tree, and shared between runs.

use std::io::BufRead;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::trial::{Bench, Done, Tried, unless_interrupted};
use crate::git::TreeId;
use crate::host::{Files, Host};
use crate::naming::stable_hash;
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

/// The first line of stored results.
#[derive(Serialize, Deserialize)]
struct About {
    at_ms: u64,
    /// `None` if the check reached outside the project, which no other run can vouch for.
    surroundings: Option<u64>,
    result: CheckResult,
}

/// Has every check's result on `tree`, with its output among `logs`. `None` if that was interrupted.
pub(crate) fn baseline<H: Host>(
    host: &mut H,
    settings: &Settings,
    tree: &TreeId,
    logs: &Files,
) -> Result<Option<Baseline>, H::Error> {
    let (mut bench, mut checks) = (Bench::new(host), Vec::new());
    for (number, line) in (1..).zip(&settings.checks) {
        let command = Command { settings, line, tree, files: &logs.of(&format!("check-{number}")) };
        bench.host.reserve_results(Some(key(command)))?;
        let result = bench.shared_result(command);
        bench.host.reserve_results(None)?;
        let Some(result) = unless_interrupted(result)? else { return Ok(None) };
        checks.push(result);
    }
    Ok(Some(Baseline { checks, strays: bench.written.strays, notes: bench.written.notes }))
}

/// Another release may name tests otherwise, so it shares nothing.
fn key(Command { settings, line, tree, .. }: Command) -> u64 {
    let Settings { workspace, clone, test_reports, in_place, isolate_home, .. } = settings;
    let release = env!("CARGO_PKG_VERSION");
    let all = json!([release, tree, line, workspace, clone, test_reports, in_place, isolate_home]);
    stable_hash(all.to_string().as_bytes())
}

fn read(from: &mut dyn BufRead) -> Option<(About, Results)> {
    let about = serde_json::from_str(&from.lines().next()?.ok()?).ok()?;
    Some((about, Results::read(from)?))
}

impl<H: Host> Bench<'_, H> {
    fn shared_result(&mut self, command: Command) -> Done<CheckResult, H> {
        let (now_ms, settings) = (self.host.now().ms, command.settings);
        // The checkout has more than its tree, and `fresh` asks for nothing of earlier runs.
        if let Some((About { at_ms, surroundings, result }, results)) = self.stored(command)?
            && !(settings.in_place || settings.fresh)
            && now_ms.checked_sub(at_ms).is_some_and(|age| age < SHELF_LIFE_MS)
            && surroundings == Some(self.host.surroundings())
            // These may be the machine's fault, and mended since.
            && result.exit_code.is_some()
            && !(result.cannot_start || results.has_a_failed_group())
        {
            let said = format!("Another run tried this tree already.\n\n{}", result.transcript());
            self.host.write(command.files, "output.log", &said)?;
            return Ok(CheckResult { is_reused: true, ..result });
        }
        let tried = self.measure(command)?;
        self.store(command, &tried)?;
        Ok(tried.result)
    }

    fn stored(&mut self, command: Command) -> Result<Option<(About, Results)>, H::Error> {
        Ok(self.host.stored_results(key(command))?.and_then(|mut file| read(&mut file)))
    }

    /// Runs `command` as a base is run: to its end, whatever fails.
    pub(super) fn measure(&mut self, command: Command) -> Done<Tried, H> {
        self.run(command, &Watch::all(Pace::GoOn), None)
    }

    /// Keeps what `command` came to, for work that starts from its tree.
    pub(super) fn store(&mut self, command: Command, tried: &Tried) -> Result<(), H::Error> {
        let result = CheckResult { excuse: None, is_flaky: false, ..tried.result.clone() };
        let keeps_inside = self.host.dependencies().is_none_or(|found| found.beside.is_empty());
        let surroundings = keeps_inside.then(|| self.host.surroundings());
        let about = json!(About { at_ms: self.host.now().ms, surroundings, result });
        self.host.store_results(key(command), &|file| {
            writeln!(file, "{about}")?;
            tried.results.write(file)
        })
    }

    /// How `command` did on its tree, which is a base. `None` with `no_baseline`.
    pub(super) fn base(&mut self, command: Command) -> Done<Option<Tried>, H> {
        if command.settings.no_baseline {
            return Ok(None);
        }
        if let Some((About { result, .. }, results)) = self.stored(command)? {
            return Ok(Some(Tried { result, results }));
        }
        let tried = self.measure(command)?;
        self.store(command, &tried)?;
        Ok(Some(tried))
    }

    /// Runs `command` on the base anew, and has that take the place of `base`. False if it cannot:
    /// the base of work in place is tried in a workspace, which may lack what is installed.
    pub(super) fn renew(&mut self, command: Command, base: &mut Tried) -> Done<bool, H> {
        let had_loaded = !base.results.has_a_failed_group();
        let fresh = self.measure(command)?;
        let has_lost =
            had_loaded && fresh.results.has_a_failed_group() && command.settings.in_place;
        if fresh.results.is_empty() || fresh.result.exit_code.is_none() || has_lost {
            return Ok(false);
        }
        self.store(command, &fresh)?;
        *base = fresh;
        Ok(true)
    }
}
