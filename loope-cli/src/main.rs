//! The `loope` program: arguments in, terminal output out. The libraries make every decision.

// `println!` panics on a closed stream; `terminal::Stream` does not.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod advice;
mod app;
#[cfg(feature = "board")]
mod board;
mod commands;
mod detach;
mod failure;
mod feed;
mod flags;
mod open_files;
mod signals;
mod terminal;
mod view;

use std::process::ExitCode;

use loope_invoke::process::Supervisor;

use crate::app::App;
use crate::commands::Cli;

fn main() -> ExitCode {
    let supervisor = Supervisor::with_keeper();
    let cli = match Cli::read() {
        Ok(cli) => cli,
        Err(code) => return code,
    };
    terminal::set_colour(cli.color);
    let mut app = App::new(supervisor, cli.workdir);
    let ready = if cli.worker { app.work_for_its_starter() } else { Ok(()) };
    let result = ready.and_then(|()| cli.command.execute(&app)).and_then(|code| {
        terminal::check_stdout()?;
        Ok(code)
    });
    result.unwrap_or_else(|failure| app.report(&failure))
}
