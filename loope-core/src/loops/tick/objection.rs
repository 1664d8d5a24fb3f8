//! What speaks against a tick's work before it is scored.

use super::steps::{Cut, Done, Tick};
use crate::Role;
use crate::host::Host;
use crate::loops::state::LoopStore;
use crate::proof::{self, DoubtKind, Subject, Waiver};
use crate::step::CheckResult;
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
        if let Some(objection) = self.objection_of_the_checks()? {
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

    fn objection_of_the_checks(&mut self) -> Done<Option<String>, H> {
        self.ticked.checked = self.check()?;
        let fixes_a_test = !self.ticked.fixed().is_empty();
        let checks = self.ticked.checked.iter();
        let broken = checks.filter(|check| !self.is_acceptable(check, fixes_a_test));
        self.ticked.broken = broken.cloned().collect();
        Ok(self.ticked.broken.first().map(|check| {
            let lead = if check.excuse.is_some() { "it fixes no test, and " } else { "" };
            format!("{lead}{}", check.complaint())
        }))
    }

    /// A loop may have the very goal of making a red suite green. So a tick that fixes a test is
    /// progress, although other tests still fail, or fail now that the suite gets as far as them.
    fn is_acceptable(&self, check: &CheckResult, fixes_a_test: bool) -> bool {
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
        let ticked = &mut self.ticked;
        let base_passes = Some(ticked.failing().next().is_none());
        let is_base_reused = ticked.failing().any(|check| check.is_reused);
        let subject = Subject {
            base: &self.state.tree,
            tree: &ticked.tree,
            folder: &self.config.definition.folder,
            settings,
            base_passes,
            is_base_reused,
            checks: &ticked.checked,
            merge: None,
        };
        ticked.gates.complete(self.host, &mut self.places, &subject, &logs, &mut |_| Ok(()))?;
        if !ticked.gates.are_complete() {
            return Err(Cut::Interrupted);
        }
        let doubt_for = |waiver| ticked.gates.doubt_for(waiver, settings, self.config.work_kind());
        let doubt = doubt_for(Waiver::Nobody).or_else(|| doubt_for(Waiver::Person));
        Ok(doubt.map(|doubt| doubt.objection))
    }
}
