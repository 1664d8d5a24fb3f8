//! What a run or tick leaves for people: live progress, and the files of its steps.

use super::port::Port;
use crate::Progress;
use crate::git::TreeId;

/// Where a step's files go.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Files {
    /// Relative to the run's or loop's folder.
    pub folder: String,
    /// Starts each file's name, where steps share a folder.
    pub prefix: String,
}

impl Files {
    pub fn in_folder(folder: impl Into<String>) -> Self {
        Self { folder: folder.into(), prefix: String::new() }
    }

    /// The same folder, with `word` added to the prefix: `of("base")` writes `base-output.log`.
    pub fn of(&self, word: &str) -> Self {
        Self { folder: self.folder.clone(), prefix: format!("{}{word}-", self.prefix) }
    }

    /// The file `name` among them, relative to the run's or loop's folder.
    pub(crate) fn path_of(&self, name: &str) -> String {
        let slash = if self.folder.is_empty() { "" } else { "/" };
        format!("{}{slash}{}{name}", self.folder, self.prefix)
    }
}

pub trait Records: Port {
    fn tell(&mut self, progress: Progress);

    /// `text` with markers in the place of secrets, so that it may be stored.
    fn mask(&self, text: &str) -> String;

    /// Moves the files of the previous attempt out of the way of attempt number `attempt`. Called
    /// again with the same number, it does nothing.
    fn begin_attempt(&mut self, files: &Files, attempt: usize) -> Result<(), Self::Error>;

    fn write(&mut self, files: &Files, name: &str, text: &str) -> Result<(), Self::Error>;

    /// Writes `changes.diff`. It is not masked, since that would break `git apply`.
    fn write_patch(&mut self, from: &TreeId, to: &TreeId, files: &Files)
    -> Result<(), Self::Error>;

    /// Writes a diff that is too long for a prompt where an agent can read it. Returns its path.
    fn write_diff(
        &mut self,
        from: &TreeId,
        to: &TreeId,
        files: &Files,
        name: &str,
    ) -> Result<String, Self::Error>;
}
