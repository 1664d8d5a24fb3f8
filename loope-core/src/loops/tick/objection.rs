//! What speaks against a tick's work before it is scored.

use std::ops::Range;

use super::steps::{Cut, Done, Tick};
use crate::Role;
use crate::host::Host;
use crate::loops::config::LoopConfig;
use crate::loops::state::{LoopState, LoopStore};
use crate::loops::ticked::Ticked;
use crate::proof::{self, DoubtKind, Subject, Waiver};
use crate::step::{CheckResult, times_of_turns};
use crate::text::paths::{PathSet, listed};

impl<H: Host, S: LoopStore<Error = H::Error>> Tick<'_, H, S> {
    /// Why the work is dropped without a score, if it is.
    pub(super) fn objection(&mut self) -> Done<Option<String>, H> {
        if self.ticked.tree == self.state.tree {
            return Ok(Some("nothing changed".into()));
        }
        let scripts = self.edited_scoring_scripts()?;
        if !scripts.is_empty() {
            return Ok(Some(format!("it edits the scoring script: {}", listed(&scripts))));
        }
        let results = self.check()?;
        if let Some(objection) = self.objection_to(results) {
            return Ok(Some(objection));
        }
        if self.ticked.tree == self.state.tree {
            return Ok(Some("nothing changed, once the checks had rewritten it".into()));
        }
        self.objection_of_the_gates()
    }

    fn edited_scoring_scripts(&mut self) -> Result<Vec<String>, H::Error> {
        let definition = &self.config.definition;
        let Some(command) = &definition.score_cmd else { return Ok(Vec::new()) };
        // The work's own tree counts too: to add the script is also to choose the score.
        let mut scripts = Vec::new();
        for tree in [&self.state.tree, &self.ticked.tree] {
            scripts.extend(proof::scripts_run_by(self.host, tree, &definition.folder, command)?);
        }
        let from_the_top: Vec<_> = scripts.iter().map(|path| format!("/{path}")).collect();
        let globs = PathSet::new(&from_the_top).unwrap_or_default();
        let mut edited = self.host.changed_paths(&self.state.tree, &self.ticked.tree)?;
        edited.retain(|path| scripts.contains(path) || globs.contains(path));
        Ok(edited)
    }

    /// Why the work is dropped, if the checks came to `results`.
    pub(super) fn objection_to(&mut self, results: Vec<CheckResult>) -> Option<String> {
        self.ticked.checked = results;
        let fixes_a_test = !self.ticked.fixed().is_empty();
        let checks = self.ticked.checked.iter();
        let broken = checks.filter(|check| !self.is_acceptable(check, fixes_a_test));
        self.ticked.broken = broken.cloned().collect();
        self.ticked.broken.first().map(|check| {
            let lead = if check.excuse.is_some() { "it fixes no test, and " } else { "" };
            format!("{lead}{}", check.complaint())
        })
    }

    /// A loop may have the very goal of making a red suite green. So a tick that fixes a test is
    /// progress, although other tests still fail, or fail now that the suite gets as far as them.
    fn is_acceptable(&self, check: &CheckResult, fixes_a_test: bool) -> bool {
        if check.fails_only_in_a_clone {
            return false;
        }
        if let Some(excuse) = check.excuse {
            let kind = DoubtKind::of_excuse(excuse);
            let waiver = kind.waiver(&self.config.settings, self.config.work_kind());
            return fixes_a_test || waiver.is_given();
        }
        let only_uncovers = check.tests.as_ref().is_some_and(|tests| tests.only_uncovers());
        check.passed || (fixes_a_test && only_uncovers)
    }

    /// A doubt that the verifier may waive is left until it has been asked.
    fn objection_of_the_gates(&mut self) -> Done<Option<String>, H> {
        let settings = &self.config.settings;
        let logs = self.files(Role::Check);
        let turns = times_of_turns(&self.ticked.steps);
        let subject = subject(self.config, self.state, &self.ticked, &turns);
        let mut gates = self.ticked.gates.clone();
        gates.complete(self.host, &mut self.places, &subject, &logs, &mut |_| Ok(()))?;
        let ticked = &mut self.ticked;
        ticked.gates = gates;
        if !ticked.gates.are_complete() {
            return Err(Cut::Interrupted);
        }
        let doubt_for = |waiver| ticked.gates.doubt_for(waiver, settings, self.config.work_kind());
        let doubt = doubt_for(Waiver::Nobody).or_else(|| doubt_for(Waiver::Person));
        Ok(doubt.map(|doubt| doubt.objection))
    }
}

/// The tick's work, against the kept tree. `turns` are the times of the implementer's attempts.
pub(super) fn subject<'a>(
    config: &'a LoopConfig,
    state: &'a LoopState,
    ticked: &'a Ticked,
    turns: &'a [Range<u64>],
) -> Subject<'a> {
    Subject {
        base: &state.tree,
        tree: &ticked.tree,
        folder: &config.definition.folder,
        settings: &config.settings,
        base_passes: Some(ticked.failing().next().is_none()),
        is_base_reused: ticked.failing().any(|check| check.is_reused),
        was_red: ticked.failing().next().is_some(),
        checks: &ticked.checked,
        turns,
        accepted: &[],
        merge: None,
        request: None,
    }
}
