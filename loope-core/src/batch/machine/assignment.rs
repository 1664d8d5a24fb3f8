//! Carrying one task out: its run, its landing, and its push or pull request.

use super::ports::{Remote, Requests, TaskRuns};
use super::publish::Outlet;
use crate::batch::error::BatchError;
use crate::record::Record;
use crate::record::batch::TaskRecord;
use crate::run::Start;
use crate::settings::Layer;

/// All that a worker needs for one task. Several are carried out at once.
#[derive(Clone)]
pub struct Assignment {
    pub(super) record: TaskRecord,
    pub(super) work: Work,
    /// The plan's branch.
    pub(super) land_on: Option<String>,
    pub(super) outlet: Option<Outlet>,
    /// False if the remote has work on its issue that is not its run's to change.
    pub(super) has_a_say: bool,
}

#[derive(Clone)]
pub(super) enum Work {
    Start {
        start: Box<Start>,
        notes: Vec<String>,
    },
    Resume {
        run: String,
        limits: Layer,
    },
    /// The record has the task's run, if there is one. It may still have to land or be pushed.
    Nothing,
}

impl Assignment {
    /// Whatever fails is the `problem` in the record.
    pub fn carry_out<P: TaskRuns + Remote + Requests>(self, port: &P) -> TaskRecord {
        let Self { mut record, work, land_on, outlet, has_a_say } = self;
        if let Err(error) = run(port, work, &mut record) {
            record.problem = Some(port.mask(&error.to_string()));
            record.run = port.cut_off_by(&error);
            record.records_deleted = port.deleted_the_records(&error);
        }
        if let Some(branch) = land_on
            && let Err(error) = land(port, &branch, &mut record)
        {
            record.problem = Some(port.mask(&format!("not landed: {error}")));
        }
        // A task that has landed is published later, with its plan's branch.
        if let Some(outlet) = outlet
            && record.landed.is_none()
        {
            outlet.publish(port, &mut record, has_a_say);
        }
        record
    }
}

fn run<P: TaskRuns>(port: &P, work: Work, task: &mut TaskRecord) -> Result<(), P::Error> {
    match work {
        Work::Start { start, notes } => task.run = Some(port.start(&task.id, *start, notes)?),
        Work::Resume { run, limits } => task.run = Some(port.resume(&task.id, &run, &limits)?),
        Work::Nothing => {}
    }
    Ok(())
}

/// The task's run, if the plan's branch lacks its result. After a kill the branch may have the
/// result while the run does not know it; landing it again then only mends the run's record.
fn run_to_land(task: &TaskRecord) -> Option<&Record> {
    let run = task.run.as_ref()?;
    let has_a_result = task.problem.is_none() && run.converged && run.branch.is_some();
    let is_settled = task.landed.is_some() && run.landed.is_some();
    (has_a_result && !is_settled).then_some(run)
}

fn land<P: TaskRuns>(port: &P, branch: &str, task: &mut TaskRecord) -> Result<(), P::Error> {
    let Some(run) = run_to_land(task) else { return Ok(()) };
    if port.now().cancelled {
        return Err(BatchError::Interrupted.into());
    }
    let landing = port.land(&task.id, &run.id, branch)?;
    match landing.unproven {
        Some(proof) => {
            task.problem = Some(format!("it is not proven on the merged tree: {}", proof.detail));
            task.unproven = Some(Record { steps: Vec::new(), ..proof });
        }
        None => task.landed.clone_from(&landing.run.landed),
    }
    task.run = Some(landing.run);
    Ok(())
}
