//! What to try after an error of the libraries. They name the cause; only the program knows its
//! own flags and commands.

mod agent;
mod batch;
mod discard;
mod file;
mod handover;
mod init;
mod issue;
mod loops;
mod repository;
mod run;
pub(crate) mod sandbox;
mod settings;
mod start;
mod task_file;
mod workspace;

use loope_invoke::{Error, HandoverError};

/// What the user can do about `error`.
pub(crate) fn remedy(error: &Error) -> Option<String> {
    if error.is_disk_full() {
        return Some(
            "the disk is full; free some space, as `loope clean --older-than 0` does".into(),
        );
    }
    match error {
        Error::Halted { id, source, .. } => Some(after_a_halt(id, source)),
        Error::Agent(error) => agent::remedy(error),
        Error::Loop(error) => loops::remedy(error),
        Error::Batch(error) => batch::remedy(error),
        Error::InTask { source, .. } => remedy(source),
        Error::File(error) => file::remedy(error),
        Error::Handover(HandoverError::Discard(error)) => discard::remedy(error),
        Error::Handover(error) => handover::remedy(error),
        Error::PartlyLanded { source, .. } | Error::Pushed { source, .. } => {
            remedy(source).or(Some("the same command does the rest".into()))
        }
        Error::Init(error) => init::remedy(error),
        Error::Issue(error) => issue::remedy(error),
        Error::Repository(error) => repository::remedy(error),
        Error::Run(error) => run::remedy(error),
        Error::Sandbox(error) => sandbox::remedy(error),
        Error::Settings(error) => settings::remedy(error),
        Error::Start(error) => start::remedy(error),
        Error::TaskFile(error) => task_file::remedy(error),
        Error::Workspace(error) => workspace::remedy(error),
        _ => None,
    }
}

fn after_a_halt(id: &str, cause: &Error) -> String {
    if cause.is_disk_full() {
        return format!("the disk is full; free some space, then `loope resume {id}`");
    }
    match remedy(cause) {
        Some(first) => format!("{first}; then `loope resume {id}`"),
        None => format!("nothing is lost; go on with `loope resume {id}`"),
    }
}
