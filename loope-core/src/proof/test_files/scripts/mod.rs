//! Finds the scripts and build files that a command runs.
//!
//! If the check is `sh ci.sh`, the work could make it pass by editing `ci.sh`, so `ci.sh` counts
//! as a test file. Nothing is run to find that out. `shell` and `recipes` parse the commands,
//! `invocation` says what each one starts, and `walk` follows them through the base's files.

mod arguments;
mod found;
mod invocation;
mod output;
mod paths;
mod programs;
mod recipes;
mod shell;
mod walk;
mod wrappers;

pub(crate) use found::Scripts;
pub(super) use paths::resolve;
pub use programs::programs_of;
pub(crate) use walk::find;

use crate::git::TreeId;
use crate::host::Trees;

/// The files of `base` that `command` runs when started in `folder`, in order of their paths.
///
/// An entry may be a glob, or a file such as `GNUmakefile` that would be run if it were added.
/// Files that the command only reads, and programs whose output it examines, are left out.
pub(crate) fn scripts_run_by<T: Trees>(
    trees: &mut T,
    base: &TreeId,
    folder: &str,
    command: &str,
) -> Result<Vec<String>, T::Error> {
    let found = find(trees, base, folder, &[command.into()], true)?;
    let mut scripts = found.hooks;
    for file in found.files {
        if paths::is_glob(&file) || trees.read(base, &file)?.is_some() {
            scripts.insert(file);
        }
    }
    Ok(scripts.into_iter().collect())
}
