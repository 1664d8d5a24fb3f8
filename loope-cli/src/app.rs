//! What every command starts from.

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use loope_invoke::Project;
use loope_invoke::process::Supervisor;
use loope_invoke::text::shell_quote;

use crate::detach::Starter;
use crate::failure::{Failure, Result};
use crate::terminal::{BAD, COMMAND, Line, Page, Stream};

pub(crate) struct App {
    pub(crate) supervisor: Supervisor,
    workdir: Option<PathBuf>,
    project: OnceCell<Project>,
    is_without_the_sandbox: Cell<bool>,
    /// Only a worker has one.
    starter: Option<Arc<Starter>>,
    parts_once_begun: Cell<bool>,
}

impl App {
    pub(crate) fn new(supervisor: Supervisor, workdir: Option<PathBuf>) -> Self {
        Self {
            supervisor,
            workdir,
            project: OnceCell::new(),
            is_without_the_sandbox: Cell::new(false),
            starter: None,
            parts_once_begun: Cell::new(false),
        }
    }

    /// The same program at work in another project, which is open already.
    pub(crate) fn in_project(&self, project: Project) -> Self {
        let workdir = Some(project.root().into());
        Self { project: project.into(), ..Self::new(self.supervisor.clone(), workdir) }
    }

    /// Has the project opened as with `LOOPE_SANDBOX=false`.
    pub(crate) fn go_without_the_sandbox(&self) {
        self.is_without_the_sandbox.set(true);
    }

    /// Makes this process a [worker](crate::detach).
    pub(crate) fn work_for_its_starter(&mut self) -> Result<()> {
        let failed =
            |error| Failure::new(format!("cannot hear the process that started this: {error}"));
        self.starter = Some(Arc::new(Starter::on_stdin().map_err(failed)?));
        Ok(())
    }

    pub(crate) fn starter(&self) -> Option<&Starter> {
        self.starter.as_deref()
    }

    /// Has a worker part from its starter once the work has begun.
    pub(crate) fn part_once_begun(&self) {
        self.parts_once_begun.set(true);
    }

    /// The starter, if this is a worker that is to part from it.
    pub(crate) fn starter_to_part_from(&self) -> Option<Arc<Starter>> {
        self.starter.clone().filter(|_| self.parts_once_begun.get())
    }

    /// The project, opened on first use.
    pub(crate) fn project(&self) -> Result<&Project> {
        if let Some(project) = self.project.get() {
            return Ok(project);
        }
        let dir = self.workdir.as_deref().unwrap_or(Path::new("."));
        let off =
            self.is_without_the_sandbox.get().then(|| ("LOOPE_SANDBOX".into(), "false".into()));
        let builder = Project::builder(dir).environment(std::env::vars_os().chain(off));
        let project = builder.supervisor(self.supervisor.clone()).open()?;
        Ok(self.project.get_or_init(|| project))
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        self.project.get().map_or_else(|| text.into(), |project| project.mask(text))
    }

    pub(crate) fn report(&self, failure: &Failure) -> ExitCode {
        let masked = Failure {
            cause: self.mask(&failure.cause),
            remedy: failure.remedy.as_deref().map(|remedy| self.mask(remedy)),
            ..*failure
        };
        let mut page = Page::new(Stream::Err);
        page.item(Line::new().styled(BAD.bold(), "error: "), &masked.cause);
        if let Some(remedy) = &masked.remedy {
            page.item(Line::new().styled(COMMAND.bold(), " hint: "), remedy);
        }
        page.print();
        if let Some(starter) = self.starter() {
            starter.tell_of(masked);
        }
        failure.exit_code()
    }

    /// A `loope` command that works when it is typed where this one was.
    pub(crate) fn command(&self, args: &str) -> String {
        format!("loope {args}{}", self.folder_flag("--workdir"))
    }

    /// The same for a `git` command.
    pub(crate) fn git_command(&self, args: &str) -> String {
        format!("git{} {args}", self.folder_flag("-C"))
    }

    fn folder_flag(&self, flag: &str) -> String {
        let quoted = self.workdir.as_ref().map(|dir| shell_quote(&dir.to_string_lossy()));
        quoted.map(|dir| format!(" {flag} {dir}")).unwrap_or_default()
    }
}

/// `path` from the current folder, if it is inside it.
pub(crate) fn short_path(path: &Path) -> String {
    let inside = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    inside.filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(path).display().to_string()
}
