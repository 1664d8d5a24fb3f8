use std::process::ExitCode;

use clap::Args;
use loope_invoke::{SKILL, SkillChange};

use crate::app::{App, short_path};
use crate::failure::Result;
use crate::terminal::{Page, Stream};
use crate::view::mark;

#[derive(Args, Debug)]
pub(crate) struct Skill {
    /// Write it to .claude/skills/loope/ and .agents/skills/loope/, except over a copy that you edited
    #[arg(long)]
    install: bool,
}

impl Skill {
    pub(super) fn execute(self, app: &App) -> Result {
        if !self.install {
            Stream::Out.write(SKILL);
            return Ok(ExitCode::SUCCESS);
        }
        let mut page = Page::new(Stream::Out);
        let mut code = ExitCode::SUCCESS;
        let mut has_written = false;
        for file in app.project()?.install_skill() {
            let (is_installed, words) = match &file.change {
                Ok(change) => describe(*change),
                Err(error) => (Some(false), format!("not written: {error}")),
            };
            page.item(
                mark(is_installed).plain(" ").bold(short_path(&file.path)).plain(": "),
                &words,
            );
            has_written |= file.change.is_ok_and(SkillChange::writes);
            if is_installed == Some(false) {
                code = ExitCode::FAILURE;
            }
        }
        if has_written {
            page.gap();
            page.item(
                Default::default(),
                "Commit the skill. Until then, reviews and runs take it for part of your work.",
            );
        }
        page.print();
        Ok(code)
    }
}

/// Whether the file has this release's skill now, and what was done. An edited copy is neither.
fn describe(change: SkillChange) -> (Option<bool>, String) {
    let (is_installed, words) = match change {
        SkillChange::Written => (Some(true), "written"),
        SkillChange::Upgraded => (Some(true), "upgraded from an earlier release's"),
        SkillChange::UpToDate => (Some(true), "up to date"),
        SkillChange::Edited => {
            (None, "kept, since it has been edited; delete it to get this release's")
        }
        _ => (
            Some(false),
            "not written, since a link on its way leads out of the project, or to no place for a \
             skill; `loope skill` prints the text",
        ),
    };
    (is_installed, words.into())
}
