//! A check, or another command that a project configures.

use super::ending::check_result;
use super::report::CheckResult;
use crate::git::TreeId;
use crate::host::{Files, Host, Listen, Output, Undone, Visitor};
use crate::place::{PlaceKind, Places, StrayWrites};
use crate::settings::Settings;
use crate::suite::{Results, Status};
use crate::text::one_line;

/// How often a command is run again with one more link to what lies beside the project.
const MOST_LINKS: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Command<'a> {
    pub settings: &'a Settings,
    pub line: &'a str,
    pub tree: &'a TreeId,
    pub files: &'a Files,
}

/// What came of a [`Command`].
#[derive(Default)]
pub(crate) struct Ran {
    /// By its exit code. `None` if it was interrupted.
    pub result: Option<CheckResult>,
    /// The part of its output that says most, also if it passed.
    pub excerpt: String,
    pub results: Results,
    /// Where it ran, and what it wrote there.
    pub place: PlaceKind,
    pub undone: Undone,
    pub notes: Vec<String>,
}

impl Ran {
    fn has_failed(&self) -> bool {
        let Some(result) = &self.result else { return false };
        !result.passed || self.results.count(Status::Failed) > 0
    }
}

impl Command<'_> {
    /// What it writes in a workspace is undone, and told of in `written`.
    pub(crate) fn run<H: Host>(
        self,
        host: &mut H,
        places: &mut Places<H>,
        listen: Listen,
        written: &mut StrayWrites,
    ) -> Result<Ran, H::Error> {
        let mut ran = self.run_and_keep(host, places, listen, &|_| false)?;
        written.notes.append(&mut ran.notes);
        let paths = std::mem::take(&mut ran.undone.paths);
        written.add(StrayWrites::by(&self.who(), ran.place, paths));
        Ok(ran)
    }

    /// Such as "the check `cargo test`".
    pub(crate) fn who(self) -> String {
        let is_check = self.settings.checks.iter().any(|check| check == self.line);
        let what = if is_check { "check" } else { "command" };
        format!("the {what} `{}`", one_line(self.line, 60))
    }

    /// Like [`run`](Self::run), but the rewritten files that the caller wants to `keep` are saved in
    /// a tree before they are undone. That is how a formatter's edits can join the work.
    pub(crate) fn run_and_keep<H: Host>(
        self,
        host: &mut H,
        places: &mut Places<H>,
        mut listen: Listen,
        keep: &dyn Fn(&str) -> bool,
    ) -> Result<Ran, H::Error> {
        let mut notes = Vec::new();
        let mut links = 0;
        loop {
            let mut place = places.holding(host, self.tree)?;
            let installed = place.install(host, self.files)?;
            notes.extend(installed.notes);
            if let Some(output) = installed.failure {
                return Ok(Ran { notes, ..self.after_a_failed_setup(output) });
            }

            let mut visit = place.receive(Visitor::Command)?;
            let (output, results) = visit.run(self.line, self.files, &mut listen)?;
            let undone = visit.undo(host, keep)?;
            let excerpt = output.excerpt.clone();
            let result = check_result(self.line, output, self.settings)
                .map(|result| CheckResult { rewrote: undone.rewritten.clone(), ..result });
            let ran =
                Ran { result, excerpt, results, place: visit.kind(), undone, notes: Vec::new() };

            if ran.has_failed()
                && links < MOST_LINKS
                && let Some(note) = visit.link_missed(&ran.excerpt)?
            {
                notes.push(note);
                links += 1;
                continue;
            }
            return Ok(Ran { notes, ..ran });
        }
    }

    /// The command fails with the `output` of `setup`, which the implementer then gets to see.
    fn after_a_failed_setup(self, output: Output) -> Ran {
        let Some(setup) = check_result(self.line, output, self.settings) else {
            return Ran::default();
        };
        let ending = format!("not run, since `setup` failed on this tree: {}", setup.ending);
        Ran {
            excerpt: setup.excerpt.clone(),
            result: Some(CheckResult { cannot_start: false, ending, ..setup }),
            ..Ran::default()
        }
    }
}
