//! Where each task of a batch is, and the lines that have yet to be printed.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use loope_invoke::batch::TaskRecord;
use loope_invoke::record::StepRecord;
use loope_invoke::text::{duration_text, one_line};
use loope_invoke::{Progress, Usage};

use super::closing;
use crate::terminal::{ATTENTION, COMMAND, Line, Page};
use crate::view::{count, mark, step, time};

const MOST_UNPRINTED: usize = 2_000;
const LONGEST_ID: usize = 24;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Style {
    /// Warnings alone.
    Quiet,
    /// A line for each step.
    #[default]
    Lines,
    /// Steps show in the live area, and a task gets a line when it ends.
    Live,
}

#[derive(Default)]
pub(super) struct Board {
    style: Style,
    total: usize,
    finished: usize,
    succeeded: usize,
    id_columns: usize,
    working: Vec<Working>,
    /// By the tasks that have ended.
    spent: Usage,
    said: HashSet<u64>,
    /// Each is a label, and text that may wrap after it.
    unprinted: VecDeque<(Line, String)>,
    missed: u64,
}

#[derive(Default)]
struct Working {
    id: String,
    steps: BTreeMap<u32, (StepRecord, Instant)>,
    has_stepped: bool,
    wake_at_ms: Option<u64>,
    spent: Usage,
}

type Mask<'a> = &'a dyn Fn(&str) -> String;

impl Board {
    pub(super) fn new(style: Style) -> Self {
        Self { style, ..Self::default() }
    }

    pub(super) fn note(&mut self, progress: &Progress, mask: Mask) {
        match progress {
            Progress::Queued(tasks) => {
                self.total = tasks.len();
                let widths = tasks.iter().map(|task| self.name(&task.id).width());
                self.id_columns = widths.max().unwrap_or(0);
                self.say(Line::new().bold("▸ ").bold(count(tasks.len(), "task")), "");
            }
            Progress::Task { id, progress, .. } => self.note_run(id, progress, mask),
            Progress::TaskFinished(task) => self.finish(task),
            other => self.say_once(None, other, mask),
        }
    }

    fn note_run(&mut self, id: &str, progress: &Progress, mask: Mask) {
        let at = self.working.iter().position(|task| task.id == id).unwrap_or_else(|| {
            self.working.push(Working { id: id.into(), ..Working::default() });
            self.working.len() - 1
        });
        let task = &mut self.working[at];
        let line = match progress {
            Progress::Started { id, .. } => Some(Line::new().dim("▸ run ").plain(id)),
            Progress::StepStarted(step) => {
                (task.has_stepped, task.wake_at_ms) = (true, None);
                task.steps.insert(step.id, (step.clone(), Instant::now()));
                None
            }
            Progress::StepFinished(finished) => {
                task.steps.remove(&finished.id);
                Some(step::summary(finished))
            }
            Progress::Spent(usage) => {
                task.spent = *usage;
                None
            }
            other => {
                if let Progress::Waiting { until_ms, .. } = other {
                    task.wake_at_ms = Some(*until_ms);
                }
                // What a run says before its first step is about the project and the settings.
                let whose = task.has_stepped.then_some(id);
                return self.say_once(whose, other, mask);
            }
        };
        if let Some(line) = line.filter(|_| self.style == Style::Lines) {
            self.say(self.name(id).plain(" ").then(line), "");
        }
    }

    fn finish(&mut self, task: &TaskRecord) {
        self.working.retain(|working| working.id != task.id);
        self.finished += 1;
        self.succeeded += usize::from(task.succeeded());
        // Tasks that were not worked on are left to the closing table.
        let Some(run) = task.run.as_ref().filter(|_| !task.skipped) else { return };
        self.spent += run.usage;
        let tally = format!(" [{}/{}] ", self.finished, self.total);
        let label = mark(Some(task.succeeded())).dim(tally).then(self.name(&task.id)).plain(" ");
        let why = closing::trouble(task).unwrap_or(&task.title);
        self.say(label.then(closing::outcome(task)).plain(": "), &one_line(why, 300));
    }

