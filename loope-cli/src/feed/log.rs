//! The lines that stay: one for each step, command, finding, warning, tick and task.

use std::collections::{HashSet, VecDeque};
use std::hash::BuildHasher;

use loope_invoke::batch::TaskRecord;
use loope_invoke::record::StepStatus;
use loope_invoke::text::one_line;
use loope_invoke::{Progress, Project, Role};

use super::status::{Status, Tasks};
use crate::terminal::{ATTENTION, Line, Page, Stream};
use crate::view::{command, count, findings, loops, mark, number_of, outcome, step, time};

/// Enough to see why a check failed without losing the thread of the run.
const FAILURE_LINES: usize = 3;
const MOST_UNPRINTED: usize = 2_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// Warnings alone.
    Quiet,
    /// A line when a step starts, and one when it ends.
    Lines,
    /// What is going on shows in the status lines.
    Live,
}

pub(super) struct Log {
    project: Project,
    style: Style,
    run: String,
    /// What a batch's tasks or a set's candidates have said, since most of them say the same.
    said: HashSet<u64>,
    unprinted: VecDeque<Page>,
    missed: u64,
}

impl Log {
    pub(super) fn new(project: Project, style: Style) -> Self {
        let (run, said, unprinted, missed) = Default::default();
        Self { project, style, run, said, unprinted, missed }
    }

    /// `status` has taken note of `progress` already.
    pub(super) fn note(&mut self, progress: &Progress, status: &Status) {
        if progress.is_an_agents_event() {
            return;
        }
        let mut page = Page::new(Stream::Err);
        match progress {
            Progress::Task { id, progress, .. } => {
                self.of_task(&mut page, id, progress, &status.tasks)
            }
            Progress::Candidate { id, progress, .. } => self.of_candidate(&mut page, id, progress),
            _ if self.style == Style::Quiet => self.message(&mut page, "", progress),
            Progress::Ticked(tick) => {
                page.item(loops::tick(tick), &self.project.mask(&tick.reason))
            }
            Progress::Queued(all) => {
                page.line(Line::new().bold("▸ ").bold(count(all.len(), "task")))
            }
            Progress::TaskFinished(task) => task_finished(&mut page, task, &status.tasks),
            _ => {
                if let Progress::Started { id, .. } = progress {
                    self.run.clone_from(id);
                }
                self.of_run(&mut page, &self.run, "", progress);
            }
        }
        self.unprinted.extend(Some(page).filter(|page| !page.is_empty()));
        if self.unprinted.len() > MOST_UNPRINTED {
            self.unprinted.pop_front();
            self.missed += 1;
        }
    }

    /// What happens in the run with the id `run`. `whose` stands before its steps and commands.
    fn of_run(&self, page: &mut Page, run: &str, whose: &str, progress: &Progress) {
        let label = Line::new().bold(whose);
        match progress {
            Progress::Started { id, .. } => page.line(Line::new().bold("▸ ").bold(id)),
            Progress::StepStarted(started) if self.style == Style::Lines => {
                page.line(label.dim("→ ").then(step::name(started)));
            }
            Progress::StepFinished(finished) => {
                page.line(label.then(step::summary(finished)));
                if finished.role == Role::Check && finished.status == StepStatus::Failed {
                    for line in step::output_end(&self.project, run, finished, FAILURE_LINES) {
                        page.clipped(Line::new().dim("     │ ").dim(line));
                    }
                }
            }
            Progress::CommandStarted(started) if self.style == Style::Lines => {
                page.line(label.dim("→    ").then(command::name(started)));
            }
            Progress::CommandFinished(finished) => {
                page.line(label.then(command::summary(finished)))
            }
            Progress::Found(finding) => findings::one(page, 5, finding),
            _ => self.message(page, "", progress),
        }
    }

    fn of_candidate(&mut self, page: &mut Page, run: &str, progress: &Progress) {
        let number = number_of(run);
        match self.is_news(progress) {
            Some(true) => self.message(page, &format!("{number}: "), progress),
            None if self.style != Style::Quiet => {
                self.of_run(page, run, &format!("{number} "), progress);
            }
            _ => {}
        }
    }

