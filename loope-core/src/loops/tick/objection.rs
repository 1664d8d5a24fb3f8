//! What speaks against a tick's work before it is scored.

use super::steps::{Cut, Done, Tick};
use crate::Role;
use crate::git::ChangeKind;
use crate::host::Host;
use crate::loops::config::LoopConfig;
use crate::loops::state::LoopStore;
use crate::proof::{self, Gate, Subject};
use crate::settings::{KnownFailures, TestChanges};
use crate::step::{CheckResult, Excuse};
use crate::text::paths::{PathSet, listed};

impl<H: Host, S: LoopStore<Error = H::Error>> Tick<'_, H, S> {
    pub(super) fn objection(&mut self) -> Done<Option<String>, H> {
        let LoopConfig { definition, settings, .. } = self.config;
        let (base, tree, folder) = (&self.state.tree, self.ticked.tree.clone(), &definition.folder);
        if tree == *base {
            return Ok(Some("nothing changed".into()));
        }
        if let Some(command) = &definition.score_cmd {
            // The work's own tree counts too: to add the script is also to choose the score.
            let mut run_in = |tree| proof::scripts_run_by(self.host, tree, folder, command);
            let mut scripts = run_in(base)?;
            scripts.extend(run_in(&tree)?);
            let globs =
                PathSet::new(&scripts.iter().map(|path| format!("/{path}")).collect::<Vec<_>>());
            let is_script = |path: &String| {
                scripts.contains(path) || globs.as_ref().is_ok_and(|set| set.contains(path))
            };
            let mut edited = self.host.changed_paths(base, &tree)?;
            edited.retain(is_script);
            if !edited.is_empty() {
                return Ok(Some(format!("it edits the scoring script: {}", listed(&edited))));
            }
        }
        let checks = self.check()?;
        self.ticked.checked = checks.clone();
        let fixes_none = self.ticked.fixed().is_empty();
        let allows = settings.known_failures == KnownFailures::Allow;
        let stands = |check: &CheckResult| match check.excuse {
            Some(excuse) => !fixes_none || allows && excuse == Excuse::Whole,
            None => {
                check.passed
                    || !fixes_none && check.tests.as_ref().is_some_and(|it| it.only_uncovers())
            }
        };
        self.ticked.broken = checks.iter().filter(|check| !stands(check)).cloned().collect();
        if let Some(check) = self.ticked.broken.first() {
            let why = if check.excuse.is_some() { "it fixes no test, and " } else { "" };
            return Ok(Some(format!("{why}{}", check.complaint())));
        }
        let tree = &self.ticked.tree.clone();
        if tree == base {
            return Ok(Some("nothing changed, once the checks had rewritten it".into()));
        }
        let base_passes = Some(self.ticked.failing().next().is_none());
        let is_base_reused = self.ticked.failing().any(|check| check.is_reused);
        let subject =
            Subject { base, tree, folder, settings, base_passes, is_base_reused, checks: &checks };
        let logs = self.files(Role::Check);
        let gate = proof::gate(self.host, &mut self.places, &subject, &logs)?;
        let gate = self.ticked.gate.insert(gate.ok_or(Cut::Interrupted)?);
        match settings.on_test_changes() {
            _ if gate.needs_agents_install => return Ok(gate.untested()),
            TestChanges::Review => return Ok(None),
            TestChanges::Allow => return Ok(vanished(gate)),
            _ => {}
        }
        if let Some(doubt) = doubt(gate) {
            return Ok(Some(doubt));
        }
        // A measured tick may gain by weaker tests, to which the next would be held.
        if definition.score_cmd.is_none() {
            return Ok(None);
        }
        let changes = self.host.changes(base, tree)?;
        let gone = changes.iter().filter(|change| change.kind == ChangeKind::Deleted);
        let gone = gone.map(|change| &change.path).find(|path| gate.test_files.contains(path));
        let sign = gone.map(|path| format!("{path} is deleted")).or(gate.weakened.first().cloned());
        Ok(sign.map(|sign| format!("it weakens the tests: {sign}")))
    }
}

/// What is wrong with the work's tests, unless someone accepts that.
pub(super) fn doubt(gate: &Gate) -> Option<String> {
    let (files, tests) = (listed(&gate.doubted()), gate.doubted_tests());
    let named = if tests.is_empty() { String::new() } else { format!(" ({})", tests.sentence()) };
    let changed = format!("the checks pass only with its changes to {files}{named}");
    gate.changes_tests().then_some(changed).or_else(|| vanished(gate))
}

fn vanished(gate: &Gate) -> Option<String> {
    (!gate.vanished.is_empty())
        .then(|| format!("tests no longer run: {}", gate.vanished.sentence()))
}
