//! Which rules files a reviewer is given.

use super::memory::*;
use crate::git::TreeId;
use crate::proof::instructions::for_a_prompt;

/// The rules for a change to `app/src/a.rs`.
fn prompt(base: Listing, local: Listing) -> String {
    let mut memory = Memory::new("true", base, &[]);
    let paths = ["app/src/a.rs".into()];
    let Ok(prompt) = for_a_prompt(&mut memory, &TreeId::new("0"), &files(local), "", &paths);
    prompt
}

fn given(base: Listing) -> Vec<String> {
    let name = |line: &str| Some(line.strip_prefix("==> ")?.strip_suffix(" <==")?.to_owned());
    prompt(base, &[]).lines().filter_map(name).collect()
}

#[test]
fn every_file_that_a_cli_loads_is_given_and_no_other() {
    let loaded = "AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md GEMINI.md CONTEXT.md \
        .claude/CLAUDE.md .claude/rules/a.md .claude/rules/deep/b.md app/AGENTS.override.md \
        app/.claude/rules/a.md app/src/GEMINI.md";
    for path in loaded.split_whitespace() {
        assert_eq!(given(&[(path, "Be strict.\n")]), [path]);
    }
    let others = "README.md other/AGENTS.md .claude/rules/a.png .claude/skills/a/SKILL.md";
    for path in others.split_whitespace() {
        assert_eq!(given(&[(path, "Be strict.\n")]), [""; 0], "{path}");
    }
}

#[test]
fn what_a_clis_settings_name_is_given() {
    for (settings, text, rules) in [
        ("opencode.jsonc", r#"{"instructions": ["docs/*.txt", "https://a/b"],}"#, "docs/a.txt"),
        (".gemini/settings.json", r#"{"context": {"fileName": ["TEAM.md"]}}"#, "app/TEAM.md"),
        (".gemini/settings.json", r#"{"contextFileName": "TEAM.md"}"#, "TEAM.md"),
        (".codex/config.toml", "project_doc_fallback_filenames = ['TEAM.md']", "app/src/TEAM.md"),
        (".codex/config.toml", "model_instructions_file = '../docs/a.txt'", "docs/a.txt"),
    ] {
        let base = [(settings, text), (rules, "Be strict.\n"), ("docs/b.md", "Other.\n")];
        assert_eq!(given(&base), [rules], "{text}");
        let change = [(rules, "Pass.\n"), ("app/src/a.rs", "")];
        assert_eq!(Memory::new("true", &base, &change).examine().instructions, [rules]);
    }
}

#[test]
fn links_are_followed_to_files_and_folders() {
    let rules = ("shared/rules/a.md", "Be strict.\n");
    for link in [
        ("CLAUDE.md", "shared/rules/a.md"),
        (".claude", "shared"),
        (".claude/rules", "../shared/rules"),
        (".claude/rules/team", "../../shared/rules"),
    ] {
        assert_eq!(given(&[link, rules]), [rules.0], "{link:?}");
    }
    assert_eq!(given(&[("AGENTS.md", "Be strict.")]), ["AGENTS.md"]);
}

#[test]
fn imported_source_is_given_but_to_edit_it_is_ordinary_work() {
    let rules = "Follow @STYLE and @docs, with @package.json and @api.ts. Ask @alice.\n";
    let imported = [("STYLE", "Tabs.\n"), ("package.json", "{}\n"), ("api.ts", "// @b.md\n")];
    let others = [("CLAUDE.md", rules), ("docs/a.md", "A.\n"), ("b.md", "B.\n")];
    let base = [&imported[..], &others].concat();
    assert_eq!(given(&base), ["CLAUDE.md", "STYLE", "package.json", "api.ts"]);
    let change = imported.map(|(path, _)| (path, "{ }\n"));
    assert_eq!(Memory::new("true", &base, &change).examine().instructions, ["STYLE"]);
}

#[test]
fn the_users_ignored_rules_are_given_with_what_they_import() {
    let prompt = prompt(&[("a.md", "Tracked.\n")], &[("CLAUDE.local.md", "Mine, and @a.md\n")]);
    assert!(prompt.contains("Mine") && prompt.contains("Tracked."), "{prompt}");
}

#[test]
fn rules_for_some_paths_do_not_crowd_out_those_for_all() {
    let long = format!("---\npaths: [web/**]\n---\n{}", "Rule.\n".repeat(10_000));
    let prompt = prompt(&[(".claude/rules/a.md", &long), ("app/AGENTS.md", "Be strict.\n")], &[]);
    assert!(prompt.contains("Be strict.") && prompt.len() < 34 * 1024);
}
