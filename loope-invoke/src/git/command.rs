//! The `git` program, run so that no hook, prompt or personal setting changes what it does.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use loope_core::host::exit_text;

use crate::error::{Error, RepositoryError, Result};
use crate::process::{Cancel, Captured, Ending, Flow, Job, ProcessError, Watcher};
use crate::system::Environment;

/// Long enough for the checkout of a very large repository, or a slow clone.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);
const LARGEST_OUTPUT: usize = 256 << 20;

const SETTINGS: &[&str] = &[
    "checkout.workers=0",
    "color.ui=false",
    "commit.gpgSign=false",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "diff.ignoreSubmodules=none",
    "diff.suppressBlankEmpty=false",
    "gc.autoDetach=false",
    "i18n.commitEncoding=UTF-8",
    "maintenance.auto=false",
    "status.branch=false",
    "status.showStash=false",
    "submodule.recurse=false",
];

const UNSET: &[&str] = &[
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OPTIONAL_LOCKS",
    "GIT_TRACE",
];

/// A place to run git in.
#[derive(Clone)]
pub(crate) struct Git {
    env: Environment,
    dir: PathBuf,
    /// With this, `dir` is the work tree, whatever has become of its `.git`.
    git_dir: Option<PathBuf>,
    index: Option<PathBuf>,
    /// Whether the index is written without its checksum, which takes much of the time.
    unsigned: bool,
    /// Where new objects go, if not into the repository.
    objects: Option<PathBuf>,
    settings: &'static [&'static str],
    /// The settings that keep the user's filters from running a workspace's files.
    filters: Vec<String>,
    /// Whether files outside the user's sparse checkout are checked out too.
    is_whole: bool,
    /// Ends its commands at once.
    cancel: Option<Cancel>,
}

impl Git {
    pub(crate) fn new(env: &Environment, dir: &Path) -> Self {
        Self {
            env: env.clone(),
            dir: dir.into(),
            git_dir: None,
            index: None,
            unsigned: false,
            objects: None,
            settings: SETTINGS,
            filters: Vec::new(),
            is_whole: false,
            cancel: None,
        }
    }

    /// Git in another folder, finding its repository from there.
    pub(crate) fn at(&self, dir: &Path) -> Self {
        Self::new(&self.env, dir)
    }

    pub(crate) fn with_git_dir(self, git_dir: &Path) -> Self {
        Self { git_dir: Some(git_dir.into()), ..self }
    }

    pub(crate) fn with_work_tree(self, dir: &Path) -> Self {
        Self { dir: dir.into(), ..self }
    }

    pub(super) fn with_filters(self, filters: Vec<String>) -> Self {
        Self { filters, ..self }
    }

    pub(crate) fn with_index(self, index: &Path) -> Self {
        Self { index: Some(index.into()), ..self }
    }

    /// For an index that is never handed to other tools, some of which insist on the checksum.
    pub(crate) fn with_scratch_index(self, index: &Path) -> Self {
        Self { unsigned: true, ..self.with_index(index) }
    }

    /// `objects` must borrow the repository's.
    pub(crate) fn with_objects(self, objects: &Path) -> Self {
        Self { objects: Some(objects.into()), ..self }
    }

    /// For asking what the user has configured, with none of Loope's settings over it.
    pub(crate) fn with_own_settings(self) -> Self {
        Self { settings: &[], ..self }
    }

    pub(crate) fn with_the_whole_tree(self) -> Self {
        Self { is_whole: true, ..self }
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// For work that can be dropped at any point.
    pub(crate) fn with_cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }

    /// Whether one of its commands may have failed only because it was told to end.
    pub(crate) fn is_interrupted(&self) -> bool {
        self.cancel.iter().chain(&self.env.interrupt).any(Cancel::is_cancelled)
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    pub(super) fn index(&self) -> Option<&Path> {
        self.index.as_deref()
    }

    /// The git folder that all of the repository's worktrees share.
    pub(super) fn common_dir(&self) -> Option<PathBuf> {
        let git_dir = self.git_dir.as_ref()?;
        let shared = std::fs::read_to_string(git_dir.join("commondir")).unwrap_or_default();
        Some(git_dir.join(shared.trim_end()))
    }

    pub(crate) fn run(&self, args: &[&str]) -> Command<'_> {
        let mut job = self.env.job("git", &self.dir).timeout(Some(TIMEOUT)).output_limit(u64::MAX);
        job = UNSET.iter().fold(job, Job::env_remove).interrupt(self.env.interrupt.clone());
        // A replacement could make one tree pass for another.
        job = job.envs([
            ("LC_ALL", "C"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
        ]);
        job = job.args(self.settings.iter().flat_map(|setting| ["-c", setting]));
        job = job.args(self.filters.iter().flat_map(|setting| ["-c", setting]));
        if let Some(git_dir) = &self.git_dir {
            job = job.env("GIT_DIR", git_dir).env("GIT_WORK_TREE", &self.dir);
        }
        if let Some(index) = &self.index {
            job = job.env("GIT_INDEX_FILE", index);
        }
        if let Some(objects) = &self.objects {
            job = job.env("GIT_OBJECT_DIRECTORY", objects);
        }
        if self.unsigned {
            job = job.args(["-c", "index.skipHash=true"]);
        }
        if self.is_whole {
            job = job.args(["-c", "core.sparseCheckout=false", "-c", "index.sparse=false"]);
        }
        if let Some(cancel) = &self.cancel {
            job = job.cancel(cancel);
        }
        let name = args.iter().find(|arg| !arg.starts_with('-') && !arg.contains('='));
        Command { git: self, name: name.unwrap_or(&"").to_string(), job: job.args(args) }
    }
}

pub(crate) struct Command<'a> {
    git: &'a Git,
    name: String,
    job: Job,
}

