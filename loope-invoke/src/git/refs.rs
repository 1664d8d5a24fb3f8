//! Branches, and the refs that keep a run's trees safe from `git gc`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use loope_core::git::{Base, Branch, CommitId, Refs, TreeId};
use loope_core::only_copy::Pins;

use super::Git;
use super::path::{fields, os_path};
use crate::error::Result;
use crate::process::Cancel;

/// The children of a killed Loope are gone within two seconds.
pub(crate) const DYING: Duration = Duration::from_millis(2500);

const FETCH: &[&str] = &[
    "-c",
    "protocol.file.allow=always",
    "fetch",
    "--no-tags",
    "--no-prune",
    "--no-recurse-submodules",
    "--no-write-fetch-head",
];

impl Git {
    pub(crate) fn resolve(&self, revision: &str) -> Result<Option<String>> {
        self.run(&["rev-parse", "--quiet", "--verify", "--end-of-options", revision]).optional()
    }

    /// The commit that `revision` names, and its tree.
    pub(crate) fn base(&self, revision: &str) -> Result<Option<Base>> {
        if revision.contains('\n') {
            return Ok(None);
        }
        let input = format!("{revision}^{{commit}}\n{revision}^{{tree}}\n");
        let output = self.run(&["cat-file", "--batch-check=%(objectname)"]).input(input).text()?;
        let ids = output.split_once('\n').filter(|_| !output.contains(' '));
        Ok(ids.map(|(commit, tree)| Base {
            commit: CommitId::new(commit),
            tree: TreeId::new(tree),
            uncommitted: false,
        }))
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

    /// What is kept for `key`, by name.
    pub(crate) fn pins(&self, key: &str) -> Result<Pins> {
        self.tips(&["--format=%(refname:lstrip=3) %(objectname)", &pin_ref(key, "")])
    }

    pub(crate) fn pinned_keys(&self) -> Result<BTreeSet<String>> {
        let pins = self.tips(&["--format=%(refname:lstrip=2) %(objectname)", "refs/loope/"])?;
        Ok(pins.keys().filter_map(|pin| Some(pin.split_once('/')?.0.into())).collect())
    }

    /// The branches that these flags of `for-each-ref` pick, with their commits.
    pub(crate) fn branch_tips(&self, flags: &[&str]) -> Result<BTreeMap<String, String>> {
        self.tips(&[flags, &["--format=%(refname:lstrip=2) %(objectname)", "refs/heads/"]].concat())
    }

    /// Every local branch, with its commit and tree.
    pub(crate) fn all_branches(&self) -> Result<BTreeMap<String, Base>> {
        let tips =
            self.tips(&["--format=%(refname:lstrip=2) %(objectname) %(tree)", "refs/heads/"])?;
        let read = |(name, ids): (String, String)| {
            let (commit, tree) = ids.split_once(' ')?;
            let tip =
                Base { commit: CommitId::new(commit), tree: TreeId::new(tree), uncommitted: false };
            Some((name, tip))
        };
        Ok(tips.into_iter().filter_map(read).collect())
    }

    fn tips(&self, args: &[&str]) -> Result<BTreeMap<String, String>> {
        let list = self.run(&["for-each-ref"]).args(args).text()?;
        let pairs = list.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs.map(|(name, object)| (name.into(), object.into())).collect())
    }

    /// What is kept for each of `keys`.
    pub(crate) fn pins_of(&self, keys: &[&str]) -> Result<BTreeMap<String, Pins>> {
        let mut all: BTreeMap<_, Pins> = BTreeMap::new();
        if keys.is_empty() {
            return Ok(all);
        }
        let folders: Vec<_> = keys.iter().map(|key| pin_ref(key, "")).collect();
        let mut args = vec!["--format=%(refname:lstrip=2) %(objectname)"];
        args.extend(folders.iter().map(String::as_str));
        for (pin, object) in self.tips(&args)? {
            if let Some((key, name)) = pin.split_once('/') {
                all.entry(key.to_owned()).or_default().insert(name.into(), object);
            }
        }
        Ok(all)
    }

    pub(crate) fn unpin(&self, key: &str, names: &[String]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let refs: Vec<_> = names.iter().map(|name| pin_ref(key, name)).collect();
        let input: String = refs.iter().map(|name| format!("delete {name}\n")).collect();
        let delete = || self.run(&["update-ref", "--stdin"]).input(&*input).done();
        delete().or_else(|_| {
            refs.iter().try_for_each(|name| self.break_dead_lock(name))?;
            delete()
        })
    }

    /// Copies the ref `source` of the bundle `from`, and keeps it for `key`.
    pub(crate) fn fetch_as_pin(
        &self,
        from: &Path,
        source: &str,
        key: &str,
        name: &str,
    ) -> Result<()> {
        let name = pin_ref(key, name);
        self.break_dead_lock(&name)?;
        self.run(FETCH).arg(from).arg(format!("+{source}:{name}")).done()
    }

    /// The tip of `branch` on a remote, with its commits. `None` if there is no such branch.
    pub(crate) fn fetch_branch(
        &self,
        source: &str,
        branch: &str,
        cancel: &Cancel,
    ) -> Result<Option<Base>> {
        let tip = self.remote_tip(source, branch, cancel)?;
        if tip.is_empty() {
            return Ok(None);
        }
        let fetch = self.run(FETCH).args(["--quiet", "--no-auto-gc", "--", source]);
        fetch.arg(format!("refs/heads/{branch}")).cancel(cancel).done()?;
        self.base(&tip)
    }

