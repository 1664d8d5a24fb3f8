//! The tokens and cost that an agent reports, if any.

use crate::Usage;
use crate::agent::decode::json::Json;

#[derive(Debug, Default)]
pub(super) struct Spend {
    tokens: Usage,
    cost_usd: Option<f64>,
    /// Whether the model has said or done anything, and so has been paid for even if the turn then fails.
    pub(super) has_worked: bool,
}

impl Spend {
    pub(super) fn usage(&self) -> Usage {
        let is_unpriced = self.has_worked && self.cost_usd.is_none();
        Usage { cost_usd: self.cost_usd, unpriced_calls: is_unpriced.into(), ..self.tokens }
    }

    /// Takes the session's total from the answer to a prompt.
    pub(super) fn set_tokens(&mut self, total: Json<'_>) {
        let total = tokens(total);
        // The protocol asks for the session's total. One that has shrunk is that of the last prompt.
        let is_a_total = total.total_tokens() >= self.tokens.total_tokens();
        self.tokens = if is_a_total { total } else { self.tokens + total };
    }

    /// Qwen Code gives no total, but puts the tokens of each request among its private data.
    pub(super) fn add_a_request(&mut self, usage: Json<'_>) {
        self.tokens += tokens(usage);
    }

    /// Takes the session's total. Credits and other currencies have no known worth.
    pub(super) fn set_cost(&mut self, cost: Json<'_>) {
        let [amount, currency] = cost.pick(["amount", "currency"]);
        if currency.word().eq_ignore_ascii_case(b"USD") {
            // An agent that knows no price for its model reports zero.
            self.cost_usd = amount.number().filter(|&usd| usd > 0.0).or(self.cost_usd);
        }
    }
}

/// Copilot's input includes what was cached, and opencode's does not. Their total tells which.
fn tokens(usage: Json<'_>) -> Usage {
    let names = [
        "inputTokens",
        "cachedReadTokens",
        "cachedWriteTokens",
        "outputTokens",
        "thoughtTokens",
        "totalTokens",
    ];
    let [input, read, written, output, thoughts, total] = usage.pick(names).map(Json::count);
    let with_cache = input.saturating_add(read).saturating_add(written);
    let beyond = total.checked_sub(with_cache.saturating_add(output));
    let leaves_out_the_cache = beyond == Some(0) || beyond == Some(thoughts);
    let input = if leaves_out_the_cache { with_cache } else { input };
    let output = output.max(total.saturating_sub(input));
    Usage { cached_input_tokens: read.min(input), ..Usage::tokens(input, output) }
}
