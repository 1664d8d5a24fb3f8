//! Calling agents.

use super::place::Exit;
use super::port::{Port, Sited};
use super::records::Files;
use crate::agent::{AgentRef, Decoded, Dialect, Failure, Reply};
use crate::{Role, Usage};

/// What is known of an agent before it is called.
#[derive(Clone, Debug)]
pub struct Profile {
    pub dialect: Dialect,
    pub context_window: u64,
    /// A variable that is set, and can make it bill an API key instead of a subscription.
    pub billed_key: Option<&'static str>,
}

/// One call of an agent.
#[derive(Clone, Debug)]
pub struct Call {
    pub step: u32,
    pub role: Role,
    pub agent: AgentRef,
    pub read_only: bool,
    pub wants_verdict: bool,
    /// Whether the answer has to divide the requirement into tasks.
    pub wants_tasks: bool,
    pub prompt: String,
    pub files: Files,
    pub cost_cap: Option<f64>,
}

/// What came of a [`Call`].
#[derive(Clone, Debug)]
pub struct Called {
    pub decoded: Decoded,
    pub exit: Exit,
    /// Whether the answer was complete while the agent was still running.
    pub answered_in_time: bool,
    /// Whether one of its tool calls had the path of the user's checkout in it.
    pub named_the_checkout: bool,
}

impl Called {
    /// For an agent that is no program, or a program that never started.
    pub fn without_stream(result: Result<Reply, Failure>, usage: Usage, exit: Exit) -> Self {
        let decoded = Decoded::new(result, usage);
        Self { decoded, exit, answered_in_time: false, named_the_checkout: false }
    }

    /// For a call that could not be made.
    pub fn refused(failure: Failure) -> Self {
        Self::without_stream(Err(failure), Usage::default(), Exit::Stopped)
    }
}

/// Takes the index of a call and its result, as soon as that call has ended.
pub type Finished<'a, H> =
    &'a mut dyn FnMut(&mut H, usize, Called) -> Result<(), <H as Port>::Error>;

pub trait Agents: Sited {
    fn profile(&self, agent: &AgentRef) -> Profile;

    /// Makes `calls` side by side, all at `site`.
    fn call(
        &mut self,
        site: &Self::Site,
        calls: &[Call],
        finished: Finished<Self>,
    ) -> Result<(), Self::Error>;

    /// What the call that wrote `files` had said when its process died.
    fn transcript(&mut self, agent: &AgentRef, files: &Files) -> Result<Decoded, Self::Error>;
}
