//! Finding an agent and calling it once.

mod in_process;
mod program;
mod recording;
mod stub;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use loope_core::Role;
use loope_core::agent::{AgentRef, Decoded, Dialect, Failure, FailureKind};
use loope_core::answer::Answer;
use loope_core::ledger::price_for;
use loope_core::run::{Answered, Outcome, Report};
use loope_core::settings::AgentSettings;
use loope_store::dir::Dir;

pub use in_process::{Agent, Turn};
pub(crate) use program::replay;

use crate::controls::{Controls, Supplied};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::session::{Files, Session};

/// One call of an agent.
pub(crate) struct Call {
    pub(crate) step: u32,
    pub(crate) role: Role,
    pub(crate) agent: AgentRef,
    pub(crate) wants_verdict: bool,
    pub(crate) prompt: String,
    pub(crate) dir: PathBuf,
    pub(crate) files: Files,
    /// For the agent's policy files and isolated home.
    pub(crate) scratch: Dir,
    pub(crate) cost_cap: Option<f64>,
}

pub(crate) enum Callee {
    InProcess(Arc<dyn Agent>),
    Program(Program),
}

pub(crate) struct Program {
    pub(crate) dialect: Dialect,
    pub(crate) path: PathBuf,
    /// The rest of a configured command, which comes before the dialect's arguments.
    pub(crate) leading: Vec<String>,
    settings: AgentSettings,
}

impl Project {
    fn program_variable(name: &str) -> String {
        format!("LOOPE_{}_BIN", name.to_uppercase().replace(['-', '.'], "_"))
    }

    /// Whether an agent is installed, or named so that no other may stand in for it.
    pub(crate) fn is_usable(&self, name: &str, controls: &Controls) -> bool {
        let configured = self.user.agents.get(name).is_some_and(|agent| !agent.command.is_empty());
        configured
            || self.world.var(&Self::program_variable(name)).is_some()
            || self.callee(name, controls).is_ok()
    }

    /// A plan or a dry run needs no agent to be installed, but a name must mean one.
    pub(crate) fn refuse_unknown_agent(&self, name: &str, controls: &Controls) -> Result<()> {
        match Dialect::named(name).is_some() || self.is_usable(name, controls) {
            true => Ok(()),
            false => self.callee(name, controls).map(drop),
        }
    }

    pub(crate) fn callee(&self, name: &str, controls: &Controls) -> Result<Callee> {
        let mut settings = self.user.agents.get(name).cloned().unwrap_or_default();
        let built_in = match controls.agents.get(name) {
            Some(Supplied::InProcess(agent)) => return Ok(Callee::InProcess(agent.clone())),
            Some(Supplied::Command(command)) => {
                settings.command = command.clone();
                None
            }
            None => Dialect::named(name),
        };
        let variable = Self::program_variable(name);
        let named = self.world.var(&variable).or(settings.command.first().cloned());
        let Some(program) = named.or(built_in.map(|_| name.into())) else {
            let known =
                Dialect::BUILT_IN.into_iter().chain(self.user.agents.keys().map(String::as_str));
            let remedy = match loope_core::text::nearest(name, known) {
                Some(nearest) if nearest != name => format!("did you mean `{nearest}`?"),
                _ => format!(
                    "use {}, or give [agents.{name}] a `command` in ~/.config/loope/config.toml",
                    Dialect::BUILT_IN.join(", ")
                ),
            };
            return Err(Error::usage(format!("there is no agent called `{name}`"), remedy));
        };
        let path = self.world.find_program(&program).ok_or_else(|| {
            let install = built_in
                .map_or("install it".into(), |d| format!("install it ({})", d.install_hint()));
            let problem =
                format!("the agent {name} is not installed: there is no program `{program}`");
            Error::usage(problem, format!("{install}, set {variable}, or choose another agent"))
        })?;
        let leading = settings.command.iter().skip(1).cloned().collect();
        Ok(Callee::Program(Program {
            dialect: built_in.unwrap_or(Dialect::Plain),
            path,
            leading,
            settings,
        }))
    }
}

