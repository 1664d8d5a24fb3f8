//! A CLI's login, which a confined step reaches through a link.

use std::io::{self, Write};
use std::path::Path;

use loope_store::dir::Dir;

const LARGEST: u64 = 1 << 20;

/// Makes `link` lead to `real`. If the CLI has put a renewed login in its place, `real` gets that
/// first, unless the user has logged in since.
pub(super) fn relink(granted: &Path, link: &Path, real: &Path) -> io::Result<()> {
    let (Some(folder), Some(name), Ok(old)) = (link.parent(), link.file_name(), real.metadata())
    else {
        return Ok(());
    };
    if link.read_link().is_ok_and(|target| target == real) {
        return Ok(());
    }
    // The step can write all below `granted`, so no link of its making is followed.
    let below = folder.strip_prefix(granted).map_err(io::Error::other)?;
    let dir = Dir::open(granted).and_then(|top| top.make(below)).map_err(io::Error::other)?;
    if let Ok(Some(file)) = dir.open_file(name)
        && file.metadata()?.modified()? >= old.modified()?
    {
        let renewed = dir.read(name, LARGEST).map_err(io::Error::other)?.unwrap_or_default();
        serde_json::from_slice::<serde_json::Value>(&renewed)?;
        let real = real.canonicalize()?;
        let mut draft = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(folder))?;
        draft.write_all(&renewed).and_then(|()| draft.as_file().sync_all())?;
        draft.persist(real)?;
    }
    let draft = format!(".link-{}-{:?}", std::process::id(), std::thread::current().id());
    dir.link(&draft, real).and_then(|()| dir.rename(&draft, &dir, name)).map_err(io::Error::other)
}
