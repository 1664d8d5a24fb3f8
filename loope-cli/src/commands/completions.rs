use std::process::ExitCode;

use clap::{Args, Command};
use clap_complete::Shell;

use crate::failure::Result;
use crate::terminal::Stream;

#[derive(Args, Debug)]
#[command(after_help = "For example, in ~/.bashrc:  source <(loope completions bash)")]
pub(crate) struct Completions {
    /// The shell that will read it
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub(super) fn execute(self, mut cli: Command) -> Result {
        // Into memory first: the generator panics on a closed stream.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "loope", &mut script);
        Stream::Out.write(&String::from_utf8_lossy(&script));
        Ok(ExitCode::SUCCESS)
    }
}
