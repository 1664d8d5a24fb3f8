//! Whether the checks pass with the dependencies that a clone of the result would have.

use super::checker::{Abortable, Checker};
use super::gate::{Gate, Subject};
use crate::host::{Files, Host};
use crate::workspace::dependencies::{
    asks_for_others, decides_the_install, installs_its_own, is_pythons,
};

impl<H: Host> Checker<'_, H> {
    /// `others` are the changed files that are no source.
    pub(super) fn judge_what_is_installed(
        &mut self,
        subject: &Subject,
        gate: &mut Gate,
        others: &[String],
        logs: &Files,
    ) -> Abortable<(), H> {
        let Subject { base, tree, settings, .. } = *subject;
        gate.in_place = settings.in_place;
        gate.dependencies = self.places.dependencies().filter(|_| !settings.in_place);
        gate.has_setup = settings.workspace.setup.is_some();
        gate.manifests = others.iter().filter(|path| decides_the_install(path)).cloned().collect();
        let Some(found) = gate.dependencies.as_ref().filter(|_| !gate.has_setup) else {
            return Ok(());
        };

        if !settings.checks.iter().any(|check| installs_its_own(check)) {
            let is_held = |path: &&String| {
                !found.copied.is_empty() || found.python.is_some() && is_pythons(path)
            };
            for path in gate.manifests.iter().filter(is_held) {
                let (old, new) = (self.host.read(base, path)?, self.host.read(tree, path)?);
                if old.zip(new).is_none_or(|(old, new)| asks_for_others(path, &old, &new)) {
                    gate.not_installed.push(path.clone());
                }
            }
        }
        if found.touched {
            self.places.reset_dependencies()?;
            gate.needs_agents_install = self.does_worse(subject, tree, logs, &|_| true)?;
        }
        Ok(())
    }
}
