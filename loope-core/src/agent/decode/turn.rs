//! What is known of an attempt so far, in the same terms for every CLI.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use super::buffers::{Tail, remember};
use super::json::Json;
use super::trouble::instant;
use crate::Usage;
use crate::agent::{AgentEvent, Failure, FailureKind};
use crate::text::secrets::Secrets;

/// Bytes kept of the answer.
pub(super) const REPLY: usize = 1 << 20;
/// Bytes kept of a message, a thought or an error.
pub(super) const TEXT: usize = 4096;
/// Bytes kept of a command or path.
pub(super) const DETAIL: usize = 2048;
/// Bytes kept of a tool's output, a name or an id.
pub(super) const BRIEF: usize = 200;
/// Entries kept in any list.
pub(super) const ENTRIES: usize = 128;

pub(super) type Emit<'a> = &'a mut dyn FnMut(AgentEvent);

/// A tool call.
#[derive(Clone, Debug)]
pub(super) struct Call {
    pub(super) tool: String,
    pub(super) detail: String,
}

impl Call {
    pub(super) fn new(tool: Json<'_>, input: Json<'_>) -> Self {
        let details = input.pick([
            "command",
            "file_path",
            "filePath",
            "notebook_path",
            "pattern",
            "path",
            "dir_path",
            "url",
            "query",
            "description",
        ]);
        let detail = details.into_iter().find(|detail| !detail.word().is_empty());
        Self { tool: tool.text(BRIEF), detail: detail.unwrap_or_default().text(DETAIL) }
    }

    pub(super) fn event(&self) -> AgentEvent {
        AgentEvent::ToolCall { tool: self.tool.clone(), detail: self.detail.clone() }
    }
}

#[derive(Debug)]
pub(super) struct TurnState {
    /// The latest time known, in Unix seconds.
    pub(super) now: u64,
    /// Whether stdout has held any event.
    pub(super) started: bool,
    /// What the closing event said, unless the agent went on after it.
    pub(super) ending: Option<Result<(), Failure>>,
    /// The error that the CLI is retrying, and how many times in a row it has been of that kind.
    pub(super) retrying: Option<(Failure, u32)>,
    /// Whether it went on after an error, which its exit code will still report.
    pub(super) has_recovered: bool,
    /// Whether it started agents whose spend its totals leave out.
    pub(super) has_sub_agents: bool,
    /// What its sandbox said on failing to start, unless a command has run.
    pub(super) sandbox_failure: Option<String>,
    /// Whether that is why the turn has failed.
    pub(super) failed_for_its_sandbox: bool,
    /// Whether it has failed because the agent does not have the model that was asked for.
    pub(super) failed_for_its_model: bool,
    /// For text that is joined from pieces.
    pub(super) secrets: Secrets,
    pub(super) answer: Tail,
    pub(super) structured: Option<String>,
    pub(super) usage: Usage,
    pub(super) denials: Vec<String>,
    pub(super) succeeded_commands: VecDeque<String>,
    /// Calls that await their result, by id.
    open_calls: VecDeque<(String, Call)>,
}

impl TurnState {
    pub(super) fn new(now: u64) -> Self {
        Self {
            now,
            started: false,
            ending: None,
            retrying: None,
            has_recovered: false,
            has_sub_agents: false,
            sandbox_failure: None,
            failed_for_its_sandbox: false,
            failed_for_its_model: false,
            secrets: Secrets::default(),
            answer: Tail::new(REPLY),
            structured: None,
            usage: Usage::default(),
            denials: Vec::new(),
            succeeded_commands: VecDeque::new(),
            open_calls: VecDeque::new(),
        }
    }

    pub(super) fn note_time(&mut self, timestamp: Json<'_>) {
        self.now = instant(timestamp).map_or(self.now, |then| then.max(self.now));
    }

    /// The model is at work: an earlier ending or error no longer stands.
    pub(super) fn goes_on(&mut self) {
        self.ending = None;
        self.retrying = None;
        self.failed_for_its_sandbox = false;
    }

