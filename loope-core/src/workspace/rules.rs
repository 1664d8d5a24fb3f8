//! The files from which agents take instructions, such as `AGENTS.md`.

use std::collections::BTreeSet;

use crate::settings::Settings;
use crate::text::files::is_in;

/// Files and folders that the built-in agents take orders from.
const NAMES: &str = "agents.md agents.override.md claude.md claude.local.md gemini.md qwen.md \
                     opencode.json opencode.jsonc .mcp.json .geminiignore .qwenignore \
                     .agents .claude .codex .gemini .opencode .qwen";

/// Copilot's are in `.github`, beside the workflows.
const IN_GITHUB: &str = "copilot-instructions.md mcp.json agents copilot hooks instructions skills";

/// The rules and permissions among them. The rest of a folder such as `.claude` holds sessions and
/// worktrees.
const RULES: &str = "AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md GEMINI.md .mcp.json \
    opencode.json opencode.jsonc .agents/skills .claude/CLAUDE.md .claude/settings.json \
    .claude/settings.local.json .claude/rules .claude/agents .claude/commands .claude/skills \
    .claude/hooks .codex/config.toml .codex/rules .gemini/settings.json .gemini/policies \
    .opencode/opencode.json .opencode/agent .opencode/agents QWEN.md .qwen/settings.json";

/// Those among them that a CLI sends to its model whole, as seen from a folder that it works in.
pub(crate) const LOADED: [&str; 10] = [
    "AGENTS.override.md",
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    "QWEN.md",
    ".github/copilot-instructions.md",
    "CONTEXT.md",
    ".claude/rules",
];

/// Whether `path` tells agents what to do.
pub(crate) fn instructs_agents(path: &str, settings: &Settings) -> bool {
    // In lower case, OpenCode's `CONTEXT.md` is too common a name for ordinary documentation.
    let is_known_name = |part: &str| part == "CONTEXT.md" || is_in(&part.to_lowercase(), NAMES);
    let mut prompt_files =
        settings.prompts.values().flat_map(|files| [&files.extend, &files.replace]).flatten();
    let mut parts_with_the_next = path.split('/').zip(path.split('/').skip(1));
    path.split('/').any(is_known_name)
        || parts_with_the_next.any(|(part, next)| part == ".github" && is_in(next, IN_GITHUB))
        || prompt_files.any(|file| file.trim_start_matches("./") == path)
}

/// Where an agent that works in `folder` looks for rules: there, and in each folder above it.
pub(crate) fn local_rules(folder: &str) -> Vec<String> {
    at_and_above(folder, &Vec::from_iter(RULES.split_whitespace()))
}

/// The same, for only the rules that it sends to its model.
pub(crate) fn loaded_rules(folder: &str) -> Vec<String> {
    at_and_above(folder, &LOADED)
}

fn at_and_above(folder: &str, names: &[&str]) -> Vec<String> {
    let above = folder.match_indices('/').map(|(end, _)| &folder[..end]);
    let folders: BTreeSet<_> = above.chain(["", folder]).collect();
    let mut paths = Vec::new();
    for folder in folders {
        let slash = if folder.is_empty() { "" } else { "/" };
        paths.extend(names.iter().map(|name| format!("{folder}{slash}{name}")));
    }
    paths
}

#[test]
fn instructions_are_known_by_their_names_and_as_prompt_files() {
    let mut settings = Settings::default();
    let files =
        crate::settings::PromptFiles { extend: Some("docs/review.md".into()), replace: None };
    settings.prompts.insert("reviewer".into(), files);
    let paths = "AGENTS.md a/AGENTS.override.md claude.md CLAUDE.local.md GEMINI.md CONTEXT.md \
        opencode.jsonc .mcp.json .agents/skills/a/SKILL.md a/.claude/settings.json docs/review.md \
        QWEN.md .qwen/settings.json .github/copilot-instructions.md .github/hooks/a.json";
    assert!(paths.split_whitespace().all(|path| instructs_agents(path, &settings)));
    for path in
        ["README.md", "agents/a.rs", "docs/context.md", "src/claude.rs", ".github/workflows/a.yml"]
    {
        assert!(!instructs_agents(path, &settings), "{path}");
    }
}