    fn of_task(&mut self, page: &mut Page, id: &str, progress: &Progress, tasks: &Tasks) {
        let mut name = tasks.name(id).plain(" ");
        let mut progress = progress;
        if let Progress::Candidate { id: run, progress: its_own, .. } = progress {
            progress = its_own;
            if !matches!(progress, Progress::Started { .. }) {
                name = name.dim(number_of(run)).plain(" ");
            }
        }
        match progress {
            Progress::Started { id, .. } if self.style == Style::Lines => {
                page.line(name.dim("▸ run ").plain(id));
            }
            Progress::StepFinished(finished) if self.style == Style::Lines => {
                page.line(name.then(step::summary(finished)));
            }
            Progress::CommandFinished(finished) if self.style == Style::Lines => {
                page.line(name.then(command::summary(finished)));
            }
            _ if self.is_news(progress) == Some(true) => {
                // What a run says before its first step is about the project and the settings.
                let whose = if tasks.has_stepped(id) { format!("{id}: ") } else { String::new() };
                self.message(page, &whose, progress);
            }
            _ => {}
        }
    }

    /// Whether no other task or candidate has said the same. `None` for anything but a message.
    fn is_news(&mut self, progress: &Progress) -> Option<bool> {
        let hasher = self.said.hasher();
        let said = match progress {
            Progress::Warning(text) | Progress::Notice(text) => hasher.hash_one(text),
            Progress::Waiting { until_ms, .. } => hasher.hash_one(time::clock(*until_ms)),
            _ => return None,
        };
        Some(self.said.insert(said))
    }

    fn message(&self, page: &mut Page, whose: &str, progress: &Progress) {
        let masked = |text: &str| format!("{whose}{}", self.project.mask(text));
        match progress {
            Progress::Warning(text) => page.warning(&masked(text)),
            _ if self.style == Style::Quiet => {}
            Progress::Notice(text) => page.item(Line::new().dim("· "), &masked(text)),
            Progress::Waiting { until_ms, reason, .. } => {
                let text = format!("waiting until {}: {reason}", time::clock(*until_ms));
                page.item(Line::new().styled(ATTENTION, "… "), &masked(&text));
            }
            _ => {}
        }
    }

    /// The lines that have yet to be printed.
    pub(super) fn take(&mut self) -> Page {
        let mut page = Page::new(Stream::Err);
        if let missed @ 1.. = std::mem::take(&mut self.missed) {
            page.warning(&format!("{missed} messages came too fast to be shown"));
        }
        self.unprinted.drain(..).for_each(|more| page.append(more));
        page
    }
}

fn task_finished(page: &mut Page, task: &TaskRecord, tasks: &Tasks) {
    // Tasks that were not worked on are left to the closing table.
    if task.run.is_some() && !task.skipped {
        let tally = format!(" [{}/{}] ", tasks.finished, tasks.total);
        let label = mark(Some(task.succeeded())).dim(tally).then(tasks.name(&task.id)).plain(" ");
        let why = one_line(task.trouble().unwrap_or(&task.title), 300);
        page.item(label.then(outcome::of_task(task)).plain(": "), &why);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(style: Style, news: impl Iterator<Item = Progress>) -> String {
        let dir = tempfile::tempdir().unwrap();
        let mut log = Log::new(Project::open(dir.path()).unwrap(), style);
        news.for_each(|progress| log.note(&progress, &Status::new(Default::default())));
        log.take().render(false)
    }

    #[test]
    fn what_every_task_says_is_said_once() {
        let told = |n: u32| Progress::of_task(&n.to_string(), Progress::Warning("no check".into()));
        assert_eq!(printed(Style::Quiet, (0..9).map(told)), "warning: no check\n");
    }

    #[test]
    fn what_every_candidate_says_is_said_once() {
        let warning = Progress::Warning("no check".into());
        let told = |n: u32| Progress::of_candidate(&format!("000{n}-add"), warning.clone());
        assert_eq!(printed(Style::Quiet, (1..4).map(told)), "warning: 0001: no check\n");
    }

    #[test]
    fn a_flood_that_nobody_prints_keeps_only_its_end() {
        let text = printed(Style::Lines, (0..2_007).map(|n| Progress::Notice(n.to_string())));
        assert!(text.starts_with("warning: 7 messages came too fast to be shown\n· 7\n"));
        assert!(text.ends_with("· 2006\n"));
    }
}
