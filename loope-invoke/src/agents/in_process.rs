//! An agent that is a value in the embedding program.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Instant;

use loope_core::agent::{AgentEvent, Failure};
use loope_core::host::{Called, Exit};
use loope_core::step::in_process_reply;
use loope_core::{Role, Usage};

use super::calling::{Calling, Events};
use crate::error::Result;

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
    calling: &'a Calling<'a>,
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
        self.calling.call.role
    }

    /// The prompt.
    pub fn prompt(&self) -> &str {
        &self.calling.call.prompt
    }

    /// The folder to work in.
    pub fn dir(&self) -> &Path {
        &self.calling.site.dir
    }

    /// The `MODEL` of `NAME:MODEL`.
    pub fn model(&self) -> Option<&str> {
        self.calling.call.agent.model()
    }

    /// Whether the run is cancelled or the step's time is up.
    pub fn should_stop(&self) -> bool {
        self.calling.cancel.is_cancelled() || self.is_late()
    }

    /// Says what the agent is doing, for the record and the live feed.
    pub fn say(&mut self, text: &str) {
        let text = self.calling.repo.secrets.mask(text);
        self.events.add(AgentEvent::message(&loope_core::text::start_of(&text, 4096)));
    }

    /// Enters `usage` in the ledger. It stays spent if the turn then fails.
    pub fn spend(&mut self, usage: Usage) {
        self.usage += usage;
        self.events.add(AgentEvent::usage(self.usage));
    }

    fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub(super) fn wants_tasks(&self) -> bool {
        self.calling.call.wants_tasks
    }

    pub(super) fn step(&self) -> u32 {
        self.calling.call.step
    }
}

pub(super) fn call(agent: &dyn Agent, calling: &Calling) -> Result<Called> {
    calling.keep_prompt(&calling.call.prompt)?;
    let timeout = calling.settings.agent_timeout();
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let mut turn =
        Turn { calling, events: Events::create(calling)?, deadline, usage: Usage::default() };
    let mut returned = catch_unwind(AssertUnwindSafe(|| agent.answer(&mut turn))).ok();
    let exit = if turn.is_late() {
        Exit::TimedOut
    } else if calling.cancel.is_cancelled() {
        Exit::Cancelled
    } else {
        Exit::Code(0)
    };
    if let Some(Ok(text) | Err(Failure { message: text, .. })) = &mut returned {
        *text = calling.repo.secrets.mask(text).into();
    }
    let result = in_process_reply(returned);
    result.iter().for_each(|reply| turn.say(&reply.text));
    turn.events.flush().map_err(|error| calling.files.dir.failed("events.jsonl", error))?;
    // It may have cut its work short when it was told to stop, so a late answer is none.
    Ok(Called::without_stream(result, turn.usage, exit))
}
