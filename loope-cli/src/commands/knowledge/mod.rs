//! `loope knowledge`.

mod facts;
mod lessons;
mod list;
mod shared;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Subcommand;

use self::shared::{controls, count, open, print_block, read_output, read_text};
use crate::app::App;
use crate::failure::{Failure, Result};
use crate::terminal::{self, Line, Stream, print_json};

const HOOK_SETTINGS: &str = r#"In .claude/settings.json:

  {"hooks": {
    "SessionStart": [{"hooks": [{"type": "command", "command": "loope knowledge hook"}]}],
    "PostToolUseFailure": [{"hooks": [{"type": "command", "command": "loope knowledge hook"}]}]
  }}"#;

#[derive(Debug, Subcommand)]
pub(crate) enum Knowledge {
    /// Show every fact with its check and state, and every lesson
    List(list::List),
    /// Store a fact, if its check passes
    Add(facts::Add),
    /// Forget a fact or a lesson
    Remove {
        /// Its id, as `list` shows it
        id: String,
    },
    /// Check the facts again, and delete those that the default branch refutes
    Check,
    /// Print the facts and lessons as JSON, for a team to commit
    Export,
    /// Add the facts and lessons of an export or a legacy file; facts are checked again
    Import {
        /// The file; `-` reads stdin
        file: PathBuf,
    },
    /// Print the facts as an agent gets them
    Prompt(facts::Prompt),
    /// Store the fix for an error, to be shown when that error is back
    Lesson(lessons::Lesson),
    /// Print the lessons for the error text on stdin
    Hint(lessons::Hint),
    /// Serve Claude Code's hooks: facts at session start, lessons after a failed tool call
    #[command(after_help = HOOK_SETTINGS)]
    Hook,
}

impl Knowledge {
    pub(super) fn execute(self, app: &App) -> Result {
        match self {
            Self::List(list) => return list.execute(app),
            Self::Add(add) => add.execute(app)?,
            Self::Remove { id } => remove(app, &id)?,
            Self::Check => facts::check(app)?,
            Self::Export => print_json(&open(app)?.export()?)?,
            Self::Import { file } => import(app, &file)?,
            Self::Prompt(prompt) => prompt.execute(app)?,
            Self::Lesson(lesson) => lesson.execute(app)?,
            Self::Hint(hint) => hint.execute(app)?,
            // Claude Code shows a hook that fails to the user, and exit code 2 to the model.
            Self::Hook => hook(app).unwrap_or_else(|failure| _ = app.report(&failure)),
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn remove(app: &App, id: &str) -> Result<()> {
    if !open(app)?.remove(id.trim())? {
        let remedy = format!("`{}` shows the ids", app.command("knowledge list"));
        return Err(Failure::new(format!("no fact or lesson has the id {id}")).remedy(remedy));
    }
    Stream::Out.line(&Line::new().plain("Removed ").bold(id).plain("."));
    Ok(())
}

fn import(app: &App, file: &Path) -> Result<()> {
    let imported = open(app)?.import(&read_text(file)?)?;
    for refusal in &imported.refusals {
        terminal::warn(&app.mask(&format!("not imported: {refusal}")));
    }
    let (facts, lessons) =
        (count(imported.facts, "new fact"), count(imported.lessons, "new lesson"));
    Stream::Out.line(&Line::new().plain(format!("Imported {facts} and {lessons}.")));
    Ok(())
}

fn hook(app: &App) -> Result<()> {
    let event = serde_json::from_str(&read_output(Path::new("-"))?)
        .map_err(|error| Failure::new(format!("stdin is not a hook's event: {error}")))?;
    open(app)?.claude_hook(&event, &controls())?.as_ref().map_or(Ok(()), print_json)
}
