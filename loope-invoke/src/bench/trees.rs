//! The bench as the gates and the judges' prompts use it.

use std::io::Write;

use loope_core::gates::{Change, Trees};
use loope_core::prompt::Diff;
use loope_core::run::CheckResult;
use loope_store::dir::Dir;

use super::{Bench, Place};
use crate::error::{Error, Result};
use crate::session::Files;

const LARGEST_FILE: usize = 1 << 20;
const LARGEST_PATCH: usize = 4 << 20;

pub(crate) struct Examined<'b, 'a> {
    pub(crate) bench: &'b mut Bench<'a>,
    /// The folder for the checks' logs is made only if a check runs.
    pub(crate) logs: &'b dyn Fn() -> Result<Files>,
}

impl Trees for Examined<'_, '_> {
    type Error = Error;

    fn changes(&mut self, from: &str, to: &str) -> Result<Vec<Change>> {
        Ok(self.bench.git.differences(from, to)?.into_iter().map(Into::into).collect())
    }

    fn may_have(&mut self, path: &str) -> bool {
        let files = self.bench.files(Place::Checkout);
        files.map_or(true, |files| files.git.dir().join(path).symlink_metadata().is_ok())
    }

    fn read(&mut self, tree: &str, path: &str) -> Result<Option<String>> {
        let bytes = self.bench.git.read(tree, path, LARGEST_FILE)?;
        let lossy = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ok(bytes.map(|bytes| loope_core::text::decode(&bytes).unwrap_or_else(|_| lossy(&bytes))))
    }

    fn patch(&mut self, from: &str, to: &str) -> Result<String> {
        let (bytes, _) = self.bench.git.readable_diff(from, to, 0).head(LARGEST_PATCH)?;
        Ok(self.bench.session.project.mask(&String::from_utf8_lossy(&bytes)))
    }

    fn overlay(&mut self, onto: &str, from: &str, paths: &[String]) -> Result<String> {
        self.bench.overlay(onto, from, paths)
    }

    fn check(&mut self, tree: &str, name: &str) -> Result<Option<Vec<CheckResult>>> {
        let logs = (self.logs)()?.with_prefix(&format!("{name}-"));
        Ok(self.bench.check_all(tree, &logs)?.0)
    }
}

impl Bench<'_> {
    /// The diff for a prompt. Past `limit` bytes it goes into the file `name` in `dir`.
    pub(crate) fn diff_for_prompt(
        &self,
        (from, to): (&str, &str),
        limit: usize,
        dir: &Dir,
        name: &str,
    ) -> Result<Diff> {
        if let (bytes, true) = self.git.readable_diff(from, to, 3).head(limit)? {
            return Ok(Diff::Whole(String::from_utf8_lossy(&bytes).into()));
        }
        let mut file = dir.create(name)?;
        self.git
            .readable_diff(from, to, 3)
            .stream(&mut |bytes| file.write_all(bytes).map(|()| true))?;
        let path = dir.path().join(name).to_string_lossy().into();
        Ok(Diff::InFile { path, files: self.git.changed_paths(from, to)? })
    }
}
