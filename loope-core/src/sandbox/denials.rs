//! Telling from a failed step's output which path the sandbox kept from it.

use std::path::{Path, PathBuf};

use super::policy::Access;
use crate::text::{one_line, strip_colours};

const DENIED: [&str; 5] =
    ["permission denied", "eacces", "operation not permitted", "eperm", "accessdenied"];
/// Some tools name the path first, and the cause some lines later.
const LINES_ABOVE: usize = 4;
/// npm does it the other way round.
const LINES_BELOW: usize = 2;

/// The absolute paths in `line`, the last first. Only a quoted one can have spaces.
fn paths_in(line: &str) -> Vec<&str> {
    let quotes = ['\'', '"', '`', '‘', '’'];
    let quoted = line.split(quotes).skip(1).step_by(2);
    let bare = line.split(|c: char| c.is_whitespace() || quotes.contains(&c) || "()=".contains(c));
    let bare = bare.map(|word| word.trim_end_matches([':', ',', '.', ';'])).enumerate();
    // A shell starts its complaint with its own path.
    let bare = bare.filter(|(nth, _)| *nth > 0).map(|(_, word)| word);
    let all: Vec<_> = bare.chain(quoted).filter(|word| word.starts_with('/')).collect();
    all.into_iter().rev().collect()
}

/// What to tell of the first path that `output` says was denied, and that `access` does deny.
pub fn advice(output: &str, access: &Access, resolve: &dyn Fn(&Path) -> PathBuf) -> Option<String> {
    let output = strip_colours(output);
    let lines: Vec<_> = output.lines().collect();
    let is_a_denial = |at: &usize| DENIED.iter().any(|it| lines[*at].to_lowercase().contains(it));
    let path = (0..lines.len()).filter(is_a_denial).find_map(|at| {
        let near = lines[at.saturating_sub(LINES_ABOVE)..=at].iter().rev();
        let near = near.chain(lines[at + 1..].iter().take(LINES_BELOW));
        let path = resolve(near.flat_map(|line| paths_in(line)).next()?.as_ref());
        (!access.may_write(&path) || !access.may_read(&path)).then_some(path)
    })?;
    let (verb, more) = match access.may_read(&path) {
        true => ("write", ". If it is to be a file, make it first"),
        false => ("read", ""),
    };
    let path = one_line(&path.to_string_lossy(), 500);
    Some(format!(
        "the sandbox lets no such step {verb} {path}. If it should, add `sandbox_{verb} = [{}]` to \
         ~/.config/loope/config.toml{more}",
        serde_json::Value::from(&*path)
    ))
}
