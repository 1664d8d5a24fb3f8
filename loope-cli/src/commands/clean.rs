use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use loope_invoke::text::{bytes_text, parse_duration};

use crate::app::App;
use crate::failure::Result;
use crate::terminal::{Line, Page, Stream, print_json};

#[derive(Args, Debug)]
pub(crate) struct Clean {
    /// Remove only runs older than this, such as 12h or 30d
    #[arg(long, value_name = "TIME", default_value = "7d", allow_hyphen_values = true)]
    #[arg(value_parser = parse_duration)]
    older_than: Duration,
    /// Remove only these runs and their branches, also if they have the only copy of some work
    #[arg(long, value_name = "RUN", num_args = 1.., conflicts_with = "older_than")]
    discard: Vec<String>,
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Clean {
    pub(super) fn execute(self, app: &App) -> Result {
        let project = app.project()?;
        let cleaned = if self.discard.is_empty() {
            project.clean(self.older_than, self.dry_run)?
        } else {
            let ids = self.discard.iter().map(|name| project.find_run(Some(name)));
            project.discard(&ids.collect::<std::result::Result<Vec<_>, _>>()?, self.dry_run)?
        };
        if self.json {
            print_json(&cleaned)?;
            return Ok(ExitCode::SUCCESS);
        }
        let remove = if self.dry_run { "would remove " } else { "removed " };
        let free = if self.dry_run { "Would free" } else { "Freed" };
        let mut page = Page::new(Stream::Out);
        for removed in &cleaned.removed {
            let size = format!(" ({})", bytes_text(removed.bytes));
            page.line(Line::new().dim(remove).plain(&removed.what).dim(size));
        }
        for kept in &cleaned.kept {
            page.item(Line::new().dim("kept "), kept);
        }
        if cleaned.removed.is_empty() {
            page.line(Line::new().plain("Nothing to remove."));
        } else {
            page.line(Line::new().bold(format!("{free} {}.", bytes_text(cleaned.bytes))));
        }
        page.print();
        Ok(ExitCode::SUCCESS)
    }
}
