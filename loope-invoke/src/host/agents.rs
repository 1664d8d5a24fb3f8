//! Calling agents, each on a thread of its own when there are several.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use loope_core::Progress;
use loope_core::agent::{AgentEvent, AgentRef, Decoded, Failure, FailureKind};
use loope_core::host::{Agents, Call, Called, Files, Finished, Profile};
use loope_core::project::Surroundings;
use loope_store::dir::Dir;
use loope_store::steps::StepFiles;

use super::real::RealHost;
use crate::agents::{self, Callee, Calling, Stub};
use crate::error::Result;
use crate::session::Session;
use crate::system::Site;

impl Agents for RealHost<'_> {
    fn profile(&self, agent: &AgentRef) -> Profile {
        self.session.profile(agent)
    }

    fn call(&mut self, site: &Site, calls: &[Call], finished: Finished<Self>) -> Result<()> {
        let session = self.session;
        let mut pending = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            let files = self.owner.step_files(&call.files)?;
            let handouts = self.handouts(&files)?;
            pending.push(PendingCall { session, site, call, index, files, handouts });
        }
        if calls.len() == 1 {
            return finished(self, 0, pending.remove(0).make()?);
        }
        let (sender, results) = mpsc::channel();
        std::thread::scope(|scope| {
            for call in pending {
                let sender = sender.clone();
                scope.spawn(move || {
                    // The receiver is gone only after an error, which has cancelled this call.
                    let _ = sender.send((call.index, call.make()));
                });
            }
            drop(sender);
            let all = results.iter().try_for_each(|(index, called)| finished(self, index, called?));
            all.inspect_err(|_| session.cancel.cancel())
        })
    }

    fn transcript(&mut self, agent: &AgentRef, files: &Files) -> Result<Decoded> {
        let dialect = Agents::profile(self, agent).dialect;
        agents::replay(dialect, &self.session.repo.secrets, &self.owner.step_files(files)?)
    }
}

/// A call whose folders exist.
struct PendingCall<'a> {
    session: &'a Session<'a>,
    site: &'a Site,
    call: &'a Call,
    /// Its place among the calls that are made side by side.
    index: usize,
    files: StepFiles,
    handouts: Dir,
}

impl PendingCall<'_> {
    fn make(self) -> Result<Called> {
        let Self { session, site, call, index, files, handouts } = self;
        let callee = match callee(session, &call.agent) {
            Ok(callee) => callee,
            Err(error) => {
                return Ok(Called::refused(Failure::new(FailureKind::Other, error.to_string())));
            }
        };
        let checkout_paths = session.repo.spellings();
        let named_the_checkout = AtomicBool::new(false);
        let tell = |progress: Progress| {
            if let Progress::Agent { event: AgentEvent::ToolCall { detail, .. }, .. } = &progress
                && checkout_paths.iter().any(|path| detail.contains(path))
            {
                named_the_checkout.store(true, Ordering::Relaxed);
            }
            session.tell(progress);
        };
        let called = callee.call(&Calling {
            call,
            repo: session.repo,
            site,
            files,
            scratch: handouts,
            settings: &session.settings,
            cancel: &session.cancel,
            sandbox: session.sandbox(),
            seat: index,
            job: &|program| session.job(program, site),
            tell: &tell,
        })?;
        Ok(Called { named_the_checkout: named_the_checkout.into_inner(), ..called })
    }
}

fn callee(session: &Session, agent: &AgentRef) -> Result<Callee> {
    if session.settings.dry_run {
        return Ok(Callee::InProcess(Arc::new(Stub)));
    }
    session.agents().find(agent.name())
}
