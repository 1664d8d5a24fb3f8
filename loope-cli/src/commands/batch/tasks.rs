//! A batch's tasks as a table, and what its file has besides.

use loope_invoke::batch::{BatchRecord, LeftOut, TaskRecord};
use loope_invoke::text::listed;

use crate::terminal::{Line, Page};

const MOST_LEFT_OUT: usize = 30;

/// Each row has a task's id, in a plan those that it comes after, and then its `cells`.
pub(super) fn table(
    page: &mut Page,
    batch: &BatchRecord,
    headings: &[&str],
    cells: impl Fn(&TaskRecord) -> Vec<Line>,
) {
    let has_order = batch.tasks.iter().any(|task| !task.after.is_empty());
    let first: &[&str] = if has_order { &["TASK", "AFTER"] } else { &["TASK"] };
    let header = first.iter().chain(headings).map(|name| Line::new().dim(name));
    let mut rows = vec![header.collect()];
    for task in batch.rows() {
        let mut row = vec![Line::new().bold(&task.id)];
        if has_order {
            row.push(Line::new().plain(task.after.join(" ")).clipped(24));
        }
        row.extend(cells(task));
        rows.push(row);
    }
    page.table(0, rows);
}

pub(super) fn left_out(page: &mut Page, all: &[LeftOut]) {
    if all.is_empty() {
        return;
    }
    page.heading("Left out");
    let mut item = |text: String| page.item(Line::new().dim("  · "), &text);
    let (done, others): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.is_done());
    for LeftOut { title, why, .. } in others.iter().take(MOST_LEFT_OUT) {
        item(format!("{title} ({why})"));
    }
    if others.len() > MOST_LEFT_OUT {
        item(format!("{} more, which --json lists", others.len() - MOST_LEFT_OUT));
    }
    if !done.is_empty() {
        let titles: Vec<_> = done.iter().map(|it| it.title.clone()).collect();
        item(format!("{} (done)", listed(&titles)));
    }
}
