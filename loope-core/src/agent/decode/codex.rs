//! `codex exec --json`.

use super::buffers::shorten;
use super::json::Json;
use super::trouble::classify;
use super::turn::{BRIEF, Call, DETAIL, Emit, TEXT, TurnState, including_cache, other, say};
use crate::agent::AgentEvent;
use crate::text::one_line;

/// How codex's sandbox starts a complaint.
pub(crate) const SANDBOX_SAYS: &str = "bwrap: ";

pub(crate) fn sandbox_problem(said: &str) -> String {
    let said = one_line(said, 160);
    format!("codex can run no command here, since its sandbox cannot start ({said})")
}

pub(super) fn event(event: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
    let [kind, item, usage, error, message] =
        event.pick(["type", "item", "usage", "error", "message"]);
    turn.started |= kind.exists();
    match kind.word() {
        b"turn.started" => {
            turn.goes_on();
            turn.answer.clear();
        }
        b"item.started" => {
            if let Some(call) = tool_call(item) {
                turn.has_sub_agents |= item.get("type").is("collab_tool_call");
                // What was said before a tool call was not the answer.
                turn.answer.clear();
                turn.retrying = None;
                turn.open(item.get("id"), call, emit);
            }
        }
        b"item.completed" => completed(item, turn, emit),
        b"turn.completed" => {
            // These are the thread's totals.
            let counts = usage.pick(["input_tokens", "cached_input_tokens", "output_tokens"]);
            turn.set_usage(including_cache(counts), emit);
            // If its sandbox let no command run, the model still answers, without having seen a file.
            match turn.sandbox_failure.take() {
                Some(said) if turn.succeeded_commands.is_empty() => {
                    turn.failed_for_its_sandbox = true;
                    turn.fail(other(sandbox_problem(&said)), emit);
                }
                _ => turn.succeed(),
            }
        }
        b"turn.failed" => {
            let message = Some(error.get("message").text(TEXT)).filter(|text| !text.is_empty());
            let message = message.unwrap_or_else(|| "the agent reported a failure".into());
            turn.fail(classify(message, "", None, turn.now), emit);
        }
        b"error" => {
            let cause = classify(message.text(TEXT), "", None, turn.now);
            if cause.message.starts_with("Reconnecting") {
                turn.retry(cause, emit);
            } else {
                // `turn.failed` repeats it, unless the CLI dies first.
                turn.retrying = Some((cause, 1));
            }
        }
        _ => {}
    }
}

fn completed(item: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
    let [kind, id, text, message, status, exit, output] =
        item.pick(["type", "id", "text", "message", "status", "exit_code", "aggregated_output"]);
    if kind.is("error") {
        return emit(AgentEvent::Error { message: message.text(TEXT) });
    }
    turn.retrying = None;
    if kind.is("agent_message") {
        turn.answer.clear();
        turn.add_to_answer(text);
        say(text.text(TEXT), false, emit);
    } else if kind.is("reasoning") {
        say(text.text(TEXT), true, emit);
    } else if let Some(call) = tool_call(item) {
        if turn.close(id).is_none() {
            emit(call.event());
        }
        let ok = !status.is("failed") && !status.is("declined") && exit.count() == 0;
        if !ok && output.text(BRIEF).starts_with(SANDBOX_SAYS) {
            turn.sandbox_failure = Some(output.text(BRIEF));
        }
        if status.is("declined") || (kind.is("file_change") && !ok) {
            turn.deny(call, emit);
        } else if ok && exit.number() == Some(0.0) {
            turn.command_succeeded(call.detail);
        }
        emit(AgentEvent::ToolResult { ok, preview: output.text(BRIEF) });
    }
}

fn tool_call(item: Json<'_>) -> Option<Call> {
    let [kind, command, changes, tool, query] =
        item.pick(["type", "command", "changes", "tool", "query"]);
    let (tool, detail) = match kind.word() {
        b"command_execution" => ("shell".into(), unwrap_shell(command.text(DETAIL))),
        b"file_change" => {
            let paths = changes.items().take(16).map(|change| change.get("path").text(DETAIL));
            ("edit".into(), shorten(paths.collect::<Vec<_>>().join(", "), DETAIL))
        }
        b"mcp_tool_call" | b"collab_tool_call" => (tool.text(BRIEF), String::new()),
        b"web_search" => ("web_search".into(), query.text(DETAIL)),
        _ => return None,
    };
    Some(Call { tool, detail })
}

/// The script in `/bin/bash -lc 'script'`.
fn unwrap_shell(command: String) -> String {
    let is_shell =
        |path: &str| matches!(path.rsplit('/').next(), Some("bash" | "zsh" | "sh" | "dash"));
    match shlex::split(&command).as_deref() {
        Some([shell, flag, script]) if is_shell(shell) && matches!(flag.as_str(), "-lc" | "-c") => {
            script.clone()
        }
        _ => command,
    }
}
