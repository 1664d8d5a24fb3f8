//! The client's side of one turn in version 1 of the Agent Client Protocol.
//!
//! ```text
//! initialize ─▶ session/new ─▶ (choose the model) ─▶ prompt ─▶ (reminder) ─▶ the end
//! ```
//!
//! A transcript has only what the agent wrote. Each of Loope's requests has a fixed id, so a run that
//! resumes after a kill can tell from the transcript which request each answer belongs to.

mod closing;
mod errand;
mod errors;
mod models;
mod outbox;
mod spend;
mod tools;

use serde_json::{Value, json};

use self::closing::{FinalMessage, Shortfall};
pub use self::errand::Errand;
use self::outbox::{Outbox, Request};
use self::spend::Spend;
use self::tools::Tools;
use super::json::Json;
use super::speech::Speech;
use super::turn::{BRIEF, DETAIL, Emit, REPLY, TurnState, other};
use crate::agent::{AgentEvent, Failure, FailureKind};

const VERSION: u64 = 1;

#[derive(Debug)]
pub(super) struct Conversation {
    errand: Errand,
    outbox: Outbox,
    /// The request whose answer comes next.
    awaited: Request,
    /// The agent's name and version, as it gave them.
    introduction: String,
    session: String,
    speech: Speech,
    message: FinalMessage,
    tools: Tools,
    spend: Spend,
}

impl Conversation {
    pub(super) fn new(errand: Errand) -> Self {
        let mut outbox = Outbox::default();
        let client = json!({"name": "loope", "version": env!("CARGO_PKG_VERSION")});
        // Without capabilities, the agent reads, writes and runs things itself, in its sandbox.
        let params =
            json!({"protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": client});
        outbox.request(Request::Initialize, "initialize", params);
        Self {
            errand,
            outbox,
            awaited: Request::Initialize,
            introduction: String::new(),
            session: String::new(),
            speech: Speech::default(),
            message: FinalMessage::default(),
            tools: Tools::default(),
            spend: Spend::default(),
        }
    }

    pub(super) fn take_input(&mut self) -> Vec<u8> {
        self.outbox.take()
    }

    /// Handles one line that the agent has written. Lines after the end of the turn are ignored.
    pub(super) fn line(&mut self, line: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
        if turn.ending.is_some() {
            return;
        }
        let [id, method, params, result, error] =
            line.pick(["id", "method", "params", "result", "error"]);
        // An agent that cannot read a request does not know its id. One that is at work has read it.
        let is_about_no_request =
            error.object().is_some() && !id.exists() && !self.spend.has_worked;
        if method.is("session/update") {
            self.update(params, turn, emit);
        } else if method.exists() && id.exists() {
            self.serve(id, method, params, turn, emit);
        } else if !method.exists() && (self.awaited.has_id(id) || is_about_no_request) {
            turn.started = true;
            self.flush(turn, emit);
            let outcome = match error.exists() {
                true => Err(self.refused(error, turn)),
                false => self.answered(result, turn, emit),
            };
            if let Err(failure) = outcome {
                turn.fail(failure, emit);
            }
        }
    }

    /// Emits the message that has been arriving.
    pub(super) fn flush(&mut self, turn: &TurnState, emit: Emit<'_>) {
        self.speech.flush(&turn.secrets, emit);
    }

    /// A line was too long to read. It may have been the answer, for which nothing else must pass.
    pub(super) fn missed_a_line(&mut self) {
        self.message = FinalMessage::default();
    }

    fn ask(&mut self, request: Request, method: &str, params: Value) {
        self.awaited = request;
        self.outbox.request(request, method, params);
    }

    fn prompt(&mut self, request: Request, text: &str) {
        let params = json!({"sessionId": self.session, "prompt": [{"type": "text", "text": text}]});
        self.ask(request, "session/prompt", params);
    }

    fn refused(&self, error: Json<'_>, turn: &mut TurnState) -> Failure {
        let mut failure = errors::of_a_request(error, turn.now);
        if self.awaited == Request::Model && failure.kind == FailureKind::Other {
            turn.failed_for_its_model = true;
            failure.message = format!("the agent refused the model: {}", failure.message);
        }
        failure
    }

    fn answered(
        &mut self,
        result: Json<'_>,
        turn: &mut TurnState,
        emit: Emit<'_>,
    ) -> Result<(), Failure> {
        match self.awaited {
            Request::Initialize => self.initialized(result),
            Request::Session => self.session_opened(result, turn),
            Request::Model => {
                self.begin_the_work(turn);
                Ok(())
            }
            Request::Prompt | Request::Reminder => self.turn_ended(result, turn, emit),
        }
    }

