//! What a conflict leaves behind, which must never land.

use crate::git::TreeId;
use crate::host::Host;

/// A project may set another length, but git labels each side with its commit.
const MARKER: &str = "^((<{7,}|>{7,}|[|]{7,})( |\r?$)|={7}\r?$|[<>]+ [0-9a-f]{40})";

/// The file that git meant by `path`, if that is where it put one that was in a folder's way.
pub fn moved_aside(path: &str) -> Option<&str> {
    let (name, commit) = path.rsplit_once('~')?;
    (commit.len() >= 40 && commit.chars().all(|c| c.is_ascii_hexdigit())).then_some(name)
}

/// The files of `tree` that git moved aside, or that have a marker line which neither of the merged
/// `sides` has. A row of `=` may underline a heading, so it counts only among the `conflicts`.
pub(crate) fn markers<H: Host>(
    host: &mut H,
    tree: &TreeId,
    sides: [&TreeId; 2],
    conflicts: &[String],
) -> Result<Vec<String>, H::Error> {
    let mut found = host.grep(tree, MARKER)?;
    found.retain(|(path, line)| !line.starts_with('=') || conflicts.contains(path));
    for side in sides {
        let known = if found.is_empty() { Vec::new() } else { host.grep(side, MARKER)? };
        found.retain(|line| !known.contains(line));
    }
    let mut files: Vec<_> = found.into_iter().map(|(path, _)| path).collect();
    files.dedup();
    if conflicts.iter().any(|path| moved_aside(path).is_some()) {
        let changed = host.changed_paths(sides[0], tree)?.into_iter();
        files.extend(changed.filter(|path| moved_aside(path).is_some()));
    }
    Ok(files)
}
