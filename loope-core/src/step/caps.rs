//! The caps on cost, tokens and time. Once one is reached, no further agent is called.

use std::time::Duration;

use crate::Usage;
use crate::record::{Cause, Stop};
use crate::settings::Settings;
use crate::text::duration_text;

/// Eight calls of $0.10 add up to slightly less than $0.80 in floating point. They must still reach
/// a cap of $0.80.
const ROUNDING_ERROR_USD: f64 = 1e-9;

/// `None` means no cap.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Caps {
    /// In US dollars.
    pub cost: Option<f64>,
    pub tokens: Option<u64>,
    pub time: Option<Duration>,
}

impl Caps {
    pub(crate) fn of(settings: &Settings) -> Self {
        Self { cost: settings.max_cost, tokens: settings.max_tokens, time: settings.max_time }
    }

    /// The reason to stop, if a cap is reached.
    pub(crate) fn reached(&self, spent: &Usage, elapsed: Duration) -> Option<Stop> {
        if let Some(cap) = self.cost
            && spent.cost_usd.unwrap_or(0.0) >= cap - ROUNDING_ERROR_USD
        {
            let detail = format!("the cost cap of ${cap:.2} is reached ({})", spent.cost_text());
            return Some(Cause::MaxCost.because(detail));
        }
        if let Some(cap) = self.tokens
            && spent.total_tokens() >= cap
        {
            let detail = format!("the token cap of {cap} is reached ({})", spent.total_tokens());
            return Some(Cause::MaxTokens.because(detail));
        }
        if let Some(cap) = self.time
            && elapsed >= cap
        {
            let detail = format!("the time cap of {} is reached", duration_text(cap));
            return Some(Cause::MaxTime.because(detail));
        }
        None
    }

    /// The reason to stop now, if the time cap would be reached by the end of a wait. `reason` says
    /// what the wait is for.
    pub(crate) fn forbid_wait(&self, elapsed_after_wait: Duration, reason: &str) -> Option<Stop> {
        if elapsed_after_wait < self.time? {
            return None;
        }
        Some(Cause::MaxTime.because(format!("{reason}; waiting would pass the time cap")))
    }

    /// How many dollars may still be spent. `None` if cost is not capped.
    pub(crate) fn cost_left(&self, spent: &Usage) -> Option<f64> {
        self.cost.map(|cap| (cap - spent.cost_usd.unwrap_or(0.0)).max(0.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_is_reached_at_its_value() {
        let spent: Usage = [0.1; 8].into_iter().map(|usd| Usage::tokens(9, 1).costing(usd)).sum();
        let reached = |caps: Caps| caps.reached(&spent, Duration::from_secs(60)).is_some();
        assert!(reached(Caps { cost: Some(0.8), ..Caps::default() }));
        assert!(reached(Caps { tokens: Some(80), ..Caps::default() }));
        assert!(reached(Caps { time: Some(Duration::from_secs(60)), ..Caps::default() }));
        assert!(!reached(Caps { cost: Some(0.81), tokens: Some(81), time: None }));
    }
}
