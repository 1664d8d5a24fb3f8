//! No secret leaves through Loope: not in a result, a push or a pull request.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::lab::{CHECK, Ended, FIX, Lab};

const SECRET: &str = "hunter2_Zq81*xkP0vv7T";
/// Is still there if the secret is escaped or cut.
const PART: &str = "Zq81";
const LEAK: &str = r#"put config.txt "token=$SHOP_TOKEN"; put answer.txt 42; say Done."#;
const RED_LEAK: &str = r#"put config.txt "token=$SHOP_TOKEN"; say Done."#;

impl Lab {
    /// Its `origin` is a folder, and its `gh` notes all that it is given.
    pub(crate) fn with_an_origin() -> Self {
        let mut lab = Self::new();
        lab.env.insert("SHOP_TOKEN".into(), SECRET.into());
        lab.git(&["init", "-q", "--bare", "../remote.git"]);
        lab.git(&["remote", "add", "origin", "../remote.git"]);
        lab.git(&["push", "-q", "origin", "main"]);
        let gh = r#"[ "$2" != list ] || exec echo '[]'
            [ "$2" != graphql ] || exec printf 'HTTP/2.0 200 OK\n\n%s' \
                '{"data": {"repository": {"pullRequest": {"state": "OPEN"}}}}'
            { echo "$@"; cat; } >>../gh.log; echo https://example.invalid/o/r/pull/1"#;
        lab.script("../bin/gh", gh);
        lab
    }

    /// Written by a child: a file that this process had open might be busy when it is run.
    pub(crate) fn script(&self, path: &str, text: &str) {
        let write = r#"mkdir -p "${0%/*}"; printf '#!/bin/sh\n%s\n' "$1" >"$0"; chmod +x "$0""#;
        assert!(self.program("sh", &["-c", write, path, text]).status().unwrap().success());
    }

    /// All commits on the remote, with their diffs.
    pub(crate) fn published(&self) -> String {
        self.git(&["-C", "../remote.git", "log", "--all", "-p", "--text"])
    }

    /// Gives the command that `refusal` names.
    #[track_caller]
    fn accept_as_told(&self, refusal: &Ended) -> Ended {
        assert!(!self.published().contains(PART));
        let said = format!("{}{}", refusal.err, refusal.out);
        assert!(!said.contains(PART), "{said}");
        let (_, rest) = said.split_once("accept-secrets").expect(&said);
        let words = rest.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let commits = words.take_while(|word| word.len() == 12);
        self.loope(&Vec::from_iter(["accept-secrets"].into_iter().chain(commits))).exits(0)
    }

    fn copies(&self, paths: &str) {
        let settings = format!("[workspace]\ncopy = [{paths}]\n");
        self.commit(&[(".gitignore", ".env\nlocal/\n"), ("loope.toml", &settings)]);
    }

    #[track_caller]
    fn has_no_record_of_it(&self) {
        let grep = ["-rl", "--exclude=*.diff", PART, ".loope"];
        let files = self.program("grep", &grep).output().unwrap().stdout;
        assert_eq!(String::from_utf8_lossy(&files), "");
    }
}

#[test]
fn the_implementer_is_told_to_take_a_secret_out_and_then_nothing_has_it() {
    let lab = Lab::with_an_origin();
    lab.agent("claude", &[LEAK, "put config.txt token=your-token-here; say Removed."]);
    lab.run(&[]).exits(0);
    assert!(lab.prompts("claude")[1].contains("SHOP_TOKEN in config.txt"));
    lab.loope(&["pr"]).exits(0);
    assert!(lab.published().contains("your-token-here") && !lab.published().contains(PART));
}

