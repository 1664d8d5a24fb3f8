//! The files that checks are run against: a folder on disk, or a tree in git.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use loope_core::text::{self, paths};
use loope_knowledge::{Census, Check, Content, FactRefusal, FactState, Facts, Spread, Survey};
use loope_store::dir::Dir;

use crate::error::{Error, Result};
use crate::git::{Git, fields, path_list};

const LARGEST_FILE: usize = 1 << 20;
/// Beyond this many files with a check's longest line, the line is taken for the whole text.
const MOST_CANDIDATES: usize = 250;
/// Git searches for each text in turn, so for more of them every file is read once.
const MOST_FOR_GREP: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Folder(&'a Path),
    Tree(&'a str),
}

type Found<'a> = &'a mut dyn FnMut(&str, Content<'_>);

impl Source<'_> {
    pub(super) fn survey<'f>(self, git: &Git, facts: &'f Facts) -> Result<Survey<'f>> {
        let mut survey = facts.survey();
        self.read(git, &survey.files(), &mut |file, content| survey.give(file, content))?;
        Ok(survey)
    }

    /// Calls `found` with each of `files`, one in memory at a time.
    pub(super) fn read(self, git: &Git, files: &[&str], found: Found) -> Result<()> {
        let (files, odd): (Vec<&str>, Vec<&str>) = files
            .iter()
            .partition(|file| paths::relative(file).is_ok() && !file.contains(['\n', '\r', '\0']));
        odd.into_iter().for_each(|file| found(file, Content::Unreadable));
        match self {
            _ if files.is_empty() => Ok(()),
            Self::Tree(tree) => read_tree(git, tree, &files, found),
            Self::Folder(root) => {
                let dir = Dir::open(root)?;
                files.into_iter().for_each(|file| read_file(&dir, file, found));
                Ok(())
            }
        }
    }

    /// The files that have the longest line of one of these file checks.
    fn candidates(self, git: &Git, checks: &[&Check]) -> Result<Vec<String>> {
        let lines = checks.iter().flat_map(|check| ["-e", check.search_line().unwrap_or_default()]);
        let grep = git.run(&["grep", "--no-color", "--full-name", "-IlFz"]).args(lines);
        let (grep, prefix) = match self {
            Self::Folder(_) => (grep.arg("--untracked"), String::new()),
            Self::Tree(tree) => (grep.args([tree, "--"]), format!("{tree}:")),
        };
        let output = grep.capture()?;
        if !matches!(output.finished.code(), Some(0 | 1)) {
            let message = String::from_utf8_lossy(&output.stderr).trim().into();
            return Err(Error::Git { command: "grep".into(), message });
        }
        Ok(fields(&output.stdout)
            .filter_map(|name| name.strip_prefix(&prefix).map(Into::into))
            .collect())
    }

    /// The files in which a file check's text is found.
    pub(super) fn find(self, git: &Git, check: &Check) -> Result<Vec<String>> {
        let candidates = self.candidates(git, &[check])?;
        if candidates.len() > MOST_CANDIDATES {
            return Ok(candidates);
        }
        let mut holding = Vec::new();
        self.read(
            git,
            &Vec::from_iter(candidates.iter().map(String::as_str)),
            &mut |file, content| {
                if check.test(content) == FactState::Holds {
                    holding.push(file.to_owned());
                }
            },
        )?;
        Ok(holding)
    }

    pub(super) fn spreads(self, git: &Git, checks: &[&Check]) -> Result<Vec<Spread>> {
        let all = match self {
            Self::Folder(_) => git.files(["--cached", "--others", "--exclude-standard"])?,
            Self::Tree(tree) => {
                fields(&git.run(&["ls-tree", "-rz", "--name-only", tree]).bytes()?).collect()
            }
        };
        let few =
            (checks.len() <= MOST_FOR_GREP).then(|| self.candidates(git, checks)).transpose()?;
        let files: Vec<_> = few.as_ref().unwrap_or(&all).iter().map(String::as_str).collect();
        let mut census = Census::new(checks);
        self.read(git, &files, &mut |_, content| census.give(content))?;
        Ok(census.spreads(all.len()))
    }

    /// Those of `files` that other checkouts cannot have, each with the reason.
    pub(super) fn not_shared<'f>(
        self,
        git: &Git,
        files: &[&'f str],
    ) -> Result<HashMap<&'f str, FactRefusal>> {
        let Self::Folder(root) = self else { return Ok(HashMap::new()) };
        let mut refused = HashMap::new();
        let mut targets = Vec::new();
        for &file in files {
            match resolved(root, file) {
                Ok(None) => drop(refused.insert(file, FactRefusal::Outside)),
                Ok(Some(target)) => targets.push((file, format!("./{}", target.display()))),
                Err(_) => {}
            }
        }
        // With the index, git would give up at the first path in a submodule.
        let ask = git.run(&["check-ignore", "--no-index", "-z", "--stdin"]);
        let mut ignored: HashSet<_> =
            fields(&ask.input(path_list(targets.iter().map(|it| &it.1))).capture()?.stdout)
                .collect();
        if !ignored.is_empty() {
            for tracked in git.files(["--cached"])? {
                ignored.remove(&format!("./{tracked}"));
            }
        }
        targets.retain(|(_, target)| ignored.contains(target));
        refused.extend(targets.into_iter().map(|(file, _)| (file, FactRefusal::Ignored)));
        Ok(refused)
    }
}

