//! Whether the next attempts may begin.

use std::time::Duration;

use super::attempts::Step;
use super::caps::Caps;
use crate::host::{Clock, Now, Records};
use crate::record::Stop;
use crate::settings::Settings;
use crate::{Progress, Usage};

/// What a run or loop has used of its caps.
#[derive(Clone, Copy)]
pub(crate) struct Budget<'a> {
    pub settings: &'a Settings,
    pub spent: Usage,
    pub elapsed: Duration,
}

pub(crate) enum Ready {
    Now,
    After {
        until_ms: u64,
        reason: String,
    },
    /// No agent may be called. Going on would take a time cap above `needs`.
    Capped {
        stop: Stop,
        needs: Duration,
    },
}

impl Budget<'_> {
    /// The cap that is reached: the work's own, or one that it shares.
    pub(crate) fn reached(&self, now: &Now) -> Option<Stop> {
        Caps::of(self.settings).reached(&self.spent, self.elapsed).or(now.shared_cap.clone())
    }
}

/// For `steps` that are due an attempt, side by side.
pub(crate) fn ready(steps: &[&Step], budget: Budget, now: &Now) -> Ready {
    let calls_an_agent = steps.iter().any(|step| step.plan.agent.is_some());
    if calls_an_agent && let Some(stop) = budget.reached(now) {
        return Ready::Capped { stop, needs: budget.elapsed };
    }
    // Retries start together, or whichever failed first would have its findings numbered first.
    let wakes = steps.iter().map(|step| wake(step, budget.settings, now));
    let Some((until_ms, reason)) = wakes.max().filter(|(until_ms, _)| *until_ms > now.ms) else {
        return Ready::Now;
    };
    let needs = budget.elapsed.saturating_add(Duration::from_millis(until_ms - now.ms));
    match Caps::of(budget.settings).forbid_wait(needs, &reason) {
        Some(stop) => Ready::Capped { stop, needs },
        None => Ready::After { until_ms, reason },
    }
}

fn wake(step: &Step, settings: &Settings, now: &Now) -> (u64, String) {
    let own = step.retry.iter().map(|retry| (retry.wake_at_ms, retry.reason.clone()));
    // With a fallback there is something better to do than to wait.
    let agent = if settings.fallback.is_none() { step.next_agent() } else { None };
    let shared = now.limited.iter().filter(|(who, _)| Some(who) == agent.as_ref());
    let shared = shared.map(|(who, until)| (*until, format!("{who} is at its usage limit")));
    own.chain(shared).max().unwrap_or_default()
}

pub(crate) fn wait(host: &mut (impl Clock + Records), until_ms: u64, reason: &str) {
    host.tell(Progress::waiting(until_ms, reason));
    host.wait(until_ms);
}
