//! Reading a loop's work, and handing it over.

use loope_core::record::{Purpose, Record, RunKind};
use loope_core::run::Draft;

use super::handle::Loop;
use crate::error::Result;
use crate::project::Diff;
use crate::session::Controls;

impl Loop {
    /// What its branch has now, and has not been landed or merged into the current or the default
    /// branch.
    pub fn diff(&self) -> Result<Diff> {
        let name = &self.folder.name;
        let (base, tip) = self.project.change_of_a_loop(name, &self.folder.state()?)?;
        self.project.diff_between(name, &base.tree, &tip.tree)
    }

    /// Runs the checks and gates on the loop's branch as it is now, in a run of the kind `recheck`,
    /// unless one has done so. That run stands for the loop's work: give its id to
    /// [`land`](crate::Project::land), [`pull_request`](crate::Project::pull_request) or
    /// [`apply`](crate::Project::apply). The loop may go on meanwhile. If the `purpose` is a pull
    /// request, and the loop's has been closed, nothing runs.
    pub fn prove(&self, purpose: Purpose, controls: &Controls) -> Result<Record> {
        self.project.repo.refuse_inside_a_step()?;
        let project = self.project.heeding(controls);
        let config = self.config()?;
        let mut settings = config.settings;
        settings.base = None;
        let (draft, _) =
            project.draft(RunKind::Recheck, &config.definition.goal, settings, controls)?;
        let draft = Draft { folder: config.definition.folder, ..draft };
        project.prove_a_loop(&self.folder.name, &self.folder.state()?, draft, purpose, controls)
    }
}
