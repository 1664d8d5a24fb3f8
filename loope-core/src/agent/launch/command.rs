//! Each CLI's arguments, environment and input for one step.

use std::path::Path;

use serde_json::json;

use super::config::Config;
use super::project_settings::{OPENCODE, ProjectSettings};
use crate::agent::reference::check_model;
use crate::agent::{Dialect, Errand, Failure, FailureKind};

/// One step that an agent is asked to do.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub dialect: Dialect,
    /// The built-in CLI that the agent is, or is named after.
    pub named_after: Dialect,
    pub model: Option<&'a str>,
    pub read_only: bool,
    /// Whether Loope's own sandbox holds it.
    pub is_confined: bool,
    pub wants_verdict: bool,
    /// The absolute path of the folder that the agent works in.
    pub workdir: &'a str,
    /// The absolute path of the step's folder. Read-only agents may read the files in it.
    pub scratch_dir: &'a str,
    /// An absolute path that stands in for the user's config folder of the CLI.
    pub home: Option<&'a str>,
    pub cost_cap_usd: Option<f64>,
    pub extra_args: &'a [String],
    /// For a read-only step: the project's settings for the CLI.
    pub project: &'a ProjectSettings,
    /// For one that writes: the folders that it needs beside `workdir`.
    pub writable: &'a [String],
    /// Whether the user has told gemini to trust the checkout.
    pub is_trusted: bool,
    /// The user's own `OPENCODE_CONFIG_CONTENT`.
    pub opencode_config: Option<&'a str>,
    pub prompt: &'a str,
}

/// How to start the agent's program, in `workdir`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    pub args: Vec<String>,
    /// Variables to set on top of the inherited ones.
    pub env: Vec<(String, String)>,
    /// Absolute paths and contents to write first, parents included. The step must not start
    /// without them: a read-only policy is among them.
    pub files: Vec<(String, String)>,
    /// The prompt, unless there is an `errand`.
    pub stdin: String,
    /// What to ask an agent that speaks the Agent Client Protocol.
    pub errand: Option<Errand>,
}

impl Invocation {
    /// The prompt as the agent gets it.
    pub fn prompt(&self) -> &str {
        self.errand.as_ref().and_then(Errand::prompt).unwrap_or(&self.stdin)
    }

    fn push(&mut self, args: &[&str]) {
        self.args.extend(args.iter().map(|&arg| arg.to_owned()));
    }

    fn set(&mut self, name: &str, value: impl ToString) {
        self.env.push((name.to_owned(), value.to_string()));
    }
}

/// The command line for a request, or why the CLI cannot take it.
pub fn invocation(request: &Request<'_>) -> Result<Invocation, Failure> {
    let model = request.model.map(check_model).transpose().map_err(refusal)?;
    let mut call = Invocation { stdin: literal_prompt(request), ..Invocation::default() };
    let size = call.stdin.len();
    let limit = request.dialect.prompt_limit();
    if size > limit {
        return Err(refusal(format!(
            "the prompt is {size} bytes and this agent takes at most {limit}: \
             shorten the requirement or choose another agent"
        )));
    }
    match request.dialect {
        Dialect::Claude => claude(request, &mut call),
        Dialect::Codex => codex(request, &mut call),
        Dialect::OpenCode => opencode(request, &mut call)?,
        Dialect::Gemini => gemini(request, &mut call)?,
        Dialect::Copilot => copilot(request, &mut call),
        Dialect::Qwen => qwen(request, &mut call),
        // The sandbox of `codex-acp` cannot start inside Loope's, and no command would run.
        Dialect::Acp if request.named_after == Dialect::Codex && request.is_confined => {
            call.set("INITIAL_AGENT_MODE", "agent-full-access");
        }
        Dialect::Acp => {}
        Dialect::Plain => return plain(request, call),
    }
    if request.dialect.speaks_acp() {
        let prompt = std::mem::take(&mut call.stdin);
        call.errand =
            Some(Errand::work(request.workdir, &prompt, request.read_only).on_model(model));
    } else if let Some(model) = model {
        call.push(&["--model", model]);
    }
    call.args.extend_from_slice(request.extra_args);
    if request.dialect == Dialect::Codex {
        call.push(&["-"]);
    }
    Ok(call)
}

