//! What to do after an agent call fails.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Progress;
use crate::agent::{AgentRef, Failure, FailureKind};
use crate::settings::Settings;
use crate::text::duration_text;

const INTERRUPTED: &str = "the attempt was interrupted";
/// These take seconds, and are made whatever `max_wait` is.
const QUICK_RETRIES: usize = 3;
const LONGEST_BACKOFF_MS: u64 = 5 * 60_000;
const AFTER_RESET_MS: u64 = 3_000;
const LONGEST_BLIND_WAIT_MS: u64 = 30 * 60_000;

/// A failed attempt at the step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Failed<'a> {
    pub agent: &'a AgentRef,
    pub failure: &'a Failure,
    pub at_ms: u64,
}

/// A decision to try again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retry {
    pub agent: AgentRef,
    pub wake_at_ms: u64,
    pub reason: String,
    /// Whether the wait is for a usage limit, which holds for other runs too.
    pub at_limit: bool,
}

impl Retry {
    /// What to say of a retry that follows at once. A wait speaks for itself.
    pub(crate) fn warning(&self, now_ms: u64) -> Option<Progress> {
        let is_news = self.wake_at_ms <= now_ms && self.reason != INTERRUPTED;
        is_news.then(|| Progress::Warning(self.reason.clone()))
    }
}

/// The next attempt after `last`, or why there is none. `earlier` are the step's other failures.
pub(super) fn after(
    last: Failed,
    earlier: &[Failed],
    settings: &Settings,
) -> Result<Retry, String> {
    let all = || earlier.iter().copied().chain([last]);
    let kind = last.failure.kind;
    let times = all().filter(|failed| failed.failure.kind == kind).count();
    let message = &last.failure.message;
    let again = |delay_ms: u64, reason: String| Retry {
        agent: last.agent.clone(),
        wake_at_ms: last.at_ms.saturating_add(delay_ms),
        reason,
        at_limit: false,
    };
    match kind {
        FailureKind::Interrupted => Ok(again(0, INTERRUPTED.into())),
        FailureKind::NoVerdict if times == 1 => Ok(again(0, message.clone())),
        FailureKind::NoVerdict => Err(format!("{message}, also when asked again")),
        FailureKind::Overloaded => {
            let reset_ms = last.failure.resets_at.unwrap_or(0).saturating_mul(1000);
            let (stated, backoff) = (reset_ms.saturating_sub(last.at_ms), 500 << times.min(12));
            let retry = again(
                stated.max(LONGEST_BACKOFF_MS.min(backoff)),
                format!("{message} (retry {times})"),
            );
            let first = all().find(|failed| failed.failure.kind == kind).unwrap_or(last);
            if times > QUICK_RETRIES || stated > backoff {
                may_wait((first.at_ms, retry.wake_at_ms), message, settings)?;
            }
            Ok(retry)
        }
        FailureKind::UsageLimit => {
            let limits: Vec<_> = all().filter(|failed| failed.failure.kind == kind).collect();
            at_limit(last, &limits, settings)
        }
        _ => Err(message.clone()),
    }
}

fn at_limit(last: Failed, limits: &[Failed], settings: &Settings) -> Result<Retry, String> {
    let trouble = format!("{} is at its usage limit: {}", last.agent, last.failure.message);
    let untried = |agent: &&AgentRef| limits.iter().all(|limit| limit.agent != *agent);
    if let Some(agent) = settings.fallback.as_ref().filter(untried) {
        let reason = format!("{trouble}; {agent} takes over");
        return Ok(Retry { agent: agent.clone(), wake_at_ms: last.at_ms, reason, at_limit: false });
    }
    // With a fallback that is limited too, whichever is free first goes next.
    let (wake_at_ms, agent) = limits
        .iter()
        .map(|limit| (free_at(limit.agent, limits).max(last.at_ms), limit.agent))
        .min()
        .unwrap_or((last.at_ms, last.agent));
    let since = limits.first().map_or(last.at_ms, |first| first.at_ms);
    may_wait((since, wake_at_ms), &trouble, settings)?;
    Ok(Retry { agent: agent.clone(), wake_at_ms, reason: trouble, at_limit: true })
}

fn may_wait(
    (from_ms, until_ms): (u64, u64),
    trouble: &str,
    settings: &Settings,
) -> Result<(), String> {
    let waited = Duration::from_millis(until_ms.saturating_sub(from_ms));
    if waited > settings.max_wait {
        let (needed, allowed) = (duration_text(waited), duration_text(settings.max_wait));
        return Err(format!("{trouble}; a wait of {needed} is more than --max-wait {allowed}"));
    }
    Ok(())
}

