//! An open fresh clone. It gets what `copy` names and one run of `setup`, as in CI.

use super::links;
use super::timing::{Limits, Timing};
use crate::git::TreeId;
use crate::host::{CloneHandle, CloneSupplies, Exit, Files, Host, Listen, Output};
use crate::record::CommandRecord;
use crate::settings::Settings;
use crate::suite::{Results, Status};

pub(crate) struct FreshClone<H: Host> {
    handle: H::Clone,
    /// How `setup` ended and what it said, if it failed.
    pub setup_failure: Option<Output>,
    /// Whether a command failed for want of a path beside the project, which is now linked.
    pub has_gained_a_link: bool,
    /// All that has run here.
    pub commands: Vec<CommandRecord>,
}

impl<H: Host> FreshClone<H> {
    /// Makes a clone of `tree` and runs `setup` there. The user is told of it as part of `purpose`.
    pub(crate) fn open(
        host: &mut H,
        tree: &TreeId,
        settings: &Settings,
        supplies: &CloneSupplies,
        purpose: &str,
        logs: &Files,
    ) -> Result<Self, H::Error> {
        let mut handle = host.open_clone(tree, supplies)?;
        handle.copy_in(&settings.workspace.copy)?;
        let mut clone =
            Self { handle, setup_failure: None, has_gained_a_link: false, commands: Vec::new() };
        if let Some(command) = settings.workspace.setup.as_deref().filter(|it| !it.is_empty()) {
            let files = &logs.of("setup");
            let timing = Timing::begin(host, &format!("{purpose}, setup"), command, files);
            let output = clone.handle.run_setup(command, files)?;
            clone.commands.push(timing.end(host, &output, Limits::of(settings)));
            clone.setup_failure = clone.failure_of_setup(output)?;
        }
        Ok(clone)
    }

    fn failure_of_setup(&mut self, output: Output) -> Result<Option<Output>, H::Error> {
        if !output.succeeded() {
            self.link_missed(&output)?;
            return Ok(Some(output));
        }
        let why = links::link_to_the_source(&self.handle.links_into_the_checkout()?);
        Ok(why.map(|excerpt| Output::new(Exit::Code(1), excerpt)))
    }

    pub(crate) fn run(
        &mut self,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Result<(Output, Results), H::Error> {
        let (output, results) = self.handle.run(command, files, listen)?;
        if !output.succeeded() || results.count(Status::Failed) > 0 {
            self.link_missed(&output)?;
        }
        Ok((output, results))
    }

    fn link_missed(&mut self, output: &Output) -> Result<(), H::Error> {
        self.has_gained_a_link |= !self.handle.link_missed(&output.excerpt)?.is_empty();
        Ok(())
    }

    /// The paths that lead out of it.
    pub(crate) fn linked(&self) -> Vec<String> {
        self.handle.linked()
    }
}
