//! What an agent does, in the same terms for every CLI.

use serde::{Deserialize, Serialize};

use crate::Usage;

/// One thing that an agent did. Texts are cut to a few kilobytes and are not safe to print as
/// they are: they may hold escape sequences and secrets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum AgentEvent {
    /// The agent said something.
    #[non_exhaustive]
    Message {
        /// The start of what it said.
        text: String,
    },
    /// The agent thought aloud.
    #[non_exhaustive]
    Reasoning {
        /// The start of the thought.
        text: String,
    },
    /// The agent called a tool.
    #[non_exhaustive]
    ToolCall {
        /// The CLI's name for the tool.
        tool: String,
        /// The command, path or pattern; may be empty.
        detail: String,
    },
    /// A tool call ended.
    #[non_exhaustive]
    ToolResult {
        /// Whether the CLI reported no failure.
        ok: bool,
        /// The start of the output.
        preview: String,
    },
    /// The CLI refused a tool call.
    #[non_exhaustive]
    Denial {
        /// The CLI's name for the tool.
        tool: String,
        /// The command, path or pattern; may be empty.
        detail: String,
    },
    /// The CLI is trying a request again by itself.
    #[non_exhaustive]
    Retry {
        /// What went wrong.
        reason: String,
    },
    /// The spend changed.
    #[non_exhaustive]
    Usage {
        /// The running total of this attempt. It replaces the one before.
        usage: Usage,
    },
    /// The CLI reported an error or a warning. The step may still succeed.
    #[non_exhaustive]
    Error {
        /// The CLI's words.
        message: String,
    },
}

impl AgentEvent {
    /// An [`AgentEvent::Message`] with this text.
    pub fn message(text: &str) -> Self {
        Self::Message { text: text.into() }
    }

    /// One printable line for a status display, such as `Bash cargo test`. A tool's result and a
    /// change of spend have none.
    pub fn activity(&self) -> Option<String> {
        let text = match self {
            Self::Message { text } | Self::Reasoning { text } => text.clone(),
            Self::ToolCall { tool, detail } => format!("{tool} {detail}"),
            Self::Denial { tool, detail } => format!("denied: {tool} {detail}"),
            Self::Retry { reason } => format!("retrying: {reason}"),
            Self::Error { message } => format!("error: {message}"),
            Self::ToolResult { .. } | Self::Usage { .. } => return None,
        };
        Some(crate::text::one_line(&text, 200))
    }

    /// An [`AgentEvent::Usage`] with this total.
    pub fn usage(usage: Usage) -> Self {
        Self::Usage { usage }
    }
}
