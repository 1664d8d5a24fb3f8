use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use loope_core::Progress;
use loope_core::host::Now;
use loope_core::run::{Event, Shared};

use crate::agents::{Agent, Supplied};
use crate::process::Cancel;

type Observer = Arc<dyn Fn(&Progress) + Send + Sync>;
type OnceBegun = Arc<dyn Fn(&str) + Send + Sync>;

/// How a caller watches, stops and extends the work that it starts.
#[derive(Clone, Default)]
pub struct Controls {
    pub(crate) cancel: Cancel,
    observers: Vec<Observer>,
    once_begun: Option<OnceBegun>,
    pub(crate) agents: BTreeMap<String, Supplied>,
    pub(crate) skips_the_push_hook: bool,
    /// Those of a batch, and then those of a set of candidates.
    shared: Vec<Arc<Mutex<Shared>>>,
}

// An agent's command may hold a secret.
impl fmt::Debug for Controls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Controls")
            .field("cancel", &self.cancel)
            .field("agents", &self.agents.keys())
            .finish_non_exhaustive()
    }
}

impl Controls {
    /// Lets `cancel` stop the work cleanly, from any thread.
    #[must_use]
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Calls `observer` with everything that happens. It may be called from several threads, and
    /// should return quickly.
    #[must_use]
    pub fn observe(mut self, observer: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        self.observers.push(Arc::new(observer));
        self
    }

    /// Calls `hook` with the id of the run or the batch once a run has its journal, and before it
    /// takes a step. Other processes can watch and stop the work by then. Work that has several
    /// runs calls it for each.
    #[doc(hidden)]
    #[must_use]
    pub fn once_begun(self, hook: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { once_begun: Some(Arc::new(hook)), ..self }
    }

    /// Makes `name` an agent that runs inside this process.
    #[must_use]
    pub fn agent(mut self, name: &str, agent: impl Agent + 'static) -> Self {
        self.agents.insert(name.to_lowercase(), Supplied::InProcess(Arc::new(agent)));
        self
    }

    /// Makes `name` a command that takes the prompt on stdin and answers on stdout.
    #[must_use]
    pub fn command_agent(mut self, name: &str, command: Vec<String>) -> Self {
        self.agents.insert(name.to_lowercase(), Supplied::Command(command));
        self
    }

    /// Pushes without the user's `pre-push` hook, as `git push --no-verify` does. A secret that
    /// nobody has accepted is refused all the same.
    #[must_use]
    pub fn no_verify(self, skips_the_push_hook: bool) -> Self {
        Self { skips_the_push_hook, ..self }
    }

    /// Makes the work also share these caps and waits.
    pub(crate) fn sharing(mut self, shared: &Arc<Mutex<Shared>>) -> Self {
        self.shared.push(shared.clone());
        self
    }

    fn shared(&self) -> impl Iterator<Item = MutexGuard<'_, Shared>> {
        self.shared.iter().map(|shared| shared.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Counts an entry of a journal toward the shared caps and waits.
    pub(crate) fn see(&self, event: &Event) {
        self.shared().for_each(|mut shared| shared.see(event));
    }

    /// `now`, with the shared caps and waits in it.
    pub(crate) fn shown_in(&self, now: Now) -> Now {
        self.shared().fold(now, |now, shared| shared.shown_in(now))
    }

    pub(crate) fn unobserved(self) -> Self {
        Self { observers: Vec::new(), ..self }
    }

    pub(crate) fn has_begun(&self, id: &str) {
        if let Some(hook) = &self.once_begun {
            hook(id);
        }
    }

    pub(crate) fn tell(&self, progress: &Progress) {
        self.observers.iter().for_each(|observer| observer(progress));
    }
}
