//! Where settings come from, and the commands that help with them.

use std::fs;

use crate::lab::{EDIT, FIX, Lab, PASS, TASK};

fn configure(lab: &Lab, toml: &str) {
    lab.write(lab.root.join("home/.config/loope/config.toml"), toml);
}

#[test]
fn a_flag_beats_a_variable_the_project_and_the_users_config() {
    let mut lab = Lab::new();
    let implementer = |lab: &Lab, flags: &[&str]| {
        let record = lab.run(&[&["--dry-run", "--json"], flags].concat()).exits(0).json();
        record["steps"][0]["agent"].clone()
    };
    configure(&lab, "implementer = 'claude:config'");
    assert_eq!(implementer(&lab, &[]), "claude:config");
    lab.write("loope.toml", "implementer = 'claude:project'");
    assert_eq!(implementer(&lab, &[]), "claude:project");
    lab.env.insert("LOOPE_IMPLEMENTER".into(), "claude:variable".into());
    assert_eq!(implementer(&lab, &[]), "claude:variable");
    assert_eq!(implementer(&lab, &["--implementer", "claude:flag"]), "claude:flag");
}

#[test]
fn a_wrong_setting_is_named_before_anything_is_spent() {
    let mut lab = Lab::new();
    for (toml, said) in [
        ("max_itres = 2", "max_iters"),
        ("timeout = 'soon'", "loope.toml: timeout"),
        ("checks = [", "loope.toml"),
        ("reviewer = 'codx'", "codex"),
        ("notify = 'touch x'", "config.toml"),
        ("[agents.claude]\nargs = ['x']", "config.toml"),
    ] {
        lab.write("loope.toml", toml);
        lab.run(&[]).exits(2).says(said);
    }
    lab.write("loope.toml", "");
    lab.env.insert("LOOPE_TIMEOUT".into(), "soon".into());
    lab.run(&[]).exits(2).says("LOOPE_TIMEOUT");
    assert!(lab.runs().is_empty() && lab.prompts("claude").is_empty());
}

#[test]
fn files_are_read_as_editors_save_them() {
    let lab = Lab::new();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    lab.write("loope.toml", utf16("\u{feff}# Größe\r\nchecks = ['echo проверка']\r\n"));
    lab.write("task.md", utf16("\u{feff}答えを42に\r\nして\r\n"));
    configure(&lab, "\u{feff}reviewer = 'gemini'\r\n");
    let plan = lab.loope(&["plan", "--file", "task.md"]).exits(0);
    plan.says("答えを42に\n").says("して\n").says("echo проверка").says("gemini");
}

#[test]
fn the_users_config_adds_to_an_agent_and_defines_another() {
    let lab = Lab::new();
    configure(
        &lab,
        r#"notify = 'cat >"$HOME/notified"'
        [agents.claude]
        args = ["--extra", "two words"]
        env = { ANSWER = "42" }
        [agents.mine]
        command = ["sh", "-c", "grep -q '^+42' && echo 'VERDICT: PASS'"]"#,
    );
    lab.agent("claude", &["put answer.txt $ANSWER; say Done."]);
    lab.run(&["--reviewer", "mine"]).exits(0);
    assert!(lab.read(lab.state.join("claude.1/args")).contains("--extra\ntwo words\n"));
    assert_eq!(lab.record()["steps"][2]["dir"], "agents/03-reviewer-mine");
    assert!(lab.read(lab.root.join("home/notified")).contains("converged"));
}

#[test]
fn an_installed_agent_stands_in_unless_the_missing_one_was_named() {
    let lab = Lab::new();
    fs::remove_file(lab.root.join("bin/codex")).unwrap();
    lab.run(&["--reviewer", "codex"]).exits(2).says("codex");
    lab.agent("claude", &[FIX, PASS]);
    lab.run(&[]).exits(0).says("claude stands in");
}

#[test]
fn an_agent_has_the_users_login_unless_its_home_is_isolated() {
    let lab = Lab::unconfined();
    lab.agent("claude", &[&format!("put home.txt \"${{CLAUDE_CONFIG_DIR-own}}\"; {EDIT}")]);
    lab.run(&[]).exits(0);
    assert_eq!(lab.result("home.txt"), "own");
    lab.run(&["--isolate-home"]).exits(0);
    let home = lab.runs()[1].join("agents/01-implementer-claude/home");
    assert!(lab.result("home.txt").starts_with(home.to_str().unwrap()));
}

