use std::process::ExitCode;

use clap::Args;
use loope_invoke::record::Purpose;

use crate::app::App;
use crate::failure::Result;
use crate::flags::WhichRun;
use crate::terminal::{self, GOOD, Line, Page, Stream};
use crate::view::count;

const MOST_FILES: usize = 40;

#[derive(Args, Debug)]
pub(crate) struct Apply {
    #[command(flatten)]
    run: WhichRun,
    /// Print the files and notes as JSON
    #[arg(long)]
    json: bool,
}

impl Apply {
    pub(super) fn execute(self, app: &App) -> Result {
        let id = self.run.id_for(app, Purpose::Apply)?;
        let applied = app.project()?.apply(&id)?;
        for note in &applied.notes {
            terminal::warn(&app.mask(note));
        }
        if self.json {
            terminal::print_json(&applied)?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut page = Page::new(Stream::Out);
        page.line(match applied.files.len() {
            0 => {
                Line::new().plain(format!("Nothing to apply: {id} adds nothing to your checkout."))
            }
            files => Line::new()
                .styled(GOOD.bold(), "Applied")
                .plain(format!(" {id}: {} changed, nothing committed", count(files, "file"))),
        });
        for file in applied.files.iter().take(MOST_FILES) {
            page.line(Line::new().plain("  ").plain(file));
        }
        if applied.files.len() > MOST_FILES {
            page.line(Line::new().dim(format!("  and {} more", applied.files.len() - MOST_FILES)));
        }
        page.print();
        Ok(ExitCode::SUCCESS)
    }
}
