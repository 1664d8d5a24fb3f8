//! What was spent, and by whom.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Role;
use crate::Usage;
use crate::agent::AgentRef;

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Price {
    /// For input that was not cached.
    pub input: f64,
    /// For cached input. By default the same as `input`.
    pub cached_input: Option<f64>,
    /// For output.
    pub output: f64,
}

impl Price {
    /// A price with no discount for cached input.
    pub fn new(input: f64, output: f64) -> Self {
        Self { input, cached_input: None, output }
    }

    fn of(&self, usage: &Usage) -> f64 {
        let cached = usage.cached_input_tokens.min(usage.input_tokens);
        let input = (usage.input_tokens - cached) as f64 * self.input
            + cached as f64 * self.cached_input.unwrap_or(self.input);
        ((input + usage.output_tokens as f64 * self.output) / 1e6).min(f64::MAX)
    }
}

pub(crate) fn price_for<'a>(
    agent: &AgentRef,
    prices: &'a BTreeMap<String, Price>,
) -> Option<&'a Price> {
    prices.get(&agent.to_string()).or_else(|| prices.get(agent.name()))
}

/// One attempt's usage as the ledger enters it: priced if it can be, else counted as unknown.
pub(crate) fn priced(mut usage: Usage, answered: bool, price: Option<&Price>) -> Usage {
    usage.cost_usd = usage.cost_usd.filter(|cost| cost.is_finite() && *cost >= 0.0);
    if usage.cost_usd.is_none() && usage.total_tokens() > 0 {
        usage.cost_usd = price.map(|price| price.of(&usage));
    }
    // A call that was refused before any token cost nothing.
    let has_spent = answered || usage.total_tokens() > 0 || usage.unpriced_calls > 0;
    usage.unpriced_calls = (usage.cost_usd.is_none() && has_spent).into();
    usage
}

/// One attempt at an agent step, as the ledger has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Charge {
    /// When the attempt started, in milliseconds since 1970.
    pub at_ms: u64,
    /// The step's role.
    pub role: Role,
    /// The agent that was called.
    pub agent: AgentRef,
    /// What the attempt spent.
    pub usage: Usage,
    /// Whether it failed and was tried again.
    pub retried: bool,
}

/// A sum of charges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Total {
    /// Everything, retried attempts included.
    #[serde(flatten)]
    pub usage: Usage,
    /// The part that went on attempts that were retried.
    pub retried: Usage,
    /// Agent calls.
    pub calls: u64,
}

impl Total {
    fn add(&mut self, charge: &Charge) {
        self.usage += charge.usage;
        self.calls += 1;
        if charge.retried {
            self.retried += charge.usage;
        }
    }

    pub(crate) fn absorb(&mut self, other: &Total) {
        self.usage += other.usage;
        self.retried += other.retried;
        self.calls += other.calls;
    }
}

/// Spend summed four ways.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ledger {
    /// All of it.
    pub total: Total,
    /// By run id, `loop NAME`, or `cleaned runs`.
    pub by_run: BTreeMap<String, Total>,
    /// By `YYYY-MM-DD`.
    pub by_day: BTreeMap<String, Total>,
    /// By `NAME` or `NAME:MODEL`.
    pub by_agent: BTreeMap<String, Total>,
    /// By role.
    pub by_role: BTreeMap<String, Total>,
    /// A sentence for each run or loop that could not be read, and so is missing from the sums.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

impl Ledger {
    /// Adds a charge that `run` made on `day`, which is written `YYYY-MM-DD`, to each of the sums.
    pub fn enter(&mut self, run: &str, day: &str, charge: &Charge) {
        self.total.add(charge);
        self.by_run.entry(run.into()).or_default().add(charge);
        self.by_day.entry(day.into()).or_default().add(charge);
        self.by_agent.entry(charge.agent.to_string()).or_default().add(charge);
        self.by_role.entry(charge.role.to_string()).or_default().add(charge);
    }

    /// Adds all the sums of `other` to these, as for the spend of several projects.
    pub fn absorb(&mut self, other: &Ledger) {
        self.total.absorb(&other.total);
        for (sums, more) in [
            (&mut self.by_run, &other.by_run),
            (&mut self.by_day, &other.by_day),
            (&mut self.by_agent, &other.by_agent),
            (&mut self.by_role, &other.by_role),
        ] {
            for (key, total) in more {
                sums.entry(key.clone()).or_default().absorb(total);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_cost_is_never_zero() {
        let unknown = priced(Usage::tokens(10, 5), true, None);
        assert_eq!((unknown.cost_usd, unknown.cost_text().as_str()), (None, "cost unknown"));
        let known = priced(Usage::tokens(10, 5).costing(0.25), true, None);
        assert_eq!((known + unknown).cost_text(), "$0.25 + unknown");
        assert_eq!(priced(Usage::default(), true, None).cost_text(), "cost unknown");
        assert_eq!(priced(Usage::default(), false, None).unpriced_calls, 0);
    }

    #[test]
    fn a_price_fills_in_only_what_is_not_reported() {
        let price = Price { cached_input: Some(0.5), ..Price::new(2.0, 10.0) };
        let usage = Usage { cached_input_tokens: 1_000_000, ..Usage::tokens(3_000_000, 100_000) };
        assert_eq!(priced(usage, true, Some(&price)).cost_usd, Some(5.5));
        assert_eq!(priced(usage.costing(1.0), true, Some(&price)).cost_usd, Some(1.0));
    }
}
