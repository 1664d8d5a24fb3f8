use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use loope_invoke::read_text;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::terminal::{Line, Stream};

#[derive(Args, Debug)]
pub(crate) struct Requirement {
    /// What you want done, in quotes; `-` reads it from stdin
    requirement: Option<String>,
    /// Read the requirement from a file
    #[arg(long, short, value_name = "FILE", conflicts_with = "requirement")]
    file: Option<PathBuf>,
}

/// For a command that also takes a [`Requirement`].
#[derive(Args, Debug)]
pub(crate) struct FromIssue {
    /// Take the requirement from this GitHub issue and its comments: its number or its URL
    #[arg(long, value_name = "ISSUE", conflicts_with_all = ["requirement", "file"])]
    pub(crate) issue: Option<String>,
}

impl Requirement {
    pub(crate) fn read(&self, app: &App) -> Result<String> {
        if let Some(text) = app.starter().and_then(|starter| starter.input()) {
            return Ok(text.into());
        }
        match (self.requirement.as_deref(), self.file.as_deref()) {
            (Some("-"), _) => from_stdin(),
            (Some(text), _) => Ok(text.into()),
            (None, Some(path)) if path == Path::new("-") => from_stdin(),
            (None, Some(path)) => from_file(path),
            (None, None) => Err(Failure::usage("no requirement was given")
                .remedy("say what you want done in quotes, with --file FILE, or on stdin with -")),
        }
    }
}

fn from_stdin() -> Result<String> {
    if io::stdin().is_terminal() {
        Stream::Err.line(&Line::new().dim("Type the requirement, then Ctrl-D on an empty line."));
    }
    Ok(read_text(&mut io::stdin().lock(), "stdin")?)
}

fn from_file(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let mut file =
        File::open(path).map_err(|error| Failure::usage(format!("cannot read {name}: {error}")))?;
    Ok(read_text(&mut file, &name)?)
}
