//! A project's settings for a CLI. A read-only step leaves them out, since they can run commands.
//! What they forbid is handed to it all the same.

use std::path::Path;

use super::config::Config;
use crate::agent::Dialect;

const CLAUDE: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
pub(super) const OPENCODE: [&str; 4] =
    ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
/// The keys that choose a login, a provider or a model.
const ACCESS: &str = "apiKeyHelper awsAuthRefresh awsCredentialExport env forceLoginMethod model \
                      provider enabled_providers disabled_providers model_provider model_providers";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProjectSettings {
    /// For claude, whole rules. For opencode, each tool with its pattern.
    pub(super) denied: Vec<(String, String)>,
    /// What a read-only step goes without, such as "`model` in opencode.json".
    pub left_out: Vec<String>,
}

impl ProjectSettings {
    /// Adds those in the absolute path `folder`. `read` is as for [`check_read_only`](super::check_read_only).
    pub fn add(&mut self, dialect: Dialect, folder: &str, read: &dyn Fn(&str) -> Option<String>) {
        let files: &[&str] = match dialect {
            Dialect::Claude => &CLAUDE,
            Dialect::OpenCode => &OPENCODE,
            Dialect::Codex => &[".codex/config.toml"],
            Dialect::Gemini => &[".gemini/settings.json"],
            Dialect::Copilot | Dialect::Qwen | Dialect::Acp | Dialect::Plain => &[],
        };
        for (file, text) in files.iter().filter_map(|file| Some((file, read(file)?))) {
            let config = match dialect {
                _ if text.trim().is_empty() => continue,
                Dialect::Codex => toml::from_str(&text).ok(),
                _ => Config::parse(&text).ok(),
            };
            let Some(config) = config else {
                self.left_out.push(format!("{file}, which cannot be read"));
                continue;
            };
            let keys = config.entries().map(|(key, _)| key);
            let keys = keys.filter(|key| ACCESS.split_whitespace().any(|it| it == *key));
            self.left_out.extend(keys.map(|key| format!("`{key}` in {file}")));
            match dialect {
                Dialect::Claude => self.add_claudes(&config, folder),
                Dialect::OpenCode => self.add_opencodes(&config),
                _ => {}
            }
        }
        if dialect == Dialect::Codex && read(".codex/rules").is_some() {
            self.left_out.push("the rules for commands in .codex/rules".into());
        }
    }

    /// With nobody to ask, what needs asking is denied too.
    fn add_claudes(&mut self, config: &Config, folder: &str) {
        let lists =
            ["deny", "ask"].map(|kind| config.get("permissions")?.get(kind)?.value().as_array());
        for rule in lists.into_iter().flatten().flatten().filter_map(|rule| rule.as_str()) {
            // One slash starts from the settings' folder, and two from the root.
            let rule = match rule.strip_prefix("Read(/").filter(|path| !path.starts_with('/')) {
                Some(path) => format!("Read(/{folder}/{path}"),
                None => rule.into(),
            };
            self.denied.push((rule, String::new()));
        }
    }

    fn add_opencodes(&mut self, config: &Config) {
        let forbids = |action: &Config| matches!(action.value().as_str(), Some("deny" | "ask"));
        for tool in ["read", "grep", "glob"] {
            let Some(rules) = config.get("permission").and_then(|it| it.get(tool)) else {
                continue;
            };
            let patterns =
                rules.entries().chain([("*", rules)]).filter(|(_, action)| forbids(action));
            self.denied.extend(patterns.map(|(pattern, _)| (tool.into(), pattern.into())));
        }
    }
}

/// Whether gemini's `trustedFolders.json` trusts `checkout`. The longest path decides.
pub fn gemini_trusts(list: &str, checkout: &Path) -> bool {
    let Ok(list) = Config::parse(list) else { return false };
    let holds = |(path, level): &(&str, &Config)| {
        let parent = Path::new(path).parent().filter(|_| level.value() == "TRUST_PARENT");
        checkout.starts_with(parent.unwrap_or(Path::new(path)))
    };
    let rule = list.entries().filter(holds).max_by_key(|(path, _)| path.len());
    rule.is_some_and(|(_, level)| {
        matches!(level.value().as_str(), Some("TRUST_FOLDER" | "TRUST_PARENT"))
    })
}

#[test]
fn the_nearest_rule_says_whether_gemini_trusts_a_checkout() {
    let list =
        r#"{"/a/b": "TRUST_PARENT", "/a/theirs": "DO_NOT_TRUST", /* why */ "/c": "TRUST_FOLDER"}"#;
    let trusted = ["/a/x", "/a/theirs/x", "/c", "/cd"].map(|it| gemini_trusts(list, Path::new(it)));
    assert_eq!(trusted, [true, false, true, false]);
}
