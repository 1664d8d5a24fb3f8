//! Commits as they follow each other: reading them, merging them, and making the user's own.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use loope_core::git::{Base, Branch, CommitId, TreeId};
use loope_core::landing::{Commit, Merged};
use loope_core::text::start_of;

use super::command::Git;
use super::path::fields;
use crate::error::{Error, RepositoryError, Result};

const MOST_REASONS: usize = 100;
const MOST_SQUASHES: usize = 16;
const LONGEST_LOG: usize = 32 << 10;

/// From a commit's id and its tree's.
fn as_base(ids: &str) -> Option<Base> {
    let (commit, tree) = ids.trim().split_once(' ')?;
    Some(Base { commit: CommitId::new(commit), tree: TreeId::new(tree), uncommitted: false })
}

/// From a line of `git diff-tree --raw`, such as `:100644 100644 OLD NEW M<tab>path`.
fn path_and_new_object(line: &str) -> Option<(&str, &str)> {
    let (header, path) = line.split_once('\t')?;
    Some((path, header.split(' ').nth(3)?))
}

impl Git {
    pub(crate) fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool> {
        Ok(commit == of
            || self
                .run(&["merge-base", "--is-ancestor", "--end-of-options", commit, of])
                .optional()?
                .is_some())
    }

    /// Whether `commit` was merged or squashed into `tip`, whatever has changed there since.
    pub(crate) fn has_the_change(&self, tip: &str, commit: &str) -> Result<bool> {
        if self.is_ancestor(commit, tip)? || self.gains_nothing_from(tip, commit)? {
            return Ok(true);
        }
        for squash in self.likely_squashes(tip, commit)? {
            if self.gains_nothing_from(&squash, commit)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether to merge `commit` into `tip` would change nothing.
    fn gains_nothing_from(&self, tip: &str, commit: &str) -> Result<bool> {
        let merge =
            ["merge-tree", "--write-tree", "--no-messages", "--end-of-options", tip, commit];
        let Some(merged) = self.run(&merge).optional()? else { return Ok(false) };
        Ok(self.base(tip)?.is_some_and(|tip| *tip.tree == merged))
    }

    /// The commits of `tip` whose changes are most like that of `commit`. A trial merge with each of
    /// a busy branch's commits would take too long.
    fn likely_squashes(&self, tip: &str, commit: &str) -> Result<Vec<String>> {
        let fork = self.run(&["merge-base", "--end-of-options", tip, commit]).optional()?;
        let Some(fork) = fork else { return Ok(Vec::new()) };
        let raw = ["diff-tree", "-r", "--raw", "--no-renames"];
        let own = self.run(&raw).args([&fork, commit]).text()?;
        let own: BTreeMap<_, _> = own.lines().filter_map(path_and_new_object).collect();
        let list = ["rev-list", "--reverse", "--no-merges", tip, "--not", commit, "--"];
        let later = self.run(&list).bytes()?;
        let changes = self.run(&raw).arg("--stdin").input(later).text()?;

        let mut likenesses: Vec<(&str, usize)> = Vec::new();
        for line in changes.lines() {
            let Some((path, object)) = path_and_new_object(line) else {
                likenesses.push((line, 0));
                continue;
            };
            if let Some((_, likeness)) = likenesses.last_mut()
                && let Some(wanted) = own.get(path)
            {
                *likeness += if *wanted == object { 2 } else { 1 };
            }
        }
        likenesses.retain(|(_, likeness)| *likeness > 0);
        likenesses.sort_by_key(|(_, likeness)| Reverse(*likeness));
        Ok(likenesses.iter().take(MOST_SQUASHES).map(|(id, _)| id.to_string()).collect())
    }

    /// The branches that work ends up on, with their tips.
    pub(crate) fn mainlines(&self) -> Result<Vec<(Branch, CommitId)>> {
        Ok(self.refs()?.mainlines())
    }

    /// `None` if there is no such commit, or it has no parent.
    pub(crate) fn read_commit(&self, id: &str) -> Result<Option<Commit>> {
        let list = ["rev-list", "--no-commit-header", "--encoding=UTF-8", "--first-parent", "-2"];
        let both = self.run(&list).args(["--format=%H %T%x00%B%x00", id, "--"]).optional()?;
        let read = |both: String| {
            let [own, message, parent, ..] = both.split('\0').collect::<Vec<_>>()[..] else {
                return None;
            };
            let (own, parent) = (as_base(own)?, as_base(parent)?);
            Some(Commit { id: own.commit, tree: own.tree, message: message.trim().into(), parent })
        };
        Ok(both.and_then(read))
    }

    /// Where a local branch is. Unlike a revision, its name can mean nothing else.
    pub(crate) fn tip(&self, branch: &str) -> Result<Option<Base>> {
        let name = format!("refs/heads/{branch}");
        let list = self.run(&["for-each-ref", "--format=%(refname) %(objectname) %(tree)", &name]);
        let own = |line: &str| as_base(line.strip_prefix(&name)?.strip_prefix(' ')?);
        Ok(list.text()?.lines().find_map(own))
    }

    /// The messages of the commits that these arguments of `rev-list` pick, cut short.
    pub(crate) fn messages(&self, commits: &[&str]) -> Result<String> {
        let list = self.run(&["rev-list", "--no-commit-header", "--encoding=UTF-8", "--format=%B"]);
        let (text, _) = list.args(commits).arg("--").head(LONGEST_LOG + 1)?;
        Ok(start_of(&String::from_utf8_lossy(&text), LONGEST_LOG).trim().into())
    }

    /// The first of the commits that these arguments of `rev-list` pick.
    pub(crate) fn find_commit(&self, commits: &[&str]) -> Result<Option<CommitId>> {
        let found = self.run(&["rev-list", "--max-count=1"]).args(commits).arg("--").text()?;
        Ok((!found.is_empty()).then(|| CommitId::new(found)))
    }

    /// The branch that is checked out here.
    pub(crate) fn current_branch(&self) -> Result<Option<String>> {
        let head = self.run(&["symbolic-ref", "--quiet", "HEAD"]).optional()?;
        Ok(head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.into())))
    }

