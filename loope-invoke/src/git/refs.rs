//! Branches, and the refs that keep a run's trees safe from `git gc`.

use std::path::Path;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

use super::Git;
use crate::error::Result;

/// The children of a killed Loope are gone within two seconds.
pub(crate) const DYING: Duration = Duration::from_millis(2500);

impl Git {
    pub(crate) fn resolve(&self, revision: &str) -> Result<Option<String>> {
        self.run(&["rev-parse", "--quiet", "--verify", "--end-of-options", revision]).optional()
    }

    /// The commit that `revision` names, and its tree.
    pub(crate) fn commit_and_tree(&self, revision: &str) -> Result<Option<(String, String)>> {
        if revision.contains('\n') {
            return Ok(None);
        }
        let input = format!("{revision}^{{commit}}\n{revision}^{{tree}}\n");
        let output = self.run(&["cat-file", "--batch-check=%(objectname)"]).input(input).text()?;
        let ids = output.split_once('\n').filter(|_| !output.contains(' '));
        Ok(ids.map(|(commit, tree)| (commit.into(), tree.into())))
    }

    /// Keeps `object` for the run or loop with this `key`.
    pub(crate) fn pin(&self, key: &str, name: &str, object: &str) -> Result<()> {
        let name = pin_ref(key, name);
        let update = || self.run(&["update-ref", &name, object]).done();
        update().or_else(|_| self.break_dead_lock(&name).and_then(|()| update()))
    }

    /// A git that dies while it moves a ref can leave the ref locked for good. Only for Loope's
    /// own refs, which nobody else keeps locked for more than a moment.
    fn break_dead_lock(&self, name: &str) -> Result<()> {
        let path = self.run(&["rev-parse", "--git-path", &format!("{name}.lock")]).bytes()?;
        let lock = self.dir().join(OsStr::from_bytes(path.strip_suffix(b"\n").unwrap_or(&path)));
        let began = Instant::now();
        while lock.exists() {
            if began.elapsed() > DYING {
                // If this fails, git's next refusal names the file.
                let _ = std::fs::remove_file(&lock);
                break;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    pub(crate) fn pinned(&self, key: &str, name: &str) -> Result<Option<String>> {
        self.resolve(&pin_ref(key, name))
    }

    pub(crate) fn unpin_all(&self, key: &str) -> Result<()> {
        let list =
            self.run(&["for-each-ref", "--format=delete %(refname)", &pin_ref(key, "")]).bytes()?;
        self.run(&["update-ref", "--stdin"]).input(list).done()
    }

    /// Takes over what another repository keeps for `key`.
    pub(crate) fn fetch_pins(&self, from: &Path, key: &str) -> Result<()> {
        let fetch =
            ["-c", "protocol.file.allow=always", "fetch", "--no-tags", "--no-write-fetch-head"];
        self.run(&fetch).arg(from).arg(format!("{0}:{0}", pin_ref(key, "*"))).done()
    }

    /// The commits on the stash, which all of a repository's worktrees share.
    pub(crate) fn stashes(&self) -> Result<Vec<String>> {
        let list = self.run(&["rev-list", "--walk-reflogs", "refs/stash", "--"]).optional()?;
        Ok(list.unwrap_or_default().lines().map(Into::into).collect())
    }

    /// The short names of the branches that match one of `patterns`.
    pub(crate) fn branches(&self, patterns: &[&str]) -> Result<Vec<String>> {
        let patterns = patterns.iter().map(|pattern| format!("refs/heads/{pattern}"));
        let names =
            self.run(&["for-each-ref", "--format=%(refname:lstrip=2)"]).args(patterns).text()?;
        Ok(names.lines().map(Into::into).collect())
    }

    /// The commit at the tip of the branch that the project's work ends up on, if one stands out.
    pub(crate) fn default_branch_tip(&self) -> Result<Option<String>> {
        let list = ["for-each-ref", "--format=%(refname) %(objectname) %(symref)"];
        let list = self.run(&list).args(["refs/heads", "refs/remotes/origin/HEAD"]).text()?;
        let refs: Vec<Vec<_>> = list.lines().map(|line| line.split(' ').collect()).collect();
        let tip = |name: &str| Some((*refs.iter().find(|r| r[0] == name)?.get(1)?).to_owned());
        let local = |branch: &str| tip(&format!("refs/heads/{branch}"));
        let remote = refs.iter().find_map(|r| r.get(2)?.strip_prefix("refs/remotes/origin/"));
        if let Some(branch) = remote {
            return Ok(local(branch).or_else(|| tip("refs/remotes/origin/HEAD")));
        }
        if let Some(tip) = ["main", "master", "trunk"].into_iter().find_map(local) {
            return Ok(Some(tip));
        }
        let configured = self.run(&["config", "init.defaultBranch"]).optional()?;
        let own: Vec<_> = refs.iter().filter(|r| !r[0].starts_with("refs/heads/loope")).collect();
        let only = || own.first().filter(|_| own.len() == 1).and_then(|only| tip(only[0]));
        Ok(configured.and_then(|branch| local(&branch)).or_else(only))
    }

    pub(crate) fn is_checked_out(&self, branch: &str) -> Result<bool> {
        let list = self.run(&["worktree", "list", "--porcelain"]).text()?;
        Ok(list.lines().any(|line| line.strip_prefix("branch refs/heads/") == Some(branch)))
    }

    /// Points a branch at `commit` and returns its name: `wanted`, or a variant where git refuses
    /// that or it is someone else's. A branch is moved only while it is where this key left it.
    pub(crate) fn publish(&self, key: &str, wanted: &str, commit: &str) -> Result<String> {
        let flat = wanted.replace('/', "-");
        let numbered = (2..20).flat_map(|n| [format!("{wanted}-{n}"), format!("{flat}-{n}")]);
        let move_to = |branch: &str, instruction: String| {
            let input = format!("{instruction}\nupdate {} {commit}\n", pin_ref(key, "result"));
            self.run(&["update-ref", "--stdin"]).input(input).done().map(|()| branch.to_owned())
        };
        let create = |branch: &str| move_to(branch, format!("create refs/heads/{branch} {commit}"));
        let refusal = match create(wanted) {
            Ok(branch) => return Ok(branch),
            Err(refusal) => refusal,
        };
        self.break_dead_lock(&pin_ref(key, "result"))?;
        if wanted.starts_with("loope/") {
            self.break_dead_lock(&format!("refs/heads/{wanted}"))?;
        }
        let ours = self.pinned(key, "result")?;
        for branch in [wanted.to_owned(), flat.clone()].into_iter().chain(numbered) {
            let published = match self.resolve(&format!("refs/heads/{branch}"))? {
                None => create(&branch),
                Some(tip) if tip == commit => {
                    move_to(&branch, format!("verify refs/heads/{branch} {tip}"))
                }
                Some(tip) if Some(&tip) == ours.as_ref() && !self.is_checked_out(&branch)? => {
                    move_to(&branch, format!("update refs/heads/{branch} {commit} {tip}"))
                }
                Some(_) => continue,
            };
            if published.is_ok() {
                return published;
            }
        }
        Err(refusal)
    }
}

fn pin_ref(key: &str, name: &str) -> String {
    format!("refs/loope/{key}/{name}")
}
