//! The lines that are redrawn: what is going on now, and under it the agents' latest actions or a
//! batch's working tasks.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use loope_invoke::agent::AgentEvent;
use loope_invoke::process::Cancel;
use loope_invoke::record::{CommandRecord, StepRecord};
use loope_invoke::text::{duration_text, one_line};
use loope_invoke::{Progress, Project, Usage};

use crate::terminal::{ATTENTION, BAD, COMMAND, Line};
use crate::view::{command, number_of, step, time};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const ACTIONS: usize = 5;
const LONGEST_ACTION: usize = 400;
const LONGEST_ID: usize = 24;

pub(super) struct Status {
    cancel: Cancel,
    began: Instant,
    own: Activity,
    pub(super) tasks: Tasks,
}

/// What one run or loop is doing.
#[derive(Default)]
struct Activity {
    steps: BTreeMap<u32, (StepRecord, Instant)>,
    /// What runs beside the steps, such as `setup`.
    command: Option<(CommandRecord, Instant)>,
    has_stepped: bool,
    wake_at_ms: Option<u64>,
    /// The latest actions, each with its step.
    actions: VecDeque<(u32, AgentEvent)>,
    spent: Usage,
    /// What attempts in flight have streamed, which is not yet in `spent`.
    streamed: BTreeMap<u32, Usage>,
    /// What each of a set's candidates is doing, by its id. The set's own steps compare them.
    candidates: BTreeMap<String, Activity>,
}

#[derive(Default)]
pub(super) struct Tasks {
    pub(super) total: usize,
    pub(super) finished: usize,
    succeeded: usize,
    id_columns: usize,
    working: Vec<(String, Activity)>,
}

impl Status {
    pub(super) fn new(cancel: Cancel) -> Self {
        Self { cancel, began: Instant::now(), own: Activity::default(), tasks: Tasks::default() }
    }

    pub(super) fn note(&mut self, progress: &Progress) {
        let tasks = &mut self.tasks;
        match progress {
            Progress::Queued(all) => {
                tasks.total = all.len();
                tasks.id_columns =
                    all.iter().map(|it| tasks.name(&it.id).width()).max().unwrap_or(0);
            }
            Progress::Task { id, progress, .. } => {
                if tasks.working.iter().all(|(working, _)| working != id) {
                    tasks.working.push((id.clone(), Activity::default()));
                }
                let own = tasks.working.iter_mut().filter(|(working, _)| working == id);
                own.for_each(|(_, activity)| activity.note(progress));
            }
            Progress::TaskFinished(task) => {
                let ended = tasks.working.extract_if(.., |(id, _)| *id == task.id);
                self.own.spent += ended.map(|(_, activity)| activity.spent_in_all()).sum();
                tasks.finished += 1;
                // A plan's review comes on top.
                tasks.total = tasks.total.max(tasks.finished);
                tasks.succeeded += usize::from(task.succeeded());
            }
            _ => self.own.note(progress),
        }
    }

    pub(super) fn frame(&self, project: &Project) -> Vec<Line> {
        let Self { own, tasks, .. } = self;
        let spinner = SPINNER[(self.began.elapsed().as_millis() / 100) as usize % SPINNER.len()];
        let line = Line::new().styled(COMMAND, spinner).plain(" ").then(match tasks.total {
            _ if self.cancel.is_cancelled() => {
                Line::new().styled(ATTENTION, "stopping").dim(" (Ctrl-C again to kill)")
            }
            0 => own.doing(),
            _ => tasks.tally(),
        });
        let working = tasks.working.iter().map(|(_, activity)| activity);
        let spent: Usage = working.chain([own]).map(Activity::spent_in_all).sum();
        let spent = if spent.total_tokens() > 0 { format!(" · {spent}") } else { String::new() };
        let line = line.dim(format!(" · {} in all{spent}", seconds(self.began)));

        let actions = own.latest_actions(project);
        let rows = tasks.working.iter().map(|(id, activity)| {
            Line::new().plain("  ").then(tasks.name(id)).plain("  ").then(activity.doing())
        });
        [line].into_iter().chain(actions).chain(rows).collect()
    }
}

impl Tasks {
    pub(super) fn name(&self, id: &str) -> Line {
        Line::new().bold(id).clipped(LONGEST_ID).padded(self.id_columns)
    }

    pub(super) fn has_stepped(&self, id: &str) -> bool {
        self.working.iter().any(|(working, activity)| working == id && activity.has_stepped)
    }

    fn tally(&self) -> Line {
        let line =
            Line::new().styled(COMMAND, format!("{} of {} converged", self.succeeded, self.total));
        let queued = self.total.saturating_sub(self.finished + self.working.len());
        [
            (self.finished - self.succeeded, "did not"),
            (self.working.len(), "working"),
            (queued, "queued"),
        ]
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .fold(line, |line, (count, what)| line.dim(format!(" · {count} {what}")))
    }
}

