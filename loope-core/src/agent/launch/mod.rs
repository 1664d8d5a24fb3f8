//! How Loope starts each CLI: whether it is ready, and its command line for a step.

mod command;
mod config;
mod project_settings;
mod readiness;

pub use command::{Invocation, Request, acp_arguments, check_read_only, invocation};
pub use project_settings::{ProjectSettings, gemini_trusts};
pub use readiness::{SANDBOX_REMEDY, Unready, login_trial, sandbox_trial};
