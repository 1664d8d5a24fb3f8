//! What the steps of one run or loop have in common.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use loope_core::run::Now;
use loope_core::settings::Settings;
use loope_core::{Progress, Usage};
use loope_store::dir::Dir;

use crate::controls::Controls;
use crate::process::{Cancel, Job};
use crate::project::Project;
use crate::world::now_ms;

const NOTIFY_TIMEOUT: Duration = Duration::from_secs(30);
/// How soon a request from `loope stop` is seen.
const STOP_CHECK: Duration = Duration::from_millis(200);

pub(crate) struct Session<'a> {
    pub(crate) project: &'a Project,
    pub(crate) controls: &'a Controls,
    pub(crate) settings: Settings,
    /// Follows the caller's, and can also be used alone.
    pub(crate) cancel: Cancel,
    warned: Mutex<HashSet<String>>,
}

/// Where a step's files go.
#[derive(Clone)]
pub(crate) struct Files {
    pub(crate) dir: Dir,
    /// Starts each file's name, where steps share a folder.
    pub(crate) prefix: String,
}

impl Files {
    pub(crate) fn new(dir: Dir) -> Self {
        Self { dir, prefix: String::new() }
    }

    pub(crate) fn name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// The same folder, with `more` added to the prefix.
    pub(crate) fn with_prefix(&self, more: &str) -> Self {
        Self { dir: self.dir.clone(), prefix: self.name(more) }
    }
}

impl<'a> Session<'a> {
    pub(crate) fn new(project: &'a Project, controls: &'a Controls, settings: Settings) -> Self {
        Self {
            project,
            controls,
            settings,
            cancel: controls.cancel.child(),
            warned: Mutex::default(),
        }
    }

    pub(crate) fn tell(&self, progress: Progress) {
        self.controls.tell(&progress);
    }

    pub(crate) fn now(&self) -> Now {
        let now = Now { ms: now_ms(), cancelled: self.cancel.is_cancelled(), ..Now::default() };
        self.controls.pooled(|pooled| pooled.shown_in(now.clone())).unwrap_or(now)
    }

    /// What is left under the nearer of this work's own cost cap and its batch's.
    pub(crate) fn cost_left(&self, spent: &Usage) -> Option<f64> {
        let shared = self.controls.pooled(|pooled| pooled.caps.cost_left(&pooled.spent)).flatten();
        self.settings.caps().cost_left(spent).into_iter().chain(shared).reduce(f64::min)
    }

    pub(crate) fn notice(&self, text: impl AsRef<str>) {
        self.tell(Progress::Notice(self.project.mask(text.as_ref())));
    }

    pub(crate) fn warn(&self, text: impl AsRef<str>) {
        self.tell(Progress::Warning(self.project.mask(text.as_ref())));
    }

    pub(crate) fn warn_once(&self, text: String) {
        if self.warned.lock().is_ok_and(|mut warned| warned.insert(text.clone())) {
            self.warn(text);
        }
    }

    /// A step's process. Its label is how `approve` knows that it is called from inside one.
    pub(crate) fn job(&self, program: impl AsRef<OsStr>, dir: &Path) -> Job {
        let job =
            self.project.world.job(program, dir).idle_timeout(self.settings.silence_timeout());
        job.cancel(&self.cancel).label(self.project.step_label())
    }

    /// Does `work`, and cancels it if `asked` comes true meanwhile.
    pub(crate) fn stoppable<T>(
        &self,
        asked: impl Fn() -> bool + Send,
        work: impl FnOnce() -> T,
    ) -> T {
        struct Finished(Cancel);
        impl Drop for Finished {
            fn drop(&mut self) {
                self.0.cancel();
            }
        }
        std::thread::scope(|scope| {
            let finished = Finished(Cancel::new());
            let (done, cancel) = (finished.0.clone(), &self.cancel);
            scope.spawn(move || {
                while !done.wait(STOP_CHECK) {
                    if asked() {
                        return cancel.cancel();
                    }
                }
            });
            work()
        })
    }

    /// Tells the user's `notify` command. Its failure is only a warning.
    pub(crate) fn notify(&self, event: &serde_json::Value) {
        let Some(command) = self.project.user.notify.as_ref().filter(|_| !self.settings.dry_run)
        else {
            return;
        };
        let job = self.project.world.job("sh", self.project.root()).args(["-c", command]);
        let job = job.stdin(format!("{event}\n").into_bytes()).timeout(Some(NOTIFY_TIMEOUT));
        match self.project.world.supervisor.capture(job, 1 << 20) {
            Ok(output) if output.finished.success() => {}
            Ok(output) => {
                let ending =
                    crate::shell::ending_text(output.finished.ending, Some(NOTIFY_TIMEOUT), None);
                let said =
                    loope_core::text::one_line(&String::from_utf8_lossy(&output.stderr), 200);
                self.warn(format!("the notify command failed ({ending}) {said}"));
            }
            Err(error) => self.warn(format!("the notify command failed: {error}")),
        }
    }
}