#[test]
fn a_secret_that_stays_is_pushed_only_once_a_person_has_accepted_that_content() {
    let mut lab = Lab::with_an_origin();
    lab.agent("claude", &[LEAK]);
    lab.run(&[]).exits(3).says("SHOP_TOKEN in config.txt");
    let spot = &lab.record()["waiting"]["secrets"][0]["spot"];
    assert_eq!(*spot, json!({"in": "file", "path": "config.txt"}));
    lab.loope(&["pr", "--no-verify"]).exits(1).says("SHOP_TOKEN");

    // Neither the refusal nor the approval needs the variable.
    lab.env.remove("SHOP_TOKEN");
    lab.loope(&["pr"]).exits(1).says("SHOP_TOKEN");
    assert!(!lab.published().contains(PART));
    lab.loope(&["approve"]).exits(0);
    lab.has_no_record_of_it();

    // Another value in that file, and the same value in another file, are other content.
    lab.env.insert("SHOP_TOKEN".into(), "hunter3-Yp70wjN9uu6S".into());
    lab.run(&["--max-iters", "1"]).exits(3);
    lab.env.insert("SHOP_TOKEN".into(), SECRET.into());
    lab.agent("claude", &[&LEAK.replace("config.txt", "other.txt")]);
    lab.run(&["--max-iters", "1"]).exits(3);
    lab.loope(&["pr", "3"]).exits(1).says("other.txt");

    lab.loope(&["pr", "1"]).exits(0);
    assert!(lab.published().contains(SECRET) && !lab.read("../gh.log").contains(PART));
}

