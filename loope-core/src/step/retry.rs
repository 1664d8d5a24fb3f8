//! What to do after an agent call fails.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::{AgentRef, Failure, FailureKind};
use crate::settings::Settings;
use crate::text::duration_text;

/// The wait after a service is first overloaded. It doubles with each further failure.
const FIRST_BACKOFF_MS: u64 = 1_000;
const LONGEST_BACKOFF_MS: u64 = 5 * 60_000;
/// This many retries of an overloaded service are made even if `max_wait` is 0. Together they take
/// seven seconds.
const QUICK_RETRIES: usize = 3;

/// How long after a usage limit resets the agent is called, in case the clocks differ.
const RESET_MARGIN_MS: u64 = 3_000;
/// The waits between calls to an agent that does not say when its usage limit resets.
const FIRST_BLIND_WAIT_MS: u64 = 60_000;
const LONGEST_BLIND_WAIT_MS: u64 = 30 * 60_000;

/// A failed attempt at a step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Failed<'a> {
    pub agent: &'a AgentRef,
    pub failure: &'a Failure,
    /// When the attempt ended.
    pub at_ms: u64,
}

impl Failed<'_> {
    /// When the agent said that it can be called again, if it did.
    fn resets_at_ms(&self) -> Option<u64> {
        self.failure.resets_at.map(|seconds| seconds.saturating_mul(1000))
    }
}

/// A decision to try again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retry {
    /// The agent to call, which may be the fallback.
    pub agent: AgentRef,
    /// When to call it, in milliseconds since 1970.
    pub wake_at_ms: u64,
    pub reason: String,
    /// Whether the wait is for a usage limit. Other runs that use this agent then wait too.
    pub at_limit: bool,
}

impl Retry {
    fn at_once(last: Failed, reason: String) -> Self {
        Self { agent: last.agent.clone(), wake_at_ms: last.at_ms, reason, at_limit: false }
    }
}

/// The next attempt after `last`, or why there is none. `earlier` are the step's other failures.
pub(super) fn after(
    last: Failed,
    earlier: &[Failed],
    settings: &Settings,
) -> Result<Retry, String> {
    let mut of_this_kind = earlier.to_vec();
    of_this_kind.retain(|failed| failed.failure.kind == last.failure.kind);
    let is_first_of_its_kind = of_this_kind.is_empty();
    of_this_kind.push(last);

    let message = &last.failure.message;
    match last.failure.kind {
        FailureKind::Interrupted => Ok(Retry::at_once(last, "the attempt was interrupted".into())),
        FailureKind::NoVerdict if is_first_of_its_kind => Ok(Retry::at_once(last, message.clone())),
        FailureKind::NoVerdict => Err(format!("{message}, also when asked again")),
        FailureKind::Overloaded => after_overload(last, &of_this_kind, settings),
        FailureKind::UsageLimit => after_usage_limit(last, &of_this_kind, settings),
        _ => Err(message.clone()),
    }
}

/// Waits 1, 2, 4, … seconds, or longer if the service asked for that. `overloads` are all such
/// failures of the step, and end with `last`.
fn after_overload(
    last: Failed,
    overloads: &[Failed],
    settings: &Settings,
) -> Result<Retry, String> {
    let message = &last.failure.message;
    let count = overloads.len();
    let backoff_ms = doubling_wait(FIRST_BACKOFF_MS, count).min(LONGEST_BACKOFF_MS);
    let requested_ms = last.resets_at_ms().unwrap_or(0).saturating_sub(last.at_ms);
    let wake_at_ms = last.at_ms.saturating_add(backoff_ms.max(requested_ms));
    let is_quick = count <= QUICK_RETRIES && requested_ms <= backoff_ms;
    if !is_quick {
        check_max_wait(overloads, wake_at_ms, message, settings)?;
    }
    let reason = format!("{message} (retry {count})");
    Ok(Retry { agent: last.agent.clone(), wake_at_ms, reason, at_limit: false })
}

/// Hands the step to the fallback agent, or else waits for the limit to reset. `limits` are all
/// such failures of the step, and end with `last`.
fn after_usage_limit(
    last: Failed,
    limits: &[Failed],
    settings: &Settings,
) -> Result<Retry, String> {
    let trouble = format!("{} is at its usage limit: {}", last.agent, last.failure.message);
    let has_reached_a_limit = |agent: &AgentRef| limits.iter().any(|limit| limit.agent == agent);
    if let Some(fallback) = &settings.fallback
        && !has_reached_a_limit(fallback)
    {
        let reason = format!("{trouble}; {fallback} takes over");
        return Ok(Retry { agent: fallback.clone(), ..Retry::at_once(last, reason) });
    }
    // If the fallback has reached its limit too, whichever agent is free first goes next.
    let (wake_at_ms, agent) = limits
        .iter()
        .map(|limit| (free_at(limit.agent, limits).max(last.at_ms), limit.agent))
        .min()
        .unwrap_or((last.at_ms, last.agent));
    check_max_wait(limits, wake_at_ms, &trouble, settings)?;
    Ok(Retry { agent: agent.clone(), wake_at_ms, reason: trouble, at_limit: true })
}

/// When to call `agent` again: just after its limit resets.
///
/// The agent may name no time, or a wrong one. So there is also a shortest wait, which doubles each
/// time that the agent turns out to be still at its limit.
fn free_at(agent: &AgentRef, limits: &[Failed]) -> u64 {
    let own: Vec<&Failed> = limits.iter().filter(|limit| limit.agent == agent).collect();
    let Some(latest) = own.last() else { return 0 };
    let after_shortest_wait = |first_wait_ms| {
        let wait_ms = doubling_wait(first_wait_ms, own.len()).min(LONGEST_BLIND_WAIT_MS);
        latest.at_ms.saturating_add(wait_ms)
    };
    match latest.resets_at_ms() {
        Some(reset_ms) => {
            reset_ms.saturating_add(RESET_MARGIN_MS).max(after_shortest_wait(RESET_MARGIN_MS))
        }
        None => after_shortest_wait(FIRST_BLIND_WAIT_MS),
    }
}

/// `first_ms` after one failure, twice that after two, and so on.
fn doubling_wait(first_ms: u64, failures: usize) -> u64 {
    // By then every wait is past its limit, and a larger shift could overflow.
    const MOST_DOUBLINGS: usize = 12;
    first_ms << failures.saturating_sub(1).min(MOST_DOUBLINGS)
}

/// Gives the reason to stop if `wake_at_ms` is more than `max_wait` after the first of `failures`.
/// So the setting limits all the waits together, and not each one.
fn check_max_wait(
    failures: &[Failed],
    wake_at_ms: u64,
    trouble: &str,
    settings: &Settings,
) -> Result<(), String> {
    let Some(first) = failures.first() else { return Ok(()) };
    let total_wait = Duration::from_millis(wake_at_ms.saturating_sub(first.at_ms));
    if total_wait > settings.max_wait {
        let needed = duration_text(total_wait);
        let allowed = duration_text(settings.max_wait);
        return Err(format!("{trouble}; a wait of {needed} is more than --max-wait {allowed}"));
    }
    Ok(())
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
