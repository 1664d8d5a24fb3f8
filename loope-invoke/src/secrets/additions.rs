//! Finds the secrets that a tree adds to its base, or that commits add to their parents.

use std::collections::{BTreeMap, HashMap};

use loope_core::landing::LANDED;
use loope_core::run::RUN;
use loope_core::text::secrets::{Occurrence, Seen, Sighting, Spot};

use crate::error::{Error, Result};
use crate::git::{Git, Repository, fields, os_path};
use crate::process::Cancel;

const RAW_DIFF: &[&str] = &["diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames"];
const LARGEST_FILE: usize = 16 << 20;

/// A commit that is to be pushed or accepted.
pub(crate) struct Outgoing {
    pub(crate) id: String,
    parents: Vec<String>,
    /// The run that its trailer names, or nothing.
    pub(crate) run: String,
    /// The commit that this run made: this one, or the one that it is the landed form of.
    pub(crate) result: String,
}

impl Outgoing {
    /// The commits that these `revisions` of `rev-list` pick with these `flags`, oldest first.
    pub(crate) fn list(git: &Git, revisions: &[String], flags: &[&str]) -> Result<Vec<Self>> {
        let trailer = |key| format!("%(trailers:key={key},valueonly,unfold,separator=%x20)");
        let format = format!("--format=%H%x00%P%x00{}%x00{}", trailer(RUN), trailer(LANDED));
        let list = git.run(&["rev-list", "--no-commit-header", "--reverse", &format]);
        let list = list.args(["--ignore-missing", "--stdin"]).args(flags);
        let list = list.env("GIT_NO_LAZY_FETCH", "1").input(revisions.join("\n") + "\n").text()?;
        let read = |line: &str| {
            let mut fields = line.split('\0');
            let mut next = || fields.next().unwrap_or_default().to_owned();
            let id = next();
            let parents = next().split_whitespace().map(Into::into).collect();
            let run = next();
            let landed = next();
            let result = if landed.is_empty() { id.clone() } else { landed };
            Self { id, parents, run, result }
        };
        Ok(list.lines().map(read).collect())
    }
}

/// The commits at or below `commit` that neither `remote` has now, nor any remote had when it was
/// last fetched.
pub(crate) fn outgoing(
    git: &Git,
    remote: &str,
    commit: &str,
    cancel: &Cancel,
) -> Result<Vec<Outgoing>> {
    let there = git.run(&["ls-remote", "--heads", "--", remote]).cancel(cancel).text()?;
    let tips = there.lines().filter_map(|line| line.split_once('\t'));
    let revisions = tips.map(|(tip, _)| format!("^{tip}")).chain([commit.into()]);
    Outgoing::list(git, &Vec::from_iter(revisions), &["--not", "--remotes"])
}

/// What a change writes: a file, or a commit's message.
struct Written<'a> {
    commit: Option<&'a str>,
    /// What the change starts from.
    before: &'a [String],
    /// `None` for a message.
    path: Option<String>,
    object: String,
}

/// Each secret that is new, after the commit that adds it, if there is one.
pub(super) type Additions = Vec<(Option<String>, Seen)>;

pub(super) fn in_tree(repo: &Repository, base: &str, tree: &str) -> Result<Additions> {
    let diff = repo.git().run(RAW_DIFF).args([base, tree]).bytes()?;
    let before = &[base.to_owned()];
    let files = files_in(&diff).into_iter();
    let written =
        files.map(|(_, path, object)| Written { commit: None, before, path: Some(path), object });
    new_secrets(repo, &Vec::from_iter(written))
}

/// Each commit is held against its own parents, so a secret that a later one removes is found too.
pub(super) fn in_commits(repo: &Repository, commits: &[Outgoing]) -> Result<Additions> {
    let ids: String = commits.iter().map(|commit| format!("{}\n", commit.id)).collect();
    let diff = repo.git().run(RAW_DIFF).args(["--stdin", "--root", "-c"]).input(ids).bytes()?;
    let mut files = HashMap::<_, Vec<_>>::new();
    for (commit, path, object) in files_in(&diff) {
        files.entry(commit).or_default().push((Some(path), object));
    }
    let mut written = Vec::new();
    for Outgoing { id, parents, .. } in commits {
        let message = (None, id.clone());
        for (path, object) in files.remove(id).into_iter().flatten().chain([message]) {
            written.push(Written { commit: Some(id), before: parents, path, object });
        }
    }
    new_secrets(repo, &written)
}

