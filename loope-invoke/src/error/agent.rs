use loope_core::agent::Dialect;

/// Why an agent cannot be called. Each is found out before anything is spent.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AgentError {
    /// No built-in, configured or supplied agent has this name.
    #[error("there is no agent called `{name}`")]
    #[non_exhaustive]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// A known name that it may be a slip for.
        nearest: Option<String>,
    },
    /// The agent's program cannot be found.
    #[error("the agent {name} is not installed: there is no program `{program}`")]
    #[non_exhaustive]
    NotInstalled {
        /// The agent.
        name: String,
        /// The program that was looked for.
        program: String,
        /// Which of the built-in agents it is, if any.
        built_in: Option<Dialect>,
        /// The environment variable that can name another program.
        variable: String,
    },
    /// The agent does not offer the model of `NAME:MODEL`.
    #[error("{name}: {problem}")]
    #[non_exhaustive]
    NoSuchModel {
        /// The agent.
        name: String,
        /// Why not, with the models that it does offer.
        problem: String,
    },
    /// The agent's own sandbox cannot start on this machine, so it could run no command.
    #[error("{problem}")]
    #[non_exhaustive]
    NoSandbox {
        /// The agent.
        name: String,
        /// What went wrong, with what its sandbox said.
        problem: String,
    },
}

impl AgentError {
    /// Always true: the user has to install an agent, or choose another.
    pub fn is_usage(&self) -> bool {
        true
    }
}
