//! Handing a batch to its machine.

use std::thread;

use loope_core::Progress;
use loope_core::batch::BatchRecord;
use loope_core::batch::machine::{self, BatchPort, BatchRequest};
use rustix::process::{Resource, getrlimit};

use super::builder::Batch;
use super::real::RealBatch;
use super::threads::Threads;
use crate::error::Result;
use crate::session::Controls;

impl Batch {
    /// Runs the tasks that have not converged, and resumes those that were cut off. In a plan it
    /// lands each, and then has the whole reviewed.
    ///
    /// The file, the settings and the prompt files are read once, before the first task. An error
    /// means that no task has started; whatever fails later is in the record. With the setting
    /// `dry_run`, it only says how the file is read, and stores nothing.
    pub fn run(self, controls: &Controls) -> Result<BatchRecord> {
        // `loope stop` cancels this one, and with it every task.
        let cancel = controls.cancel.child();
        let controls = &controls.clone().cancel(&cancel);
        let mut project = self.project.clone();
        project.repo.begin_work(cancel);
        project.config = project.config.frozen()?;
        project.kept_workspaces = project.kept_workspaces.max(self.jobs);
        let request = BatchRequest {
            configured: project.config.layers()?.into(),
            file: self.source.read(self.tag.as_deref())?,
            label: self.source.label(),
            path: self.source.path_in(&project),
            flags: self.flags,
            jobs: self.jobs,
            open_file_limit: getrlimit(Resource::Nofile).current,
            shard: self.shard,
            remote: self.remote,
            opens_requests: self.opens_requests,
            into: self.into,
        };
        let port = RealBatch::new(project, controls);
        let work =
            || thread::scope(|scope| machine::run(&port, &mut Threads::new(scope, &port), request));
        let record = port.session().stoppable(|| port.is_asked_to_stop(), work)?;

        // The pool kept a workspace for each job, and goes back to its usual size.
        if !record.dry_run {
            let trimmed = self.project.heeding(controls).pool().and_then(|pool| pool.trim());
            let left = trimmed.unwrap_or_else(|error| vec![error.to_string()]);
            left.into_iter().for_each(|why| port.tell(Progress::Warning(why)));
        }
        Ok(record)
    }
}
