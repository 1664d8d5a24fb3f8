//! An agent that is a value in the embedding program.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Instant;

use loope_core::agent::{AgentEvent, Decoded, Failure, FailureKind, Reply};
use loope_core::{Role, Usage};

use super::recording::Events;
use super::{Call, failed, interrupted};
use crate::error::Result;
use crate::process::Ending;
use crate::session::Session;
use crate::shell::ending_text;

const LONGEST_ANSWER: usize = 1 << 20;

/// An agent that runs inside this process. Register it with
/// [`Controls::agent`](crate::Controls::agent).
///
/// Loope cannot kill a thread, so a long turn should look at [`Turn::should_stop`] now and then.
pub trait Agent: Send + Sync {
    /// Does what the prompt asks, and returns the final message. A reviewer or verifier ends it
    /// with a verdict, such as `{"verdict": "pass"}`. The kind of a failure decides on a retry.
    fn answer(&self, turn: &mut Turn<'_>) -> std::result::Result<String, Failure>;
}

/// One call of an in-process [`Agent`].
pub struct Turn<'a> {
    session: &'a Session<'a>,
    call: &'a Call,
    events: Events<'a>,
    deadline: Option<Instant>,
    usage: Usage,
}

impl fmt::Debug for Turn<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn")
            .field("role", &self.role())
            .field("dir", &self.dir())
            .finish_non_exhaustive()
    }
}

impl Turn<'_> {
    /// The role to play. Whatever a role that does not write writes is undone.
    pub fn role(&self) -> Role {
        self.call.role
    }

    /// The prompt.
    pub fn prompt(&self) -> &str {
        &self.call.prompt
    }

    /// The folder to work in.
    pub fn dir(&self) -> &Path {
        &self.call.dir
    }

    /// The `MODEL` of `NAME:MODEL`.
    pub fn model(&self) -> Option<&str> {
        self.call.agent.model()
    }

    /// Whether the run is cancelled or the step's time is up.
    pub fn should_stop(&self) -> bool {
        self.session.cancel.is_cancelled() || self.is_late()
    }

    /// Says what the agent is doing, for the record and the live feed.
    pub fn say(&mut self, text: &str) {
        let text = self.session.project.mask(text);
        self.events.add(AgentEvent::message(loope_core::text::head(&text, 4096)));
    }

    /// Enters `usage` in the ledger. It stays spent if the turn then fails.
    pub fn spend(&mut self, usage: Usage) {
        self.usage += usage;
        self.events.add(AgentEvent::usage(self.usage));
    }

    fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub(super) fn step(&self) -> u32 {
        self.call.step
    }
}

impl Session<'_> {
    pub(super) fn call_in_process(&self, agent: &dyn Agent, call: &Call) -> Result<Decoded> {
        self.keep_prompt(call, &call.prompt)?;
        let timeout = self.settings.agent_timeout();
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let events = Events::create(self, call)?;
        let mut turn = Turn { session: self, call, events, deadline, usage: Usage::default() };
        let other = |message| Err(Failure::new(FailureKind::Other, message));
        let result = match catch_unwind(AssertUnwindSafe(|| agent.answer(&mut turn))) {
            _ if turn.is_late() => Err(Failure::new(
                FailureKind::TimedOut,
                ending_text(Ending::TimedOut, timeout, None),
            )),
            // It may have cut its work short, so what it says is not an answer.
            _ if self.cancel.is_cancelled() => Err(interrupted()),
            Err(_) => other("the agent panicked"),
            Ok(Err(failure)) if failure.kind == FailureKind::Interrupted => {
                other("the agent gave up")
            }
            Ok(Err(mut failure)) => {
                failure.message = self.project.mask(&failure.message);
                Err(failure)
            }
            Ok(Ok(text)) if text.trim().is_empty() => other("the agent's answer is empty"),
            Ok(Ok(text)) => {
                turn.say(&text);
                let text = loope_core::text::tail(&self.project.mask(&text), LONGEST_ANSWER).into();
                Ok(Reply { text, structured: None })
            }
        };
        turn.events.flush().map_err(|error| call.files.dir.failed("events.jsonl", error))?;
        Ok(Decoded { result, usage: turn.usage, ..failed(interrupted()) })
    }
}
