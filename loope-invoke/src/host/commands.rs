//! Running a check or a score command in one place, and collecting the results of its tests.

use loope_core::host::{Files, Listen, Output};
use loope_core::suite::Results;
use loope_core::suite::probes::{Reader, Watch};
use loope_store::steps::StepFiles;

use super::owner::Owner;
use super::probes::Probes;
use super::reports::Reports;
use super::scratch::LazyScratch;
use crate::error::Result;
use crate::session::Session;
use crate::system::Site;

/// The folder, in the scratch folder, to which the probes report.
const RESULTS: &str = "tests";

/// Each place has its own, so that two places can run checks at the same time.
#[derive(Default)]
pub(super) struct CommandRunner {
    probes: Option<Probes>,
    scratch: LazyScratch,
}

impl CommandRunner {
    pub(super) fn run(
        &mut self,
        session: &Session,
        owner: &Owner,
        site: Site,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Result<(Output, Results)> {
        let _slot = session.wait_for_a_slot()?;
        let files = owner.step_files(files)?;
        match listen {
            Listen::Tests(watch) => self.check(session, site, command, &files, watch),
            Listen::Stdout(stdout) => {
                Ok((session.shell(command, &site, &files, stdout)?, Results::default()))
            }
        }
    }

    fn check(
        &mut self,
        session: &Session,
        mut site: Site,
        command: &str,
        files: &StepFiles,
        watch: &Watch,
    ) -> Result<(Output, Results)> {
        let repo = session.repo;
        let probes = match &mut self.probes {
            Some(probes) => probes,
            none => none.insert(Probes::install(repo)?),
        };
        let scratch = self.scratch.dir(repo)?;
        scratch.remove_all(RESULTS)?;
        let results = scratch.make(RESULTS)?;
        probes.attach(repo, &results, command, watch, &mut site)?;
        let reports = Reports::before(&session.settings.test_reports, &site)?;

        let timeout = watch.time_limit.or(session.settings.command_timeout());
        let output = session.shell_within(timeout, command, &site, files, &mut |_| {})?;

        let mask = |name: &str| repo.secrets.mask(name).into_owned();
        let mut reader = Reader::new(&mask).within(Probes::folders(&site));
        Probes::collect(&results, &mut reader);
        reports.collect(&mut reader);
        scratch.remove_all(RESULTS)?;
        Ok((output, reader.finish()))
    }
}
