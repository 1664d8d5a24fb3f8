//! The files through which an implementer could instruct its own reviewers, such as `AGENTS.md` and
//! whatever that imports.

use std::collections::BTreeSet;

use crate::git::TreeId;
use crate::host::Trees;
use crate::settings::Settings;
use crate::text::files::{extension, is_in, split};
use crate::text::head;
use crate::workspace::rules::instructs_agents;

/// The files that agents read first, and that may import others.
const ENTRY_POINTS: [&str; 4] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/CLAUDE.md"];
const MOST_FOLDERS: usize = 16;
const MOST_FILES_READ: usize = 96;
const LONGEST_IN_A_PROMPT: usize = 32 * 1024;

struct RulesFile {
    path: String,
    /// Empty if the file is imported and missing, or beyond the most that are read.
    text: String,
}

/// Those of the changed `paths` that instruct agents: by their name, or because the base's
/// instructions import them as `@path` or are links to them.
pub(super) fn changed<T: Trees>(
    trees: &mut T,
    base: &TreeId,
    paths: &[String],
    folder: &str,
    settings: &Settings,
) -> Result<Vec<String>, T::Error> {
    let by_name = |path: &str| instructs_agents(path, settings);
    let mut may_be_imported = paths.to_vec();
    may_be_imported.retain(|path| is_markdown(path) && !by_name(path));
    let mut in_force = Vec::new();
    if !may_be_imported.is_empty() {
        in_force = rules_in_force(trees, base, folder, &may_be_imported)?;
    }
    let is_in_force = |path: &str| in_force.iter().any(|file| file.path == path);
    Ok(paths.iter().filter(|path| by_name(path) || is_in_force(path)).cloned().collect())
}

/// The base's instructions for work in `folder` that changes `paths`, each file after its name.
/// Most CLIs do not send them to the model in a read-only step, so Loope's prompt has them.
pub(super) fn for_a_prompt<T: Trees>(
    trees: &mut T,
    base: &TreeId,
    folder: &str,
    paths: &[String],
) -> Result<String, T::Error> {
    let mut all = String::new();
    let mut seen = BTreeSet::new();
    for file in rules_in_force(trees, base, folder, paths)? {
        let text = file.text.trim();
        let only_names_another = is_markdown(text) && !text.contains(char::is_whitespace);
        if text.is_empty() || only_names_another || !seen.insert(text.to_owned()) {
            continue;
        }
        let shown = head(text, LONGEST_IN_A_PROMPT.saturating_sub(all.len()));
        let rest = if shown == text { "" } else { "[The rest is in that file.]\n" };
        all += &format!("==> {} <==\n{shown}\n{rest}\n", file.path);
    }
    Ok(all)
}

/// The entry points in `folder` and above `paths`, and all that those import.
fn rules_in_force<T: Trees>(
    trees: &mut T,
    tree: &TreeId,
    folder: &str,
    paths: &[String],
) -> Result<Vec<RulesFile>, T::Error> {
    let folders = folders_above(folder, paths);
    let entry_points = folders.iter().flat_map(|at| ENTRY_POINTS.map(|name| joined(at, name)));
    let mut queue = trees.present(tree, entry_points.collect())?;
    let mut files = Vec::new();
    while let Some(path) = queue.get(files.len()).cloned() {
        let mut text = String::new();
        if files.len() < MOST_FILES_READ {
            text = trees.read(tree, &path)?.unwrap_or_default();
        }
        for name in imports(&text) {
            let imported = joined(split(&path).0, name);
            if !queue.contains(&imported) {
                queue.push(imported);
            }
        }
        files.push(RulesFile { path, text });
    }
    Ok(files)
}

/// The project's top, `folder`, and the folders on the way to it and to each of `paths`.
fn folders_above(folder: &str, paths: &[String]) -> Vec<String> {
    let mut folders = vec![String::new()];
    let inside_the_folder = format!("{folder}/");
    for path in [&inside_the_folder].into_iter().chain(paths) {
        for (end, _) in path.match_indices('/') {
            let above = path[..end].to_owned();
            if folders.len() < MOST_FOLDERS && !folders.contains(&above) {
                folders.push(above);
            }
        }
    }
    folders
}

/// The Markdown files that `text` names as `@path`. Git gives a link's target as its text, so a text
/// of one line may name one too.
fn imports(text: &str) -> Vec<&str> {
    let mentions = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
    let mut names: Vec<_> =
        mentions.map(|name| name.trim_end_matches(['.', ',', ';', ':', ')'])).collect();
    if !text.contains('\n') {
        names.push(text);
    }
    names.retain(|name| is_markdown(name));
    names
}

fn is_markdown(path: &str) -> bool {
    is_in(&extension(path), "md mdc markdown")
}

/// `name` as seen from `folder`, with `.` and `..` resolved.
fn joined(folder: &str, name: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(name.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
