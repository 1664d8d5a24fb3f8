//! A bounded hand-over from the run's threads to the one that prints.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use loope_invoke::agent::AgentEvent;
use loope_invoke::{Progress, Usage};

/// How many of the agents' latest actions are on the screen.
pub(super) const ACTIONS: usize = 5;
const MOST_NEWS: usize = 1_000;

/// What has happened since the last look.
#[derive(Default)]
pub(super) struct Mail {
    /// Everything but agents' events, in order.
    pub(super) news: VecDeque<Progress>,
    /// How much older news had to make room.
    pub(super) missed: u64,
    /// The latest actions, each with its step.
    pub(super) actions: VecDeque<(u32, AgentEvent)>,
    /// The running total of each attempt that has reported one.
    pub(super) usage: BTreeMap<u32, Usage>,
    pub(super) closed: bool,
}

pub(super) struct Inbox {
    mail: Mutex<Mail>,
    arrived: Condvar,
    wants_actions: bool,
}

impl Inbox {
    pub(super) fn new(wants_actions: bool) -> Self {
        Self { mail: Mutex::default(), arrived: Condvar::new(), wants_actions }
    }

    pub(super) fn put(&self, progress: &Progress) {
        match progress {
            Progress::Agent { step, event, .. } if self.wants_actions => match event {
                AgentEvent::Usage { usage, .. } => drop(self.mail().usage.insert(*step, *usage)),
                AgentEvent::ToolResult { ok: true, .. } => {}
                _ => drop(push(&mut self.mail().actions, (*step, event.clone()), ACTIONS)),
            },
            Progress::Agent { .. } => {}
            _ => {
                let mut mail = self.mail();
                if matches!(progress, Progress::Spent(_)) {
                    mail.usage.clear();
                }
                mail.missed +=
                    u64::from(push(&mut mail.news, progress.clone(), MOST_NEWS).is_some());
                self.arrived.notify_one();
            }
        }
    }

    pub(super) fn close(&self) {
        self.mail().closed = true;
        self.arrived.notify_one();
    }

    /// Waits for news, or for at most `patience`. Actions alone do not end the wait.
    pub(super) fn take(&self, patience: Option<Duration>) -> Mail {
        let is_idle = |mail: &mut Mail| mail.news.is_empty() && !mail.closed;
        let patience = patience.unwrap_or(Duration::from_secs(3_600));
        let waited = self.arrived.wait_timeout_while(self.mail(), patience, is_idle);
        std::mem::take(&mut waited.unwrap_or_else(PoisonError::into_inner).0)
    }

    fn mail(&self) -> MutexGuard<'_, Mail> {
        self.mail.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Adds `item`, and returns the oldest if that makes more than `most`.
pub(super) fn push<T>(queue: &mut VecDeque<T>, item: T, most: usize) -> Option<T> {
    queue.push_back(item);
    if queue.len() > most { queue.pop_front() } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_that_nobody_takes_keeps_only_its_end() {
        let inbox = Inbox::new(true);
        for n in 0..3_000 {
            inbox.put(&Progress::agent(n, AgentEvent::message("busy")));
            inbox.put(&Progress::Warning(n.to_string()));
        }
        let mail = inbox.take(None);
        assert_eq!((mail.actions.len(), mail.news.len(), mail.missed), (ACTIONS, MOST_NEWS, 2_000));
        assert_eq!(mail.actions.back().unwrap().0, 2_999);
        assert_eq!(mail.news.back(), Some(&Progress::Warning("2999".into())));
    }
}