impl Session<'_> {
    pub(crate) fn dialect(&self, agent: &AgentRef) -> Dialect {
        let supplied = self.settings.dry_run || self.controls.agents.contains_key(agent.name());
        Dialect::named(agent.name()).filter(|_| !supplied).unwrap_or(Dialect::Plain)
    }

    pub(crate) fn context_window(&self, agent: &AgentRef) -> u64 {
        let configured = self.project.user.agents.get(agent.name()).and_then(|a| a.context_window);
        configured.unwrap_or_else(|| self.dialect(agent).context_window())
    }

    /// Says, before the first call, what the calls may cost that the user might not expect.
    pub(crate) fn announce_billing(&self, agents: &[AgentRef]) {
        let mut told = Vec::new();
        for agent in agents.iter().filter(|_| !self.settings.dry_run) {
            let (name, dialect) = (agent.name(), self.dialect(agent));
            let configured = self.project.user.agents.get(name);
            let is_set = |key: &&&str| {
                self.project.world.var(key).is_some()
                    || configured.is_some_and(|a| a.env.contains_key(**key))
            };
            if let Some(key) = dialect.billed_key_variables().iter().find(is_set)
                && !told.contains(&name)
            {
                self.warn(format!("{key} is set, so {name}'s calls may be billed to that API key"));
                told.push(name);
            }
            let priced =
                dialect.reports_cost() || price_for(agent, &self.settings.prices).is_some();
            if self.cost_left(&Default::default()).is_some() && !priced {
                self.warn(format!(
                    "the cost cap cannot see what {agent} costs, which is unknown; give \
                     [prices.{name}] in the settings, or use --max-tokens"
                ));
            }
        }
    }

    /// Calls the agent and keeps its prompt, output and result.
    pub(crate) fn call(&self, call: &Call) -> Result<Report> {
        let callee = match self.settings.dry_run {
            true => Ok(Callee::InProcess(Arc::new(stub::Stub))),
            false => self.project.callee(call.agent.name(), self.controls),
        };
        let decoded = match callee {
            Ok(Callee::InProcess(agent)) => self.call_in_process(&*agent, call)?,
            Ok(Callee::Program(program)) => self.call_program(&program, call)?,
            Err(error) => failed(Failure::new(FailureKind::Other, error.to_string())),
        };
        self.report(&call.agent, decoded, &call.files)
    }

    /// Reads back a call whose process died. It counts as answered only if its stream says so.
    pub(crate) fn recover_call(&self, agent: &AgentRef, files: &Files) -> Result<Report> {
        let mut decoded = replay(self.dialect(agent), files)?;
        if decoded.result.is_err() {
            decoded.result = Err(interrupted());
        }
        self.report(agent, decoded, files)
    }

    fn report(&self, agent: &AgentRef, decoded: Decoded, files: &Files) -> Result<Report> {
        let (outcome, text) = match decoded.result {
            Ok(reply) => {
                let answer = Answer::parse(&reply.text, reply.structured.as_deref());
                let text = match reply.structured.filter(|json| json.trim() != reply.text.trim()) {
                    Some(json) => format!("{}\n\n{json}", reply.text),
                    None => reply.text,
                };
                let commands = decoded.succeeded_commands;
                (Outcome::Answered(Box::new(Answered { answer, commands })), text)
            }
            Err(mut failure) => {
                if failure.kind == FailureKind::Login {
                    let remedy = self.dialect(agent).login_remedy();
                    failure.message = format!("{} ({remedy})", failure.message);
                }
                let text = format!("Failed: {}", failure.message);
                (Outcome::Failed(failure), text)
            }
        };
        files.dir.write(files.name("result.md"), format!("{}\n", text.trim()))?;
        let notes =
            decoded.denials.iter().map(|denial| format!("{agent} was denied {denial}")).collect();
        Ok(Report { usage: decoded.usage, notes, ..Report::new(outcome) })
    }

    fn keep_prompt(&self, call: &Call, prompt: &str) -> Result<()> {
        let masked = self.project.secrets.mask(prompt);
        Ok(call.files.dir.write(call.files.name("prompt.md"), masked.as_bytes())?)
    }
}

pub(crate) fn interrupted() -> Failure {
    Failure::new(FailureKind::Interrupted, "interrupted")
}

fn failed(failure: Failure) -> Decoded {
    let (usage, denials, succeeded_commands) = Default::default();
    Decoded { result: Err(failure), usage, denials, succeeded_commands }
}

fn text_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
