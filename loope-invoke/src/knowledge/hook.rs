//! Claude Code's hooks, through which the memory also helps interactive work.

use serde_json::{Value, json};

use super::Knowledge;
use crate::error::Result;
use crate::session::Controls;

impl Knowledge {
    /// The reply to one of Claude Code's hook events, if there is anything to say: facts for
    /// `SessionStart`, lessons for `PostToolUseFailure`.
    pub fn claude_hook(&self, event: &Value, controls: &Controls) -> Result<Option<Value>> {
        // A run has put the memory into its prompts already, or was told not to.
        let is_in_a_run = self.repo.refuse_inside_a_step().is_err();
        if is_in_a_run || self.config.settings(&[])?.knowledge_budget.is_none() {
            return Ok(None);
        }
        let name = event["hook_event_name"].as_str();
        let context = match (name, event["error"].as_str()) {
            (Some("SessionStart"), _) => self.prompt(None, controls)?,
            // The tool is `Bash`, whatever program failed in it, so it rules no lesson out.
            (Some("PostToolUseFailure"), Some(error)) => self.hint(error, None, None)?,
            _ => String::new(),
        };
        Ok((!context.is_empty()).then(|| {
            json!({ "hookSpecificOutput": { "hookEventName": name, "additionalContext": context } })
        }))
    }
}
