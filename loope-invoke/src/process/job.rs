//! What to run, and within which bounds.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use loope_core::sandbox::Access;

use super::Cancel;

const DEFAULT_OUTPUT_LIMIT: u64 = 1 << 30;

/// A program to run, with its input and its bounds.
#[derive(Clone)]
#[must_use]
pub struct Job {
    pub(super) program: OsString,
    pub(super) args: Vec<OsString>,
    pub(super) dir: Option<PathBuf>,
    pub(super) inherits_env: bool,
    /// `None` removes a variable.
    pub(super) env: BTreeMap<OsString, Option<OsString>>,
    pub(super) stdin: Option<Vec<u8>>,
    pub(super) converses: bool,
    pub(super) timeout: Option<Duration>,
    pub(super) idle_timeout: Option<Duration>,
    pub(super) output_limit: u64,
    pub(super) cancel: Cancel,
    pub(super) interrupt: Option<Cancel>,
    pub(super) label: Option<String>,
    pub(super) access: Option<Access>,
}

impl Job {
    /// A job with this process's environment and folder, no input and no timeout.
    ///
    /// A name without a `/` is looked up on the job's own `PATH`. A relative path starts from the
    /// job's folder.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            program: program.as_ref().to_owned(),
            args: Vec::new(),
            dir: None,
            inherits_env: true,
            env: BTreeMap::new(),
            stdin: None,
            converses: false,
            timeout: None,
            idle_timeout: None,
            output_limit: DEFAULT_OUTPUT_LIMIT,
            cancel: Cancel::new(),
            interrupt: None,
            label: None,
            access: None,
        }
    }

    /// Adds an argument.
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().to_owned());
        self
    }

    /// Adds arguments.
    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        args.into_iter().fold(self, Self::arg)
    }

    /// Sets the working folder.
    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dir = Some(dir.as_ref().to_owned());
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().to_owned(), Some(value.as_ref().to_owned()));
        self
    }

    /// Sets environment variables.
    pub fn envs(
        self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        variables.into_iter().fold(self, |job, (name, value)| job.env(name, value))
    }

    /// Removes an environment variable.
    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().to_owned(), None);
        self
    }

    /// Removes every variable, inherited or set so far. The supervisor still sets `LOOPE_JOBS`.
    pub fn env_clear(mut self) -> Self {
        self.inherits_env = false;
        self.env.clear();
        self
    }

    /// Gives the program these bytes, then the end of input. It need not read them.
    pub fn stdin(mut self, bytes: Vec<u8>) -> Self {
        self.stdin = Some(bytes);
        self
    }

    /// Gives the program these bytes, and then each [`Watcher::reply`](super::Watcher::reply). Its
    /// input ends only when the job is being stopped.
    pub fn converse(mut self, opening: Vec<u8>) -> Self {
        self.converses = true;
        self.stdin(opening)
    }

    /// Bounds the whole job: writing its input, reading its output and waiting for its exit.
    pub fn timeout(mut self, timeout: Option<Duration>) -> Self {
        self.timeout = timeout;
        self
    }

    /// Bounds the time for which both output streams may be silent.
    pub fn idle_timeout(mut self, timeout: Option<Duration>) -> Self {
        self.idle_timeout = timeout;
        self
    }

    /// Bounds both output streams together. The default is 1 GiB.
    pub fn output_limit(mut self, bytes: u64) -> Self {
        self.output_limit = bytes;
        self
    }

    /// Ends the job when `cancel` is used. If it has been used already, nothing is started.
    pub fn cancel(mut self, cancel: &Cancel) -> Self {
        self.cancel = cancel.clone();
        self
    }

    /// For a job that stopping needs too: after `interrupt`, it still has a few seconds.
    pub(crate) fn interrupt(mut self, interrupt: Option<Cancel>) -> Self {
        self.interrupt = interrupt;
        self
    }

    /// Names the job to its processes, through [`enclosing_labels`](super::enclosing_labels).
    /// Other users of the machine can see the label.
    #[doc(hidden)]
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    /// Holds the program and all that it starts to `access`. If that cannot be done, it does not start.
    pub(crate) fn confine(mut self, access: Access) -> Self {
        self.access = Some(access);
        self
    }

    pub(super) fn name(&self) -> String {
        self.program.to_string_lossy().into_owned()
    }
}

/// Leaves out the environment and the input, which may hold secrets.
impl fmt::Debug for Job {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Job")
            .field("program", &self.program)
            .field("args", &self.args)
            .field("dir", &self.dir)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
