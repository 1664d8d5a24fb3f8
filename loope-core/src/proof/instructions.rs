//! Files through which an implementer could instruct its own reviewers.

use std::collections::BTreeSet;

use crate::git::TreeId;
use crate::host::Trees;
use crate::settings::Settings;
use crate::text::files::{extension, is_in, split};
use crate::text::head;

/// Files and folders that Claude Code, Codex, OpenCode or Gemini CLI take orders from.
const NAMES: &str = "agents.md agents.override.md claude.md claude.local.md gemini.md \
                     opencode.json opencode.jsonc .mcp.json .geminiignore \
                     .agents .claude .codex .gemini .opencode";

/// The files that agents read first, and that may stand for others.
const ENTRY_POINTS: [&str; 4] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/CLAUDE.md"];
const MOST_FOLDERS: usize = 16;
const MOST_FILES_READ: usize = 96;
const LONGEST_IN_A_PROMPT: usize = 32 * 1024;

/// Those of the changed `paths` that instruct agents: by their name, or because the base's instructions are
/// links to them or import them as `@path`.
pub(super) fn changed<T: Trees>(
    trees: &mut T,
    base: &TreeId,
    paths: &[String],
    folder: &str,
    settings: &Settings,
) -> Result<Vec<String>, T::Error> {
    let by_name = |path: &str| instructs_agents(path, settings);
    let unsure: Vec<_> = paths.iter().filter(|path| is_markdown(path) && !by_name(path)).collect();
    let included = match unsure.is_empty() {
        true => Vec::new(),
        false => in_force(trees, base, folder, unsure)?,
    };
    let is_included = |path: &str| included.iter().any(|(file, _)| file == path);
    Ok(paths.iter().filter(|path| by_name(path) || is_included(path)).cloned().collect())
}

/// The base's instructions for work in `folder` that changes `paths`, each file after its name.
/// Most CLIs do not send them to the model in a read-only step.
pub(super) fn for_a_prompt<T: Trees>(
    trees: &mut T,
    base: &TreeId,
    folder: &str,
    paths: &[String],
) -> Result<String, T::Error> {
    let (mut all, mut seen) = (String::new(), BTreeSet::new());
    for (file, text) in in_force(trees, base, folder, paths)? {
        let text = text.trim();
        if text.is_empty()
            || is_markdown(text) && !text.contains(char::is_whitespace)
            || !seen.insert(text.to_owned())
        {
            continue;
        }
        let shown = head(text, LONGEST_IN_A_PROMPT.saturating_sub(all.len()));
        let rest = if shown == text { "" } else { "[The rest is in that file.]\n" };
        all += &format!("==> {file} <==\n{shown}\n{rest}\n");
    }
    Ok(all)
}

/// The files that agents read first in `folder` and above `paths`, and what those import, with
/// their texts in `tree`. One that is imported and missing has an empty text.
fn in_force<'a, T: Trees>(
    trees: &mut T,
    tree: &TreeId,
    folder: &str,
    paths: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<(String, String)>, T::Error> {
    let (mut folders, inside) = (vec![String::new()], format!("{folder}/"));
    for path in [inside].into_iter().chain(paths.into_iter().cloned()) {
        for above in path.match_indices('/').map(|(end, _)| path[..end].to_owned()) {
            if folders.len() < MOST_FOLDERS && !folders.contains(&above) {
                folders.push(above);
            }
        }
    }
    let entries = folders.iter().flat_map(|at| ENTRY_POINTS.map(|name| joined(at, name)));
    let (mut files, mut texts) = (trees.present(tree, entries.collect())?, Vec::new());
    while let Some(file) = files.get(texts.len()).filter(|_| texts.len() < MOST_FILES_READ) {
        let (text, own) = (trees.read(tree, file)?.unwrap_or_default(), split(file).0.to_owned());
        // A link reads as its target.
        let link = Some(text.as_str()).filter(|text| !text.contains('\n'));
        let imports = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
        let imports = imports.map(|name| name.trim_end_matches(['.', ',', ';', ':', ')']));
        for name in imports.chain(link).filter(|name| is_markdown(name)) {
            let path = joined(&own, name);
            if !files.contains(&path) {
                files.push(path);
            }
        }
        texts.push(text);
    }
    Ok(files.into_iter().zip(texts.into_iter().chain(std::iter::repeat(String::new()))).collect())
}

fn is_markdown(path: &str) -> bool {
    is_in(&extension(path), "md mdc markdown")
}

fn joined(folder: &str, name: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(name.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Whether `path` tells agents what to do.
pub fn instructs_agents(path: &str, settings: &Settings) -> bool {
    let mut prompt_files =
        settings.prompts.values().flat_map(|files| [&files.extend, &files.replace]).flatten();
    // In lower case, OpenCode's `CONTEXT.md` is too common a name for ordinary documentation.
    path.split('/').any(|part| part == "CONTEXT.md" || is_in(&part.to_lowercase(), NAMES))
        || prompt_files.any(|file| file.trim_start_matches("./") == path)
}

/// What `copy` brings into a workspace. In place, the checkout's instructions for agents may be the
/// implementer's by now, so they stay out.
pub fn copied_paths(settings: &Settings) -> impl Iterator<Item = &String> {
    let paths = settings.workspace.copy.iter();
    paths.filter(|path| !settings.in_place || !instructs_agents(path, settings))
}

/// Where ignored rules and permissions for agents lie, for steps that work in `folder`. The rest of
/// those folders holds sessions and worktrees.
pub fn local_rules(folder: &str, settings: &Settings) -> Vec<String> {
    const RULES: &str = "AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md GEMINI.md .mcp.json \
        opencode.json opencode.jsonc .agents/skills .claude/CLAUDE.md .claude/settings.json \
        .claude/settings.local.json .claude/rules .claude/agents .claude/commands .claude/skills \
        .claude/hooks .codex/config.toml .codex/rules .gemini/settings.json .gemini/policies \
        .opencode/opencode.json .opencode/agent .opencode/agents";
    let above = folder.match_indices('/').map(|(end, _)| &folder[..end]);
    let folders: BTreeSet<_> = above.chain(["", folder]).filter(|_| !settings.in_place).collect();
    let in_folder = |at| RULES.split_whitespace().map(move |name| joined(at, name));
    folders.into_iter().flat_map(in_folder).collect()
}