    fn initialized(&mut self, result: Json<'_>) -> Result<(), Failure> {
        let [version, agent] = result.pick(["protocolVersion", "agentInfo"]);
        if version.count() != VERSION {
            let theirs = version.number().map_or("no version".into(), |it| format!("version {it}"));
            return Err(other(format!(
                "the agent speaks {theirs} of the Agent Client Protocol, and Loope speaks version {VERSION}"
            )));
        }
        let [name, release] = agent.pick(["name", "version"]);
        self.introduction = format!("{} {}", name.text(BRIEF), release.text(BRIEF));
        let params = json!({"cwd": self.errand.folder, "mcpServers": []});
        self.ask(Request::Session, "session/new", params);
        Ok(())
    }

    fn session_opened(&mut self, result: Json<'_>, turn: &mut TurnState) -> Result<(), Failure> {
        self.session = result.get("sessionId").text(DETAIL);
        if self.session.is_empty() {
            return Err(other("the agent opened no session"));
        }
        let Some(model) = &self.errand.model else {
            self.begin_the_work(turn);
            return Ok(());
        };
        let chosen = models::choose(model, result, &self.session);
        turn.failed_for_its_model = chosen.is_err();
        let (method, params) = chosen.map_err(other)?;
        self.ask(Request::Model, method, params);
        Ok(())
    }

    fn begin_the_work(&mut self, turn: &mut TurnState) {
        if let Some(prompt) = self.errand.prompt.take() {
            return self.prompt(Request::Prompt, &prompt);
        }
        let greeting = format!("{} speaks ACP {VERSION}", self.introduction.trim());
        turn.answer.push(greeting.trim().as_bytes());
        turn.succeed();
    }

    fn turn_ended(
        &mut self,
        result: Json<'_>,
        turn: &mut TurnState,
        emit: Emit<'_>,
    ) -> Result<(), Failure> {
        let [reason, usage] = result.pick(["stopReason", "usage"]);
        self.spend.set_tokens(usage);
        turn.set_usage(self.spend.usage(), emit);
        let message = std::mem::take(&mut self.message);
        let was_reminded = self.awaited == Request::Reminder;
        match message.close(&reason.text(BRIEF), &turn.secrets, turn.now) {
            Ok(answer) => {
                turn.answer.push(answer.as_bytes());
                turn.succeed();
            }
            Err(Shortfall { failure, .. })
                if was_reminded || failure.kind == FailureKind::Login =>
            {
                return Err(failure);
            }
            Err(Shortfall { reason, .. }) => {
                emit(AgentEvent::Retry { reason });
                self.prompt(Request::Reminder, &self.errand.reminder());
            }
        }
        Ok(())
    }

    /// Answers a request of the agent's.
    fn serve(
        &mut self,
        id: Json<'_>,
        method: Json<'_>,
        params: Json<'_>,
        turn: &mut TurnState,
        emit: Emit<'_>,
    ) {
        if method.is("session/request_permission") {
            self.flush(turn, emit);
            let outcome = self.tools.permission(params, self.errand.read_only, turn, emit);
            self.outbox.answer(id, json!({"outcome": outcome}));
        } else {
            self.outbox.refuse(id);
        }
        if self.outbox.is_exhausted() {
            turn.fail(other("the agent sent requests without end"), emit);
        }
    }

    fn update(&mut self, params: Json<'_>, turn: &mut TurnState, emit: Emit<'_>) {
        let [session, update] = params.pick(["sessionId", "update"]);
        let is_at_work = matches!(self.awaited, Request::Prompt | Request::Reminder);
        // A sub-agent may have a session of its own, and its words are not the answer.
        if !is_at_work || session.text(DETAIL) != self.session {
            return;
        }
        let [kind, content, message_id, cost, private] =
            update.pick(["sessionUpdate", "content", "messageId", "cost", "_meta"]);
        match kind.word() {
            b"agent_message_chunk" => {
                let piece = content.get("text").text(REPLY);
                self.speech.add(&piece, false, &turn.secrets, emit);
                self.message.add(&piece, message_id.text(BRIEF));
                self.spend.add_a_request(private.get("usage"));
            }
            b"agent_thought_chunk" => {
                let piece = content.get("text").text(REPLY);
                self.speech.add(&piece, true, &turn.secrets, emit);
            }
            b"tool_call" => {
                self.flush(turn, emit);
                self.message = FinalMessage::default();
                self.tools.update(update, emit);
            }
            b"tool_call_update" => {
                self.flush(turn, emit);
                self.tools.update(update, emit);
            }
            b"usage_update" => self.spend.set_cost(cost),
            _ => return,
        }
        self.spend.has_worked |= !kind.is("usage_update");
        turn.set_usage(self.spend.usage(), emit);
    }
}
