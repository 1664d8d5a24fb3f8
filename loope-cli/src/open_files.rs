//! The limit on open files, which runs that work side by side may outgrow.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Raises the soft limit no further than is `needed`, since steps inherit it.
pub(crate) fn allow(needed: u64) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < needed) {
        let current = Some(needed.min(maximum.unwrap_or(u64::MAX)));
        // If this fails, a batch runs fewer tasks at once, and says so.
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
}