#[test]
fn what_was_accepted_lands_in_a_file_that_has_changed_since() {
    let lab = Lab::with_an_origin();
    lab.agent("claude", &[&format!(r#"echo "$SHOP_TOKEN" >>notes.txt; {FIX}"#)]);
    lab.run(&["--max-iters", "1"]).exits(3);
    lab.loope(&["approve"]).exits(0);
    lab.commit(&[("notes.txt", &format!("A heading\n{}", lab.read("notes.txt")))]);
    lab.loope(&["land"]).exits(0).says("accepted before");

    lab.agent("claude", &["put more.txt more; say Done."]);
    lab.run(&[]).exits(0);
    lab.loope(&["pr"]).exits(0);
}

#[test]
fn a_draft_is_refused_with_a_command_that_works_and_that_no_step_may_give() {
    let mut lab = Lab::with_an_origin();
    lab.agent("claude", &[RED_LEAK]);
    lab.run(&["--max-iters", "1"]).exits(1).says("SHOP_TOKEN");
    lab.env.remove("SHOP_TOKEN");

    let commit = lab.record()["commit"].as_str().unwrap().to_owned();
    let loope = env!("CARGO_BIN_EXE_loope");
    let accept = format!("'{loope}' -C '{}' accept-secrets {commit}", lab.dir.display());
    lab.agent("claude", &[&format!("{accept} >said.txt 2>&1; {FIX}")]);
    lab.run(&[]).exits(0);
    assert!(lab.result("said.txt").contains("step"), "{}", lab.result("said.txt"));

    let refusal = lab.loope(&["pr", "1"]).exits(1).says("SHOP_TOKEN in config.txt");
    lab.accept_as_told(&refusal).says("SHOP_TOKEN");
    lab.loope(&["pr", "1"]).exits(0).says("draft");
    lab.loope(&["accept-secrets", "nonsense"]).exits(2);
}

#[test]
fn every_commit_of_a_push_counts_with_its_message_its_names_and_its_binary_files() {
    let lab = Lab::with_an_origin();
    lab.commit(&[("gone.bin", &format!("\0{SECRET}")), (&format!("{SECRET}.txt"), "")]);
    lab.git(&["rm", "-q", "gone.bin", "hunter2*"]);
    lab.git(&["commit", "-qm", &format!("Remove {SECRET}")]);
    lab.git(&["commit", "-q", "--allow-empty", "-m", &format!("Rotate {SECRET}")]);
    lab.run(&[]).exits(0);
    let refusal = lab.loope(&["pr"]).exits(1).says("gone.bin").says("message").says("name");
    lab.accept_as_told(&refusal);
    lab.loope(&["pr"]).exits(0);
}

#[test]
fn placeholders_and_values_that_the_base_has_stop_nothing() {
    let mut lab = Lab::with_an_origin();
    lab.copies("'.env', 'config'");
    lab.commit(&[("fixture.txt", SECRET), ("config/en.yml", "lost_password: Forgotten?\n")]);
    lab.git(&["push", "-q", "origin", "main"]);
    lab.write(".env", "NODE_ENV=development\nAPI_KEY=your-key-here\nAUTH_STRATEGY=database\n");
    lab.env.insert("OTHER_TOKEN".into(), "sk-xxxxxxxxxxxx".into());
    lab.agent("claude", &[&format!("cp .env env.example; put b.txt $OTHER_TOKEN; {LEAK}")]);
    lab.loope(&["run", "Explain Forgotten? in development"]).exits(0);
    assert_eq!(lab.record()["requirement"], "Explain Forgotten? in development");
    assert_eq!(lab.prompts("claude").len(), 1);
    lab.loope(&["pr"]).exits(0);
}

#[test]
fn a_copied_files_value_is_in_no_record_and_no_pull_request() {
    let mut lab = Lab::with_an_origin();
    lab.env.remove("SHOP_TOKEN");
    lab.copies("'.env'");
    fs::write(lab.root.join("home/shop.env"), format!("export DB_PASSWORD='{SECRET}'\r\n"))
        .unwrap();
    symlink(lab.root.join("home/shop.env"), lab.dir.join(".env")).unwrap();
    lab.agent("claude", &[r#"put turn.txt 1; say "{\"summary\": \"Use $(tr -d '\r' <.env)\"}""#]);
    let check = format!("cat .env; grep -qF '{SECRET}' .env && echo it is $((6 * 7)); exit 1");
    let task = format!("Log in with {SECRET}");
    let run = lab.loope(&["run", "--max-iters", "1", "--verify-cmd", &check, &task]).exits(1);
    assert!(!format!("{}{}", run.out, run.err).contains(PART));
    lab.has_no_record_of_it();

    lab.loope(&["pr"]).exits(0);
    let sent = lab.read("../gh.log");
    assert!(sent.contains("DB_PASSWORD='[secret:DB_PASSWORD]'") && sent.contains("it is 42"));
    assert!(!sent.contains(PART) && !lab.published().contains(PART), "{sent}");
}

#[test]
fn a_password_that_is_a_word_of_the_project_garbles_nothing() {
    let lab = Lab::with_an_origin();
    lab.copies("'.env'");
    lab.commit(&[("shopfront/models.py", "import warehouse\n")]);
    let url = "postgres://shopfront:shopfront@localhost/shopfront";
    let passwords = "A_PASSWORD=shopfront\nB_PASSWORD=warehouse\nC_PASSWORD=marmalade";
    for (number, dotenv) in [("1", format!("DATABASE_URL={url}")), ("2", passwords.into())] {
        lab.write(".env", dotenv);
        lab.loope(&["run", "--verify-cmd", CHECK, "Rename shopfront/models.py for warehouse"])
            .exits(0);
        lab.loope(&["show", number]).says("Rename shopfront/models.py for warehouse");
        assert_eq!(lab.record()["id"], format!("000{number}-rename-shopfront-models-py-for"));
        assert!(lab.prompts("claude").iter().all(|prompt| !prompt.contains("[secret:")));
    }
    lab.loope(&["run", "--verify-cmd", CHECK, "Use marmalade"]).exits(0);
    assert_eq!(lab.record()["requirement"], "Use [secret:C_PASSWORD]");
}

#[test]
fn a_pull_request_has_no_token_of_gits_config_and_no_end_of_a_secret() {
    let mut lab = Lab::with_an_origin();
    lab.env.insert("SHOP_TOKEN".into(), "Zq81xkP0wJalrXUtnFEMI9zAAbbZq815".into());
    lab.git(&["remote", "add", "lab", "https://oauth2:glpat-Zq81MadeUp7x9@host.invalid/a/b.git"]);
    lab.git(&[
        "config",
        "http.https://host.invalid/.extraheader",
        "Authorization: Basic Zq81b2F1dGgy",
    ]);
    let shortened = r#"echo "$SHOP_TOKEN" | sed -E 's/(.{12}).*(.{13})/\1...\2/'"#;
    let check = format!("git config -l | grep host.invalid; {shortened}; exit 1");
    lab.loope(&["run", "--max-iters", "1", "--verify-cmd", &check, "Anything"]).exits(1);
    lab.has_no_record_of_it();

    lab.loope(&["pr"]).exits(0);
    let sent = lab.read("../gh.log");
    for marker in ["oauth2:[secret:remote_url]@", "[secret:http_extraheader", "SHOP_TOKEN:last13]"]
    {
        assert!(sent.contains(marker) && !sent.contains(PART), "{sent}");
    }
}

#[test]
fn a_secret_in_a_requirement_is_in_no_id_and_no_branch() {
    let mut lab = Lab::with_an_origin();
    lab.env.remove("SHOP_TOKEN");
    lab.copies("'.env'");
    lab.write(".env", format!("DB_PASSWORD={SECRET}\n"));
    let token = "glpat-Zq81MadeUp7x9";
    lab.git(&["remote", "add", "lab", &format!("https://oauth2:{token}@host.invalid/a/b.git")]);
    lab.write("../tasks.md", format!("- [ ] {SECRET} is new\n- [ ] {token} is new\n"));
    lab.write(
        "../plan.md",
        format!("# {SECRET}\n## Task a: {token}\n## Task b: {SECRET}\nAfter: a\n"),
    );
    lab.agent("claude", &[&format!("echo more >>more.txt; {FIX}")]);
    for secret in [SECRET, token] {
        lab.loope(&["run", "--verify-cmd", CHECK, &format!("{secret} is new")]).exits(0);
        lab.loope(&["pr"]).exits(0);
    }
    for file in ["../tasks.md", "../plan.md"] {
        lab.loope(&["batch", file, "--verify-cmd", CHECK, "--push", "origin"]).exits(0);
    }
    let refs = lab.git(&["for-each-ref"]) + &lab.git(&["ls-remote", "origin"]);
    let seen = format!("{refs}{:?}{}{}", lab.runs(), lab.published(), lab.read("../gh.log"));
    assert!(!seen.to_lowercase().contains(&PART.to_lowercase()), "{seen}");
    lab.has_no_record_of_it();
}

#[test]
fn a_link_that_came_with_the_repository_gives_a_check_no_secret() {
    let lab = Lab::new();
    fs::write(lab.root.join("home/keys"), format!("A_TOKEN={SECRET}\n")).unwrap();
    symlink(lab.root.join("home/keys"), lab.dir.join("keys")).unwrap();
    lab.copies("'keys'");
    let check = "test \"$(printf %s '[secret:A_TOKEN]' | cut -c1)\" = '['";
    lab.loope(&["run", "--verify-cmd", check, "Anything"]).exits(0);
}

#[test]
fn a_review_is_blocked_and_a_tick_is_dropped_for_a_key_from_a_copied_folder() {
    let lab = Lab::new();
    lab.copies("'local'");
    lab.write("local/tls/db.yml", format!("db:\n  password: {SECRET}\n"));
    lab.agent("claude", &[&format!("cp local/tls/db.yml db.yml; {FIX}")]);
    lab.loope(&["loop", "create", "tidy", "--goal", "Tidy up", "--verify-cmd", CHECK]).exits(0);
    lab.loope(&["loop", "tick", "tidy"]).says("password in db.yml");
    assert_eq!(lab.loope(&["loop", "status", "tidy", "--json"]).json()["kept_count"], 0);

    lab.git(&["switch", "-qc", "work"]);
    lab.commit(&[("answer.txt", "42\n"), ("db.txt", SECRET)]);
    lab.loope(&["review", "--verify-cmd", CHECK]).exits(1).says("password in db.txt");
    lab.has_no_record_of_it();
}

#[test]
fn a_batch_pushes_the_other_tasks_and_names_the_command_that_accepts() {
    let lab = Lab::with_an_origin();
    lab.write("../tasks.md", "- [ ] Leak it\n- [ ] Fix it\n");
    lab.agent("claude", &[LEAK, LEAK, FIX]);
    let batch = ["batch", "../tasks.md", "--verify-cmd", CHECK, "--push", "origin"];
    let refusal = lab.loope(&batch).exits(1).says("SHOP_TOKEN").says("1 pushed");
    lab.accept_as_told(&refusal);
    lab.loope(&batch).says("2 pushed");
    assert_eq!(lab.prompts("claude").len(), 3);
}

#[test]
fn a_plan_asks_once_and_is_then_pushed() {
    let lab = Lab::with_an_origin();
    lab.write("../shop.md", "# A shop\n## Task a: Leak\n## Task b: More\nAfter: a\n");
    lab.agent("claude", &[LEAK, LEAK, "echo more >>config.txt; say Done."]);
    let batch = ["batch", "../shop.md", "--verify-cmd", CHECK, "--push", "origin"];
    lab.loope(&batch).exits(1).says("SHOP_TOKEN");
    assert!(!lab.published().contains(PART));
    lab.loope(&["approve"]).exits(0);
    lab.loope(&batch).exits(0);
    assert!(lab.published().contains("+more"));
}

#[test]
fn a_plans_branch_is_not_pushed_on_top_of_a_commit_that_adds_a_secret() {
    let lab = Lab::with_an_origin();
    lab.commit(&[("config.txt", SECRET)]);
    lab.write("../tasks.md", "- [ ] Fix it\n");
    let batch =
        ["batch", "../tasks.md", "--verify-cmd", CHECK, "--into", "work", "--push", "origin"];
    let refusal = lab.loope(&[&batch[..], &["--json"]].concat()).exits(1);
    assert_eq!(refusal.json()["tasks"][0]["secrets"][0]["name"], "SHOP_TOKEN");
    lab.accept_as_told(&refusal);
    lab.loope(&batch).exits(0);
    assert!(lab.published().contains("+42"));
}

#[test]
fn a_run_of_which_an_older_release_only_warned_is_refused() {
    let mut lab = Lab::with_an_origin();
    lab.env.remove("SHOP_TOKEN");
    lab.agent("claude", &[&format!("put config.txt '{SECRET}'; {FIX}")]);
    lab.run(&[]).exits(0);
    let journal = lab.runs()[0].join("journal.jsonl");
    let warned = |line: &str| {
        let mut entry: serde_json::Value = serde_json::from_str(line).unwrap();
        if entry["event"] == "delivered" {
            let warning = "a diff holds the secret value of SHOP_TOKEN; look before you push";
            entry["notes"] = json!([warning]);
        }
        format!("{entry}\n")
    };
    lab.write(&journal, lab.read(&journal).lines().map(warned).collect::<String>());

    let refusal = lab.loope(&["pr"]).exits(1).says("SHOP_TOKEN");
    lab.accept_as_told(&refusal);
    lab.loope(&["pr"]).exits(0);
}

#[test]
#[ignore = "needs git-lfs"]
fn real_lfs_objects_are_looked_through_and_wait_for_the_hook() {
    let lab = Lab::with_an_origin();
    lab.git(&["lfs", "install", "--skip-repo"]);
    lab.git(&["remote", "set-url", "origin", &format!("file://{}/remote.git", lab.root.display())]);
    lab.commit(&[(".gitattributes", "config.txt filter=lfs -text\n")]);
    lab.agent("claude", &[LEAK]);
    lab.run(&["--max-iters", "1"]).exits(3).says("SHOP_TOKEN");
    lab.loope(&["pr"]).exits(1).says("SHOP_TOKEN");
    lab.loope(&["approve"]).exits(0);
    lab.script(".git/hooks/pre-push", "exit 1");
    lab.loope(&["pr"]).exits(1).says("hook");
    assert!(!lab.root.join("remote.git/lfs/objects").exists());
    lab.loope(&["pr", "--no-verify"]).exits(0);
    assert!(lab.root.join("remote.git/lfs/objects").exists());
}
