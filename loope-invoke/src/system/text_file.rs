//! Texts that people write.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use loope_core::text;

use crate::error::{Error, FileError, Result};

const LARGEST_TEXT: u64 = 4 << 20;

/// Reads a requirement or another text as people's editors save it: UTF-8 or, with a BOM, UTF-16,
/// and with any line ends. `name` is for error messages. More than 4 MiB is refused.
pub fn read_text(from: &mut impl Read, name: &str) -> std::result::Result<String, Error> {
    // UTF-16 takes twice the room.
    let most_bytes = 2 * LARGEST_TEXT + 2;
    let mut bytes = Vec::new();
    from.take(most_bytes + 1)
        .read_to_end(&mut bytes)
        .map_err(|source| FileError::Unreadable { name: name.into(), source })?;
    if bytes.len() as u64 > most_bytes {
        return Err(FileError::TooLarge { name: name.into() }.into());
    }
    let text =
        text::decode(&bytes).map_err(|source| FileError::NotText { name: name.into(), source })?;
    if text.len() as u64 > LARGEST_TEXT {
        return Err(FileError::TooLarge { name: name.into() }.into());
    }
    Ok(text)
}

pub(crate) fn read_file(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let opened = match path.metadata() {
        Ok(found) if !found.is_file() => Err(std::io::Error::other("it is not a regular file")),
        _ => File::open(path),
    };
    let mut file = opened.map_err(|source| FileError::Unreadable { name: name.clone(), source })?;
    read_text(&mut file, &name)
}
