//! Claude Code's `--output-format stream-json`.

use std::collections::VecDeque;

use super::buffers::remember;
use super::json::Json;
use super::trouble::{after_waiting, classify, instant};
use super::turn::{BRIEF, Call, ENTRIES, Emit, REPLY, TEXT, TurnState, other, say, with_cache};
use crate::Usage;
use crate::agent::{AgentEvent, Failure, FailureKind};

#[derive(Debug, Default)]
pub(super) struct Claude {
    /// What `result` events have reported. Tokens streamed since then come on top.
    settled: Usage,
    /// Each block of a message repeats the message's usage.
    counted_messages: VecDeque<String>,
    /// The class of the API error that the next `result` reports.
    error_class: String,
    /// The usage limit that the account is at.
    pub(super) limit: Option<Failure>,
}

impl Claude {
    pub(super) fn event(&mut self, event: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
        let [kind, message, outcome, error] =
            event.pick(["type", "message", "tool_use_result", "error"]);
        turn.started |= kind.exists();
        match kind.word() {
            b"user" => tool_results(message, outcome, turn, emit),
            b"assistant" => self.assistant(message, error, turn, emit),
            b"system" => self.system(event, turn, emit),
            b"rate_limit_event" => self.limit = limit(event),
            b"result" => {
                self.settle(event, turn, emit);
                self.result(event, turn, emit);
            }
            _ => {}
        }
    }

    fn assistant(
        &mut self,
        message: Json<'_>,
        error: Json<'_>,
        turn: &mut TurnState,
        emit: Emit<'_>,
    ) {
        self.error_class = error.text(BRIEF);
        if !self.error_class.is_empty() {
            // The CLI wrote this message itself, and `result` repeats it.
            return;
        }
        turn.goes_on();
        let [id, content, usage] = message.pick(["id", "content", "usage"]);
        for block in content.items() {
            let [kind, text, thinking, id, name, input] =
                block.pick(["type", "text", "thinking", "id", "name", "input"]);
            match kind.word() {
                b"text" => say(text.text(TEXT), false, emit),
                b"thinking" => say(thinking.text(TEXT), true, emit),
                b"tool_use" => turn.open(id, Call::new(name, input), emit),
                _ => {}
            }
        }
        let id = id.text(BRIEF);
        if !self.counted_messages.contains(&id) {
            remember(&mut self.counted_messages, id, ENTRIES);
            turn.set_usage(turn.usage + api_usage(usage), emit);
        }
    }

    fn system(&mut self, event: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
        match event.get("subtype").word() {
            b"init" => turn.goes_on(),
            b"permission_denied" => {
                let [id, tool, input] = event.pick(["tool_use_id", "tool_name", "tool_input"]);
                let call = turn.find(id).cloned().unwrap_or_else(|| Call::new(tool, input));
                turn.deny(call, emit);
            }
            b"api_retry" => {
                let [class, status, delay, time] =
                    event.pick(["error", "error_status", "retry_delay_ms", "written_at"]);
                turn.note_time(time);
                let class = class.text(BRIEF);
                let status = http_status(status);
                let message = match status {
                    Some(status) => format!("API error {status} ({class})"),
                    None => format!("connection error ({class})"),
                };
                let cause = classify(message, "", status, turn.now);
                turn.retry(after_waiting(cause, delay.count().div_ceil(1000), turn.now), emit);
            }
            b"model_fallback" => {
                let [from, to] =
                    event.pick(["original_model", "fallback_model"]).map(|m| m.text(BRIEF));
                emit(AgentEvent::Retry { reason: format!("switched model from {from} to {to}") });
            }
            _ => {}
        }
    }

    /// Replaces the tokens streamed since the last result by this one's figures.
    fn settle(&mut self, result: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
        let [recent, all, usage, cost] =
            result.pick(["model_usage_since_last_result", "modelUsage", "usage", "total_cost_usd"]);
        let reported = match (model_usage(recent), model_usage(all)) {
            (Some(recent), _) => self.settled + recent,
            (None, Some(all)) => all,
            (None, None) => Usage { cost_usd: cost.number(), ..self.settled + api_usage(usage) },
        };
        // A result written after a crash has zeros, and what was streamed stays spent.
        if reported.total_tokens() > self.settled.total_tokens() {
            turn.set_usage(reported, emit);
        } else {
            turn.set_usage(Usage { cost_usd: reported.cost_usd, ..turn.usage }, emit);
        }
        self.settled = turn.usage;
    }

