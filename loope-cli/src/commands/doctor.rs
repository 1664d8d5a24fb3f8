use std::process::ExitCode;

use clap::Args;

use crate::app::App;
use crate::failure::Result;
use crate::terminal::{Page, Stream, print_json};
use crate::view::mark;

#[derive(Args, Debug)]
pub(crate) struct Doctor {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub(super) fn execute(self, app: &App) -> Result {
        let mut diagnoses = app.project()?.doctor();
        diagnoses.iter_mut().for_each(|diagnosis| diagnosis.detail = app.mask(&diagnosis.detail));
        if self.json {
            print_json(&diagnoses)?;
        } else {
            let labels = diagnoses.iter().map(|it| mark(it.ok).plain(" ").bold(&it.name));
            let column = labels.clone().map(|label| label.width()).max().unwrap_or(0) + 2;
            let mut page = Page::new(Stream::Out);
            for (label, diagnosis) in labels.zip(&diagnoses) {
                page.item(label.padded(column), &diagnosis.detail);
            }
            page.print();
        }
        let is_ready = diagnoses.iter().all(|diagnosis| diagnosis.ok != Some(false));
        Ok(if is_ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
