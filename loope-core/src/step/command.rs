//! A check, or another command that a project configures.

use super::ending::check_result;
use super::report::CheckResult;
use super::workspace::{Written, linked_note, place_for};
use crate::git::TreeId;
use crate::host::{Files, Host, Installed, Listen, Undone, Visitor};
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
    pub undone: Undone,
    pub notes: Vec<String>,
}

impl Command<'_> {
    /// What it writes in a workspace is undone, and told of in `written`.
    pub(crate) fn run<H: Host>(
        self,
        host: &mut H,
        listen: Listen,
        written: &mut Written,
    ) -> Result<Ran, H::Error> {
        let mut ran = self.run_and_keep(host, listen, &|_| false)?;
        written.notes.append(&mut ran.notes);
        let paths = std::mem::take(&mut ran.undone.paths);
        written.add(Written::by(&self.who(), place_for(host, self.tree), paths));
        Ok(ran)
    }

    pub(crate) fn who(self) -> String {
        let is_check = self.settings.checks.iter().any(|check| check == self.line);
        format!("the {} `{}`", if is_check { "check" } else { "command" }, one_line(self.line, 60))
    }

    /// Also makes a tree with those of the files that it rewrote that are to be kept.
    pub(crate) fn run_and_keep<H: Host>(
        self,
        host: &mut H,
        mut listen: Listen,
        keep: &dyn Fn(&str) -> bool,
    ) -> Result<Ran, H::Error> {
        let (mut notes, mut links) = (Vec::new(), 0);
        loop {
            host.enter(place_for(host, self.tree), self.tree, Visitor::Command)?;
            let Installed { failure, notes: said } = host.install(self.files)?;
            notes.extend(said);
            if let Some(ran) = failure {
                let failed =
                    check_result(self.line, ran, self.settings).map(|result| CheckResult {
                        cannot_start: false,
                        ending: format!(
                            "not run, since `setup` failed on this tree: {}",
                            result.ending
                        ),
                        ..result
                    });
                let excerpt = failed.iter().map(|failed| &*failed.excerpt).collect();
                return Ok(Ran { result: failed, excerpt, notes, ..Ran::default() });
            }
            let (ran, results) = host.shell(self.line, self.files, &mut listen)?;
            let (fails, excerpt) = (results.count(Status::Failed) > 0, ran.1.clone());
            let undone = host.undo(self.tree, keep)?;
            let result = check_result(self.line, ran, self.settings)
                .map(|result| CheckResult { rewrote: undone.rewritten.clone(), ..result });
            let linked = match &result {
                Some(result) if (fails || !result.passed) && links < MOST_LINKS => {
                    host.link_missed(&excerpt)?
                }
                _ => Vec::new(),
            };
            if linked.is_empty() {
                return Ok(Ran { result, excerpt, results, undone, notes });
            }
            notes.push(linked_note(&linked));
            links += 1;
        }
    }
}
