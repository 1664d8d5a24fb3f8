//! Opening a session with an agent of the Agent Client Protocol, without calling a model.

use std::io;
use std::time::Duration;

use loope_core::agent::launch::acp_arguments;
use loope_core::agent::{Decoded, Decoder, Errand};

use super::installed::Program;
use crate::error::Result;
use crate::process::{Flow, Watcher};
use crate::system::{Environment, now_ms};

/// Agents take up to 7 s to start on an idle machine, and `npx` may have to fetch one first.
const TIMEOUT: Duration = Duration::from_secs(60);

impl Program {
    /// How the agent introduces itself, or why it cannot work on `model`.
    pub(crate) fn shake_hands(&self, env: &Environment, model: Option<&str>) -> Result<Decoded> {
        let (job, folder) = self.job_apart(env, acp_arguments(self.dialect))?;
        let errand = Errand::handshake(&folder.path().to_string_lossy()).on_model(model);
        let mut watcher = Handshake(Decoder::conversing(errand, now_ms() / 1000));
        let job = job.args(&self.settings.args).converse(watcher.reply()).timeout(Some(TIMEOUT));
        let finished = env.supervisor.run(job, &mut watcher)?;
        Ok(watcher.0.finish(finished.code(), drop))
    }

    /// Why it cannot work on `model`, if that is so. A handshake that fails otherwise tells nothing.
    pub(crate) fn lacks_the_model(&self, env: &Environment, model: Option<&str>) -> Option<String> {
        let model = model.filter(|_| self.dialect.speaks_acp())?;
        let decoded = self.shake_hands(env, Some(model)).ok()?;
        let failure = decoded.result.err()?;
        decoded.failed_for_its_model.then_some(failure.message)
    }
}

struct Handshake(Decoder);

impl Watcher for Handshake {
    fn stdout(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        self.0.stdout(bytes, drop);
        Ok(if self.0.has_ended() { Flow::Stop } else { Flow::Continue })
    }

    fn stderr(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        self.0.stderr(bytes, drop);
        Ok(Flow::Continue)
    }

    fn reply(&mut self) -> Vec<u8> {
        self.0.take_input()
    }
}
