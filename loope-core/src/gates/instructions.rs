//! Files through which an implementer could instruct its own judges.

use super::conventions::is_in;
use crate::settings::Settings;

/// Files and folders that Claude Code, Codex, OpenCode or Gemini CLI take orders from.
const NAMES: &str = "agents.md agents.override.md claude.md claude.local.md gemini.md \
                     opencode.json opencode.jsonc .mcp.json .geminiignore \
                     .agents .claude .codex .gemini .opencode";

/// Whether `path` tells agents what to do.
pub fn instructs_agents(path: &str, settings: &Settings) -> bool {
    let mut prompt_files =
        settings.prompts.values().flat_map(|files| [&files.extend, &files.replace]).flatten();
    // In lower case, OpenCode's `CONTEXT.md` is too common a name for ordinary documentation.
    path.split('/').any(|part| part == "CONTEXT.md" || is_in(&part.to_lowercase(), NAMES))
        || prompt_files.any(|file| file.trim_start_matches("./") == path)
}
