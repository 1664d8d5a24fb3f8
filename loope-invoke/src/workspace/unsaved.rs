//! Work that no snapshot can hold. It is put in plain files before its workspace is reset.

use std::io::{BufRead, BufReader, Write};

use loope_core::text::secrets::Secrets;
use loope_store::dir::Dir;
use loope_store::steps::{REFUSED, SUBMODULES, StepFiles};

use super::submodules;
use crate::error::Result;
use crate::git::{LARGEST_FILE, WorkTree, os_path};

/// Copies what the last snapshot of `files` left out to `to`.
pub(super) fn keep(files: &WorkTree, to: &StepFiles, secrets: &Secrets) -> Result<()> {
    if !files.edited_submodules.is_empty() {
        submodules::save_edits(&files.git, &files.edited_submodules, to.create(SUBMODULES)?)?;
    }
    for refused in &files.refused {
        // A pipe holds no work, and neither a huge file nor another user's can be kept.
        let Ok(Some(file)) = Dir::open(files.git.dir())?.open_file(os_path(&refused.path)) else {
            continue;
        };
        if file.metadata().is_ok_and(|file| file.len() > LARGEST_FILE) {
            continue;
        }
        let name = to.kept_name(REFUSED, &refused.path);
        let (mut from, mut copy, mut mask) =
            (BufReader::new(file), to.create(&name)?, secrets.stream());
        let mut copied = || {
            while let bytes @ [_, ..] = from.fill_buf()? {
                let length = bytes.len();
                copy.write_all(mask.push(bytes))?;
                from.consume(length);
            }
            copy.write_all(&mask.finish())
        };
        copied().map_err(|error| to.dir.failed(name, error))?;
    }
    Ok(())
}