    pub(super) fn succeed(&mut self) {
        self.ending = Some(Ok(()));
        self.retrying = None;
    }

    pub(super) fn fail(&mut self, failure: Failure, emit: Emit<'_>) {
        emit(AgentEvent::Error { message: failure.message.clone() });
        self.ending = Some(Err(failure));
    }

    pub(super) fn retry(&mut self, cause: Failure, emit: Emit<'_>) {
        emit(AgentEvent::Retry { reason: cause.message.clone() });
        let before = self.retrying.take().filter(|(earlier, _)| earlier.kind == cause.kind);
        self.retrying = Some((cause, before.map_or(1, |(_, times)| times.saturating_add(1))));
    }

    pub(super) fn add_to_answer(&mut self, text: Json<'_>) {
        text.unescape(|piece| {
            self.answer.push(piece);
            ControlFlow::Continue(())
        });
    }

    pub(super) fn set_usage(&mut self, mut usage: Usage, emit: Emit<'_>) {
        // A CLI that knows no price for a model reports zero.
        usage.cost_usd = usage.cost_usd.filter(|&usd| usd > 0.0 || usage.total_tokens() == 0);
        if usage != self.usage {
            self.usage = usage;
            emit(AgentEvent::Usage { usage });
        }
    }

    pub(super) fn open(&mut self, id: Json<'_>, call: Call, emit: Emit<'_>) {
        emit(call.event());
        remember(&mut self.open_calls, (id.text(BRIEF), call), ENTRIES);
    }

    pub(super) fn find(&self, id: Json<'_>) -> Option<&Call> {
        self.position(id).map(|at| &self.open_calls[at].1)
    }

    pub(super) fn close(&mut self, id: Json<'_>) -> Option<Call> {
        self.open_calls.remove(self.position(id)?).map(|(_, call)| call)
    }

    fn position(&self, id: Json<'_>) -> Option<usize> {
        self.open_calls.iter().rposition(|(open, _)| id.is(open))
    }

    /// Records a refused call once, however often the CLI reports it.
    pub(super) fn deny(&mut self, Call { tool, detail }: Call, emit: Emit<'_>) {
        let denial = if detail.is_empty() { tool.clone() } else { format!("{tool}: {detail}") };
        if self.denials.contains(&denial) {
            return;
        }
        if self.denials.len() < ENTRIES {
            self.denials.push(denial);
        }
        emit(AgentEvent::Denial { tool, detail });
    }

    /// Records a command that exited 0. One that was cut short is not the command that ran.
    pub(super) fn command_succeeded(&mut self, command: String) {
        let whole = !command.is_empty() && !command.ends_with('…');
        if whole && !self.succeeded_commands.contains(&command) {
            remember(&mut self.succeeded_commands, command, ENTRIES);
        }
    }
}

pub(super) fn other(message: impl Into<String>) -> Failure {
    Failure::new(FailureKind::Other, message)
}

/// Emits a message or thought unless it is blank.
pub(super) fn say(text: String, is_thought: bool, emit: Emit<'_>) {
    match (text.trim().is_empty(), is_thought) {
        (true, _) => {}
        (false, true) => emit(AgentEvent::Reasoning { text }),
        (false, false) => emit(AgentEvent::Message { text }),
    }
}

/// Usage from counts whose input leaves out what was read from and written to a cache.
pub(super) fn with_cache([input, read, written, output]: [Json<'_>; 4]) -> Usage {
    let input = input.count().saturating_add(read.count()).saturating_add(written.count());
    Usage { cached_input_tokens: read.count(), ..Usage::tokens(input, output.count()) }
}

/// Usage from counts whose input includes what was cached.
pub(super) fn including_cache([input, cached, output]: [Json<'_>; 3]) -> Usage {
    Usage { cached_input_tokens: cached.count(), ..Usage::tokens(input.count(), output.count()) }
}