    pub(crate) fn setting(&self, args: &[&str]) -> Result<Option<String>> {
        self.clone().with_own_settings().run(&["config"]).args(args).optional()
    }

    /// The tree `onto` with the change from `base` to `change`. If `follows_folders`, a new file in a
    /// folder that `onto` has moved goes along, as a conflict.
    pub(crate) fn replay(
        &self,
        onto: &TreeId,
        (base, change): (&CommitId, &CommitId),
        follows_folders: bool,
    ) -> Result<Merged> {
        let ours = self.commit(onto, Some(base), "One side of a merge\n")?;
        let folders = if follows_folders { "conflict" } else { "false" };
        let merge =
            ["-c", &format!("merge.directoryRenames={folders}"), "merge-tree", "--write-tree"];
        let output = self.run(&merge).args(["--name-only", "-z", &ours, change]).capture()?;
        // The tree and the files, an empty field, and then the parts of each message.
        let end = output.stdout.windows(2).position(|pair| pair == b"\0\0");
        let (first, rest) = output.stdout.split_at(end.unwrap_or(output.stdout.len()));
        let said = fields(rest).filter(|it| it.starts_with("CONFLICT") && it.ends_with('\n'));
        let label = |text: String| {
            text.replace(&format!(" {ours}"), " the branch")
                .replace(&format!(" {change}"), " the change")
        };
        let (reasons, mut fields) = (said.take(MOST_REASONS).map(label).collect(), fields(first));
        match (output.finished.code(), fields.next()) {
            (Some(0 | 1), Some(tree)) => {
                Ok(Merged { tree: TreeId::new(tree), conflicts: fields.collect(), reasons })
            }
            (Some(129), _) => Err(RepositoryError::GitTooOld.into()),
            _ => {
                let message = String::from_utf8_lossy(&output.stderr).trim().into();
                Err(Error::Git { command: "merge-tree".into(), message })
            }
        }
    }

    /// The user, as `Name <address>`.
    pub(crate) fn identity(&self) -> Result<String> {
        let ident = self
            .run(&["-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"])
            .optional()?;
        let who = ident.and_then(|ident| Some(ident[..=ident.rfind('>')?].into()));
        who.ok_or(RepositoryError::NoIdentity.into())
    }

    /// A commit as `git commit` would make it: by the user, and signed if they sign.
    pub(crate) fn commit_as_user(
        &self,
        tree: &TreeId,
        parent: &Base,
        message: &str,
    ) -> Result<CommitId> {
        let signs =
            self.setting(&["--type=bool", "commit.gpgSign"])?.is_some_and(|it| it == "true");
        let commit = self.run(&["commit-tree", "-p", &parent.commit]).args(signs.then_some("-S"));
        commit.arg(&**tree).input(message).text().map(CommitId::new)
    }

    /// The lines in `tree` that match an extended regular expression, each after its file.
    pub(crate) fn grep(&self, tree: &TreeId, pattern: &str) -> Result<Vec<(String, String)>> {
        let form = [
            "grep",
            "-z",
            "--text",
            "--no-line-number",
            "--no-column",
            "-E",
            "-e",
            pattern,
            tree,
            "--",
        ];
        let output = self.run(&form).capture()?;
        let text = String::from_utf8_lossy(&output.stdout);
        if output.finished.code() > Some(1) {
            let message = String::from_utf8_lossy(&output.stderr).trim().into();
            return Err(Error::Git { command: "grep".into(), message });
        }
        let read = |line: &str| {
            let (path, line) = line.split_once('\0')?;
            Some((path.strip_prefix(&format!("{tree}:")).unwrap_or(path).into(), line.into()))
        };
        Ok(text.lines().filter_map(read).collect())
    }
}
