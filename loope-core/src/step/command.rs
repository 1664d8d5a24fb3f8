//! A check, or another command that a project configures.

use super::ending::check_result;
use super::report::CheckResult;
use super::workspace::{Written, linked_note, place_for};
use crate::git::TreeId;
use crate::host::{Files, Host, Installed, Undone, Visitor};
use crate::settings::Settings;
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

impl Command<'_> {
    /// The result is `None` if it was interrupted. What it writes in a workspace is undone.
    pub(crate) fn run<H: Host>(
        self,
        host: &mut H,
        stdout: &mut dyn FnMut(&[u8]),
    ) -> Result<(Option<CheckResult>, Written), H::Error> {
        let (result, undone, mut notes) = self.run_and_keep(host, stdout, &|_| false)?;
        let mut written = Written::by(&self.who(), place_for(host, self.tree), undone.paths);
        notes.append(&mut written.notes);
        Ok((result, Written { notes, ..written }))
    }

    pub(crate) fn who(self) -> String {
        let is_check = self.settings.checks.iter().any(|check| check == self.line);
        format!("the {} `{}`", if is_check { "check" } else { "command" }, one_line(self.line, 60))
    }

    /// Also makes a tree with those of the files that it rewrote that are to be kept.
    pub(crate) fn run_and_keep<H: Host>(
        self,
        host: &mut H,
        stdout: &mut dyn FnMut(&[u8]),
        keep: &dyn Fn(&str) -> bool,
    ) -> Result<(Option<CheckResult>, Undone, Vec<String>), H::Error> {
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
                return Ok((failed, Undone::default(), notes));
            }
            let ran = host.shell(self.line, self.files, stdout)?;
            let undone = host.undo(self.tree, keep)?;
            let result = check_result(self.line, ran, self.settings)
                .map(|result| CheckResult { rewrote: undone.rewritten.clone(), ..result });
            let linked = match &result {
                Some(result) if !result.passed && links < MOST_LINKS => {
                    host.link_missed(&result.excerpt)?
                }
                _ => Vec::new(),
            };
            if linked.is_empty() {
                return Ok((result, undone, notes));
            }
            notes.push(linked_note(&linked));
            links += 1;
        }
    }
}
