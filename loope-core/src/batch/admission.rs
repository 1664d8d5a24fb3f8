//! What a batch refuses, and which earlier run is a task's own.

use crate::naming::{run_id, run_number};
use crate::project::Refusal;
use crate::record::Record;
use crate::run::Start;
use crate::settings::{Layer, Settings};

/// For a task with these `settings`, in a batch with these `flags`.
pub fn admit(flags: &Layer, settings: &Settings) -> Result<(), Refusal> {
    if flags.get("branch").is_some() {
        return Err(Refusal::new(
            "each task of a batch gets its own branch",
            "leave out --branch; --into names one on which they all land",
        ));
    }
    if settings.in_place {
        return Err(Refusal::new(
            "the tasks of a batch cannot work in place, since they cannot share the checkout",
            "leave out --in-place, or the in_place setting",
        ));
    }
    Ok(())
}

/// A task whose text was edited is new work, and a dry run has done none.
pub fn is_run_of(task: &Start, run: &Record) -> bool {
    (run.task.as_deref(), run.plan.as_ref()) == (task.kind.task(), task.kind.plan())
        && (task.kind.plan().is_some() || run.requirement == task.requirement)
        && run.dry_run == task.settings.dry_run
}

/// Whether the run `id`, of which only that is known, may be a later one of `task` than `latest`.
pub fn may_be_run_of(task: &Start, latest: Option<&Record>, id: &str) -> bool {
    let is_later =
        |number: &u32| latest.is_none_or(|latest| run_number(&latest.id) < Some(*number));
    run_number(id).filter(is_later).is_some_and(|number| run_id(number, &task.name()) == id)
}

/// Whether a run that was `stored` with some settings would, resumed with `limits`, have those of
/// a new run of its task.
pub fn is_set_alike(task: &Start, stored: &Settings, limits: &Layer) -> bool {
    let branch = task.settings.branch.clone();
    limits
        .change_limits(stored)
        .is_ok_and(|resumed| Settings { branch, ..resumed } == task.settings)
}