impl Command<'_> {
    fn map(self, change: impl FnOnce(Job) -> Job) -> Self {
        Self { job: change(self.job), ..self }
    }

    pub(crate) fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.map(|job| job.arg(arg))
    }

    pub(crate) fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.map(|job| job.args(args))
    }

    pub(crate) fn env(self, name: &str, value: impl Into<OsString>) -> Self {
        self.map(|job| job.env(name, value.into()))
    }

    pub(crate) fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.map(|job| job.stdin(bytes.into()))
    }

    /// Has the git folder stand in for the work tree.
    pub(super) fn away_from_the_files(self) -> Self {
        let Some(git_dir) = &self.git.git_dir else { return self };
        self.map(|job| job.dir(git_dir).env("GIT_WORK_TREE", git_dir))
    }

    pub(crate) fn timeout(self, timeout: Duration) -> Self {
        self.map(|job| job.timeout(Some(timeout)))
    }

    /// Lets `cancel` end the command at once. The others get a moment, since stopping needs them.
    pub(crate) fn cancel(self, cancel: &Cancel) -> Self {
        self.map(|job| job.cancel(cancel))
    }

    /// The output, whatever the exit code. A command that gets to none has given no answer.
    pub(crate) fn capture(self) -> Result<Captured> {
        let supervisor = &self.git.env.supervisor;
        let output = supervisor.capture(self.job, LARGEST_OUTPUT).map_err(not_installed)?;
        match output.finished.ending {
            Ending::Exited(_) => Ok(output),
            ending => Err(failure(self.name, ending, &output.stderr)),
        }
    }

    pub(crate) fn bytes(self) -> Result<Vec<u8>> {
        self.with_warnings().map(|(bytes, _)| bytes)
    }

    /// The output of a command that succeeds, and what it said beside that.
    pub(crate) fn with_warnings(self) -> Result<(Vec<u8>, String)> {
        let name = self.name.clone();
        let output = self.capture()?;
        match output.finished.success() {
            true => Ok((output.stdout, String::from_utf8_lossy(&output.stderr).into())),
            false => Err(failure(name, output.finished.ending, &output.stderr)),
        }
    }

    pub(crate) fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end().into())
    }

    pub(crate) fn done(self) -> Result<()> {
        self.bytes().map(drop)
    }

    /// The text of a command that answers "no" by failing.
    pub(crate) fn optional(self) -> Result<Option<String>> {
        let output = self.capture()?;
        let text = || String::from_utf8_lossy(&output.stdout).trim_end().into();
        Ok(output.finished.success().then(text))
    }

    /// Hands the output to `sink` as it comes, until that returns false.
    pub(crate) fn stream(self, sink: &mut dyn FnMut(&[u8]) -> io::Result<bool>) -> Result<()> {
        let mut watcher = Streaming { sink, stderr: Vec::new() };
        let finished =
            self.git.env.supervisor.run(self.job, &mut watcher).map_err(not_installed)?;
        match finished.ending {
            Ending::Exited(0) | Ending::Stopped => Ok(()),
            ending => Err(failure(self.name, ending, &watcher.stderr)),
        }
    }
}

struct Streaming<'a> {
    sink: &'a mut dyn FnMut(&[u8]) -> io::Result<bool>,
    stderr: Vec<u8>,
}

impl Watcher for Streaming<'_> {
    fn stdout(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        Ok(if (self.sink)(bytes)? { Flow::Continue } else { Flow::Stop })
    }

    fn stderr(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        self.stderr.extend(bytes.iter().take(4096usize.saturating_sub(self.stderr.len())));
        Ok(Flow::Continue)
    }
}

fn not_installed(error: ProcessError) -> Error {
    match error {
        ProcessError::CannotStart { source, .. } if source.kind() == io::ErrorKind::NotFound => {
            RepositoryError::GitMissing.into()
        }
        other => other.into(),
    }
}

fn failure(command: String, ending: Ending, stderr: &[u8]) -> Error {
    let said = String::from_utf8_lossy(stderr);
    let how = exit_text(ending.exit(), Some(TIMEOUT), None);
    match (ending, loope_core::text::tail(said.trim(), 2000)) {
        (Ending::Exited(_), "") => Error::Git { command, message: how },
        (Ending::Exited(_), said) => Error::Git { command, message: said.into() },
        _ => Error::GitUnfinished { command, how },
    }
}
