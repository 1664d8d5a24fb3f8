use std::path::{Path, PathBuf};

use clap::Args;
use loope_invoke::knowledge::ErrorLesson;

use super::{open, print_block, read_output};
use crate::app::App;
use crate::failure::Result;
use crate::terminal::{Line, Stream};

#[derive(Args, Debug)]
pub(crate) struct Lesson {
    /// A distinctive piece of the error; positions, folders, ids and times may differ next time
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pattern: String,
    /// What works
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    fix: String,
    /// A file with the failure's output, in which the pattern must occur; `-` reads stdin
    #[arg(long, value_name = "FILE")]
    evidence: PathBuf,
    #[command(flatten)]
    failed: Hint,
}

impl Lesson {
    pub(super) fn execute(self, app: &App) -> Result<()> {
        let mut lesson = ErrorLesson::new(self.pattern, self.fix);
        (lesson.tool, lesson.action) = (self.failed.tool, self.failed.action);
        let stored = open(app)?.add_lesson(&lesson, &read_output(&self.evidence)?)?;
        Stream::Out.line(&Line::new().plain("Stored ").bold(stored.id).plain("."));
        Ok(())
    }
}

#[derive(Args, Debug)]
pub(crate) struct Hint {
    /// The program that failed, such as git
    #[arg(long)]
    tool: Option<String>,
    /// What it was doing, such as commit
    #[arg(long)]
    action: Option<String>,
}

impl Hint {
    pub(super) fn execute(self, app: &App) -> Result<()> {
        let output = read_output(Path::new("-"))?;
        print_block(&open(app)?.hint(&output, self.tool.as_deref(), self.action.as_deref())?);
        Ok(())
    }
}
