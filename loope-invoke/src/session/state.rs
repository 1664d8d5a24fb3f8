use std::collections::HashSet;
use std::ffi::OsStr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use loope_core::Progress;
use loope_core::host::Now;
use loope_core::settings::Settings;
use loope_core::workspace::push_guard;

use super::controls::Controls;
use crate::agents::Agents;
use crate::config::Config;
use crate::git::Repository;
use crate::process::{Cancel, Job};
use crate::sandbox::{Homes, Sandbox};
use crate::secrets::read_copies;
use crate::system::{Site, now_ms};

/// How soon a request from `loope stop` is seen.
const STOP_CHECK: Duration = Duration::from_millis(200);

pub(crate) struct Session<'a> {
    pub(crate) repo: &'a Repository,
    pub(crate) config: &'a Config,
    pub(crate) controls: &'a Controls,
    pub(crate) settings: Settings,
    /// Follows the caller's, and can also be used alone.
    pub(crate) cancel: Cancel,
    warned: Arc<Mutex<HashSet<String>>>,
    homes: Arc<Homes>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        repo: &'a Repository,
        config: &'a Config,
        controls: &'a Controls,
        settings: Settings,
    ) -> Self {
        read_copies(repo, &settings);
        repo.learn_secrets();
        let cancel = repo.env.interrupt.clone().unwrap_or_else(|| controls.cancel.child());
        Self {
            repo,
            config,
            controls,
            settings,
            cancel,
            warned: Arc::default(),
            homes: Arc::default(),
        }
    }

    /// The same session, for work that can be cancelled while the rest goes on.
    pub(crate) fn that_can_end_alone(&self) -> Self {
        Self {
            settings: self.settings.clone(),
            cancel: self.cancel.child(),
            warned: Arc::clone(&self.warned),
            homes: Arc::clone(&self.homes),
            ..*self
        }
    }

    pub(crate) fn agents(&self) -> Agents<'a> {
        let (env, user) = (&self.repo.env, &self.config.user.settings);
        Agents { env, user, supplied: &self.controls.agents }
    }

    /// `None` if steps are not confined.
    pub(crate) fn sandbox(&self) -> Option<Sandbox<'_>> {
        let Self { repo, config, settings, homes, .. } = self;
        settings.sandbox.then_some(Sandbox { repo, user: &config.user, settings, homes })
    }

    pub(crate) fn now(&self) -> Now {
        let now = Now { ms: now_ms(), cancelled: self.cancel.is_cancelled(), ..Now::default() };
        self.controls.shown_in(now)
    }

    pub(crate) fn tell(&self, mut progress: Progress) {
        if let Progress::Notice(text) | Progress::Warning(text) = &mut progress {
            *text = self.repo.mask(text);
        }
        self.controls.tell(&progress);
    }

    pub(crate) fn notice(&self, text: impl Into<String>) {
        self.tell(Progress::Notice(text.into()));
    }

    pub(crate) fn warn(&self, text: impl Into<String>) {
        self.tell(Progress::Warning(text.into()));
    }

    pub(crate) fn warn_once(&self, text: String) {
        if self.warned.lock().is_ok_and(|mut warned| warned.insert(text.clone())) {
            self.warn(text);
        }
    }

    /// A step's process. Its label is how `approve` knows that it is called from inside one.
    pub(crate) fn job(&self, program: impl AsRef<OsStr>, site: &Site) -> Job {
        let env = &self.repo.env;
        let mut job = env.job(program, &site.dir).envs(site.variables.iter().cloned());
        if !site.push_guard.is_empty() {
            let earlier = env.var(push_guard::VARIABLE);
            job = job.env(
                push_guard::VARIABLE,
                push_guard::variable(earlier.as_deref(), &site.push_guard),
            );
        }
        let job = job.idle_timeout(self.settings.silence_timeout());
        job.cancel(&self.cancel).label(self.repo.step_label())
    }

    /// Does `work`, and cancels it if `asked` comes true meanwhile.
    pub(crate) fn stoppable<T>(
        &self,
        asked: impl Fn() -> bool + Send,
        work: impl FnOnce() -> T,
    ) -> T {
        let (done, cancel) = (&Cancel::new(), &self.cancel);
        let watch = move || {
            while !done.wait(STOP_CHECK) {
                if asked() {
                    return cancel.cancel();
                }
            }
        };
        done.until(watch, work)
    }
}
