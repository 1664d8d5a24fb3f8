use std::process::ExitCode;

use clap::Args;
use loope_invoke::record::AddedSecret;

use crate::app::App;
use crate::failure::Result;
use crate::terminal::{Line, Page, Stream};

#[derive(Args, Debug)]
pub(crate) struct AcceptSecrets {
    /// The commits that a refused push has named
    #[arg(required = true, value_name = "COMMIT")]
    commits: Vec<String>,
}

impl AcceptSecrets {
    pub(super) fn execute(self, app: &App) -> Result {
        let secrets = app.project()?.accept_secrets(&self.commits)?;
        let mut page = Page::new(Stream::Out);
        if secrets.is_empty() {
            page.line(Line::new().plain("No secret is added there, so nothing was accepted."));
        } else {
            page.item(Line::new().bold("Accepted "), &AddedSecret::listed(&secrets));
            page.line(Line::new().plain("Give the command that pushes again."));
        }
        page.print();
        Ok(ExitCode::SUCCESS)
    }
}
