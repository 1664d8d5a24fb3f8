//! The caps and the usage limits that a batch's runs share.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::Usage;
use crate::agent::AgentRef;
use crate::host::Now;
use crate::record::batch::BatchRecord;
use crate::run::Event;
use crate::settings::{Layer, SettingsError, resolve};
use crate::step::Caps;

#[derive(Clone, Debug, Default)]
pub struct Shared {
    caps: Caps,
    pub(super) spent: Usage,
    began_ms: u64,
    /// When each agent that is at its usage limit may be called again.
    limited: BTreeMap<AgentRef, u64>,
}

impl Shared {
    /// As flags, the caps bound the batch as a whole. Returns the other flags, for each task.
    pub fn from_flags(flags: Layer, began_ms: u64) -> Result<(Self, Layer), SettingsError> {
        let caps = Caps::of(&resolve(&[&flags])?.settings);
        let shared = Self { caps, began_ms, ..Self::default() };
        Ok((shared, flags.without(&["max_cost", "max_tokens", "max_time"])))
    }

    /// Takes note of an entry in any of the runs' journals.
    pub fn see(&mut self, event: &Event) {
        match event {
            Event::AttemptEnded { report, .. } => self.spent += report.usage,
            Event::Retrying { retry, .. } if retry.at_limit => {
                let until = self.limited.entry(retry.agent.clone()).or_default();
                *until = retry.wake_at_ms.max(*until);
            }
            _ => {}
        }
    }

    /// Enters the spend and the time, and what cut the batch short.
    pub(super) fn close(&self, record: &mut BatchRecord, now: &Now) {
        record.usage = self.spent;
        record.elapsed_ms = now.ms.saturating_sub(self.began_ms);
        record.interrupted = now.cancelled;
        record.cause = now.shared_cap.as_ref().map(|stop| stop.cause);
        record.cap_reached = now.shared_cap.as_ref().map(|stop| stop.detail.clone());
    }

    /// `now` as the batch's runs are to see it.
    pub fn shown_in(&self, now: Now) -> Now {
        let elapsed = |ms: u64| Duration::from_millis(ms.saturating_sub(self.began_ms));
        let limited = self.limited.iter().filter(|(_, until)| **until > now.ms);
        let reached = self.caps.reached(&self.spent, elapsed(now.ms)).or_else(|| {
            limited.clone().find_map(|(agent, until)| {
                self.caps.forbid_wait(elapsed(*until), &format!("{agent} is at its usage limit"))
            })
        });
        Now {
            shared_cap: reached
                .map(|stop| stop.cause.because(format!("for the whole batch, {}", stop.detail))),
            shared_cost_left: self.caps.cost_left(&self.spent),
            limited: limited.map(|(agent, until)| (agent.clone(), *until)).collect(),
            ..now
        }
    }
}
