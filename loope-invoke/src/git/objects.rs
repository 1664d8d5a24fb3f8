//! Trees, commits and the differences between them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use loope_core::git::{Change, ChangeKind, CommitId, NOBODY, TreeId};
use loope_core::host::Extent;
use loope_core::record::DiffStat;

use super::command::{Command, Git};
use super::path::{fields, os_path, path_bytes};
use crate::error::{Error, Result};

const GITLINK: &str = "160000";
pub(super) const MOST_ARGUMENTS: usize = 1_000;
const DIFF: &[&str] =
    &["diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"];

/// A path that differs between two trees, with what the second tree has there.
#[derive(Clone, Debug)]
pub(crate) struct Difference {
    pub(crate) path: String,
    pub(crate) kind: ChangeKind,
    pub(crate) is_submodule: bool,
    mode: String,
    pub(super) object: String,
}

impl From<Difference> for Change {
    fn from(Difference { path, kind, .. }: Difference) -> Self {
        Self { path, kind }
    }
}

impl Git {
    /// Two trees need no index, but git would read it all the same, so it is given none.
    fn diff_trees(&self) -> Command<'_> {
        self.run(DIFF).env("GIT_INDEX_FILE", self.dir().join(".loope/no-index"))
    }

    pub(crate) fn differences(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Difference>> {
        if from == to {
            return Ok(Vec::new());
        }
        let output = self.diff_trees().args(["-z", "--no-renames", from, to]).bytes()?;
        let mut fields = fields(&output);
        let pairs = std::iter::from_fn(|| fields.next().zip(fields.next()));
        let read = |(header, path): (String, String)| {
            let [old_mode, mode, _, object, status] = header.split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let kind = match status {
                "A" => ChangeKind::Added,
                "D" => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
            let is_submodule = mode == GITLINK || old_mode.ends_with(GITLINK);
            Some(Difference { path, kind, is_submodule, mode: mode.into(), object: object.into() })
        };
        Ok(pairs.filter_map(read).collect())
    }

    pub(crate) fn changed_paths(&self, from: &TreeId, to: &TreeId) -> Result<Vec<String>> {
        Ok(self.differences(from, to)?.into_iter().map(|difference| difference.path).collect())
    }

    /// The files of `tree` that are among `paths`, or in a folder that is.
    pub(crate) fn files_under(&self, tree: &TreeId, paths: &[String]) -> Result<Vec<String>> {
        let mut files = Vec::new();
        for some in paths.chunks(MOST_ARGUMENTS) {
            let list = ["--literal-pathspecs", "ls-tree", "-r", "-z", "--name-only", tree, "--"];
            let names = some.iter().map(|path| os_path(if path.is_empty() { "." } else { path }));
            files.extend(fields(&self.run(&list).args(names).bytes()?));
        }
        Ok(files)
    }

    /// The tree `onto`, with `paths` as `from` has them, or lacks them. `index` is a scratch file.
    pub(crate) fn overlay(
        &self,
        onto: &TreeId,
        from: &TreeId,
        paths: &[String],
        index: &Path,
    ) -> Result<TreeId> {
        let wanted: HashSet<_> = paths.iter().collect();
        let mut differences = self.differences(onto, from)?;
        let all = differences.len();
        differences.retain(|difference| wanted.contains(&difference.path));
        match differences.len() {
            0 => return Ok(onto.clone()),
            some if some == all => return Ok(from.clone()),
            _ => {}
        }
        // Deletions first, so that a file can take the place of a folder.
        differences.sort_by_key(|difference| difference.kind != ChangeKind::Deleted);
        self.changed(onto, &differences, index)
    }

    fn changed(&self, onto: &TreeId, differences: &[Difference], index: &Path) -> Result<TreeId> {
        let line = |Difference { mode, object, path, .. }: &Difference| {
            [format!("{mode} {object}\t").into_bytes(), path_bytes(path), vec![0]].concat()
        };
        let git = self.clone().with_index(index);
        git.run(&["read-tree", onto]).done()?;
        let input: Vec<u8> = differences.iter().flat_map(line).collect();
        git.run(&["update-index", "--replace", "-z", "--index-info"]).input(input).done()?;
        git.write_tree()
    }

    /// The tree that the index holds.
    pub(crate) fn write_tree(&self) -> Result<TreeId> {
        self.run(&["write-tree"]).text().map(TreeId::new)
    }

    /// Writes a patch that `git apply` takes.
    pub(crate) fn write_patch(&self, (from, to): (&TreeId, &TreeId), mut file: File) -> Result<()> {
        if from == to {
            return Ok(());
        }
        let patch = self.diff_trees().args(["-p", "-M", "--binary", "--full-index", from, to]);
        patch.stream(&mut |bytes| file.write_all(bytes).map(|()| true))
    }

    /// With its own attributes, a change could pass its files off as binary. Git before 2.41 cannot
    /// take those of `from`, so it is kept from finding any.
    fn diff_to_read(&self, from: &TreeId) -> Command<'_> {
        self.diff_trees().away_from_the_files().env("GIT_ATTR_SOURCE", &**from)
    }

    /// A diff for reading, with binary files only named.
    pub(crate) fn readable_diff(&self, from: &TreeId, to: &TreeId, context: u8) -> Command<'_> {
        self.diff_to_read(from).args(["-p", "-M", &format!("-U{context}"), from, to])
    }

    /// In the order of [`Self::readable_diff`].
    pub(crate) fn extents(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Extent>> {
        let list = self.diff_to_read(from);
        let output = list.args(["-M", "--numstat", "-z", from, to]).bytes()?;
        let mut fields = fields(&output);
        let read = || {
            let line = fields.next()?;
            let [added, removed, path] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else {
                return None;
            };
            let lines = added.parse().ok().zip(removed.parse().ok());
            Some(match path {
                "" => Extent { from: fields.next(), path: fields.next()?, lines },
                _ => Extent { from: None, path: path.into(), lines },
            })
        };
        Ok(std::iter::from_fn(read).collect())
    }

    /// The paths that `git ls-files` lists with these arguments.
    pub(crate) fn files(
        &self,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Vec<String>> {
        Ok(fields(&self.run(&["ls-files", "-z"]).args(args).bytes()?).collect())
    }

    /// The paths that this command lists, which has `-z` among its arguments.
    pub(crate) fn paths(&self, command: &[&str]) -> Result<Vec<String>> {
        Ok(fields(&self.run(command).bytes()?).collect())
    }

    pub(crate) fn stat(&self, from: &TreeId, to: &TreeId) -> Result<DiffStat> {
        let mut stat = DiffStat::default();
        let summary = self.diff_trees().args(["-M", "--shortstat", from, to]).text()?;
        for part in summary.split(',') {
            let number = part.split_whitespace().next().and_then(|word| word.parse().ok());
            *match part {
                _ if part.contains("insertion") => &mut stat.added,
                _ if part.contains("deletion") => &mut stat.removed,
                _ => &mut stat.files,
            } = number.unwrap_or(0);
        }
        Ok(stat)
    }

    /// Lists `folder` of `commit`, one level deep: `docs/` gives `docs/a.md` and `docs/img/`. The top
    /// folder is the empty string.
    pub(crate) fn entries(&self, commit: &str, folder: &str) -> Result<Vec<String>> {
        let list = self.run(&["--literal-pathspecs", "ls-tree", "-z", "--full-tree", commit, "--"]);
        let list = list.args((!folder.is_empty()).then(|| os_path(folder))).bytes()?;
        let read = |entry: String| {
            let (header, path) = entry.split_once('\t')?;
            Some(if header.contains(" tree ") { format!("{path}/") } else { path.to_owned() })
        };
        Ok(fields(&list).filter_map(read).collect())
    }

    /// A file in `tree`, unless it is missing or larger than `limit`.
    pub(crate) fn read(&self, tree: &TreeId, path: &str, limit: usize) -> Result<Option<Vec<u8>>> {
        let command = self.run(&["cat-file", "blob"]).arg(os_path(&format!("{tree}:{path}")));
        match command.head(limit) {
            Ok((bytes, whole)) => Ok(whole.then_some(bytes)),
            Err(Error::Git { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The same, but a link is followed if it leads to a file of `tree`. A larger file is cut off.
    pub(crate) fn read_through_links(
        &self,
        tree: &TreeId,
        path: &str,
        limit: usize,
    ) -> Result<Option<Vec<u8>>> {
        let name = [path_bytes(&format!("{tree}:{path}")), vec![b'\n']].concat();
        let batch = self.run(&["cat-file", "--batch=%(objecttype)", "--follow-symlinks"]);
        let (output, _) = batch.input(name).head(limit)?;
        let content = output.strip_prefix(b"blob\n");
        Ok(content.map(|bytes| bytes.strip_suffix(b"\n").unwrap_or(bytes).to_vec()))
    }

    /// Commits as the user, or as Loope where git knows no user.
    pub(crate) fn commit(
        &self,
        tree: &TreeId,
        parent: Option<&CommitId>,
        message: &str,
    ) -> Result<CommitId> {
        let command = || {
            self.run(&["-c", "user.useConfigOnly=true", "commit-tree", "--no-gpg-sign", tree])
                .args(parent.into_iter().flat_map(|parent| ["-p", parent]))
                .input(message.replace('\0', ""))
        };
        let as_loope = || {
            ["AUTHOR", "COMMITTER"].into_iter().fold(command(), |command, who| {
                (command.env(&format!("GIT_{who}_NAME"), "Loope"))
                    .env(&format!("GIT_{who}_EMAIL"), NOBODY)
                    .env(&format!("GIT_{who}_DATE"), "")
            })
        };
        command().text().or_else(|_| as_loope().text()).map(CommitId::new)
    }
}

impl Command<'_> {
    /// The first `limit` bytes of output, and whether that is all of it.
    pub(crate) fn head(self, limit: usize) -> Result<(Vec<u8>, bool)> {
        let (mut kept, mut whole) = (Vec::new(), true);
        self.stream(&mut |bytes| {
            let room = limit - kept.len();
            whole &= bytes.len() <= room;
            kept.extend_from_slice(&bytes[..bytes.len().min(room)]);
            Ok(whole)
        })?;
        Ok((kept, whole))
    }
}
