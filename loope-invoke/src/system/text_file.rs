//! Texts that people write.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use loope_core::text;

use crate::error::{Error, Result};

const LARGEST_TEXT: u64 = 4 << 20;

/// Reads a requirement or another text as people's editors save it: with a BOM, CRLF or UTF-16.
/// `name` is for error messages. More than 4 MiB is refused.
pub fn read_text(from: &mut impl Read, name: &str) -> std::result::Result<String, Error> {
    let refuse = |problem: String, remedy| Error::usage(format!("{name}: {problem}"), remedy);
    let too_large = || {
        refuse(
            "it is larger than the limit of 4 MiB".into(),
            "keep the details in a file and refer to that",
        )
    };
    // UTF-16 takes twice the room.
    let (most, mut bytes) = (2 * LARGEST_TEXT + 2, Vec::new());
    from.take(most + 1).read_to_end(&mut bytes).map_err(|error| refuse(error.to_string(), ""))?;
    if bytes.len() as u64 > most {
        return Err(too_large());
    }
    let text =
        text::decode(&bytes).map_err(|error| refuse(error.to_string(), "save it as UTF-8"))?;
    if text.len() as u64 > LARGEST_TEXT { Err(too_large()) } else { Ok(text) }
}

pub(crate) fn read_file(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let file = match path.metadata() {
        Ok(found) if !found.is_file() => Err(std::io::Error::other("it is not a regular file")),
        _ => File::open(path),
    };
    read_text(&mut file.map_err(|error| Error::usage(format!("{name}: {error}"), ""))?, &name)
}
