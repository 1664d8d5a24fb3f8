//! Gemini CLI's `--output-format stream-json`, and the notices on its stderr.

use super::buffers::shorten;
use super::json::Json;
use super::speech::{KEPT, Speech};
use super::trouble::{classify, status_in};
use super::turn::{BRIEF, Call, Emit, TEXT, TurnState, including_cache, other};
use crate::agent::{AgentEvent, Failure, FailureKind};

#[derive(Debug, Default)]
pub(super) struct Gemini {
    speech: Speech,
    /// The error that stopped the model, of which `result` may say nothing.
    stopped_by: Option<String>,
    /// The HTTP status of the request that failed for good. Only stderr has it.
    status: Option<u64>,
}

impl Gemini {
    pub(super) fn event(&mut self, event: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
        let [kind, role, content] = event.pick(["type", "role", "content"]);
        turn.started |= kind.exists();
        match kind.word() {
            b"message" if role.is("assistant") => {
                turn.goes_on();
                turn.add_to_answer(content);
                self.speech.add(&content.text(KEPT), false, &turn.secrets, emit);
            }
            b"tool_use" => {
                self.flush(turn, emit);
                turn.goes_on();
                turn.answer.clear();
                let [id, tool, input] = event.pick(["tool_id", "tool_name", "parameters"]);
                turn.open(id, Call::new(tool, input), emit);
            }
            b"tool_result" => {
                self.flush(turn, emit);
                turn.answer.clear();
                tool_result(event, turn, emit);
            }
            b"error" => {
                self.flush(turn, emit);
                let [severity, message] = event.pick(["severity", "message"]);
                let message = message.text(TEXT);
                // The loop detector only warns, and the result then claims success.
                if severity.is("error") || message.starts_with("Loop detected") {
                    self.stopped_by = Some(message);
                } else {
                    emit(AgentEvent::Error { message });
                }
            }
            b"result" => {
                self.flush(turn, emit);
                self.result(event, turn, emit);
            }
            _ => {}
        }
    }

    fn result(&mut self, event: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
        let [status, error, stats, time] = event.pick(["status", "error", "stats", "timestamp"]);
        turn.note_time(time);
        let mut usage = including_cache(stats.pick(["input_tokens", "cached", "output_tokens"]));
        // Thoughts are billed as output, and are counted only in the total.
        let beyond_input = stats.get("total_tokens").count().saturating_sub(usage.input_tokens);
        usage.output_tokens = usage.output_tokens.max(beyond_input);
        turn.set_usage(usage, emit);
        let [class, message] = error.pick(["type", "message"]);
        let failure = match self.stopped_by.take() {
            _ if message.exists() => {
                classify(message.text(TEXT), &class.text(BRIEF), None, turn.now)
            }
            Some(message) => other(message),
            None if status.is("success") => return turn.succeed(),
            None => other("the agent reported a failure"),
        };
        turn.fail(failure, emit);
    }

    pub(super) fn stderr_line(&mut self, line: &[u8], turn: &mut TurnState, emit: Emit<'_>) {
        let text = || shorten(String::from_utf8_lossy(line).trim_end().to_owned(), TEXT);
        if line.starts_with(b"Error when talking to Gemini API") {
            self.status = status_in(&text());
        } else if line.starts_with(b"Attempt ") && text().contains("Retrying") {
            turn.retry(classify(text(), "", None, turn.now), emit);
        }
    }

    /// Emits the message that has been arriving.
    pub(super) fn flush(&mut self, turn: &TurnState, emit: Emit<'_>) {
        self.speech.flush(&turn.secrets, emit);
    }

    /// Classifies a failure whose words did not, by stderr and the exit code.
    pub(super) fn explain(&self, failure: Failure, exit_code: Option<i32>, now: u64) -> Failure {
        // gemini exits with 41 when it has no login, and else with the status modulo 256.
        let by_exit = match exit_code {
            Some(41) => Some(401),
            _ => [401_u16, 429, 500, 502, 503, 504, 529]
                .into_iter()
                .find(|&s| exit_code == Some((s % 256).into())),
        };
        match self.status.or(by_exit.map(u64::from)) {
            status @ Some(_) if failure.kind == FailureKind::Other => {
                classify(failure.message, "", status, now)
            }
            _ => failure,
        }
    }
}

fn tool_result(event: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
    let [id, status, output, error] = event.pick(["tool_id", "status", "output", "error"]);
    let [class, message] = error.pick(["type", "message"]);
    let refusals = ["tool_not_registered", "policy_violation", "path_not_in_workspace"];
    let is_refused = refusals.iter().any(|name| class.is(name));
    if let Some(call) = turn.close(id)
        && is_refused
    {
        turn.deny(call, emit);
    }
    let preview = if message.exists() { message } else { output }.text(BRIEF);
    emit(AgentEvent::ToolResult { ok: status.is("success"), preview });
}
