//! Sending a commit to a remote.

use super::command::Git;
use crate::error::{Error, Result};
use crate::process::Cancel;

impl Git {
    /// Points `branch` there at `commit`, if it is at `expected`, which is empty for a new one.
    /// False if it is somewhere else.
    pub(crate) fn push(
        &self,
        (remote, branch): (&str, &str),
        commit: &str,
        expected: &str,
        cancel: &Cancel,
    ) -> Result<bool> {
        // The hook that would send these does not run.
        let uses_lfs = ["grep", "--quiet", "filter=lfs", commit, "--", ":(glob)**/.gitattributes"];
        if self.run(&uses_lfs).optional()?.is_some()
            && self.setting(&["filter.lfs.clean"])?.is_some()
        {
            self.run(&["lfs", "push", "--", remote, commit]).cancel(cancel).done()?;
        }
        let push = self.run(&[
            "push",
            "--quiet",
            "--no-follow-tags",
            "--no-signed",
            "--recurse-submodules=no",
        ]);
        let lease = format!("--force-with-lease=refs/heads/{branch}:{expected}");
        let refspec = format!("{commit}:refs/heads/{branch}");
        let has_moved = || self.remote_tip(remote, branch, cancel).is_ok_and(|tip| tip != expected);
        match push.args([&lease, "--", remote, &refspec]).cancel(cancel).done() {
            Ok(()) => Ok(true),
            Err(Error::Git { .. }) if has_moved() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Where `branch` is on `remote`; empty if it is not there.
    pub(crate) fn remote_tip(&self, remote: &str, branch: &str, cancel: &Cancel) -> Result<String> {
        let name = format!("refs/heads/{branch}");
        let list = self.run(&["ls-remote", "--", remote, &name]).cancel(cancel).text()?;
        Ok(list.lines().find_map(|line| line.strip_suffix(&name)).unwrap_or_default().trim().into())
    }
}
