//! Opening a session with an agent of the Agent Client Protocol, without calling a model.

use std::io;
use std::time::Duration;

use loope_core::agent::launch::acp_arguments;
use loope_core::agent::{Decoded, Decoder, Errand};
use loope_core::sandbox::Occupant;

use super::installed::Program;
use crate::error::Result;
use crate::process::{Flow, Watcher};
use crate::sandbox::Sandbox;
use crate::system::{Environment, Site, now_ms};

/// Agents take up to 7 s to start on an idle machine, and `npx` may have to fetch one first.
const TIMEOUT: Duration = Duration::from_secs(60);

impl Program {
    /// How the agent introduces itself, or why it cannot work on `model`. In a `sandbox`, it has
    /// only the login that a step would have.
    pub(crate) fn shake_hands(
        &self,
        env: &Environment,
        site: &Site,
        sandbox: Option<Sandbox>,
        model: Option<&str>,
    ) -> Result<Decoded> {
        let occupant = Occupant::Implementer(self.login);
        let cell = sandbox.map(|it| it.cell(occupant, (site, 0), &self.settings.env, None));
        let cell = cell.transpose()?;

        let errand = Errand::handshake(&site.dir.to_string_lossy()).on_model(model);
        let mut watcher = Handshake(Decoder::conversing(errand, now_ms() / 1000));
        let job = cell.iter().fold(env.job(&self.path, &site.dir), |job, cell| cell.house(job));
        let job = (job.args(&self.leading).args(acp_arguments(self.dialect)))
            .args(&self.settings.args)
            .envs(&self.settings.env)
            .converse(watcher.reply())
            .timeout(Some(TIMEOUT))
            .interrupt(env.interrupt.clone());
        let finished = match &cell {
            Some(cell) => {
                cell.keeping_logins(|| env.supervisor.run(cell.confine(job), &mut watcher)).0
            }
            None => env.supervisor.run(job, &mut watcher),
        };
        Ok(watcher.0.finish(finished?.code(), drop))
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