    pub(crate) fn unpin_all(&self, keys: &[&str]) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        let list = self.run(&["for-each-ref", "--format=delete %(refname)"]);
        let list = list.args(keys.iter().map(|key| pin_ref(key, ""))).bytes()?;
        self.run(&["update-ref", "--stdin"]).input(list).done()
    }

    /// Takes over what another repository keeps for `key`.
    pub(crate) fn fetch_pins(&self, from: &Path, key: &str) -> Result<()> {
        self.run(FETCH).arg(from).arg(format!("{0}:{0}", pin_ref(key, "*"))).done()
    }

    /// The commits on the stash, which all of a repository's worktrees share.
    pub(crate) fn stashes(&self) -> Result<Vec<CommitId>> {
        // Unless refs are kept in a reftable, there is no stash without this log.
        let has_no_log =
            |dir: PathBuf| dir.join("refs/heads").is_dir() && !dir.join("logs/refs/stash").exists();
        if self.common_dir().is_some_and(has_no_log) {
            return Ok(Vec::new());
        }
        let list = self.run(&["rev-list", "--walk-reflogs", "refs/stash", "--"]).optional()?;
        Ok(list.unwrap_or_default().lines().map(CommitId::new).collect())
    }

    /// The short names of the branches that match one of `patterns`.
    pub(crate) fn branches(&self, patterns: &[&str]) -> Result<Vec<String>> {
        let patterns = patterns.iter().map(|pattern| format!("refs/heads/{pattern}"));
        let names =
            self.run(&["for-each-ref", "--format=%(refname:lstrip=2)"]).args(patterns).text()?;
        Ok(names.lines().map(Into::into).collect())
    }

    pub(crate) fn refs(&self) -> Result<Refs> {
        let list = ["for-each-ref", "--format=%(refname) %(objectname) %(symref)"];
        let list = self.run(&list).args(["refs/heads", "refs/remotes/origin/HEAD"]).text()?;
        let mut refs = Refs::default();
        for line in list.lines() {
            let [name, tip, ref target @ ..] = line.split(' ').collect::<Vec<_>>()[..] else {
                continue;
            };
            let entry = |branch| (Branch::new(branch), CommitId::new(tip));
            match name.strip_prefix("refs/heads/") {
                Some(branch) => refs.local.push(entry(branch)),
                None => {
                    refs.origin = target
                        .first()
                        .and_then(|to| to.strip_prefix("refs/remotes/origin/"))
                        .map(entry)
                }
            }
        }
        // The last resort, and another process.
        if refs.origin.is_none() && refs.local.len() > 1 {
            refs.configured =
                self.run(&["config", "init.defaultBranch"]).optional()?.map(Branch::new);
        }
        Ok(refs)
    }

    /// What follows `label` in the list of the repository's worktrees.
    fn of_worktrees(&self, label: &str) -> Result<Vec<String>> {
        let list = self.run(&["worktree", "list", "--porcelain", "-z"]).bytes()?;
        Ok(fields(&list).filter_map(|line| line.strip_prefix(label).map(Into::into)).collect())
    }

    pub(crate) fn checked_out(&self) -> Result<Vec<String>> {
        self.of_worktrees("branch refs/heads/")
    }

    pub(crate) fn checkouts(&self) -> Result<Vec<PathBuf>> {
        Ok(self.of_worktrees("worktree ")?.iter().map(|top| os_path(top)).collect())
    }

    /// The worktree that has `branch` checked out.
    pub(crate) fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        let (lines, own) = (self.of_worktrees("")?, format!("branch refs/heads/{branch}"));
        let above = lines.iter().position(|line| *line == own).map_or(&[][..], |at| &lines[..at]);
        let top = above.iter().rev().find_map(|line| line.strip_prefix("worktree "));
        Ok(top.map(os_path).filter(|top| top.exists()))
    }

    /// Deletes all of these branches, or none if one is no longer at the commit given for it.
    pub(crate) fn delete_branches<'a>(
        &self,
        tips: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<()> {
        let lines = tips.map(|(branch, tip)| format!("delete refs/heads/{branch} {tip}\n"));
        self.run(&["update-ref", "--stdin"]).input(lines.collect::<String>()).done()
    }

    /// Points a branch at `commit` and returns its name: `wanted`, or a variant where git refuses
    /// that or it is someone else's. A branch is moved only while it is where this key left it.
    pub(crate) fn publish(&self, key: &str, wanted: &Branch, commit: &CommitId) -> Result<Branch> {
        let move_to = |branch: &Branch, instruction: String| {
            let input = format!("{instruction}\nupdate {} {commit}\n", pin_ref(key, "result"));
            self.run(&["update-ref", "--stdin"]).input(input).done().map(|()| branch.clone())
        };
        let create =
            |branch: &Branch| move_to(branch, format!("create refs/heads/{branch} {commit}"));
        let refusal = match create(wanted) {
            Ok(branch) => return Ok(branch),
            Err(refusal) => refusal,
        };
        self.break_dead_lock(&pin_ref(key, "result"))?;
        if wanted.starts_with("loope/") {
            self.break_dead_lock(&format!("refs/heads/{wanted}"))?;
        }
        let ours = self.pinned(key, "result")?;
        for branch in wanted.variants() {
            let published = match self.resolve(&format!("refs/heads/{branch}"))? {
                None => create(&branch),
                Some(tip) if tip == **commit => {
                    move_to(&branch, format!("verify refs/heads/{branch} {tip}"))
                }
                Some(tip)
                    if Some(&tip) == ours.as_ref()
                        && !self.checked_out()?.contains(&branch.to_string()) =>
                {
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

pub(super) fn pin_ref(key: &str, name: &str) -> String {
    format!("refs/loope/{key}/{name}")
}