impl Activity {
    fn note(&mut self, progress: &Progress) {
        match progress {
            Progress::StepStarted(step) => {
                (self.has_stepped, self.wake_at_ms) = (true, None);
                self.steps.insert(step.id, (step.clone(), Instant::now()));
            }
            Progress::StepFinished(step) => {
                self.steps.remove(&step.id);
                self.actions.retain(|(whose, _)| *whose != step.id);
            }
            Progress::CommandStarted(command) => {
                self.command = Some((command.clone(), Instant::now()));
            }
            Progress::CommandFinished(_) => self.command = None,
            Progress::Agent { step, event, .. } => match event {
                AgentEvent::Usage { usage, .. } => drop(self.streamed.insert(*step, *usage)),
                AgentEvent::ToolResult { ok: true, .. } => {}
                _ => {
                    self.actions.push_back((*step, event.clone()));
                    self.actions.drain(..self.actions.len().saturating_sub(ACTIONS));
                }
            },
            Progress::Candidate { id, progress, .. } => {
                let candidate = self.candidates.entry(id.clone()).or_default();
                candidate.note(progress);
                self.has_stepped |= candidate.has_stepped;
            }
            Progress::Waiting { until_ms, .. } => self.wake_at_ms = Some(*until_ms),
            Progress::Spent(usage) => (self.spent, self.streamed) = (*usage, BTreeMap::new()),
            _ => {}
        }
    }

    fn spent_in_all(&self) -> Usage {
        let candidates = self.candidates.values().map(Self::spent_in_all);
        candidates.chain(self.streamed.values().copied()).chain([self.spent]).sum()
    }

    fn busy_candidates(&self) -> impl Iterator<Item = (&str, &Self)> {
        let is_busy =
            |it: &Self| !it.steps.is_empty() || it.command.is_some() || it.wake_at_ms.is_some();
        let busy = self.candidates.iter().filter(move |(_, candidate)| is_busy(candidate));
        busy.map(|(id, candidate)| (number_of(id), candidate))
    }

    /// The agents' latest actions. Candidates that work side by side get a line each instead.
    fn latest_actions(&self, project: &Project) -> Vec<Line> {
        let busy: Vec<_> = self.busy_candidates().collect();
        if let [(_, only)] = busy[..] {
            return only.latest_actions(project);
        }
        let candidates = busy.into_iter().map(|(number, candidate)| {
            Line::new().plain("  ").bold(number).plain("  ").then(candidate.doing())
        });
        let actions = self.actions.iter().map(|(step, event)| {
            let whose = if self.steps.len() > 1 { format!("{step:02} ") } else { String::new() };
            Line::new().dim("     │ ").dim(whose).then(action(project, event))
        });
        candidates.chain(actions).collect()
    }

    fn doing(&self) -> Line {
        match self.busy_candidates().collect::<Vec<_>>()[..] {
            [] => {}
            [(number, only)] => return Line::new().bold(number).plain(" ").then(only.doing()),
            ref several => {
                return Line::new().plain(format!("{} candidates working", several.len()));
            }
        }
        if let Some(at_ms) = self.wake_at_ms {
            let (clock, left) = (time::clock(at_ms), time::until(at_ms));
            return Line::new().styled(ATTENTION, format!("waiting until {clock}, {left} left"));
        }
        let steps = self.steps.values().map(|(step, since)| (step::name(step), since));
        let command = self.command.iter().map(|(command, since)| (command::name(command), since));
        let steps =
            steps.chain(command).map(|(name, since)| name.plain(" ").plain(seconds(*since)));
        let idle = || Line::new().plain(if self.has_stepped { "working" } else { "preparing" });
        steps.reduce(|all, step| all.plain(", ").then(step)).unwrap_or_else(idle)
    }
}

fn seconds(since: Instant) -> String {
    duration_text(Duration::from_secs(since.elapsed().as_secs()))
}

fn action(project: &Project, event: &AgentEvent) -> Line {
    let brief = |text: &str| one_line(&project.mask(text), LONGEST_ACTION);
    let line = Line::new();
    match event {
        AgentEvent::Message { text, .. } => line.plain(brief(text)),
        AgentEvent::Reasoning { text, .. } => line.dim(brief(text)),
        AgentEvent::ToolCall { tool, detail, .. } => {
            line.styled(COMMAND, brief(tool)).plain(" ").plain(brief(detail))
        }
        AgentEvent::ToolResult { preview, .. } => line.styled(BAD, "failed ").dim(brief(preview)),
        AgentEvent::Denial { tool, detail, .. } => {
            line.styled(ATTENTION, "denied ").plain(brief(tool)).plain(" ").plain(brief(detail))
        }
        AgentEvent::Retry { reason, .. } => {
            line.styled(ATTENTION, "retrying ").plain(brief(reason))
        }
        AgentEvent::Error { message, .. } => line.styled(BAD, brief(message)),
        _ => line,
    }
}
