//! Limits on spend. Reaching one prevents the next agent step.

use std::time::Duration;

use crate::Usage;
use crate::record::{Cause, Stop};
use crate::settings::Settings;
use crate::text::duration_text;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Caps {
    pub cost: Option<f64>,
    pub tokens: Option<u64>,
    pub time: Option<Duration>,
}

impl Caps {
    pub(crate) fn of(settings: &Settings) -> Self {
        Self { cost: settings.max_cost, tokens: settings.max_tokens, time: settings.max_time }
    }

    /// Says which cap is reached, if one is.
    pub(crate) fn reached(&self, spent: &Usage, elapsed: Duration) -> Option<Stop> {
        // Sums of cents are not exact in binary.
        if let Some(cap) = self.cost.filter(|cap| spent.cost_usd.unwrap_or(0.0) >= cap - 1e-9) {
            let detail = format!("the cost cap of ${cap:.2} is reached ({})", spent.cost_text());
            return Some(Cause::MaxCost.because(detail));
        }
        if let Some(cap) = self.tokens.filter(|&cap| spent.total_tokens() >= cap) {
            let detail = format!("the token cap of {cap} is reached ({})", spent.total_tokens());
            return Some(Cause::MaxTokens.because(detail));
        }
        let cap = self.time.filter(|&cap| elapsed >= cap)?;
        Some(Cause::MaxTime.because(format!("the time cap of {} is reached", duration_text(cap))))
    }

    /// Refuses a wait after which the work would have taken `elapsed`.
    pub(crate) fn forbid_wait(&self, elapsed: Duration, reason: &str) -> Option<Stop> {
        let detail = format!("{reason}; waiting would pass the time cap");
        self.time.filter(|&cap| elapsed >= cap).map(|_| Cause::MaxTime.because(detail))
    }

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
