//! The CLIs that Loope knows, and plain facts about each.

/// Which CLI an agent is, and so which output it gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// `claude -p --output-format stream-json --verbose`
    Claude,
    /// `codex exec --json`
    Codex,
    /// `opencode run --format json`
    OpenCode,
    /// `gemini --output-format stream-json`
    Gemini,
    /// `copilot --acp`
    Copilot,
    /// `qwen --acp`
    Qwen,
    /// Any other program that speaks the Agent Client Protocol.
    Acp,
    /// Any other command: prompt on stdin, answer on stdout.
    Plain,
}

impl Dialect {
    /// The built-in agents' names, which are also their programs' names.
    pub const BUILT_IN: [&'static str; 6] =
        ["claude", "codex", "opencode", "gemini", "copilot", "qwen"];

    /// The built-in agent with this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let at = Self::BUILT_IN.iter().position(|known| known.eq_ignore_ascii_case(name))?;
        Some(
            [Self::Claude, Self::Codex, Self::OpenCode, Self::Gemini, Self::Copilot, Self::Qwen]
                [at],
        )
    }

    /// Whether it is talked to in the Agent Client Protocol.
    pub fn speaks_acp(self) -> bool {
        matches!(self, Self::Copilot | Self::Qwen | Self::Acp)
    }

    /// The smallest context window among the agent's usual models, in tokens.
    pub fn context_window(self) -> u64 {
        match self {
            Self::Claude | Self::Codex => 200_000,
            Self::OpenCode | Self::Copilot | Self::Qwen | Self::Acp | Self::Plain => 128_000,
            Self::Gemini => 1_000_000,
        }
    }

    /// Whether the stream may give a cost as well as tokens.
    pub(crate) fn may_report_cost(self) -> bool {
        matches!(self, Self::Claude | Self::OpenCode | Self::Acp)
    }

    /// The most bytes of prompt that the CLI takes whole.
    pub(crate) fn prompt_limit(self) -> usize {
        match self {
            Self::Codex => 1 << 20,
            _ => 8 << 20,
        }
    }

    /// Environment variables that can make the CLI bill an API key instead of a subscription.
    pub fn billed_key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
            Self::Codex => &["CODEX_API_KEY"],
            Self::OpenCode => &[
                "ANTHROPIC_API_KEY",
                "OPENAI_API_KEY",
                "GEMINI_API_KEY",
                "GOOGLE_GENERATIVE_AI_API_KEY",
                "OPENROUTER_API_KEY",
                "OPENCODE_API_KEY",
            ],
            Self::Gemini => &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            Self::Copilot => &["COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"],
            Self::Qwen => &["DASHSCOPE_API_KEY", "QWEN_API_KEY"],
            Self::Acp | Self::Plain => &[],
        }
    }

    /// What to do about a login failure.
    pub fn login_remedy(self) -> &'static str {
        match self {
            Self::Claude => "run `claude auth login`, or set a valid ANTHROPIC_API_KEY",
            Self::Codex => "run `codex login`, or set a valid CODEX_API_KEY",
            Self::OpenCode => "run `opencode auth login`, or set a valid key for its provider",
            Self::Gemini => "run `gemini` and sign in, or set a valid GEMINI_API_KEY",
            Self::Copilot => {
                "run `copilot login`; in the sandbox, which closes the keyring, set COPILOT_GITHUB_TOKEN"
            }
            Self::Qwen => "run `qwen` and choose a provider, or set a valid key for yours",
            Self::Acp | Self::Plain => "run the agent's command by hand and log in",
        }
    }

    /// How to get the program.
    pub fn install_hint(self) -> &'static str {
        match self {
            Self::Claude => "npm install -g @anthropic-ai/claude-code",
            Self::Codex => "npm install -g @openai/codex",
            Self::OpenCode => "npm install -g opencode-ai",
            Self::Gemini => "npm install -g @google/gemini-cli",
            Self::Copilot => "npm install -g @github/copilot",
            Self::Qwen => "npm install -g @qwen-code/qwen-code",
            Self::Acp | Self::Plain => "check the agent's command in your config",
        }
    }
}
