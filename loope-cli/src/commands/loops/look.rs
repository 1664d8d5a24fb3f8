//! `loop status` and `loop list`.

use std::process::ExitCode;

use clap::Args;
use loope_invoke::loops::LoopRecord;
use loope_invoke::text::title;

use super::WhichLoop;
use crate::app::App;
use crate::failure::Result;
use crate::terminal::{self, COMMAND, Line, Page, Stream};
use crate::view::loops;

#[derive(Args, Debug)]
pub(crate) struct Status {
    #[command(flatten)]
    which: WhichLoop,
    /// Print the loop's record as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args, Debug)]
pub(crate) struct List {
    /// Print every loop's record as JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub(super) fn execute(self, app: &App) -> Result {
        let found = self.which.find(app)?;
        let record = found.status()?;
        if self.json {
            return terminal::print_json(&record).map(|()| ExitCode::SUCCESS);
        }
        let mut page = Page::new(Stream::Out);
        loops::summary(&mut page, &record);
        loops::details(&mut page, &record, Stream::Out.width());
        loops::next(&mut page, app, &found, &record);
        page.print();
        Ok(ExitCode::SUCCESS)
    }
}

impl List {
    pub(super) fn execute(self, app: &App) -> Result {
        let (project, mut records) = (app.project()?, Vec::new());
        let names = project.loops()?;
        for name in &names {
            match project.find_loop(name).and_then(|found| found.status()) {
                Ok(record) => records.push(record),
                Err(error) => terminal::warn(&app.mask(&error.to_string())),
            }
        }
        if self.json {
            terminal::print_json(&records)?;
        } else if names.is_empty() {
            let first = app.command("loop create NAME --goal \"what to work toward\"");
            Stream::Err.line(&Line::new().plain("No loops yet. Make one: ").styled(COMMAND, first));
        } else {
            let header = ["LOOP", "STATUS", "TICKS", "KEPT", "BEST", "COST", "GOAL"];
            let header = header.map(|name| Line::new().dim(name)).into();
            let mut page = Page::new(Stream::Out);
            page.table(0, [header].into_iter().chain(records.iter().map(row)).collect());
            page.print();
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn row(record: &LoopRecord) -> Vec<Line> {
    vec![
        Line::new().bold(&record.name),
        loops::state(record),
        Line::new().plain(record.iteration_count),
        Line::new().plain(record.kept_count),
        Line::new().plain(record.best_score.map_or("-".into(), |best| best.to_string())),
        Line::new().plain(record.usage.cost_cell()),
        Line::new().plain(title(&record.goal)),
    ]
}
