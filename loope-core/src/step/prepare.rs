//! Getting a place ready before the first step that a process takes.

use crate::git::TreeId;
use crate::host::Host;
use crate::place::{Places, Prepared};

/// Gets ready for steps on `tree`. `None` if that was interrupted.
pub(crate) fn prepare<H: Host>(
    host: &mut H,
    places: &mut Places<H>,
    tree: &TreeId,
) -> Result<Option<Prepared>, H::Error> {
    match places.prepare(host, tree) {
        Ok(mut prepared) => {
            places.note_drift(host, tree, &mut prepared)?;
            Ok(Some(prepared))
        }
        Err(error) if !H::is_the_projects_fault(&error) => Err(error),
        // An interrupt makes `setup` fail too.
        Err(_) if host.now().cancelled => Ok(None),
        Err(error) => {
            let failure = Some(host.mask(&error.to_string()));
            Ok(Some(Prepared { failure, ..Prepared::default() }))
        }
    }
}