/// The files that a raw diff adds or changes: the commit, if it names one, the path and the blob.
fn files_in(diff: &[u8]) -> Vec<(String, String, String)> {
    let mut files = Vec::new();
    let mut commit = String::new();
    let mut fields = fields(diff);
    while let Some(field) = fields.next() {
        // A colon for each parent, then each one's mode and the new one, the same for the blobs.
        let parents = field.bytes().take_while(|&byte| byte == b':').count();
        if parents == 0 {
            commit = field;
            continue;
        }
        let words: Vec<_> = field.split(' ').collect();
        let path = fields.next().unwrap_or_default();
        let is_a_file = words.get(parents).is_some_and(|mode| !["000000", "160000"].contains(mode));
        if is_a_file && let Some(blob) = words.get(2 * parents + 1) {
            files.push((commit.clone(), path, (*blob).into()));
        }
    }
    files
}

fn new_secrets(repo: &Repository, written: &[Written]) -> Result<Additions> {
    let mut scanner = repo.secrets.scanner();
    let mut found = Vec::new();
    let objects: Vec<_> = written.iter().map(|it| it.object.as_str()).collect();
    repo.stream_objects(&objects, &mut |position, chunk| match chunk {
        Some(chunk) => scanner.push(chunk),
        None => found.extend(scanner.finish().into_iter().map(|it| (&written[position], it))),
    })?;

    let mut additions = Vec::new();
    let mut search = Search { git: repo.git(), known: BTreeMap::new() };
    for (written, Occurrence { name, value, span }) in found {
        if !search.is_in_any(written.before, &value)? {
            let spot = written.path.as_ref().map_or(Spot::Message, |it| Spot::File(repo.mask(it)));
            let sighting = Sighting { span: Some(span), ..written.sighting(name, spot) };
            additions.push((written.commit.map(Into::into), Seen { sighting, value: Some(value) }));
        }
    }
    for written in written {
        let Some(path) = &written.path else { continue };
        scanner.push(path.as_bytes());
        for Occurrence { name, value, .. } in scanner.finish() {
            if !search.is_in_any(written.before, &value)?
                && !search.has_path(written.before, &value)?
            {
                let sighting = written.sighting(name, Spot::FileName(repo.mask(path)));
                additions.push((written.commit.map(Into::into), Seen { sighting, value: None }));
            }
        }
    }
    Ok(additions)
}

impl Written<'_> {
    fn sighting(&self, name: String, spot: Spot) -> Sighting {
        Sighting { name, spot, object: self.object.clone(), span: None, is_accepted: false }
    }
}

/// Looks for values in whole trees.
struct Search {
    git: Git,
    /// By the tree and the value.
    known: BTreeMap<(String, String), bool>,
}

impl Search {
    fn is_in_any(&mut self, trees: &[String], value: &str) -> Result<bool> {
        for tree in trees {
            let key = (tree.clone(), value.to_owned());
            let is_there = match self.known.get(&key) {
                Some(known) => *known,
                None => self.is_in(tree, value)?,
            };
            self.known.insert(key, is_there);
            if is_there {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_in(&self, tree: &str, value: &str) -> Result<bool> {
        // Git searches by the line. The value is no argument, since other users could see that.
        let line = value.lines().max_by_key(|line| line.len()).unwrap_or(value);
        let grep = self.git.run(&["grep", "--text", "-F", "-l", "-z", "-f", "-", tree, "--"]);
        let output = grep.input(line).capture()?;
        if output.finished.code() > Some(1) {
            let message = String::from_utf8_lossy(&output.stderr).trim().into();
            return Err(Error::Git { command: "grep".into(), message });
        }
        for file in fields(&output.stdout) {
            if line == value {
                return Ok(true);
            }
            let read = self.git.run(&["cat-file", "blob"]).arg(os_path(&file));
            if String::from_utf8_lossy(&read.head(LARGEST_FILE)?.0).contains(value) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether any of `trees` has a path with `value` in it.
    fn has_path(&self, trees: &[String], value: &str) -> Result<bool> {
        for tree in trees {
            let paths = self.git.run(&["ls-tree", "-r", "-z", "--name-only", tree]).bytes()?;
            if fields(&paths).any(|path| path.contains(value)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
