//! The files that checks are run against: a folder on disk, or a tree in git.

use std::path::{Path, PathBuf};

use loope_core::text::{self, paths};
use loope_knowledge::{Check, Content, FactState, Facts, Spread, Survey};
use loope_store::dir::Dir;

use crate::error::{Error, Result};
use crate::git::Git;

const LARGEST_FILE: usize = 1 << 20;
/// Beyond this many files with a check's longest line, the line is taken for the whole text.
const MOST_CANDIDATES: usize = 250;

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

    /// The files in which a file check's text is found.
    pub(super) fn find(self, git: &Git, check: &Check) -> Result<Vec<String>> {
        let grep = git.run(&[
            "grep",
            "--no-color",
            "--full-name",
            "-IlFz",
            "-e",
            check.search_line().unwrap_or_default(),
        ]);
        let (grep, prefix) = match self {
            Self::Folder(_) => (grep.arg("--untracked"), String::new()),
            Self::Tree(tree) => (grep.args([tree, "--"]), format!("{tree}:")),
        };
        let output = grep.capture()?;
        if !matches!(output.finished.code(), Some(0 | 1)) {
            let message = String::from_utf8_lossy(&output.stderr).trim().into();
            return Err(Error::Git { command: "grep".into(), message });
        }
        let output = String::from_utf8_lossy(&output.stdout);
        let candidates: Vec<_> =
            output.split_terminator('\0').filter_map(|name| name.strip_prefix(&prefix)).collect();
        if candidates.len() > MOST_CANDIDATES {
            return Ok(candidates.into_iter().map(Into::into).collect());
        }
        let mut holding = Vec::new();
        self.read(git, &candidates, &mut |file, content| {
            holding.extend((check.test(content) == FactState::Holds).then(|| file.to_owned()));
        })?;
        Ok(holding)
    }

    pub(super) fn spread(self, git: &Git, check: &Check) -> Result<Spread> {
        let matching = self.find(git, check)?.len();
        let list = match self {
            _ if matching <= 1 => return Ok(Spread::new(matching, matching)),
            Self::Folder(_) => {
                git.run(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
            }
            Self::Tree(tree) => git.run(&["ls-tree", "-rz", "--name-only", tree]),
        };
        let mut files = 0;
        list.stream(&mut |bytes| {
            files += bytes.iter().filter(|&&byte| byte == 0).count();
            Ok(true)
        })?;
        Ok(Spread::new(matching, files))
    }
}

/// Where `file` leads now, relative to `root`, if that is inside the project.
pub(super) fn resolved(root: &Path, file: &str) -> std::io::Result<Option<PathBuf>> {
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
    match std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) {
        Some(text) => found(file, Content::Text(text)),
        None => match text::decode(bytes) {
            Ok(text) => found(file, Content::Text(&text)),
            Err(_) if bytes.contains(&0) => found(file, Content::Unreadable),
            Err(_) => found(file, Content::Text(&String::from_utf8_lossy(bytes))),
        },
    }
}

/// `git cat-file --batch` answers each request with a header line and, if that ends in a size,
/// with as many bytes and a newline.
fn read_tree(git: &Git, tree: &str, files: &[&str], found: Found) -> Result<()> {
    let requests: String = files.iter().map(|file| format!("{tree}:{file}\n")).collect();
    let (mut files, mut buffer, mut skipping) = (files.iter(), Vec::new(), 0);
    git.run(&["cat-file", "--batch", "--follow-symlinks"]).input(requests).stream(&mut |bytes| {
        let skipped = bytes.len().min(skipping);
        skipping -= skipped;
        buffer.extend_from_slice(&bytes[skipped..]);
        let mut rest = &buffer[..];
        while let Some(end) = rest.iter().position(|&byte| byte == b'\n') {
            let (header, body) = (String::from_utf8_lossy(&rest[..end]), &rest[end + 1..]);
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
