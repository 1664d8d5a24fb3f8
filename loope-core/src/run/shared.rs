//! The caps and the usage limits that several runs share: the tasks of a batch, or the candidates of
//! a set. The candidates for a batch's task share both.

use std::collections::BTreeMap;
use std::time::Duration;

use super::comparison::Comparing;
use super::event::Event;
use crate::Usage;
use crate::agent::AgentRef;
use crate::host::Now;
use crate::settings::{Layer, Settings, SettingsError, resolve};
use crate::step::Caps;

#[derive(Clone, Debug, Default)]
pub struct Shared {
    caps: Caps,
    /// Whose caps they are, such as "the whole batch".
    whose: &'static str,
    pub(crate) spent: Usage,
    pub(crate) began_ms: u64,
    /// When each agent that is at its usage limit may be called again.
    limited: BTreeMap<AgentRef, u64>,
}

impl Shared {
    /// As flags, the caps bound a batch as a whole. Returns the other flags, for each task.
    pub fn from_flags(flags: Layer, began_ms: u64) -> Result<(Self, Layer), SettingsError> {
        let caps = Caps::of(&resolve(&[&flags])?.settings);
        let shared = Self { caps, whose: "the whole batch", began_ms, ..Self::default() };
        Ok((shared, flags.without(&["max_cost", "max_tokens", "max_time"])))
    }

    /// For candidates that have `spent` this much, and worked as if without a break since `began_ms`.
    pub(crate) fn of_a_set(settings: &Settings, spent: Usage, began_ms: u64) -> Self {
        let caps = Caps::of(settings);
        Self { caps, whose: "all candidates together", spent, began_ms, ..Self::default() }
    }

    /// Takes note of an entry in any of the runs' journals.
    pub fn see(&mut self, event: &Event) {
        match event {
            Event::AttemptEnded { report, .. }
            | Event::Comparing(Comparing::AttemptEnded { report, .. }) => {
                self.spent += report.usage;
            }
            Event::Retrying { retry, .. } | Event::Comparing(Comparing::Retrying { retry })
                if retry.at_limit =>
            {
                let until = self.limited.entry(retry.agent.clone()).or_default();
                *until = retry.wake_at_ms.max(*until);
            }
            _ => {}
        }
    }

    /// `now` as the runs are to see it. It keeps what other shared caps have put there.
    pub fn shown_in(&self, mut now: Now) -> Now {
        let elapsed = |ms: u64| Duration::from_millis(ms.saturating_sub(self.began_ms));
        let limited = self.limited.iter().filter(|(_, until)| **until > now.ms);
        let reached = self.caps.reached(&self.spent, elapsed(now.ms)).or_else(|| {
            limited.clone().find_map(|(agent, until)| {
                self.caps.forbid_wait(elapsed(*until), &format!("{agent} is at its usage limit"))
            })
        });
        let reached =
            reached.map(|stop| stop.cause.because(format!("for {}, {}", self.whose, stop.detail)));
        let left = now.shared_cost_left.into_iter().chain(self.caps.cost_left(&self.spent));
        now.shared_cost_left = left.reduce(f64::min);
        now.shared_cap = now.shared_cap.or(reached);
        now.limited.extend(limited.map(|(agent, until)| (agent.clone(), *until)));
        now
    }
}
