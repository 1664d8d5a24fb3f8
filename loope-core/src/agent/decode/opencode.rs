//! `opencode run --format json`.

use super::json::Json;
use super::trouble::{after_waiting, classify, instant};
use super::turn::{BRIEF, Call, Emit, TEXT, TurnState, other, say, with_cache};
use crate::Usage;
use crate::agent::{AgentEvent, Failure, FailureKind};

/// How opencode's errors begin when it refuses a call.
const REFUSALS: [&str; 3] = [
    "The user rejected permission",
    "The user has specified a rule",
    "Model tried to call unavailable tool",
];

pub(super) fn event(event: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
    let [kind, part, error, time] = event.pick(["type", "part", "error", "timestamp"]);
    turn.started |= kind.exists();
    match kind.word() {
        b"step_start" => {
            turn.has_recovered |= matches!(turn.ending, Some(Err(_)));
            turn.goes_on();
            turn.answer.clear();
        }
        // What came before was the summary of a compaction, and no answer.
        b"text" if part.get("metadata").get("compaction_continue").flag() == Some(true) => {
            turn.goes_on();
            turn.answer.clear();
        }
        b"text" => {
            let text = part.get("text");
            if !turn.answer.is_blank() {
                turn.answer.push(b"\n\n");
            }
            turn.add_to_answer(text);
            say(text.text(TEXT), false, emit);
        }
        b"reasoning" => say(part.get("text").text(TEXT), true, emit),
        b"tool_use" => tool_use(part, turn, emit),
        b"step_finish" => step_finish(part, turn, emit),
        b"error" => {
            turn.note_time(time);
            turn.fail(failure(error, turn.now), emit);
        }
        _ => {}
    }
}

fn tool_use(part: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
    let [tool, state] = part.pick(["tool", "state"]);
    let [status, input, output, error, metadata] =
        state.pick(["status", "input", "output", "error", "metadata"]);
    let call = Call::new(tool, input);
    emit(call.event());
    turn.has_sub_agents |= tool.is("task") && metadata.get("sessionId").exists();
    let completed = status.is("completed");
    // A command that timed out is `completed` too, with no exit code.
    let ok = completed && (!tool.is("bash") || metadata.get("exit").number() == Some(0.0));
    let preview = if completed { output } else { error }.text(BRIEF);
    if ok && tool.is("bash") {
        turn.command_succeeded(call.detail);
    } else if !completed && REFUSALS.iter().any(|start| preview.starts_with(start)) {
        turn.deny(call, emit);
    }
    emit(AgentEvent::ToolResult { ok, preview });
}

fn step_finish(part: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
    let [reason, tokens, cost] = part.pick(["reason", "tokens", "cost"]);
    let [input, output, reasoning, cache] = tokens.pick(["input", "output", "reasoning", "cache"]);
    let [read, written] = cache.pick(["read", "write"]);
    let step = with_cache([input, read, written, output]) + Usage::tokens(0, reasoning.count());
    turn.set_usage(turn.usage + Usage { cost_usd: cost.number(), ..step }, emit);
    match reason.word() {
        // An error earlier in the same step stands.
        _ if matches!(turn.ending, Some(Err(_))) => {}
        b"stop" => turn.succeed(),
        b"length" | b"content-filter" => {
            turn.fail(other(format!("the answer was cut off ({})", reason.text(BRIEF))), emit);
        }
        _ => {}
    }
}

fn failure(error: Json<'_>, now: u64) -> Failure {
    let [name, data] = error.pick(["name", "data"]);
    let [message, status, retryable, headers, body] =
        data.pick(["message", "statusCode", "isRetryable", "responseHeaders", "responseBody"]);
    let message = match (message.text(TEXT), name.text(BRIEF)) {
        (message, name) if message.is_empty() => format!("the agent reported a failure ({name})"),
        (message, _) => message,
    };
    let labels = format!("{} {}", name.text(BRIEF), body.text(TEXT));
    let mut failure = classify(message, &labels, status.number().map(|code| code as u64), now);
    if failure.kind == FailureKind::Other && retryable.flag() == Some(true) {
        failure.kind = FailureKind::Overloaded;
    }
    let body = body.text(TEXT);
    let reset = instant(Json::new(body.as_bytes()).get("error").get("resets_at"));
    let wait = reset.map(|at| at.saturating_sub(now));
    match wait.or(headers.get("retry-after").number().map(|seconds| seconds.ceil() as u64)) {
        Some(wait) => after_waiting(failure, wait, now),
        None => failure,
    }
}
