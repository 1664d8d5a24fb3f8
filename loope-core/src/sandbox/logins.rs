//! Where each CLI keeps its login and its state.
//!
//! A CLI's folder also has its settings and hooks, which would run unconfined later. So a step gets
//! a folder of its own, with links to those, and may write only the login.

use crate::agent::Dialect;

pub(super) struct CliFolder {
    /// Such as `$CODEX_HOME|~/.codex`.
    pub(super) place: &'static str,
    /// The variable that moves it, and where it then is below that. Without one it is used in place.
    pub(super) moved_by: Option<(&'static str, &'static str)>,
    settings: &'static str,
    pub(super) logins: &'static str,
    /// Such as copilot's `config.json`, which has both the token and settings, and which the CLI
    /// rewrites. A step gets a copy, so that it cannot change the user's settings.
    pub(super) state: Option<&'static str>,
    /// With one of these variables set, it logs in with a cloud's keys, which are in these places.
    pub(super) cloud_logins: &'static [(&'static str, &'static str)],
}

impl CliFolder {
    /// The files that hold a key. The CLI only reads its `.env`.
    pub(super) fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.logins.split_whitespace().chain(self.state).chain([".env"])
    }

    /// Profiles, instructions and scripts have names of the user's choice. No CLI keeps state in such files.
    pub(super) fn is_a_setting(&self, name: &str) -> bool {
        self.settings.split_whitespace().any(|setting| setting == name)
            || [".toml", ".md", ".txt", ".sh", ".py"].iter().any(|ending| name.ends_with(ending))
    }
}

/// claude rewrites this at every start, so a step gets a copy. It names the account.
pub(super) const CLAUDE_STATE: &str = "$CLAUDE_CONFIG_DIR/.claude.json|~/.claude.json";
/// Moves claude's login, with the locks that it takes in and beside that folder to renew it.
pub(super) const CLAUDE_LOGIN_FOLDER: &str = "CLAUDE_SECURESTORAGE_CONFIG_DIR";

/// Copilot's own token for GitHub. No other step gets it.
pub(super) const COPILOT_TOKEN: &str = "COPILOT_GITHUB_TOKEN";

const GOOGLE: &str = "$GOOGLE_APPLICATION_CREDENTIALS|$CLOUDSDK_CONFIG|~/.config/gcloud";
const AWS: &str =
    "$AWS_SHARED_CREDENTIALS_FILE|$AWS_CONFIG_FILE|$AWS_WEB_IDENTITY_TOKEN_FILE|~/.aws";

pub(super) fn cli_folder(dialect: Dialect) -> Option<CliFolder> {
    Some(match dialect {
        Dialect::Claude => CliFolder {
            place: "$CLAUDE_CONFIG_DIR|~/.claude",
            moved_by: Some(("CLAUDE_CONFIG_DIR", "")),
            settings: "settings.json agents commands hooks output-styles plugins rules skills",
            logins: ".credentials.json",
            state: None,
            cloud_logins: &[("CLAUDE_CODE_USE_BEDROCK", AWS), ("CLAUDE_CODE_USE_VERTEX", GOOGLE)],
        },
        Dialect::Codex => CliFolder {
            place: "$CODEX_HOME|~/.codex",
            moved_by: Some(("CODEX_HOME", "")),
            settings: ".env agents hooks.json plugins prompts rules skills",
            logins: "auth.json .credentials.json",
            state: None,
            cloud_logins: &[],
        },
        Dialect::Gemini => CliFolder {
            place: "$GEMINI_CLI_HOME/.gemini|~/.gemini",
            moved_by: Some(("GEMINI_CLI_HOME", ".gemini")),
            settings: "settings.json .env agents commands extensions installation_id policies \
                       skills trustedFolders.json",
            logins: "oauth_creds.json google_accounts.json gemini-credentials.json mcp-oauth-tokens.json",
            state: None,
            cloud_logins: &[("GOOGLE_GENAI_USE_VERTEXAI", GOOGLE)],
        },
        // Only the variables that every other tool goes by would move it. Its settings are elsewhere.
        Dialect::OpenCode => CliFolder {
            place: "$XDG_DATA_HOME/opencode|~/.local/share/opencode",
            moved_by: None,
            settings: "",
            logins: "auth.json",
            state: None,
            cloud_logins: &[],
        },
        Dialect::Copilot => CliFolder {
            place: "$COPILOT_HOME|~/.copilot",
            moved_by: Some(("COPILOT_HOME", "")),
            settings: "settings.json mcp-config.json lsp-config.json agents hooks instructions skills",
            logins: "",
            state: Some("config.json"),
            cloud_logins: &[],
        },
        Dialect::Qwen => CliFolder {
            place: "$QWEN_HOME|~/.qwen",
            moved_by: Some(("QWEN_HOME", "")),
            settings: ".env agents commands installation_id rules skills trustedFolders.json",
            logins: "oauth_creds.json mcp-oauth-tokens.json",
            state: Some("settings.json"),
            cloud_logins: &[],
        },
        Dialect::Acp | Dialect::Plain => return None,
    })
}
