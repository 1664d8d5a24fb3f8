//! `loope skill`, and Loope as an agent calls it.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::lab::{CHECK, Ended, FIX, Lab, PASS};

const LOOPE: &str = env!("CARGO_BIN_EXE_loope");
const FOR_CLAUDE: &str = ".claude/skills/loope/SKILL.md";
const FOR_OTHERS: &str = ".agents/skills/loope/SKILL.md";
const INSTALL: &[&str] = &["skill", "--install"];

fn skill(lab: &Lab) -> String {
    lab.loope(&["skill"]).exits(0).out
}

/// Does as the skill says, and keeps count of which of its words have been shown to be true.
struct Reader<'a> {
    lab: &'a Lab,
    /// Its lines of code and its code spans.
    code: BTreeSet<String>,
    shown: BTreeSet<String>,
}

impl<'a> Reader<'a> {
    fn of(lab: &'a Lab) -> Self {
        let mut code = BTreeSet::new();
        for (nth, part) in skill(lab).split("```").enumerate() {
            if nth % 2 == 1 {
                code.extend(part.lines().skip(1).map(String::from));
            } else {
                code.extend(part.split('`').skip(1).step_by(2).map(String::from));
            }
        }
        Self { lab, code, shown: BTreeSet::new() }
    }

    /// Types the `pieces` of the skill, with each placeholder replaced by its value.
    #[track_caller]
    fn types(&mut self, pieces: &[&str], values: &[(&str, &str)]) -> Ended {
        self.shown.extend(pieces.iter().map(ToString::to_string));
        let fill_in = |line: String, (name, value): &(&str, &str)| line.replace(name, value);
        let line = values.iter().fold(pieces.join(" "), fill_in);
        let script = format!(r#"loope() {{ "$0" "$@"; }}; {line}"#);
        self.lab.spawn(&mut self.lab.program("sh", &["-c", &script, LOOPE])).finish()
    }

    #[track_caller]
    fn starts(&mut self, pieces: &[&str], values: &[(&str, &str)]) -> String {
        let started = self.types(pieces, values).exits(0).json();
        self.finds(&started, "id").as_str().unwrap().into()
    }

    #[track_caller]
    fn watches(&mut self, id: &str, code: i32) -> Value {
        assert!(skill(self.lab).contains(&format!("\n| {code} | ")));
        self.types(&["loope watch ID --json --quiet"], &[("ID", id)]).exits(code).json()
    }

    #[track_caller]
    fn finds(&mut self, json: &Value, key: &str) -> Value {
        let value = json.get(key).unwrap_or_else(|| panic!("no {key} in {json}")).clone();
        self.shown.insert(key.into());
        self.shown.extend(Some(value.to_string()).filter(|text| self.code.contains(text)));
        value
    }
}

#[test]
fn everything_that_the_skill_names_is_true() {
    const REVIEW: &str =
        r#"loope review --json --detach --message "What the change is meant to do""#;
    const RUN: &str = "loope run --json --detach \
                       \"The whole task, for an agent that has not seen this conversation\"";
    let lab = Lab::new();
    let mut reader = Reader::of(&lab);
    lab.commit(&[("Makefile", "test:\n\tsh tests/test_answer.sh\n")]);
    reader.types(&[REVIEW], &[]).exits(2).says("hint:");

    // Uncommitted work fails its check, is blocked by the reviewer, and then passes.
    let with_a_check = [REVIEW, r#"--verify-cmd "make test""#];
    let check = [("make test", "sh tests/test_answer.sh")];
    lab.write("answer.txt", "43\n");
    let id = reader.starts(&with_a_check, &check);
    let failed = reader.watches(&id, 1);
    assert_eq!(reader.finds(&failed, "stop_reason"), "blocked");
    assert_ne!(reader.finds(&failed, "detail"), "");
    let step = reader.finds(&failed, "steps")[0]["id"].to_string();
    let output = reader.types(&["loope show ID --step N"], &[("N", &step), ("ID", &id)]);
    output.exits(0).says("FAIL: expected 42");

    let block =
        r#"say '{"verdict":"block","findings":[{"text":"Why?","file":"answer.txt","line":1}]}'"#;
    lab.agent("codex", &[block, PASS]);
    lab.write("answer.txt", "42\n");
    let id = reader.starts(&with_a_check, &check);
    let blocked = reader.watches(&id, 1);
    let finding = &reader.finds(&blocked, "findings")[0];
    let found = ["text", "file", "line", "severity"].map(|key| reader.finds(finding, key));
    assert_eq!(Value::from(found.to_vec()), serde_json::json!(["Why?", "answer.txt", 1, "defect"]));
    assert_eq!(lab.git(&["status", "--porcelain"]), "M answer.txt");

    lab.commit(&[]);
    let id = reader.starts(&[REVIEW, "--base HEAD~1"], &[]);
    let passed = reader.watches(&id, 0);
    assert_eq!(reader.finds(&passed, "checked"), false);

    // Work that is handed off, with the project's own checks.
    let settings = format!("checks = [{}]\n", Value::from(CHECK));
    lab.commit(&[("answer.txt", "41\n"), ("loope.toml", &settings)]);
    reader.shown.extend(["loope.toml", "checks"].map(String::from));
    let asks = r#"say '{"question":"Which answer?"}'"#;
    let works = format!("test -n \"$LOOPE_SLOT\" && await go && {{ put $call.txt x; {FIX}; }}");
    reader.shown.insert("LOOPE_SLOT".into());
    lab.agent("claude", &[asks, &works]);
    let id = reader.starts(&[RUN], &[]);
    let waiting = reader.watches(&id, 3);
    assert_eq!(reader.finds(&waiting, "waiting")["text"], "Which answer?");

    let id = reader.starts(&[RUN], &[]);
    reader.types(&["loope stop ID"], &[("ID", &id)]).exits(0);
    reader.watches(&id, 130);

    let id = reader.starts(&[RUN], &[]);
    let of_the_run = [("ID", &*id)];
    let working = reader.types(&["loope show ID --json"], &of_the_run).exits(0).json();
    assert!(reader.finds(&working, "stop_reason").is_null());
    reader.types(&[r#"loope tell ID "A correction""#], &of_the_run).exits(0);
    fs::write(lab.state.join("go"), "").unwrap();
    let done = reader.watches(&id, 0);
    assert!(reader.finds(&done, "converged") == true && reader.finds(&done, "branch").is_string());
    assert_eq!(done["checked"], true);
    reader.types(&["loope diff ID"], &of_the_run).exits(0).says("+42");
    reader.types(&["loope land ID"], &of_the_run).exits(0);

    let heading = "## Task 1: The setting";
    reader.shown.insert(heading.into());
    lab.write("plan.md", format!("{heading}\nAdd it.\n## Task 2: The handler\nUse it.\n"));
    let id = reader.starts(&["loope batch PLAN.md --json --detach"], &[("PLAN", "plan")]);
    let whole = reader.watches(&id, 0);
    let whole = &reader.finds(&whole, "review")["run"];
    reader
        .types(&["loope diff ID"], &[("ID", whole["id"].as_str().unwrap())])
        .exits(0)
        .says(".txt");
    let shown = reader.types(&["loope show ID --json"], &[("ID", &id)]).exits(0).json();
    let task = &reader.finds(&shown, "tasks")[1];
    assert_eq!(reader.finds(task, "run")["landed"]["branch"], "loope/plan");
    assert!(reader.finds(&shown, "working").is_boolean());
    assert_eq!(lab.git(&["ls-tree", "loope/plan", "plan.md"]), "");

    // The first try changes nothing, and the second is the result.
    let turns = lab.prompts("claude").len();
    lab.agent("claude", &[vec!["say 'No.'"; turns + 1], vec![&works]].concat());
    let id = reader.starts(&[RUN], &[("--json", "--json --tries 2 --max-iters 1")]);
    let winner = reader.watches(&id, 0);
    assert!(winner["converged"] == true && winner["id"] != *id);
    let first = reader.types(&["loope show ID --json"], &[("ID", &id)]).exits(0).json();
    assert_eq!(reader.finds(&first, "candidates")[1]["id"], winner["id"]);

    assert_eq!(reader.shown, reader.code);
}

#[test]
fn it_is_installed_at_the_top_and_over_nothing_that_a_person_wrote() {
    let lab = Lab::new();
    let text = skill(&lab);
    let installed = lab.loope(&["skill", "--install", "-C", "tests"]).exits(0);
    installed.says(&format!("{FOR_CLAUDE}: written")).says(&format!("{FOR_OTHERS}: written"));
    assert_eq!([lab.read(FOR_CLAUDE), lab.read(FOR_OTHERS)], [text.clone(), text.clone()]);

    let edited = format!("{text}Always use --preset quick.\n");
    let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    lab.write(FOR_CLAUDE, &edited);
    lab.write(FOR_OTHERS, &from_windows);
    let again = lab.loope(INSTALL).exits(0);
    again.says(&format!("{FOR_CLAUDE}: kept")).says(&format!("{FOR_OTHERS}: up to date"));
    assert_eq!([lab.read(FOR_CLAUDE), lab.read(FOR_OTHERS)], [edited, from_windows]);
}

#[test]
fn a_link_in_the_project_is_followed_even_to_a_folder_that_is_yet_to_be_made() {
    for (link, target) in [(".claude/skills", "../.agents/skills"), (".agents", ".claude")] {
        let lab = Lab::new();
        let link = lab.dir.join(link);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(target, &link).unwrap();
        lab.loope(INSTALL).exits(0).says("written").says("up to date");
        assert!(link.is_symlink());
        assert_eq!([lab.read(FOR_CLAUDE), lab.read(FOR_OTHERS)], [skill(&lab), skill(&lab)]);
    }
}

#[test]
fn nothing_is_written_where_any_other_link_leads() {
    for (link, target) in [
        (".claude", "../state"),
        (".claude", ".git"),
        (".claude", ".claude"),
        (FOR_CLAUDE, "../../../loope.toml"),
    ] {
        let lab = Lab::new();
        let link = lab.dir.join(link);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(target, link).unwrap();
        lab.loope(INSTALL).exits(1).says(&format!("{FOR_CLAUDE}: not written"));
        assert!(!lab.dir.join(FOR_CLAUDE).exists(), "{target}");
        assert_eq!(lab.read(FOR_OTHERS), skill(&lab));
    }
}

#[test]
fn a_step_that_follows_the_skill_starts_no_run_of_its_own() {
    for lab in [Lab::new(), Lab::unconfined()] {
        let in_the_checkout = format!("run -C '{}' Again", lab.dir.display());
        let calls =
            ["review", "review --detach", "run --detach Again", "batch -", &in_the_checkout];
        let call = |args| {
            format!(
                r#"echo '- [ ] Again' | '{LOOPE}' {args} 2>>"$state/said"; echo $? >>"$state/codes""#
            )
        };
        lab.agent(
            "claude",
            &[&format!("put answer.txt 42\n{}\n{FIX}", calls.map(call).join("\n"))],
        );
        lab.run(&[]).exits(0);
        let said = lab.read(lab.state.join("said"));
        assert_eq!(said.matches("a step may start no further run").count(), calls.len(), "{said}");
        assert_eq!(lab.read(lab.state.join("codes")), "2\n".repeat(calls.len()));
        assert_eq!(
            [lab.prompts("claude").len(), lab.prompts("codex").len(), lab.runs().len()],
            [1; 3]
        );
    }
}

#[test]
fn a_step_gets_no_way_to_message_the_agent_that_called_loope() {
    let mut lab = Lab::new();
    for name in ["CLAUDECODE", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN"] {
        lab.env.insert(name.into(), "1".into());
    }
    lab.agent("claude", &[&format!("env >\"$state/env\"; {FIX}")]);
    lab.run(&[]).exits(0);
    let env = lab.read(lab.state.join("env"));
    assert!(env.contains("CLAUDECODE=1") && !env.contains("MESSAGING"), "{env}");
}

#[cfg(target_os = "linux")]
#[test]
fn where_it_may_not_write_it_says_so_before_anything_is_spent() {
    let lab = Lab::new();
    lab.write("answer.txt", "42\n");
    for folder in [".git/objects", "~"] {
        for args in [&["review"][..], &["run", "--detach", "Go on"]] {
            let refused = lab.as_a_user(&format!("chmod 555 {folder}"), args).exits(2);
            refused.says("may not write in").says("outside the sandbox");
        }
        lab.as_a_user(&format!("chmod 755 {folder}"), &["runs"]);
    }
    assert!(lab.runs().is_empty());

    // In place and with no fresh clone, it needs no folder for workspaces.
    lab.write("answer.txt", "41\n");
    lab.as_a_user("chmod 555 ~", &["run", "--in-place", "--no-fresh-clone", "Go on"]).exits(0);
    lab.as_a_user("chmod 755 ~", &["runs"]);
}
