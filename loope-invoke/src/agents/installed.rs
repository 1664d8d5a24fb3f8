//! An agent's program as this machine has it: its folders, its sandbox and its login.

use std::path::{Path, PathBuf};
use std::time::Duration;

use loope_core::agent::Dialect;
use loope_core::agent::launch::{Unready, gemini_trusts, login_trial, sandbox_trial};
use loope_core::settings::AgentSettings;
use loope_core::workspace::caches::{Cache, tool_caches};

use super::around::{text_at, up_to_the_top};
use super::calling::Calling;
use crate::error::Result;
use crate::process::Captured;
use crate::system::Environment;

const TRIAL_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct Program {
    pub(crate) dialect: Dialect,
    /// The CLI whose login it is given in the sandbox.
    pub(crate) login: Dialect,
    pub(crate) path: PathBuf,
    /// The rest of a configured command, which comes before the dialect's arguments.
    pub(crate) leading: Vec<String>,
    pub(super) settings: AgentSettings,
}

impl Program {
    /// As the program will find it.
    pub(super) fn variable(&self, env: &Environment, name: &str) -> Option<String> {
        self.settings.env.get(name).cloned().or_else(|| env.var(name))
    }

    /// What an implementer in codex's sandbox needs to write, to use git and to add a dependency.
    pub(super) fn writable(&self, Calling { repo, site, .. }: &Calling) -> Vec<String> {
        let folders = up_to_the_top(&site.dir);
        let mut caches =
            tool_caches(&|name| self.variable(&repo.env, name), cfg!(target_os = "macos"));
        // A sandbox cannot make the folder that it is granted.
        caches.retain(|Cache { path: cache, file, .. }| {
            let is_used = folders.iter().any(|folder| folder.join(file).exists());
            Path::new(cache).is_dir() || is_used && std::fs::create_dir_all(cache).is_ok()
        });
        let caches = caches.into_iter().map(|cache| cache.path);
        caches.chain(site.writable.iter().skip(1).map(|it| it.to_string_lossy().into())).collect()
    }

    pub(super) fn trusts(&self, env: &Environment, checkout: &Path) -> bool {
        let variable = |name| self.variable(env, name);
        let usual = || {
            Some(variable("GEMINI_CLI_HOME").or(variable("HOME"))? + "/.gemini/trustedFolders.json")
        };
        let list = variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH").or_else(usual);
        variable("GEMINI_CLI_TRUST_WORKSPACE").is_none()
            && list
                .and_then(|list| text_at(list.as_ref()))
                .is_some_and(|it| gemini_trusts(&it, checkout))
    }

    /// Runs the program outside the project, whose files could configure it.
    fn trial(&self, env: &Environment, args: &[&str]) -> Result<Captured> {
        let apart = env.scratch()?;
        let job = env
            .job(&self.path, apart.path())
            .args(&self.leading)
            .args(args)
            .envs(&self.settings.env);
        let job = job.timeout(Some(TRIAL_TIMEOUT)).interrupt(env.interrupt.clone());
        Ok(env.supervisor.capture(job, 64 << 10)?)
    }

    /// Why it could run no command, if that is so. A trial that cannot be made tells nothing.
    pub(crate) fn lacks_its_sandbox(&self, env: &Environment) -> Option<Unready> {
        let args = sandbox_trial(self.dialect, &self.settings.args)?;
        let mut sound = env.sound_sandboxes.lock().ok()?;
        if sound.contains(&self.path) {
            return None;
        }
        let failed = self.trial(env, args).ok().filter(|trial| !trial.finished.success());
        let unready = failed
            .and_then(|it| Unready::after_sandbox_trial(&String::from_utf8_lossy(&it.stderr)));
        if unready.is_none() {
            sound.push(self.path.clone());
        }
        unready
    }

    pub(crate) fn lacks_a_login(&self, env: &Environment) -> Option<Unready> {
        let variable = |name| self.variable(env, name);
        let has_key = self.dialect.billed_key_variables().iter().any(|key| variable(key).is_some());
        let home = variable("CODEX_HOME").or_else(|| Some(variable("HOME")? + "/.codex"));
        let config = home.and_then(|home| text_at(&Path::new(&home).join("config.toml")));
        let config = config.unwrap_or_default() + &self.settings.args.concat();
        let trial = self.trial(env, login_trial(self.dialect, has_key, &config)?).ok()?;
        (trial.finished.code() == Some(1)).then_some(Unready::NotLoggedIn(self.dialect))
    }
}