/// Refuses a read-only step in a folder whose own code the CLI would run, whatever its flags say.
///
/// `read` gives the text at a path relative to the folder: empty for a directory, `None` if
/// nothing is there. Ask for `workdir` and each parent up to the top of its repository.
pub fn check_read_only(
    dialect: Dialect,
    read: &dyn Fn(&str) -> Option<String>,
) -> Result<(), Failure> {
    if dialect != Dialect::OpenCode {
        return Ok(());
    }
    let folders = [".opencode/plugin", ".opencode/plugins"].into_iter();
    // An escape could spell the key.
    let names_plugins = |text: String| text.contains("\"plugin") || text.contains("\\u00");
    let mut found = folders
        .filter(|path| read(path).is_some())
        .chain(OPENCODE.into_iter().filter(|path| read(path).is_some_and(names_plugins)));
    found.next().map_or(Ok(()), |path| {
        Err(refusal(format!(
            "opencode always runs a project's plugins ({path}), so it cannot be read-only here: \
             choose another agent for this role"
        )))
    })
}

fn refusal(why: impl ToString) -> Failure {
    Failure::new(FailureKind::Other, why.to_string())
}

/// Only the verdict is enforced here. The answer parser judges the rest, item by item.
const VERDICT_SCHEMA: &str = concat!(
    r#"{"type":"object","required":["verdict"],"properties":{"#,
    r#""verdict":{"type":"string","enum":["pass","block"]},"findings":{"type":"array"},"#,
    r#""accept_test_changes":{"type":"boolean"},"#,
    r#""rulings":{"type":"array"},"facts":{"type":"array"},"lessons":{"type":"array"}},"#,
    r#""additionalProperties":true}"#,
);

