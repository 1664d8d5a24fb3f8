//! Commits as they follow each other: reading them, merging them, and making the user's own.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use loope_core::git::{Base, Branch, CommitId, TreeId};
use loope_core::landing::{Commit, Merged, NewCommit};
use loope_core::text::start_of;

use super::command::Git;
use super::path::fields;
use crate::error::{Error, RepositoryError, Result};

const MOST_REASONS: usize = 100;
const MOST_SQUASHES: usize = 16;
const LONGEST_LINE: usize = 10_000;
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
        Ok(self.first_parents(id, &[], 1)?.pop())
    }

    /// `top` and its first parents, oldest first, less all that is at or below one of `bounds`.
    pub(crate) fn line(&self, top: &str, bounds: &[&str]) -> Result<Vec<Commit>> {
        self.first_parents(top, bounds, LONGEST_LINE)
    }

    /// At most `most` of those. A commit without a parent is left out.
    fn first_parents(&self, top: &str, bounds: &[&str], most: usize) -> Result<Vec<Commit>> {
        let list = ["rev-list", "--no-commit-header", "--encoding=UTF-8", "--first-parent"];
        let list = self.run(&list).args([
            "--format=%H %T%x00%P%x00%an <%ae> %at%x00%B%x00",
            &format!("-{most}"),
            top,
        ]);
        let listed =
            list.args(bounds.iter().map(|bound| format!("^{bound}"))).arg("--").optional()?;
        let fields: Vec<_> = listed.iter().flat_map(|text| text.split('\0')).collect();
        let mut commits: Vec<Commit> = Vec::new();
        for entry in fields.chunks_exact(4).rev() {
            let mut parents = entry[1].split_whitespace();
            let Some((own, first)) = as_base(entry[0]).zip(parents.next()) else { continue };
            let parent = match commits.last() {
                Some(below) => Some(below.as_base()),
                None => self.base(first)?,
            };
            let Some(parent) = parent else { continue };
            commits.push(Commit {
                id: own.commit,
                tree: own.tree,
                message: entry[3].trim().into(),
                parent,
                merged: parents.map(CommitId::new).collect(),
                author: entry[2].into(),
            });
        }
        Ok(commits)
    }

    /// The newest commit that is at or below both.
    pub(crate) fn merge_base(&self, one: &str, other: &str) -> Result<Option<Base>> {
        match self.run(&["merge-base", "--end-of-options", one, other]).optional()? {
            Some(shared) => self.base(&shared),
            None => Ok(None),
        }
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

    /// The tree `onto` with the change from `base` to `change`, which are trees or commits.
    /// If `follows_folders`, a new file in a
    /// folder that `onto` has moved goes along, as a conflict.
    pub(crate) fn replay(
        &self,
        onto: &TreeId,
        (base, change): (&str, &str),
        follows_folders: bool,
    ) -> Result<Merged> {
        // Git merges commits, and takes the base from their history.
        let tree_of = |object: &str| TreeId::new(format!("{object}^{{tree}}"));
        let base = self.commit(&tree_of(base), None, "The base of a merge\n")?;
        let ours = self.commit(onto, Some(&base), "One side of a merge\n")?;
        let change = &self.commit(&tree_of(change), Some(&base), "The other side of a merge\n")?;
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
    pub(crate) fn commit_as_user(&self, new: NewCommit) -> Result<CommitId> {
        let signs =
            self.setting(&["--type=bool", "commit.gpgSign"])?.is_some_and(|it| it == "true");
        let parents = new.parents.iter().flat_map(|parent| ["-p", parent]);
        let mut commit = self.run(&["commit-tree"]).args(parents).args(signs.then_some("-S"));
        if let Some(original) = new.author_of {
            let show = ["rev-list", "--no-commit-header", "--encoding=UTF-8", "--date=raw", "-1"];
            let author =
                self.run(&show).args(["--format=%an%n%ae%n@%ad", original, "--"]).text()?;
            for (part, value) in ["NAME", "EMAIL", "DATE"].into_iter().zip(author.lines()) {
                commit = commit.env(&format!("GIT_AUTHOR_{part}"), value);
            }
        }
        commit.arg(&**new.tree).input(new.message).text().map(CommitId::new)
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
