use super::*;

const CLIS: [Dialect; 4] = [Dialect::Claude, Dialect::Codex, Dialect::OpenCode, Dialect::Gemini];

fn request(dialect: Dialect) -> Request<'static> {
    Request {
        dialect,
        named_after: dialect,
        model: None,
        read_only: false,
        wants_verdict: false,
        is_confined: false,
        workdir: "/a \"b\"/c",
        scratch_dir: "/step",
        home: None,
        cost_cap_usd: None,
        extra_args: &[],
        project: Box::leak(Box::default()),
        writable: &[],
        is_trusted: false,
        opencode_config: None,
        prompt: "You are the reviewer.\r\n-x \\ é /clear\n",
    }
}

fn read_only(dialect: Dialect) -> Invocation {
    invocation(&Request { read_only: true, ..request(dialect) }).unwrap()
}

fn values<'a>(call: &'a Invocation, flag: &str) -> Vec<&'a str> {
    call.args.windows(2).filter(|pair| pair[0] == flag).map(|pair| pair[1].as_str()).collect()
}

fn variable<'a>(call: &'a Invocation, name: &str) -> Option<&'a str> {
    call.env.iter().find(|(set, _)| set == name).map(|(_, value)| value.as_str())
}

fn stdin(dialect: Dialect, prompt: &str) -> String {
    invocation(&Request { prompt, ..request(dialect) }).unwrap().stdin
}

#[test]
fn the_adapter_of_codex_goes_without_its_sandbox_only_inside_loopes() {
    for is_confined in [true, false] {
        let asked = Request { named_after: Dialect::Codex, is_confined, ..request(Dialect::Acp) };
        let call = invocation(&asked).unwrap();
        assert_eq!(variable(&call, "INITIAL_AGENT_MODE").is_some(), is_confined);
    }
}

#[test]
fn the_model_is_its_own_argument_and_the_users_arguments_follow() {
    let extra_args = &["--mine".to_owned()];
    for dialect in CLIS {
        let asked = Request { model: Some("p/m:1"), extra_args, ..request(dialect) };
        let call = invocation(&asked).unwrap();
        let end = if dialect == Dialect::Codex { "--mine -" } else { "--mine" };
        assert_eq!(values(&call, "--model"), ["p/m:1"]);
        assert!(call.args.join(" ").ends_with(end), "{:?}", call.args);
        assert_eq!(call.stdin, asked.prompt);
        assert!(invocation(&Request { model: Some("--yolo"), ..asked }).is_err());
    }
}

#[test]
fn read_only_claude_has_only_reading_tools_and_none_of_the_projects_settings() {
    let call = read_only(Dialect::Claude);
    assert_eq!(values(&call, "--tools"), ["Read,Grep,Glob"]);
    assert_eq!(values(&call, "--setting-sources"), ["user"]);
    assert!(values(&call, "--allowedTools").is_empty());
}

#[test]
fn read_only_codex_trusts_no_folder_above_it() {
    let call = read_only(Dialect::Codex);
    assert_eq!(values(&call, "--sandbox"), ["read-only"]);
    let config: toml::Table = values(&call, "-c").join("\n").parse().unwrap();
    for folder in ["/a \"b\"/c", "/a \"b\"", "/"] {
        assert_eq!(config["projects"][folder]["trust_level"].as_str(), Some("untrusted"));
    }
}

#[test]
fn opencode_is_told_to_deny_rather_than_ask() {
    let config = |call: &Invocation| -> serde_json::Value {
        serde_json::from_str(variable(call, "OPENCODE_CONFIG_CONTENT").unwrap()).unwrap()
    };
    let call = read_only(Dialect::OpenCode);
    // An agent that is not defined would be replaced by one that writes.
    assert_eq!(config(&call)["agent"][values(&call, "--agent")[0]]["permission"]["*"], "deny");
    let call = invocation(&request(Dialect::OpenCode)).unwrap();
    assert_eq!(config(&call)["permission"]["external_directory"], "deny");
}

