//! The files through which an implementer could instruct its own reviewers, such as `AGENTS.md` and
//! whatever that imports.

mod configured;
mod in_force;
mod references;

use std::collections::{BTreeMap, BTreeSet};

use self::in_force::{RulesFile, rules_in_force};
use super::test_files::manifests::Manifest;
use crate::git::TreeId;
use crate::host::Trees;
use crate::settings::Settings;
use crate::text::files::is_code;
use crate::text::head;
use crate::text::paths::listed;
use crate::workspace::dependencies::is_manifest;
use crate::workspace::rules::instructs_agents;

const LONGEST_IN_A_PROMPT: usize = 32 * 1024;

/// Those of the changed `paths` that instruct agents: by their name, or because the base's
/// instructions import them as `@path` or are links to them.
///
/// An imported `src/api.ts` or `package.json` is not among them. To edit it is ordinary work, which
/// a reviewer has to find in its folder.
pub(super) fn changed<T: Trees>(
    trees: &mut T,
    base: &TreeId,
    paths: &[String],
    folder: &str,
    settings: &Settings,
) -> Result<Vec<String>, T::Error> {
    let by_name = |path: &str| instructs_agents(path, settings);
    let is_built_from =
        |path: &str| is_code(path) || is_manifest(path) || Manifest::of(path).is_some();
    let may_be_imported = |path: &str| !by_name(path) && !is_built_from(path);
    let mut in_force = BTreeSet::new();
    if paths.iter().any(|path| may_be_imported(path)) {
        let files = rules_in_force(trees, base, &BTreeMap::new(), folder, paths)?;
        in_force.extend(files.into_iter().map(|file| file.path));
    }
    let instructs =
        |path: &&String| by_name(path) || (may_be_imported(path) && in_force.contains(*path));
    Ok(paths.iter().filter(instructs).cloned().collect())
}

/// The instructions for work in `folder` that changes `paths`, each file after its name. They are
/// the base's, and the user's `local` ones that git ignores. Most CLIs do not send them to the model
/// in a read-only step, so Loope's prompt has them.
pub(super) fn for_a_prompt<T: Trees>(
    trees: &mut T,
    base: &TreeId,
    local: &BTreeMap<String, String>,
    folder: &str,
    paths: &[String],
) -> Result<String, T::Error> {
    let mut files = rules_in_force(trees, base, local, folder, paths)?;
    let unread = files.iter().filter(|file| file.is_unread);
    let unread: Vec<_> = unread.map(|file| file.path.clone()).collect();
    // If there is no room for all, the rules that hold everywhere come first.
    files.sort_by_key(is_for_some_paths);
    let mut all = String::new();
    let mut seen = BTreeSet::new();
    for file in &files {
        let text = file.text.trim();
        if text.is_empty() || !seen.insert(text) {
            continue;
        }
        let shown = head(text, LONGEST_IN_A_PROMPT.saturating_sub(all.len()));
        let rest = if shown == text { "" } else { "[The rest is in that file.]\n" };
        all += &format!("==> {} <==\n{shown}\n{rest}\n", file.path);
    }
    if !unread.is_empty() {
        all += &format!("[These were not read, for their number: {}]\n", listed(&unread));
    }
    Ok(all)
}

/// Whether it starts with front matter that has `paths:`, as a file in `.claude/rules` may.
fn is_for_some_paths(file: &RulesFile) -> bool {
    let Some(rest) = file.text.strip_prefix("---\n") else { return false };
    rest.lines().take_while(|line| *line != "---").any(|line| line.starts_with("paths:"))
}
