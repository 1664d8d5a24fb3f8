//! The status line, and under it what the agents did last.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use loope_invoke::agent::AgentEvent;
use loope_invoke::process::Cancel;
use loope_invoke::record::StepRecord;
use loope_invoke::text::{duration_text, one_line};
use loope_invoke::{Progress, Project, Usage};

use super::inbox::{ACTIONS, Mail, push};
use crate::terminal::{ATTENTION, BAD, COMMAND, Line, Page, StatusArea};
use crate::view::{step, time};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const LONGEST_ACTION: usize = 400;

pub(super) struct Live {
    area: StatusArea,
    project: Project,
    cancel: Cancel,
    began: Instant,
    running: BTreeMap<u32, (StepRecord, Instant)>,
    actions: VecDeque<(u32, Line)>,
    has_stepped: bool,
    wake_at_ms: Option<u64>,
    spent: Usage,
    /// What attempts in flight have streamed, which is not yet in `spent`.
    streamed: BTreeMap<u32, Usage>,
}

impl Live {
    pub(super) fn new(project: Project, cancel: Cancel) -> Self {
        Self {
            area: StatusArea::default(),
            project,
            cancel,
            began: Instant::now(),
            running: BTreeMap::new(),
            actions: VecDeque::new(),
            has_stepped: false,
            wake_at_ms: None,
            spent: Usage::default(),
            streamed: BTreeMap::new(),
        }
    }

    /// Prints `page` above the status line, and draws that again.
    pub(super) fn update(&mut self, mail: &Mail, page: Page) {
        mail.news.iter().for_each(|progress| self.note(progress));
        self.streamed.extend(&mail.usage);
        for (step, event) in &mail.actions {
            push(&mut self.actions, (*step, action(&self.project, event)), ACTIONS);
        }
        self.actions.retain(|(step, _)| self.running.contains_key(step));
        self.area.draw(page, self.frame());
    }

    fn note(&mut self, progress: &Progress) {
        match progress {
            Progress::StepStarted(step) => {
                (self.has_stepped, self.wake_at_ms) = (true, None);
                self.running.insert(step.id, (step.clone(), Instant::now()));
            }
            Progress::StepFinished(step) => drop(self.running.remove(&step.id)),
            Progress::Waiting { until_ms, .. } => self.wake_at_ms = Some(*until_ms),
            Progress::Spent(usage) => (self.spent, self.streamed) = (*usage, BTreeMap::new()),
            _ => {}
        }
    }

    fn frame(&self) -> Vec<Line> {
        let actions = self.actions.iter().map(|(step, action)| {
            let whose = if self.running.len() > 1 { format!("{step:02} ") } else { String::new() };
            Line::new().dim("     │ ").dim(whose).then(action.clone())
        });
        [self.status()].into_iter().chain(actions).collect()
    }

    fn status(&self) -> Line {
        let spinner = SPINNER[(self.began.elapsed().as_millis() / 100) as usize % SPINNER.len()];
        let line = Line::new().styled(COMMAND, spinner).plain(" ");
        let mut line = if self.cancel.is_cancelled() {
            line.styled(ATTENTION, "stopping").dim(" (Ctrl-C again to kill)")
        } else if let Some(at_ms) = self.wake_at_ms {
            line.plain(format!("waiting until {}, {} left", time::clock(at_ms), time::until(at_ms)))
        } else if self.running.is_empty() {
            line.plain(if self.has_stepped { "working" } else { "preparing" })
        } else {
            self.running.values().enumerate().fold(line, |line, (index, (step, since))| {
                let line = line.plain(if index == 0 { "" } else { ", " });
                line.then(step::name(step)).plain(" ").plain(seconds(*since))
            })
        };
        line = line.dim(format!(" · {} in all", seconds(self.began)));
        let spent = self.spent + self.streamed.values().copied().sum();
        if spent.total_tokens() > 0 { line.dim(format!(" · {spent}")) } else { line }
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
