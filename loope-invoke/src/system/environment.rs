//! The variables and the supervisor: what every child is started with.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use loope_core::project::forget_the_caller;
use loope_store::StoreError;
use tempfile::TempDir;

use crate::process::{Cancel, Job, Supervisor};

/// Variables that would point a child's git at another repository than the one that it is in.
const GIT_LOCATION: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

#[derive(Clone)]
pub(crate) struct Environment {
    pub(crate) supervisor: Supervisor,
    /// What stops the run, loop or batch that this is for.
    pub(crate) interrupt: Option<Cancel>,
    /// The agents' programs whose sandbox has been tried, and starts.
    pub(crate) sound_sandboxes: Arc<Mutex<Vec<PathBuf>>>,
    /// Set once Loope's own sandbox has been proven.
    pub(crate) has_sandbox: Arc<OnceLock<()>>,
    variables: Arc<BTreeMap<OsString, OsString>>,
}

impl Environment {
    pub(crate) fn new(supervisor: Supervisor, mut variables: BTreeMap<OsString, OsString>) -> Self {
        for name in GIT_LOCATION {
            variables.remove(OsStr::new(name));
        }
        forget_the_caller(&mut variables);
        Self {
            supervisor,
            interrupt: None,
            sound_sandboxes: Arc::default(),
            has_sandbox: Arc::default(),
            variables: Arc::new(variables),
        }
    }

    /// A variable that is set and not empty.
    pub(crate) fn var(&self, name: &str) -> Option<String> {
        let value = self.variables.get(OsStr::new(name))?;
        (!value.is_empty()).then(|| value.to_string_lossy().into_owned())
    }

    pub(crate) fn vars(&self) -> impl Iterator<Item = (String, String)> {
        let text = |text: &OsString| text.to_string_lossy().into_owned();
        self.variables.iter().map(move |(name, value)| (text(name), text(value)))
    }

    /// `$XDG_<KIND>_HOME/loope`, or `~/.<kind>/loope`.
    pub(crate) fn user_folder(&self, kind: &str) -> Option<PathBuf> {
        let named = self.var(&format!("XDG_{}_HOME", kind.to_uppercase())).map(PathBuf::from);
        let usual = || Some(Path::new(&self.var("HOME")?).join(format!(".{kind}")));
        Some(named.filter(|path| path.is_absolute()).or_else(usual)?.join("loope"))
    }

    /// `$TMPDIR`, or `/tmp`. The caller of a detached run may remove its own when it ends, so this
    /// looks each time.
    pub(crate) fn temp_dir(&self) -> PathBuf {
        let named = self.variables.get(OsStr::new("TMPDIR")).map(PathBuf::from);
        named.filter(|folder| folder.is_dir()).unwrap_or("/tmp".into())
    }

    /// A folder in [`temp_dir`](Self::temp_dir) that is removed when it is dropped.
    pub(crate) fn scratch(&self) -> Result<TempDir, StoreError> {
        let outer = self.temp_dir();
        tempfile::tempdir_in(&outer).map_err(|error| StoreError::io(&outer, error))
    }

    /// `path` made absolute, with a leading `~/` read as the home folder.
    pub(crate) fn absolute(&self, path: &str) -> PathBuf {
        let in_home = path.strip_prefix("~/").zip(self.var("HOME"));
        let path = in_home.map_or(path.into(), |(rest, home)| Path::new(&home).join(rest));
        std::path::absolute(&path).unwrap_or(path)
    }

    /// Where a program is. The path is absolute, so that no workspace can put another in its place.
    pub(crate) fn find_program(&self, program: &str) -> Option<PathBuf> {
        let runnable = |path: &PathBuf| {
            path.metadata()
                .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        };
        if program.contains('/') {
            return Some(self.absolute(program)).filter(runnable);
        }
        let folders = std::env::split_paths(self.variables.get(OsStr::new("PATH"))?);
        folders
            .filter(|folder| folder.is_absolute())
            .map(|folder| folder.join(program))
            .find(runnable)
    }

    pub(crate) fn job(&self, program: impl AsRef<OsStr>, dir: &Path) -> Job {
        let job =
            Job::new(program).dir(dir).env_clear().envs(self.variables.iter()).env("PWD", dir);
        if self.var("TMPDIR").is_some() { job.env("TMPDIR", self.temp_dir()) } else { job }
    }
}
