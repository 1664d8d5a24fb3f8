//! Sending a commit to a remote.

use std::path::{Path, PathBuf};

use loope_core::landing::HandoverError;
use loope_core::run::RUN;
use loope_core::text::{strip_colours, tail};
use loope_store::lock::Lock;
use rustix::fs::{Access, access};

use super::command::Git;
use super::path::{os_path, path_text};
use super::repository::Repository;
use crate::error::{Error, Result};
use crate::process::Cancel;

const LONGEST_REFUSAL: usize = 4_000;
/// Git's last line when its hook or the remote has refused.
const FAILED: &str = "error: failed to push some refs";

#[derive(Clone, Copy)]
pub(crate) struct Push<'a> {
    pub(crate) remote: &'a str,
    pub(crate) branch: &'a str,
    pub(crate) commit: &'a str,
    /// Where the branch has to be on the remote; empty for a new one.
    pub(crate) expected: &'a str,
    pub(crate) runs_the_hook: bool,
}

impl Repository {
    /// Points the branch on the remote at the commit. False if it is not where it was expected.
    pub(crate) fn push(&self, push: Push, cancel: &Cancel) -> Result<bool> {
        let git = self.git();
        let Push { remote, branch, expected, .. } = push;
        let has_moved = || git.remote_tip(remote, branch, cancel).is_ok_and(|tip| tip != expected);
        match self.send(push, cancel) {
            Ok(()) => Ok(true),
            Err(Error::Git { .. }) if has_moved() => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn send(&self, push: Push, cancel: &Cancel) -> Result<()> {
        let git = self.git();
        let hook = if push.runs_the_hook { self.pre_push_hook()? } else { None };
        if let Some(hook) = hook {
            self.refuse_a_hook_from_a_run(&hook)?;
            self.ask_the_hook(push, cancel)?;
        }
        // The user may have no hook that sends these.
        let attributes = ":(glob)**/.gitattributes";
        let uses_lfs = ["grep", "--quiet", "filter=lfs", push.commit, "--", attributes];
        if git.run(&uses_lfs).optional()?.is_some() && git.setting(&["filter.lfs.clean"])?.is_some()
        {
            git.run(&["lfs", "push", "--", push.remote, push.commit]).cancel(cancel).done()?;
        }
        git.run(&["push"]).args(push.arguments()).cancel(cancel).done()
    }

    /// Git as the user runs it in the checkout. A hook inherits git's settings and variables, and
    /// one that runs tests would break on Loope's.
    fn users_git(&self) -> Git {
        self.git_for_settings().with_own_settings()
    }

    /// A workspace's config and hooks are an agent's, so Loope runs none if it is started in one.
    fn pre_push_hook(&self) -> Result<Option<PathBuf>> {
        if self.shared_dir != self.common_dir {
            return Ok(None);
        }
        let path = self.users_git().run(&["rev-parse", "--git-path", "hooks/pre-push"]).bytes()?;
        let hook = self.root.join(os_path(&path_text(path.trim_ascii_end())));
        Ok(access(&hook, Access::EXEC_OK).is_ok().then_some(hook))
    }

    /// With `core.hooksPath = .githooks`, a plan that lands on the checked-out branch can replace
    /// the hook. It would then run unconfined, before anybody has seen it.
    fn refuse_a_hook_from_a_run(&self, hook: &Path) -> Result<()> {
        let target = hook.canonicalize().unwrap_or(hook.into());
        for file in [hook, &target] {
            let Ok(path) = file.strip_prefix(&self.root) else { continue };
            // Husky's hook is `.husky/_/pre-push`, and runs `.husky/pre-push`.
            let path = if path.starts_with(".husky") { Path::new(".husky/pre-push") } else { path };
            let git = self.git();
            let latest = git.run(&["--literal-pathspecs", "rev-list", "--max-count=1"]);
            let latest = latest.args(["--format=%(trailers)", "HEAD", "--not", "--remotes", "--"]);
            let latest = latest.arg(path).optional()?.unwrap_or_default();
            if latest.contains(&format!("\n{RUN}: ")) {
                return Err(HandoverError::HookFromARun { path: path.into() }.into());
            }
        }
        Ok(())
    }

    /// A dry run has git call the hook as for the real push, before any LFS object has gone.
    fn ask_the_hook(&self, push: Push, cancel: &Cancel) -> Result<()> {
        // A hook works in the one checkout, where pre-commit even stashes the user's edits.
        let _one_at_a_time = Lock::wait(&self.store.make("secrets")?, "hook.lock")?;
        let git = self.users_git();
        let dry_run = git.run(&["push", "--dry-run"]).args(push.arguments());
        let output = dry_run.cancel(cancel).capture()?;
        if output.finished.success() {
            return Ok(());
        }
        let said = [&output.stdout[..], &output.stderr].concat();
        let said = self.mask(&strip_colours(&String::from_utf8_lossy(&said)));
        let is_the_hooks = output.finished.code() == Some(1) && !said.contains(" ! [rejected]");
        let said = said.rsplit_once(FAILED).map_or(&*said, |(before, _)| before);
        let said = tail(said.trim(), LONGEST_REFUSAL).to_owned();
        if !is_the_hooks {
            return Err(Error::Git { command: "push".into(), message: said });
        }
        let said = if said.is_empty() { "it gave no reason".into() } else { said };
        Err(HandoverError::HookRefused { said }.into())
    }
}

impl Push<'_> {
    fn arguments(self) -> Vec<String> {
        let Self { remote, branch, commit, expected, .. } = self;
        let flags = ["--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
        let lease = format!("--force-with-lease=refs/heads/{branch}:{expected}");
        let refspec = format!("{commit}:refs/heads/{branch}");
        flags.into_iter().chain([&*lease, "--", remote, &refspec]).map(Into::into).collect()
    }
}

impl Git {
    /// Where `branch` is on `remote`; empty if it is not there.
    pub(crate) fn remote_tip(&self, remote: &str, branch: &str, cancel: &Cancel) -> Result<String> {
        let name = format!("refs/heads/{branch}");
        let list = self.run(&["ls-remote", "--", remote, &name]).cancel(cancel).text()?;
        Ok(list.lines().find_map(|line| line.strip_suffix(&name)).unwrap_or_default().trim().into())
    }
}
