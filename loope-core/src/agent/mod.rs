//! Coding agents: how each CLI is started, and what its output means.

#[doc(hidden)]
pub mod answer;
#[doc(hidden)]
mod command;
mod config;
#[doc(hidden)]
mod decode;
#[doc(hidden)]
mod dialect;
mod event;
mod failure;
#[doc(hidden)]
mod project_settings;
#[doc(hidden)]
mod readiness;
mod reference;
pub(crate) mod role;
pub(crate) mod usage;

#[doc(hidden)]
pub use command::{Invocation, Request, check_read_only, invocation};
#[doc(hidden)]
pub use decode::{Decoded, Decoder, Reply};
#[doc(hidden)]
pub use dialect::Dialect;
pub use event::AgentEvent;
pub use failure::{Failure, FailureKind};
#[doc(hidden)]
pub use project_settings::{ProjectSettings, gemini_trusts};
#[doc(hidden)]
pub use readiness::Unready;
pub use reference::{AgentRef, AgentRefError};
