use std::io;
use std::path::Path;

/// Makes a file in `folder`, or if that does not exist yet, in the nearest one above it that does. It
/// leaves nothing behind. An error comes with the folder that was tried.
pub(crate) fn try_to_write(folder: &Path) -> Result<(), (&Path, io::Error)> {
    let nearest = folder.ancestors().find(|folder| folder.exists()).unwrap_or(folder);
    tempfile::tempfile_in(nearest).map(drop).map_err(|error| (nearest, error))
}
