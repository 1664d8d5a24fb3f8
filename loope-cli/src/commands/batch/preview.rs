//! What a dry run prints: how the file was read.

use loope_invoke::batch::{BatchRecord, TaskRecord};

use super::tasks;
use crate::terminal::{GOOD, Line, Page};
use crate::view::{count, outcome};

pub(super) fn write(page: &mut Page, batch: &BatchRecord) {
    tasks::table(page, batch, &["SO FAR", "REQUIREMENT"], |task| {
        vec![so_far(task), Line::new().plain(&task.title)]
    });
    tasks::left_out(page, &batch.left_out);
    page.gap();
    let open = count(batch.tasks.iter().filter(|task| is_open(batch, task)).count(), "task");
    let headline = match &batch.branch {
        Some(branch) => format!("{open} would land on {branch}"),
        None => format!("{open} would run, each on its own branch"),
    };
    page.line(Line::new().styled(GOOD.bold(), headline));
    page.line(Line::new().dim("  dry run: nothing was started or stored"));
}

fn is_open(batch: &BatchRecord, task: &TaskRecord) -> bool {
    if batch.branch.is_some() { task.landed.is_none() } else { !task.skipped }
}

fn so_far(task: &TaskRecord) -> Line {
    match &task.problem {
        Some(problem) => Line::new().plain(problem),
        None => outcome::of_task(task),
    }
}