#[test]
fn a_workspace_gets_local_files_and_setup_which_stay_out_of_the_result() {
    let lab = Lab::new();
    let toml = "[workspace]\ncopy = ['.env']\nsetup = 'cp .env made'\n";
    lab.commit(&[(".gitignore", ".env\n"), (".env", "local\n"), ("loope.toml", toml)]);
    lab.run(&["--verify-cmd", "grep -q local made"]).exits(0).says("cp .env made");
    assert_eq!(lab.record()["stat"]["files"], 1);
}

#[test]
fn init_writes_the_check_that_run_suggested_and_never_overwrites() {
    let lab = Lab::new();
    lab.commit(&[("Makefile", "test:\n\tsh tests/test_answer.sh\n")]);
    lab.loope(&["run", TASK]).exits(0).says("make test").says("reviewed, not tested");
    assert_eq!(lab.record()["checked"], false);
    lab.loope(&["init"]).exits(0);
    lab.loope(&["plan", TASK]).exits(0).says("make test");

    // Every line that is there to be uncommented is a valid setting.
    let uncomment = |line| match str::strip_prefix(line, "# ") {
        Some(setting) if setting.contains(" = ") => format!("{setting}\n"),
        _ => format!("{line}\n"),
    };
    let toml: String = lab.read("loope.toml").lines().map(uncomment).collect();
    lab.write("loope.toml", &toml);
    lab.loope(&["init"]).exits(1).says("exists");
    assert_eq!(lab.read("loope.toml"), toml);
    lab.loope(&["plan", TASK]).exits(0);
}

#[test]
fn debug_output_of_the_library_shows_no_variable_or_command() {
    let lab = Lab::new();
    let path = std::env::var("PATH").unwrap();
    let variables = [("PATH", path.as_str()), ("API_TOKEN", "hunter2hunter2")];
    let builder = loope_invoke::Project::builder(&lab.dir).environment(variables);
    let controls = loope_invoke::Controls::default().command_agent("own", vec!["hunter2".into()]);
    let shown = format!("{builder:?} {controls:?}") + &format!("{:?}", builder.open().unwrap());
    assert!(
        shown.contains("own") && shown.contains("root") && !shown.contains("hunter2"),
        "{shown}"
    );
}

#[test]
fn plan_doctor_and_a_dry_run_start_nothing_that_the_project_configures() {
    let lab = Lab::unconfined();
    let toml = "checks = ['touch ~/ran']\n[workspace]\nsetup = 'touch ~/ran'\n";
    lab.commit(&[("loope.toml", toml)]);
    lab.loope(&["plan", TASK])
        .exits(0)
        .says("You are the implementer")
        .says("You are the reviewer");
    lab.loope(&["doctor"]).exits(0).says("claude 1.0.0").says("not installed (npm install");
    for command in [&["plan"][..], &["run", "--dry-run"]] {
        let misspelt = lab.loope(&[command, &["--implementer", "cluade", TASK]].concat());
        misspelt.exits(2).says("did you mean `claude`?");
    }
    assert!(!lab.dir.join(".loope").exists());
    lab.loope(&["run", "--dry-run", TASK]).exits(0);
    assert!(!lab.root.join("home/ran").exists() && lab.prompts("claude").is_empty());
    assert_eq!(lab.git(&["branch"]), "* main");

    lab.write("loope.toml", "chekcs = []");
    lab.loope(&["doctor"]).exits(1).says("`checks`");
}

#[test]
fn the_manual_lists_every_setting() {
    let page =
        |name| std::fs::read_to_string(format!("{}/../docs/{name}", env!("CARGO_MANIFEST_DIR")));
    let (of_runs, of_loops) = (loope_invoke::settings::flags(), loope_invoke::loops::flags());
    for (key, name) in
        of_runs.map(|key| (key, "settings.md")).chain(of_loops.map(|key| (key, "loops.md")))
    {
        let (text, spellings) =
            (page(name).unwrap(), [key.name.into(), format!("--{}", key.flag())]);
        assert!(
            spellings.iter().any(|it| text.contains(&format!("`{it}`"))),
            "{name} lacks {}",
            key.name
        );
    }
}
