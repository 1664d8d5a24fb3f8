//! From an agent's name to what is called.

use std::collections::BTreeMap;
use std::sync::Arc;

use loope_core::agent::{AgentRef, Dialect};
use loope_core::host::{Called, Profile};
use loope_core::settings::{UserSettings, dialect_of, login_of};

use super::calling::Calling;
use super::in_process::{self, Agent};
use super::installed::Program;
use crate::error::{AgentError, Result};
use crate::system::Environment;

/// An agent that the embedding program brings.
#[derive(Clone)]
pub(crate) enum Supplied {
    InProcess(Arc<dyn Agent>),
    Command(Vec<String>),
}

pub(crate) enum Callee {
    InProcess(Arc<dyn Agent>),
    Program(Program),
}

impl Callee {
    /// Makes the call, and keeps its prompt and output.
    pub(crate) fn call(&self, calling: &Calling) -> Result<Called> {
        match self {
            Self::InProcess(agent) => in_process::call(&**agent, calling),
            Self::Program(program) => program.call(calling),
        }
    }
}

pub(crate) struct Agents<'a> {
    pub(crate) env: &'a Environment,
    pub(crate) user: &'a UserSettings,
    pub(crate) supplied: &'a BTreeMap<String, Supplied>,
}

impl Agents<'_> {
    fn dialect(&self, name: &str) -> Dialect {
        if self.supplied.contains_key(name) { Dialect::Plain } else { dialect_of(name, self.user) }
    }

    pub(crate) fn profile(&self, agent: &AgentRef) -> Profile {
        let name = agent.name();
        let configured = self.user.agents.get(name);
        let dialect = self.dialect(name);
        let is_set = |key: &&str| {
            self.env.var(key).is_some() || configured.is_some_and(|it| it.env.contains_key(*key))
        };
        let context_window = configured.and_then(|it| it.context_window);
        Profile {
            dialect,
            context_window: context_window.unwrap_or(dialect.context_window()),
            billed_key: dialect.billed_key_variables().iter().copied().find(is_set),
        }
    }

    fn program_variable(name: &str) -> String {
        format!("LOOPE_{}_BIN", name.to_uppercase().replace(['-', '.'], "_"))
    }

    /// Whether an agent is installed, or named so that no other may stand in for it.
    pub(crate) fn is_usable(&self, name: &str) -> bool {
        let configured =
            self.user.agents.get(name).is_some_and(|agent| !agent.program().is_empty());
        configured
            || self.env.var(&Self::program_variable(name)).is_some()
            || self.find(name).is_ok()
    }

    /// A plan or a dry run needs no agent to be installed, but a name must mean one.
    pub(crate) fn refuse_unknown(&self, name: &str) -> Result<()> {
        if Dialect::named(name).is_some() || self.is_usable(name) {
            return Ok(());
        }
        self.find(name).map(drop)
    }

    pub(crate) fn find(&self, name: &str) -> Result<Callee> {
        let settings = self.user.agents.get(name).cloned().unwrap_or_default();
        let (command, login) = match self.supplied.get(name) {
            Some(Supplied::InProcess(agent)) => return Ok(Callee::InProcess(agent.clone())),
            Some(Supplied::Command(command)) => (command.as_slice(), Dialect::Plain),
            None => (settings.program(), login_of(name, &settings)),
        };
        let dialect = self.dialect(name);
        let built_in = Dialect::named(name).filter(|named| *named == dialect);
        let variable = Self::program_variable(name);
        let named = self.env.var(&variable).or(command.first().cloned());
        let Some(program) = named.or(built_in.map(|_| name.into())) else {
            let known =
                Dialect::BUILT_IN.into_iter().chain(self.user.agents.keys().map(String::as_str));
            let nearest = loope_core::text::nearest(name, known).filter(|nearest| *nearest != name);
            let nearest = nearest.map(String::from);
            return Err(AgentError::Unknown { name: name.into(), nearest }.into());
        };
        let Some(path) = self.env.find_program(&program) else {
            let name = name.into();
            return Err(AgentError::NotInstalled { name, program, built_in, variable }.into());
        };
        let leading = command.iter().skip(1).cloned().collect();
        Ok(Callee::Program(Program { dialect, login, path, leading, settings }))
    }
}
