//! Conflict markers, which must never land.

use crate::git::TreeId;
use crate::host::Host;

/// The files of `tree` that have a marker line which neither of the merged `sides` has.
pub(crate) fn markers<H: Host>(
    host: &mut H,
    tree: &TreeId,
    sides: [&TreeId; 2],
) -> Result<Vec<String>, H::Error> {
    const MARKER: &str = "^(<{7,}|>{7,}|[|]{7,})( |\r?$)";
    let mut found = host.grep(tree, MARKER)?;
    for side in sides {
        let known = if found.is_empty() { Vec::new() } else { host.grep(side, MARKER)? };
        found.retain(|line| !known.contains(line));
    }
    let mut files: Vec<_> = found.into_iter().map(|(path, _)| path).collect();
    files.dedup();
    Ok(files)
}