/// Just after the agent's reset. The floor doubles, in case the reset is unknown or wrong.
fn free_at(agent: &AgentRef, limits: &[Failed]) -> u64 {
    let own = || limits.iter().filter(|limit| limit.agent == agent);
    let Some(latest) = own().next_back() else { return 0 };
    let reset = latest.failure.resets_at.map(|seconds| seconds.saturating_mul(1000));
    let first_wait = if reset.is_some() { AFTER_RESET_MS } else { 60_000 };
    let floor = (first_wait << (own().count() - 1).min(12)).min(LONGEST_BLIND_WAIT_MS);
    reset.unwrap_or(0).saturating_add(AFTER_RESET_MS).max(latest.at_ms.saturating_add(floor))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fails with `failure` until the policy gives up; returns each retry's agent and wake time.
    fn retries(failure: impl Fn(&AgentRef) -> Failure, settings: &Settings) -> Vec<(String, u64)> {
        let mut history = vec![(AgentRef::new("claude"), 0)];
        loop {
            let failures: Vec<_> = history.iter().map(|(agent, _)| failure(agent)).collect();
            let failed: Vec<_> = (history.iter().zip(&failures))
                .map(|((agent, at_ms), failure)| Failed { agent, failure, at_ms: *at_ms })
                .collect();
            let (last, earlier) = failed.split_last().unwrap();
            match after(*last, earlier, settings) {
                Ok(retry) => history.push((retry.agent, retry.wake_at_ms)),
                Err(_) => return history[1..].iter().map(|(a, at)| (a.to_string(), *at)).collect(),
            }
        }
    }

    fn wakes(kind: FailureKind) -> Vec<u64> {
        let retries = retries(|_| Failure::new(kind, "x"), &Settings::default());
        retries.into_iter().map(|(_, at)| at).collect()
    }

    #[test]
    fn an_outage_is_outlasted_up_to_the_longest_wait() {
        let wakes = wakes(FailureKind::Overloaded);
        assert_eq!(wakes[..4], [1_000, 3_000, 7_000, 15_000]);
        assert!(wakes.len() < 100 && (6 * 3_600_000 - wakes[wakes.len() - 1]) < LONGEST_BACKOFF_MS);

        let impatient = Settings { max_wait: Duration::ZERO, ..Settings::default() };
        let overloaded = |_: &AgentRef| Failure::new(FailureKind::Overloaded, "x");
        assert_eq!(retries(overloaded, &impatient).len(), QUICK_RETRIES);
        let for_a_minute = |agent: &AgentRef| overloaded(agent).resetting_at(60);
        assert_eq!(retries(for_a_minute, &Settings::default())[0].1, 60_000);
    }

    #[test]
    fn a_verdict_is_asked_for_once_more_and_the_rest_is_final() {
        assert_eq!(wakes(FailureKind::NoVerdict), [0]);
        for kind in
            [FailureKind::Login, FailureKind::TimedOut, FailureKind::Idle, FailureKind::Other]
        {
            assert_eq!(wakes(kind), [0u64; 0]);
        }
    }

    #[test]
    fn a_limit_without_a_reset_is_probed_within_the_longest_wait() {
        let wakes = wakes(FailureKind::UsageLimit);
        assert_eq!(wakes[..2], [60_000, 180_000]);
        assert!(wakes.len() < 20 && wakes.iter().all(|&at| at <= 6 * 3_600_000));
    }

    #[test]
    fn a_fallback_goes_at_once_and_then_the_earlier_reset_wins() {
        let settings = Settings { fallback: Some(AgentRef::new("codex")), ..Settings::default() };
        let limit = |agent: &AgentRef| {
            let reset = if agent.name() == "claude" { 100 } else { 5_000 };
            Failure::new(FailureKind::UsageLimit, "x").resetting_at(reset)
        };
        assert_eq!(
            retries(limit, &settings)[..2],
            [("codex".into(), 0), ("claude".into(), 103_000)]
        );
    }

    #[test]
    fn a_reset_beyond_the_longest_wait_is_not_waited_for() {
        let limit = |_: &AgentRef| Failure::new(FailureKind::UsageLimit, "x").resetting_at(86_400);
        assert!(retries(limit, &Settings::default()).is_empty());
    }
}
