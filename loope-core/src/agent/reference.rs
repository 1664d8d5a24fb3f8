//! Naming an agent: `NAME` or `NAME:MODEL`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// An agent and, optionally, its model. Written and stored as `NAME` or `NAME:MODEL`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct AgentRef {
    name: String,
    model: Option<String>,
}

/// Why a text does not name an agent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AgentRefError {
    /// The part before the colon is not a name.
    #[error("{0:?} is not an agent's name: use letters, digits, `-`, `_` or `.`, as in `claude`")]
    Name(String),
    /// The part after the colon is not a model.
    #[error("{0:?} is not a model: write NAME or NAME:MODEL, and do not start MODEL with `-`")]
    Model(String),
}

impl AgentRef {
    /// The agent with this name, in any letter case, on its default model.
    ///
    /// Nothing is checked here: use [`str::parse`] for text that a user wrote.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_lowercase(), model: None }
    }

    /// The same agent on this model.
    #[must_use]
    pub fn with_model(self, model: &str) -> Self {
        Self { model: Some(model.to_owned()), ..self }
    }

    /// The agent's name, in lower case.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The model, or `None` for the agent's default.
    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }
}

/// A model becomes an argument, so it must not be able to pass for a flag.
pub(super) fn check_model(model: &str) -> Result<&str, AgentRefError> {
    if model.is_empty() || model.starts_with('-') || model.contains(char::is_control) {
        return Err(AgentRefError::Model(model.to_owned()));
    }
    Ok(model)
}

impl FromStr for AgentRef {
    type Err = AgentRefError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, model) = match text.split_once(':') {
            Some((name, model)) => (name.trim(), Some(model.trim())),
            None => (text.trim(), None),
        };
        let allowed = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
        let agent = Self::new(name);
        if !agent.name.starts_with(char::is_alphanumeric) || !agent.name.chars().all(allowed) {
            return Err(AgentRefError::Name(name.to_owned()));
        }
        Ok(match model {
            Some(model) => agent.with_model(check_model(model)?),
            None => agent,
        })
    }
}

impl TryFrom<String> for AgentRef {
    type Error = AgentRefError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<AgentRef> for String {
    fn from(agent: AgentRef) -> Self {
        agent.to_string()
    }
}

impl fmt::Display for AgentRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.model {
            Some(model) => f.pad(&format!("{}:{model}", self.name)),
            None => f.pad(&self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_lower_cased_and_the_model_kept() {
        let agent: AgentRef = " OpenCode:ollama/Qwen3:8b\r\n".parse().unwrap();
        assert_eq!((agent.name(), agent.model()), ("opencode", Some("ollama/Qwen3:8b")));
        let json = serde_json::to_string(&agent).unwrap();
        assert_eq!(json, r#""opencode:ollama/Qwen3:8b""#);
        assert_eq!(serde_json::from_str::<AgentRef>(&json).unwrap(), agent);
    }

    #[test]
    fn what_could_pass_for_a_flag_or_a_path_is_refused() {
        for text in ["", ":opus", "../claude", "-p", "claude,codex", "a b"] {
            assert!(matches!(text.parse::<AgentRef>(), Err(AgentRefError::Name(_))), "{text}");
        }
        for text in ["claude:", "claude: ", "claude:--yolo", "claude: -x", "claude:a\0b"] {
            assert!(matches!(text.parse::<AgentRef>(), Err(AgentRefError::Model(_))), "{text}");
        }
    }
}
