//! Running git over a whole folder, in which a step may have left what stops git.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::time::{Duration, Instant};

use loope_store::StoreError;
use loope_store::dir::unlock;
use walkdir::WalkDir;

use super::state::{Kind, WorkTree};
use crate::error::{Error, RepositoryError, Result};
use crate::git::command::Command;
use crate::git::refusals::Refused;

/// A look at a workspace that takes this much longer than usual may be waiting on a pipe.
pub(super) const SUSPICIOUS: Duration = Duration::from_secs(3);
const DENIED: &str = "Permission denied";

impl WorkTree {
    /// The output of a command that reads the whole folder. What it cannot read is `passed_over`.
    pub(crate) fn look(&mut self, args: &[&str]) -> Result<Vec<u8>> {
        let mut patience = Some(SUSPICIOUS + 3 * self.longest_look);
        self.passed_over.clear();
        loop {
            let excluded =
                self.passed_over.iter().map(|it| format!(":(exclude,literal){}", it.path));
            let (began, command) = (Instant::now(), self.git.run(args).arg("--").args(excluded));
            let outcome = patience.into_iter().fold(command, Command::timeout).with_warnings();
            let is_stuck = matches!(outcome, Err(Error::GitUnfinished { .. }))
                || self.kind == Kind::Workspace && was_denied(&outcome);
            if patience.take_if(|_| is_stuck).is_some() {
                self.clear_the_way()?;
            } else if let Err(Error::Git { message, .. }) = &outcome
                && let Some(file) =
                    Refused::unfilterable(message).filter(|it| !self.passed_over.contains(it))
            {
                self.git.forget_the_time_of(&file.path)?;
                self.passed_over.push(file);
            } else {
                let (bytes, warnings) = outcome?;
                self.longest_look = self.longest_look.max(began.elapsed());
                self.passed_over.extend(Refused::shut_folders(&warnings));
                return Ok(bytes);
            }
        }
    }

    /// Takes from a workspace what stops git: modes that shut it out, and pipes in the place of its
    /// own files, such as `.gitignore`. In the user's checkout, such a pipe is only named.
    pub(super) fn clear_the_way(&self) -> Result<()> {
        let top = self.git.dir();
        let is_ours = self.kind == Kind::Workspace;
        if is_ours {
            unlock(top);
        }
        for found in WalkDir::new(top).into_iter().flatten() {
            let path = found.path();
            let is_gits_own = found.file_name().as_encoded_bytes().starts_with(b".git");
            if !(is_gits_own && found.file_type().is_fifo()) {
                continue;
            }
            if !is_ours {
                return Err(RepositoryError::Pipe { path: path.into() }.into());
            }
            fs::remove_file(path).map_err(|error| StoreError::io(path, error))?;
        }
        Ok(())
    }
}

pub(super) fn was_denied(outcome: &Result<(Vec<u8>, String)>) -> bool {
    matches!(outcome, Ok((_, said)) | Err(Error::Git { message: said, .. }) if said.contains(DENIED))
}
