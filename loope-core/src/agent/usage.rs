//! The ledger's arithmetic: tokens, cost and caps.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

/// Tokens and money spent, counted the same way for every agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// All input, cached or not.
    pub input_tokens: u64,
    /// The part of `input_tokens` that was read from a cache.
    pub cached_input_tokens: u64,
    /// All output, reasoning included.
    pub output_tokens: u64,
    /// The cost that is known, or `None` when none of it is.
    pub cost_usd: Option<f64>,
    /// Agent calls whose cost is not known, and so is missing from `cost_usd`.
    pub unpriced_calls: u32,
    /// Agent calls whose figures leave out their sub-agents. With any, all here is a lower bound.
    #[serde(skip_serializing_if = "is_zero")]
    pub undercounted_calls: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

impl Usage {
    /// Usage with these token counts and an unknown cost.
    pub fn tokens(input: u64, output: u64) -> Self {
        Self { input_tokens: input, output_tokens: output, ..Self::default() }
    }

    /// The same usage with a known cost.
    #[must_use]
    pub fn costing(self, usd: f64) -> Self {
        Self { cost_usd: Some(usd), ..self }
    }

    /// Whether something was spent by agents that reported no tokens, so that 0 means unknown.
    pub fn lacks_its_tokens(&self) -> bool {
        self.total_tokens() == 0 && (self.unpriced_calls > 0 || self.cost_usd > Some(0.0))
    }

    /// Input and output together: what `max_tokens` counts.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            cached_input_tokens: self.cached_input_tokens.saturating_add(other.cached_input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cost_usd: match (self.cost_usd, other.cost_usd) {
                (Some(a), Some(b)) => Some((a + b).min(f64::MAX)),
                (a, b) => a.or(b),
            },
            unpriced_calls: self.unpriced_calls.saturating_add(other.unpriced_calls),
            undercounted_calls: self.undercounted_calls.saturating_add(other.undercounted_calls),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

/// Tokens and cost in a few words. What is not known never reads as zero.
impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lacks_its_tokens() {
            return write!(f, "tokens unknown, {}", self.cost_text());
        }
        f.write_str(if self.undercounted_calls > 0 { "at least " } else { "" })?;
        match self.total_tokens() {
            n @ ..1_000 => write!(f, "{n} tokens, "),
            n @ ..1_000_000 => write!(f, "{:.1}k tokens, ", n as f64 / 1e3),
            n => write!(f, "{:.2}M tokens, ", n as f64 / 1e6),
        }?;
        f.write_str(&self.cost_text())
    }
}

impl Usage {
    /// The cost alone: `$0.25`, `$0.25 + unknown` or `cost unknown`.
    pub fn cost_text(&self) -> String {
        self.known_cost_text().unwrap_or("cost unknown".into())
    }

    /// The same for a column that is headed "cost", where it is just `unknown`.
    pub fn cost_cell(&self) -> String {
        self.known_cost_text().unwrap_or("unknown".into())
    }

    fn known_cost_text(&self) -> Option<String> {
        let dollars = |usd: f64| {
            let is_below_a_cent = usd > 0.0 && usd < 0.01;
            if is_below_a_cent { format!("${usd:.4}") } else { format!("${usd:.2}") }
        };
        match (self.cost_usd, self.unpriced_calls.max(self.undercounted_calls)) {
            (Some(usd), 0) => Some(dollars(usd)),
            (Some(usd), _) if usd > 0.0 => Some(format!("{} + unknown", dollars(usd))),
            (None, 0) if self.total_tokens() == 0 => Some("no spend".into()),
            _ => None,
        }
    }
}