    fn result(&mut self, result: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
        let [is_error, subtype, text, structured, denials] = result.pick([
            "is_error",
            "subtype",
            "result",
            "structured_output",
            "permission_denials",
        ]);
        for denial in denials.items() {
            let [tool, input] = denial.pick(["tool_name", "tool_input"]);
            turn.deny(Call::new(tool, input), emit);
        }
        if is_error.flag() != Some(false) || subtype.word().starts_with(b"error") {
            return turn.fail(self.failure(result, turn.now), emit);
        }
        turn.answer.clear();
        turn.add_to_answer(text);
        turn.structured = match structured.object() {
            Some(json) if json.len() > REPLY => {
                return turn.fail(other("the structured answer is over 1 MiB"), emit);
            }
            json => json.map(|json| String::from_utf8_lossy(json).into_owned()),
        };
        turn.succeed();
    }

    fn failure(&self, result: Json<'_>, now: u64) -> Failure {
        let [subtype, text, errors, status, code] =
            result.pick(["subtype", "result", "errors", "api_error_status", "api_error"]);
        let words = [text].into_iter().chain(errors.items()).find(|text| !text.word().is_empty());
        let message = match words {
            Some(words) => words.text(TEXT),
            None => format!("the agent reported a failure ({})", subtype.text(BRIEF)),
        };
        match subtype.word() {
            b"error_max_budget_usd" => return Failure::new(FailureKind::Budget, message),
            b"error_max_structured_output_retries" => {
                return Failure::new(FailureKind::NoVerdict, message);
            }
            _ => {}
        }
        let status = http_status(status);
        let labels = format!("{} {}", self.error_class, code.text(BRIEF));
        let failure = classify(message, &labels, status, now);
        let at_limit = match failure.kind {
            FailureKind::Login => false,
            kind => kind == FailureKind::UsageLimit || matches!(status, None | Some(429)),
        };
        match &self.limit {
            Some(limit) if at_limit => Failure { message: failure.message, ..limit.clone() },
            _ => failure,
        }
    }
}

fn tool_results(message: Json<'_>, outcome: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
    for block in message.get("content").items() {
        let [kind, id, content, is_error] =
            block.pick(["type", "tool_use_id", "content", "is_error"]);
        if !kind.is("tool_result") {
            continue;
        }
        let ok = is_error.flag() != Some(true);
        let preview = content.items().next().map_or(content, |part| part.get("text")).text(BRIEF);
        match turn.close(id) {
            Some(call) if !ok && preview.starts_with("<tool_use_error>Error: No such tool") => {
                turn.deny(call, emit);
            }
            Some(call) if ok && call.tool == "Bash" && exited_zero(outcome) => {
                turn.command_succeeded(call.detail);
            }
            _ => {}
        }
        emit(AgentEvent::ToolResult { ok, preview });
    }
}

/// A command also counts as no error while it still runs, or when it is a `grep` that exits 1.
fn exited_zero(outcome: Json<'_>) -> bool {
    let [background, excuse, interrupted] =
        outcome.pick(["backgroundTaskId", "returnCodeInterpretation", "interrupted"]);
    !background.exists() && !excuse.exists() && interrupted.flag() != Some(true)
}

fn limit(event: Json<'_>) -> Option<Failure> {
    let info = Some(event.get("rate_limit_info")).filter(|info| info.exists()).unwrap_or(event);
    let [status, overage, overage_status, camel, snake] =
        info.pick(["status", "isUsingOverage", "overageStatus", "resetsAt", "resets_at"]);
    let paying_on = overage.flag() == Some(true) || overage_status.word().starts_with(b"allowed");
    let status = status.text(BRIEF).to_ascii_lowercase();
    let refused =
        ["rejected", "exceeded", "limited", "blocked"].iter().any(|s| status.ends_with(s));
    (refused && !paying_on).then(|| Failure {
        resets_at: instant(camel).or_else(|| instant(snake)),
        ..Failure::new(FailureKind::UsageLimit, "the usage limit is reached")
    })
}

fn http_status(status: Json<'_>) -> Option<u64> {
    status.number().map(|status| status as u64)
}

fn api_usage(usage: Json<'_>) -> Usage {
    with_cache(usage.pick([
        "input_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
        "output_tokens",
    ]))
}

/// The sum over models, if there is any.
fn model_usage(models: Json<'_>) -> Option<Usage> {
    let mut total: Option<Usage> = None;
    models.each_member(|_, model| {
        let tokens = with_cache(model.pick([
            "inputTokens",
            "cacheReadInputTokens",
            "cacheCreationInputTokens",
            "outputTokens",
        ]));
        let [cost, basis] = model.pick(["costUSD", "costBasis"]);
        // For a model that it does not know, claude makes a price up.
        let cost_usd = if basis.is("unknown") { None } else { cost.number() };
        *total.get_or_insert_default() += Usage { cost_usd, ..tokens };
    });
    total
}
