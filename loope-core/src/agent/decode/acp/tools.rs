//! An agent's tool calls, and which of them it is allowed.

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::agent::AgentEvent;
use crate::agent::decode::buffers::remember;
use crate::agent::decode::json::Json;
use crate::agent::decode::turn::{BRIEF, Call, DETAIL, ENTRIES, Emit, TurnState};

/// The kinds of tool that change nothing.
const READING: [&str; 3] = ["read", "search", "think"];

/// The calls that have not ended.
#[derive(Debug, Default)]
pub(super) struct Tools(VecDeque<Tool>);

/// What is known of a call. Each message may add to it.
#[derive(Debug, Default)]
struct Tool {
    id: String,
    kind: String,
    title: String,
    /// Its command, path or pattern.
    input: String,
    is_announced: bool,
}

impl Tool {
    fn learn(&mut self, fields: Json<'_>) {
        let [kind, title, input, locations] =
            fields.pick(["kind", "title", "rawInput", "locations"]);
        let path = locations.items().next().unwrap_or_default().get("path");
        let known = [
            (&mut self.kind, kind.text(BRIEF)),
            (&mut self.title, title.text(DETAIL)),
            (&mut self.input, or(Call::new(kind, input).detail, path.text(DETAIL))),
        ];
        for (field, news) in known {
            *field = or(news, std::mem::take(field));
        }
    }

    fn call(&self) -> Call {
        let tool = or(self.kind.clone(), "other".into());
        Call { tool, detail: or(self.input.clone(), self.title.clone()) }
    }

    fn announce(&mut self, emit: Emit<'_>) {
        if !std::mem::replace(&mut self.is_announced, true) {
            emit(self.call().event());
        }
    }
}

fn or(text: String, otherwise: String) -> String {
    if text.is_empty() { otherwise } else { text }
}

impl Tools {
    /// Takes the call that `fields` tell of out of the list, with what they add.
    fn take(&mut self, fields: Json<'_>) -> Tool {
        let id = fields.get("toolCallId").text(BRIEF);
        let known = self.0.iter().rposition(|tool| tool.id == id).and_then(|at| self.0.remove(at));
        let mut tool = known.unwrap_or(Tool { id, ..Tool::default() });
        tool.learn(fields);
        tool
    }

    /// Takes a `tool_call` or a `tool_call_update`.
    pub(super) fn update(&mut self, fields: Json<'_>, emit: Emit<'_>) {
        let mut tool = self.take(fields);
        let [status, input, content] = fields.pick(["status", "rawInput", "content"]);
        // Some agents name a call while the model is still writing its input.
        let awaits_its_input = status.is("pending") && input.object() == Some(b"{}");
        if !awaits_its_input {
            tool.announce(emit);
        }
        if !status.is("completed") && !status.is("failed") {
            return remember(&mut self.0, tool, ENTRIES);
        }
        let output = content.items().next().unwrap_or_default().get("content").get("text");
        emit(AgentEvent::ToolResult { ok: status.is("completed"), preview: output.text(BRIEF) });
    }

    /// The outcome of a `session/request_permission`.
    pub(super) fn permission(
        &mut self,
        params: Json<'_>,
        read_only: bool,
        turn: &mut TurnState,
        emit: Emit<'_>,
    ) -> Value {
        let [fields, options] = params.pick(["toolCall", "options"]);
        let mut tool = self.take(fields);
        tool.announce(emit);
        let is_allowed = !read_only || READING.contains(&tool.kind.as_str());
        // An agent may store "always" in the user's settings or in the project, so it comes last.
        let wanted = match is_allowed {
            true => ["allow_once", "allow_always"],
            false => ["reject_once", "reject_always"],
        };
        let of_kind = |kind: &str| options.items().find(|option| option.get("kind").is(kind));
        let option = wanted.into_iter().find_map(of_kind);
        if !is_allowed || option.is_none() {
            turn.deny(tool.call(), emit);
        }
        remember(&mut self.0, tool, ENTRIES);
        match option {
            Some(it) => json!({"outcome": "selected", "optionId": it.get("optionId").text(DETAIL)}),
            None => json!({"outcome": "cancelled"}),
        }
    }
}