#[test]
fn opencode_is_not_called_read_only_among_a_projects_plugins() {
    let check = |dialect, path: &str, text: &str| {
        check_read_only(dialect, &|asked| (asked == path).then(|| text.to_owned()))
    };
    let refused = check(Dialect::OpenCode, ".opencode/plugins", "").unwrap_err();
    assert!(refused.message.contains(".opencode/plugins"));
    assert!(check(Dialect::OpenCode, "opencode.jsonc", r#"{"plugin":["./x.js"]}"#).is_err());
    assert!(check(Dialect::OpenCode, "opencode.json", r#"{"model":"p/m"}"#).is_ok());
    assert!(check(Dialect::Claude, ".opencode/plugins", "").is_ok());
}

#[test]
fn read_only_gemini_never_starts_without_its_policy() {
    let call = read_only(Dialect::Gemini);
    let (path, policy) = &call.files[0];
    assert_eq!(values(&call, "--policy"), [path]);
    let policy: toml::Table = policy.parse().unwrap();
    assert_eq!(policy["rule"][0]["toolName"].as_str(), Some("*"));
    assert_eq!(policy["rule"][0]["decision"].as_str(), Some("deny"));
    let split = Request { read_only: true, scratch_dir: "/a,b", ..request(Dialect::Gemini) };
    assert!(invocation(&split).unwrap_err().message.contains("comma"));
}

#[test]
fn only_claude_gets_a_schema_and_a_cap() {
    for dialect in CLIS {
        let usual = invocation(&request(dialect)).unwrap();
        let asked = Request { wants_verdict: true, cost_cap_usd: Some(1e-9), ..request(dialect) };
        let call = invocation(&asked).unwrap();
        assert!(values(&usual, "--json-schema").is_empty());
        if dialect == Dialect::Claude {
            let schema: serde_json::Value = values(&call, "--json-schema")[0].parse().unwrap();
            assert_eq!(schema["required"], json!(["verdict"]));
            assert_eq!(values(&call, "--max-budget-usd"), ["0.0001"]);
        } else {
            assert_eq!(call, usual);
        }
    }
}

#[test]
fn an_isolated_home_is_set_for_every_cli() {
    let names = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME", "GEMINI_CLI_HOME"];
    for (dialect, name) in CLIS.into_iter().zip(names) {
        let call = invocation(&Request { home: Some("/home"), ..request(dialect) }).unwrap();
        assert!(variable(&call, name).unwrap().starts_with("/home"));
        assert_eq!(variable(&invocation(&request(dialect)).unwrap(), name), None);
    }
}

#[test]
fn only_gemini_has_at_signs_escaped_and_is_told_how_to_undo_it() {
    let prompt = "@@ -1 +1 @@ a@b.c @README.md \\@x \\@ @";
    for dialect in [Dialect::Claude, Dialect::Codex, Dialect::OpenCode, Dialect::Plain] {
        assert_eq!(stdin(dialect, prompt), prompt);
    }
    let sent = stdin(Dialect::Gemini, prompt);
    let sent = sent.strip_suffix(ESCAPE_NOTE).unwrap();
    assert_eq!(sent, r"\@@ -1 +1 \@@ a\@b.c \@README.md \\@x \\@ @");
    assert_eq!(sent.replace("\\@", "@"), prompt);
    assert_eq!(stdin(Dialect::Gemini, "meet @ noon"), "meet @ noon");
}

#[test]
fn a_leading_slash_is_not_a_command() {
    for dialect in [Dialect::Claude, Dialect::Gemini] {
        assert_eq!(stdin(dialect, " /init"), "The request follows.\n\n /init");
    }
    assert_eq!(stdin(Dialect::Codex, "/init"), "/init");
}

#[test]
fn a_prompt_over_the_limit_is_refused_with_both_sizes() {
    let prompt = "x".repeat((1 << 20) + 1);
    let failure = invocation(&Request { prompt: &prompt, ..request(Dialect::Codex) }).unwrap_err();
    assert!(failure.message.contains("1048577") && failure.message.contains("1048576"));
    assert_eq!(stdin(Dialect::Codex, &prompt[1..]).len(), 1 << 20);
}

#[test]
fn a_plain_command_gets_only_its_own_arguments() {
    let extra_args = &["run".to_owned(), "--use={model}".to_owned()];
    let asked = Request { extra_args, read_only: true, ..request(Dialect::Plain) };
    let call = invocation(&Request { model: Some("m"), ..asked }).unwrap();
    assert_eq!(call.args, ["run", "--use=m"]);
    assert_eq!(variable(&call, "LOOPE_MODEL"), Some("m"));
    assert!(invocation(&asked).unwrap_err().message.contains("NAME:MODEL"));
}

#[test]
fn the_users_opencode_config_stays_in_its_order_and_loopes_comes_last() {
    let theirs =
        r#"{"model": "m", "permission": {"bash": {"z": "deny", "a": "allow"}, "read": "ask",},}"#;
    let call = invocation(&Request { opencode_config: Some(theirs), ..request(Dialect::OpenCode) });
    let config = variable(call.as_ref().unwrap(), "OPENCODE_CONFIG_CONTENT").unwrap();
    assert!(config.starts_with(r#"{"model":"m","permission":{"bash":{"z":"deny","a":"allow"},"#));
    assert!(config.contains(r#""read":{"*":"ask","*.env":"deny","#), "{config}");
    assert!(
        invocation(&Request { opencode_config: Some("{"), ..request(Dialect::OpenCode) }).is_err()
    );
}

#[test]
fn a_reader_keeps_the_projects_restrictions_and_nothing_else() {
    let settings = r#"{"apiKeyHelper": "key.sh", "hooks": {},
        "permissions": {"allow": ["Bash"], "deny": ["Read(/keys/**)"], "ask": ["Read(~/x)"]}}"#;
    let mut project = ProjectSettings::default();
    project.add(Dialect::Claude, "/p", &|file| {
        (file == ".claude/settings.json").then(|| settings.into())
    });
    assert_eq!(project.left_out, ["`apiKeyHelper` in .claude/settings.json"]);
    let call =
        invocation(&Request { read_only: true, project: &project, ..request(Dialect::Claude) });
    let kept = r#"{"permissions":{"deny":["Read(//p/keys/**)","Read(~/x)"]}}"#;
    assert_eq!(values(&call.unwrap(), "--settings"), [kept]);
}