/// Where `file` leads now, relative to `root`, if that is inside the project.
fn resolved(root: &Path, file: &str) -> std::io::Result<Option<PathBuf>> {
    let target = root.join(file).canonicalize()?;
    let inside = target
        .strip_prefix(root)
        .ok()
        .filter(|path| paths::relative(&path.to_string_lossy()).is_ok());
    Ok(inside.map(Into::into))
}

fn read_file(root: &Dir, file: &str, found: Found) {
    let limit = LARGEST_FILE as u64;
    // A link is resolved here and then not followed again, so it cannot be swapped in between.
    let read =
        root.read(file, limit).map_err(drop).or_else(|()| match resolved(root.path(), file) {
            Ok(Some(target)) => root.read(target, limit).map_err(drop),
            Err(error)
                if matches!(
                    error.kind(),
                    std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory
                ) =>
            {
                Ok(None)
            }
            _ => Err(()),
        });
    match read {
        Ok(Some(bytes)) => give_text(file, &bytes, found),
        Ok(None) => found(file, Content::Missing),
        Err(()) => found(file, Content::Unreadable),
    }
}

fn give_text(file: &str, bytes: &[u8], found: Found) {
    let text = text::decode_lossy(bytes);
    let is_binary = text.contains('\0');
    found(file, if is_binary { Content::Unreadable } else { Content::Text(&text) });
}

/// `git cat-file --batch` answers each request with a header line and, if that ends in a size,
/// with as many bytes and a newline.
fn read_tree(git: &Git, tree: &str, files: &[&str], found: Found) -> Result<()> {
    let requests: String = files.iter().map(|file| format!("{tree}:{file}\n")).collect();
    let mut files = files.iter();
    let mut buffer = Vec::new();
    let mut skipping = 0;
    git.run(&["cat-file", "--batch", "--follow-symlinks"]).input(requests).stream(&mut |bytes| {
        let skipped = bytes.len().min(skipping);
        skipping -= skipped;
        buffer.extend_from_slice(&bytes[skipped..]);
        let mut rest = &buffer[..];
        while let Some(end) = rest.iter().position(|&byte| byte == b'\n') {
            let header = String::from_utf8_lossy(&rest[..end]);
            let body = &rest[end + 1..];
            let size = header.rsplit(' ').next().and_then(|size| size.parse::<usize>().ok());
            let length = size.map_or(0, |size| size + 1);
            if body.len() < length && length <= LARGEST_FILE + 1 {
                break;
            }
            let Some(file) = files.next() else { return Ok(false) };
            match (header.split(' ').collect::<Vec<_>>().as_slice(), size) {
                ([_, "blob", _], Some(size @ ..=LARGEST_FILE)) => {
                    give_text(file, &body[..size], found)
                }
                ([.., "missing"] | ["dangling" | "notdir", _], _) => found(file, Content::Missing),
                _ => found(file, Content::Unreadable),
            }
            skipping = length.saturating_sub(body.len());
            rest = &body[length.min(body.len())..];
        }
        buffer.drain(..buffer.len() - rest.len());
        Ok(true)
    })
}
