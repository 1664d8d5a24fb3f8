//! Turns the words of a command into paths in the project.
//!
//! A word such as `$DIR/test.sh` cannot always be worked out without running the script. The
//! parsers put placeholders into such words. These are control characters, which real scripts do
//! not use in paths.

/// At the start of a word, stands for the project's top folder.
pub(super) const PROJECT_TOP: char = '\u{1}';
/// Stands for text that only running the script would give.
pub(super) const UNKNOWN: char = '\u{2}';
/// Separates the values that a word may have, as `$f` has two after `for f in a.sh b.sh`.
pub(super) const OR: &str = "\u{3}";

pub(super) fn is_glob(path: &str) -> bool {
    path.contains(['*', '?'])
}

/// The paths, from the project's top, that `word` may mean to a command that runs in `cwd`. Unknown
/// text becomes a `*`. Paths outside the project are left out.
pub(in crate::proof) fn resolve(cwd: &str, word: &str) -> Vec<String> {
    word.split(OR).filter_map(|value| resolve_one(cwd, value)).collect()
}

fn resolve_one(cwd: &str, word: &str) -> Option<String> {
    let path = from_the_top(cwd, word)?;
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => {
                // With no folder to go up from, the path leaves the project.
                parts.pop()?;
            }
            _ => parts.push(part),
        }
    }
    // `./$BINARY` would become the glob `*`, and make a script of every file in the folder.
    let is_name_unknown = parts.last().is_some_and(|name| name.chars().all(|c| c == UNKNOWN));
    if is_name_unknown {
        return None;
    }
    Some(parts.join("/").replace(UNKNOWN, "*"))
}

/// `word` as a path from the project's top, which may still have `.` and `..` in it.
fn from_the_top(cwd: &str, word: &str) -> Option<String> {
    if let Some(rest) = word.strip_prefix(PROJECT_TOP) {
        return Some(rest.into());
    }
    if let Some(rest) = word.strip_prefix(UNKNOWN) {
        // In `$ROOT/ci.sh`, the unknown folder is most often the project's top.
        return rest.strip_prefix('/').map(Into::into);
    }
    if word.starts_with(['/', '~']) {
        return None;
    }
    Some(format!("{cwd}/{word}"))
}