    fn say_once(&mut self, whose: Option<&str>, progress: &Progress, mask: Mask) {
        let (label, text, key) = match progress {
            Progress::Warning(text) => {
                (Line::new().styled(ATTENTION.bold(), "warning: "), text.clone(), text.clone())
            }
            _ if self.style == Style::Quiet => return,
            Progress::Notice(text) => (Line::new().dim("· "), text.clone(), text.clone()),
            Progress::Waiting { until_ms, reason, .. } => {
                let until = format!("waiting until {}", time::clock(*until_ms));
                (Line::new().styled(ATTENTION, "… "), format!("{until}: {reason}"), until)
            }
            _ => return,
        };
        if self.said.insert(self.said.hasher().hash_one(key)) {
            let whose = whose.map(|id| format!("{id}: ")).unwrap_or_default();
            self.keep(label, whose + &mask(&text));
        }
    }

    fn say(&mut self, label: Line, text: &str) {
        if self.style != Style::Quiet {
            self.keep(label, text.into());
        }
    }

    fn keep(&mut self, label: Line, text: String) {
        self.unprinted.push_back((label, text));
        if self.unprinted.len() > MOST_UNPRINTED {
            self.unprinted.pop_front();
            self.missed += 1;
        }
    }

    fn name(&self, id: &str) -> Line {
        Line::new().bold(id).clipped(LONGEST_ID).padded(self.id_columns)
    }

    /// Moves the lines that have yet to be printed to `page`.
    pub(super) fn hand_over(&mut self, page: &mut Page) {
        if let missed @ 1.. = std::mem::take(&mut self.missed) {
            page.warning(&format!("{missed} messages came too fast to be shown"));
        }
        self.unprinted.drain(..).for_each(|(label, text)| page.item(label, &text));
    }

    /// The batch's status, and under it as many working tasks as fit in `room` lines.
    pub(super) fn frame(&self, began: Instant, room: usize, is_stopping: bool) -> Vec<Line> {
        let queued = self.total.saturating_sub(self.finished + self.working.len());
        let tallies = [
            (self.finished - self.succeeded, "did not"),
            (self.working.len(), "working"),
            (queued, "queued"),
        ];
        let mut facts: Vec<_> =
            tallies.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}")).collect();
        facts.push(seconds(began));
        let spent = self.spent + self.working.iter().map(|task| task.spent).sum();
        facts.extend((spent.total_tokens() > 0).then(|| spent.to_string()));
        let status = match is_stopping {
            true => Line::new().styled(ATTENTION, "stopping").dim(" (Ctrl-C again to kill)"),
            false if self.total == 0 => Line::new().plain("preparing"),
            false => Line::new()
                .styled(COMMAND, format!("{} of {} converged", self.succeeded, self.total)),
        };
        let status = status.dim(" · ").dim(facts.join(" · "));
        let rows = self.working.iter().map(|task| {
            Line::new().plain("  ").then(self.name(&task.id)).plain("  ").then(task.doing())
        });
        [status].into_iter().chain(rows).take(room).collect()
    }
}

impl Working {
    fn doing(&self) -> Line {
        if let Some(at_ms) = self.wake_at_ms {
            return Line::new().styled(ATTENTION, format!("waiting, {} left", time::until(at_ms)));
        }
        let steps = self.steps.values();
        let steps = steps.map(|(step, since)| step::name(step).plain(" ").dim(seconds(*since)));
        let idle = || Line::new().dim(if self.has_stepped { "working" } else { "preparing" });
        steps.reduce(|all, step| all.plain(", ").then(step)).unwrap_or_else(idle)
    }
}

fn seconds(since: Instant) -> String {
    duration_text(Duration::from_secs(since.elapsed().as_secs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn board_after(style: Style, news: impl IntoIterator<Item = Progress>) -> Board {
        let mut board = Board::new(style);
        news.into_iter().for_each(|progress| board.note(&progress, &|text| text.into()));
        board
    }

    #[test]
    fn what_every_task_says_is_said_once() {
        let told = |n: u32| Progress::of_task(&n.to_string(), Progress::Warning("no check".into()));
        assert_eq!(board_after(Style::Quiet, (0..9).map(told)).unprinted.len(), 1);
    }

    #[test]
    fn lines_that_nobody_prints_are_bounded_and_the_frame_fits_its_room() {
        let started = |n: usize| Progress::of_task(&(n % 50).to_string(), Progress::started("r"));
        let board = board_after(Style::Lines, (0..MOST_UNPRINTED + 7).map(started));
        assert_eq!((board.unprinted.len(), board.missed), (MOST_UNPRINTED, 7));
        let frame = board.frame(Instant::now(), 10, false);
        assert_eq!(frame.len(), 10);
        assert!(frame[0].render(false).contains("50 working"));
    }
}
