//! What the examples share: a throwaway project, so that each runs without an agent or a key.

use std::io;

use tempfile::TempDir;

/// A folder with `answer.txt`, which should say 42 and does not.
pub fn project() -> io::Result<TempDir> {
    let dir = tempfile::tempdir()?;
    std::fs::write(dir.path().join("answer.txt"), "41\n")?;
    Ok(dir)
}