fn claude(request: &Request<'_>, call: &mut Invocation) {
    call.push(&["-p", "--output-format", "stream-json", "--verbose"]);
    if request.read_only {
        call.push(&["--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob"]);
        // The project's settings can hold hooks and servers, which run commands.
        call.push(&["--strict-mcp-config", "--setting-sources", "user"]);
        let denied = Vec::from_iter(request.project.denied.iter().map(|(rule, _)| rule));
        if !denied.is_empty() {
            call.push(&["--settings", &json!({"permissions": {"deny": denied}}).to_string()]);
        }
        call.push(&["--add-dir", request.scratch_dir]);
    } else {
        call.push(&["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]);
        // That tool would take the work out of the workspace.
        call.push(&["--disallowedTools", "EnterWorktree"]);
    }
    // Also ends the list of values that the flag before it takes.
    call.push(&["--no-session-persistence"]);
    if request.wants_verdict {
        call.push(&["--json-schema", VERDICT_SCHEMA]);
    }
    if let Some(cap) = request.cost_cap_usd.filter(|cap| cap.is_finite()) {
        // claude refuses a cap that is not positive.
        call.push(&["--max-budget-usd", &format!("{:.4}", cap.max(0.0001))]);
    }
    call.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", 1);
    call.set("CLAUDE_CODE_DISABLE_CRON", 1);
    call.set("CLAUDE_CODE_DISABLE_FILE_MENTIONS", 1);
    if let Some(home) = request.home {
        call.set("CLAUDE_CONFIG_DIR", home);
    }
}

/// No `--output-schema`: it is enforced in the provider's strict mode, which has no optional keys.
fn codex(request: &Request<'_>, call: &mut Invocation) {
    call.push(&["exec", "--json", "--skip-git-repo-check", "--ephemeral"]);
    // A login shell would reset PATH.
    call.push(&["-c", "allow_login_shell=false"]);
    // With nobody to ask, each request to leave the sandbox is refused, and shows in the stream.
    call.push(&["-c", r#"approval_policy="on-request""#, "-c", r#"approvals_reviewer="user""#]);
    // Its sandbox cannot start inside Loope's.
    let own = |mode| if request.is_confined { "danger-full-access" } else { mode };
    if request.read_only {
        // A rule can let a command out of the sandbox, and a trusted project's servers and hooks
        // run outside it.
        let untrusted = |folder: &Path| {
            format!(r#"{}={{trust_level="untrusted"}}"#, json!(folder.to_string_lossy()))
        };
        let folders: Vec<_> = Path::new(request.workdir).ancestors().map(untrusted).collect();
        let distrust = format!("projects={{{}}}", folders.join(","));
        call.push(&["--sandbox", own("read-only"), "--ignore-rules", "-c", &distrust]);
    } else {
        // Without the network, no test can open a socket.
        let network = "sandbox_workspace_write.network_access=true";
        call.push(&["--sandbox", own("workspace-write"), "-c", network]);
        request.writable.iter().for_each(|folder| call.push(&["--add-dir", folder]));
    }
    // codex says when a usage limit ends in local time, and names no zone.
    call.set("TZ", "UTC");
    if let Some(home) = request.home {
        call.set("CODEX_HOME", home);
        // codex refuses a home that does not exist.
        call.files.push((format!("{home}/config.toml"), String::new()));
    }
}

fn opencode(request: &Request<'_>, call: &mut Invocation) -> Result<(), Failure> {
    // A title saves the request that would make one up.
    call.push(&["run", "--format", "json", "--dir", request.workdir, "--title", "Loope"]);
    // An unanswered question ends the run and a denial does not, so what opencode asks about by
    // default is denied. The last rule that matches wins, so the order of the keys matters.
    let rules =
        |rules: &[(&str, &str)]| Config::table(rules.iter().map(|&(key, to)| (key, to.into())));
    let secrets = rules(&[("*.env", "deny"), ("*.env.*", "deny"), ("*.env.example", "allow")]);
    let secrets = Config::table([("read", secrets)]);
    let own = if request.read_only {
        call.push(&["--agent", "loope-read-only"]);
        call.set("OPENCODE_DISABLE_PROJECT_CONFIG", 1);
        let step = rules(&[(&format!("{}/*", request.scratch_dir), "allow")]);
        let allowed =
            rules(&[("*", "deny"), ("read", "allow"), ("grep", "allow"), ("glob", "allow")]);
        let denied = request.project.denied.iter();
        let denied =
            denied.map(|(tool, pattern)| Config::table([(tool, rules(&[(pattern, "deny")]))]));
        let more =
            [Config::table([("external_directory", step)]), secrets].into_iter().chain(denied);
        let agent = [("mode", "primary".into()), ("permission", more.fold(allowed, Config::with))];
        ("agent", Config::table([("loope-read-only", Config::table(agent))]))
    } else {
        call.push(&["--auto"]);
        (
            "permission",
            rules(&[("external_directory", "deny"), ("doom_loop", "deny")]).with(secrets),
        )
    };
    let users = Config::parse(request.opencode_config.unwrap_or("{}"))
        .map_err(|error| refusal(format!("OPENCODE_CONFIG_CONTENT cannot be read: {error}")))?;
    let config = serde_json::to_string(&users.with(Config::table([own]))).map_err(refusal)?;
    call.set("OPENCODE_CONFIG_CONTENT", config);
    if let Some(home) = request.home {
        for kind in ["config", "data", "state", "cache"] {
            call.set(&format!("XDG_{}_HOME", kind.to_uppercase()), format!("{home}/{kind}"));
        }
    }
    Ok(())
}

/// A list of what is allowed, so that sub-agents, plan mode and tools yet to come are all denied.
const GEMINI_READ_ONLY: &str = r#"[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 999
"#;

fn gemini(request: &Request<'_>, call: &mut Invocation) -> Result<(), Failure> {
    call.push(&["--output-format", "stream-json", "--skip-trust"]);
    if request.read_only {
        // gemini splits the path at commas, and carries on without a policy that it cannot find.
        if request.scratch_dir.contains(',') {
            return Err(refusal(format!(
                "gemini cannot be made read-only under a path with a comma ({}): \
                 rename the folder or choose another agent for this role",
                request.scratch_dir
            )));
        }
        let policy = format!("{}/read-only.toml", request.scratch_dir);
        call.push(&["--policy", &policy, "--include-directories", request.scratch_dir]);
        call.push(&["--allowed-mcp-server-names", "none", "--extensions", "none"]);
        call.push(&["--approval-mode", "default"]);
        call.files.push((policy, GEMINI_READ_ONLY.to_owned()));
        // Settings are loaded before `--skip-trust` takes effect, so this keeps the project's out.
        call.set("GEMINI_CLI_TRUST_WORKSPACE", false);
    } else {
        call.push(&["--approval-mode", "yolo"]);
        if request.is_trusted {
            call.set("GEMINI_CLI_TRUST_WORKSPACE", true);
        }
    }
    if let Some(home) = request.home {
        call.set("GEMINI_CLI_HOME", home);
        // Left to guess, gemini picks a method that it then refuses when a base URL is set.
        let settings = r#"{"security":{"auth":{"selectedType":"gemini-api-key"}}}"#;
        call.files.push((format!("{home}/.gemini/settings.json"), settings.to_owned()));
    }
    Ok(())
}

/// The arguments that make a built-in agent's program speak the Agent Client Protocol.
pub fn acp_arguments(dialect: Dialect) -> &'static [&'static str] {
    match dialect {
        Dialect::Copilot => &["--acp", "--no-auto-update"],
        Dialect::Qwen => &["--acp"],
        _ => &[],
    }
}

fn copilot(request: &Request<'_>, call: &mut Invocation) {
    call.push(acp_arguments(Dialect::Copilot));
    // GitHub's own server would act with the user's token, on any repository.
    call.push(&["--no-ask-user", "--disable-builtin-mcps"]);
    if request.read_only {
        // A refusal ends its turn, so it is not offered what would be refused.
        call.push(&["--available-tools=view,grep,glob"]);
    }
    if let Some(home) = request.home {
        call.set("COPILOT_HOME", home);
    }
}

/// After each turn it would make two more requests, and report neither.
const QWEN_DEFAULTS: &str =
    r#"{"memory":{"enableManagedAutoMemory":false},"ui":{"enableFollowupSuggestions":false}}"#;

fn qwen(request: &Request<'_>, call: &mut Invocation) {
    call.push(acp_arguments(Dialect::Qwen));
    // In its usual mode, a model is paid to judge each command before Loope is asked.
    call.push(&["--approval-mode", "default"]);
    let mut excluded =
        "--exclude-tools=ask_user_question,enter_plan_mode,exit_plan_mode".to_owned();
    if request.read_only {
        // No hooks, extensions or MCP servers: a project's settings can hold them.
        call.push(&["--safe-mode"]);
        excluded += ",agent,edit,notebook_edit,run_shell_command,write_file";
    }
    call.push(&[&excluded]);
    let defaults = format!("{}/qwen-defaults.json", request.scratch_dir);
    call.set("QWEN_CODE_SYSTEM_DEFAULTS_PATH", &defaults);
    call.files.push((defaults, QWEN_DEFAULTS.to_owned()));
    if let Some(home) = request.home {
        call.set("QWEN_HOME", home);
    }
}

fn plain(request: &Request<'_>, mut call: Invocation) -> Result<Invocation, Failure> {
    if request.model.is_none() && request.extra_args.iter().any(|arg| arg.contains("{model}")) {
        return Err(refusal("this agent's arguments use {model}: name it as NAME:MODEL"));
    }
    let model = request.model.unwrap_or_default();
    call.args = request.extra_args.iter().map(|arg| arg.replace("{model}", model)).collect();
    if request.model.is_some() {
        call.set("LOOPE_MODEL", model);
    }
    Ok(call)
}

const NOT_A_COMMAND: &str = "The request follows.\n\n";
const ESCAPE_NOTE: &str = "\n\n(To stop files from being attached, one backslash was put before \
    at signs above. Wherever backslashes precede an at sign, the real text has one fewer.)\n";

/// The prompt, changed only where the CLI would act on it instead of passing it on.
fn literal_prompt(request: &Request<'_>) -> String {
    let Request { dialect, prompt, .. } = *request;
    let mut text = String::with_capacity(prompt.len());
    let has_commands = matches!(dialect, Dialect::Claude | Dialect::Gemini) || dialect.speaks_acp();
    if has_commands && prompt.trim_start().starts_with('/') {
        text.push_str(NOT_A_COMMAND);
    }
    // gemini has no switch for this. It attaches any file whose name merely contains the word
    // after an `@`, so that even a hunk's `@@` finds `icon@2x.png`.
    let starts_word = |at: usize| prompt[at + 1..].starts_with(|c| !" \t\r\n".contains(c));
    let signs = || prompt.match_indices('@').map(|(at, _)| at);
    let escaped = |at: usize| prompt[..at].ends_with('\\');
    if dialect != Dialect::Gemini || !signs().any(|at| starts_word(at) && !escaped(at)) {
        return text + prompt;
    }
    let mut copied = 0;
    for at in signs().filter(|&at| starts_word(at) || escaped(at)) {
        text.extend([&prompt[copied..at], "\\"]);
        copied = at;
    }
    text + &prompt[copied..] + ESCAPE_NOTE
}

#[cfg(test)]
mod tests;
