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
        let server = self.open(app.project()?, Vec::new(), "Ctrl-C stops only the board.")?;
        let Err(error) = server.serve();
        Err(failed(error))
    }

    /// Binds the port and prints the address. `variables` are added to the environment of work
    /// that is continued from the board.
    pub(super) fn open(
        self,
        project: &Project,
        variables: Vec<(String, OsString)>,
        how_to_end: &str,
    ) -> Result<Server> {
        let server = Server::bind(project.clone(), self.port, variables);
        let server = server.map_err(|error| failed(error).remedy("try another --port, or none"))?;
        let advice = format!("Open this address. Whoever has it can approve runs. {how_to_end}");
        Stream::Err.line(&Line::new().dim(advice));
        Stream::Out.line(&Line::new().styled(COMMAND, server.url().map_err(failed)?));
        Ok(server)
    }
}

pub(super) fn failed(error: std::io::Error) -> Failure {
    Failure::new(format!("cannot serve the board: {error}"))
}
