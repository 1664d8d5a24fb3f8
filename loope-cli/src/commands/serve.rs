use std::ffi::OsString;

use clap::Args;
use loope_invoke::Project;

use crate::app::App;
use crate::board::Server;
use crate::failure::{Failure, Result};
use crate::terminal::{COMMAND, Line, Stream};

#[derive(Args, Debug, Default)]
pub(crate) struct Serve {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
}

impl Serve {
    pub(super) fn execute(self, app: &App) -> Result {
        self.serve(app.project()?, Vec::new())
    }

    /// `variables` are added to the environment of work that is continued from the board.
    pub(super) fn serve(self, project: &Project, variables: Vec<(String, OsString)>) -> Result {
        let failed = |error| Failure::new(format!("cannot serve the board: {error}"));
        let server = Server::bind(project.clone(), self.port, variables);
        let server = server.map_err(|error| failed(error).remedy("try another --port, or none"))?;
        Stream::Err.line(&Line::new().dim(
            "Open this address. Whoever has it can approve runs. Ctrl-C stops only the board.",
        ));
        Stream::Out.line(&Line::new().styled(COMMAND, server.url().map_err(failed)?));
        let Err(error) = server.serve();
        Err(failed(error))
    }
}
