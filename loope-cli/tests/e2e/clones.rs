//! The proof in a fresh clone: what the clone has, what it lacks, and what comes of that.

use std::fs;

use crate::lab::{BLOCK, CHECK, FIX, Lab, PASS, TASK, wait_for};

impl Lab {
    /// The lines that commands have added to the file `name` among the agents' state.
    pub(crate) fn noted(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.state.join(name)).unwrap_or_default();
        text.lines().map(Into::into).collect()
    }

    fn in_state(&self, name: &str) -> String {
        self.state.join(name).display().to_string()
    }

    /// What the latest run's evidence says of the clone.
    fn clone_holds(&self) -> Option<bool> {
        let record = self.record();
        let items = record["evidence"]["items"].as_array().unwrap();
        items.iter().find(|item| item["name"] == "fresh clone").unwrap()["holds"].as_bool()
    }
}

#[test]
fn the_clone_is_checked_while_the_reviewer_works_and_each_command_has_a_line() {
    let lab = Lab::new();
    lab.commit(&[("loope.toml", "[workspace]\nsetup = 'true'\n")]);
    lab.agent("codex", &[&format!("await go; {PASS}")]);
    let check = format!("{CHECK}; echo \"$CI $LOOPE_SLOT\" >>{}", lab.in_state("checks"));
    let running = lab.start(&["run", "--verify-cmd", &check, TASK]);
    wait_for("the clone is checked", || lab.noted("checks") == [" 1", "true 1"]);
    fs::write(lab.state.join("go"), "").unwrap();
    let ended = running.finish().exits(0);
    assert_eq!(lab.clone_holds(), Some(true));

    for text in [ended.err, lab.loope(&["show"]).out] {
        let lines =
            ["setup: true", "base: for t", "fresh clone, setup: true", "fresh clone: for t"];
        assert!(lines.iter().all(|line| text.contains(&format!("·    {line}"))), "{text}");
    }
    for command in lab.record()["commands"].as_array().unwrap() {
        assert!(lab.runs()[0].join(command["log"].as_str().unwrap()).exists(), "{command}");
    }
}

#[test]
fn a_clone_has_nothing_that_an_earlier_check_wrote_there() {
    let lab = Lab::new();
    lab.write(".env", "KEY=1\n");
    lab.write("CLAUDE.local.md", "Be brief.\n");
    let spoil = "[ -n \"$CI\" ] || exit 0
        test -e .env && test \"$(cat notes.txt)\" = notes && test -r tests/spoil.sh || exit 1
        test -z \"$(git status --porcelain --ignored | grep -v '.env$')\" || exit 2
        test ! -e empty && test ! -e tests/.git && test ! -e .git/hooks/pre-commit || exit 3
        test ! -e ../left && test ! -x answer.txt || exit 4
        mkdir empty target tests/.git; touch target/a new.txt .git/hooks/pre-commit ../left
        echo spoilt >notes.txt; chmod +x answer.txt\n";
    lab.commit(&[
        (".gitignore", "target/\n.env\nCLAUDE.local.md\n"),
        ("loope.toml", "[workspace]\ncopy = ['.env']\n"),
        ("notes.txt", "notes\n"),
        ("tests/spoil.sh", spoil),
    ]);
    for turn in ["put one.txt 1", "put two.txt 2"] {
        lab.agent("claude", &[&format!("{turn}; {FIX}")]);
        lab.run(&["--max-iters", "1"]).exits(0);
        assert_eq!(lab.clone_holds(), Some(true));
    }
    assert!(!lab.record()["detail"].as_str().unwrap().contains("flaky"));
}

#[test]
fn a_used_clone_gets_the_line_ends_that_new_attributes_ask_for() {
    let lab = Lab::new();
    lab.run(&[]).exits(0);
    let has_crlf =
        "[ -z \"$CI\" ] || [ ! -e .gitattributes ] || grep -q \"$(printf '\\r')\" notes.txt";
    lab.agent("claude", &[&format!("put .gitattributes 'notes.txt eol=crlf'; {FIX}")]);
    lab.loope(&["run", "--max-iters", "1", "--verify-cmd", has_crlf, TASK]).exits(0);
}

#[test]
fn what_an_agent_left_in_a_cache_goes_back_to_it_and_is_gone_from_its_workspace() {
    let lab = Lab::new();
    let test =
        "cat target/table.txt table.txt | grep -qx 42 || { echo 'FAIL: no table'; exit 1; }\n";
    lab.commit(&[(".gitignore", "target/\n"), ("tests/test_table.sh", test)]);
    let mend = "[ -e target ] || put table.txt 42; say Moved.";
    lab.agent("claude", &[&format!("put target/table.txt 42; {FIX}"), mend]);
    lab.run(&[]).exits(0).says("fails in a fresh clone");
    let prompt = &lab.prompts("claude")[1];
    assert!(prompt.contains("FAIL: no table") && prompt.contains("The workspace hid it"));
    assert_eq!((&*lab.result("table.txt"), lab.prompts("codex").len()), ("42", 2));
}

#[test]
fn a_run_that_ends_on_the_clone_shows_its_output() {
    let lab = Lab::new();
    lab.commit(&[(
        "tests/test_out.sh",
        "[ ! -e uses-out ] || test -d out || { echo NO OUT; exit 1; }\n",
    )]);
    lab.agent("claude", &[&format!("mkdir out; put uses-out yes; {FIX}")]);
    lab.run(&["--max-iters", "1"]).exits(1).says("Failing in a fresh clone").says("NO OUT");
    assert_eq!(lab.clone_holds(), Some(false));
}

#[test]
fn the_proof_of_a_blocked_tree_is_ended() {
    let lab = Lab::new();
    let in_the_first_clone = format!("touch {}; exec sleep 600", lab.in_state("proving"));
    let check = format!("if [ -n \"$CI\" ] && [ ! -e why.txt ]; then {in_the_first_clone}; fi");
    lab.agent("claude", &[FIX, "put why.txt Because; say Explained."]);
    lab.agent("codex", &[&format!("await proving; {BLOCK}"), PASS]);
    lab.loope(&["run", "--verify-cmd", &check, TASK]).exits(0);
}

#[test]
fn a_proof_that_ended_before_a_kill_is_not_made_again() {
    let lab = Lab::new();
    lab.agent("codex", &["hang", PASS]);
    let check = format!("{CHECK}; [ -z \"$CI\" ] || echo proven >>{}", lab.in_state("proofs"));
    let running = lab.start(&["run", "--verify-cmd", &check, TASK]);
    let stored = || fs::read_dir(lab.dir.join(".loope/results")).into_iter().flatten().flatten();
    let results =
        || stored().filter(|it| !it.file_name().to_string_lossy().starts_with('.')).count();
    wait_for("the proof is stored", || lab.state.join("hanging").exists() && results() == 2);
    drop(running);
    wait_for("the run is free", || lab.loope(&["resume"]).code == Some(0));
    assert_eq!((lab.noted("proofs").len(), lab.clone_holds()), (1, Some(true)));
}

#[test]
fn a_project_that_needs_its_ignored_files_says_so_and_goes_on_once_they_are_copied() {
    let lab = Lab::new();
    lab.write("target/tool.sh", "true\n");
    lab.commit(&[(".gitignore", "target/\n")]);
    let check = format!("sh target/tool.sh && {CHECK}");
    lab.loope(&["run", "--in-place", "--verify-cmd", &check, TASK])
        .exits(0)
        .says("not in a fresh clone");
    assert_eq!(lab.clone_holds(), None);

    lab.git(&["checkout", "answer.txt"]);
    lab.commit(&[("loope.toml", "[workspace]\ncopy = ['target']\n")]);
    lab.loope(&["run", "--in-place", "--verify-cmd", &check, TASK]).exits(0);
    assert_eq!(lab.clone_holds(), Some(true));
}

#[test]
fn in_place_a_test_that_the_work_fixes_may_need_the_users_ignored_file() {
    for (turn, code) in [(FIX, 0), ("put local/answer.txt 42; put why.txt Moved; say Done.", 1)] {
        let lab = Lab::new();
        lab.write(".env", "want=42\n");
        let test =
            "[ ! -e .env ] || . ./.env; cat answer.txt local/* | grep -qx \"${want-none}\"\n";
        lab.commit(&[(".gitignore", ".env\nlocal/\n"), ("tests/test_answer.sh", test)]);
        lab.agent("claude", &[turn]);
        lab.run(&["--in-place", "--max-iters", "1"]).exits(code);
        assert_eq!(lab.clone_holds(), (code == 1).then_some(false));
    }
}

#[test]
fn in_place_what_an_agent_wrote_where_a_clone_finds_it_leaves_the_work_untested() {
    for edited in ["vendor/lib.sh", "bin/tool"] {
        let mut lab = Lab::new();
        lab.env.insert("PATH".into(), format!("{}:{}/bin", lab.env["PATH"], lab.dir.display()));
        lab.write("vendor/lib.sh", "");
        lab.write("bin/tool", "");
        let toml = "[workspace]\ncopy = ['vendor']\n";
        lab.commit(&[(".gitignore", "vendor/\nbin/\n"), ("loope.toml", toml)]);
        lab.agent("claude", &[&format!("put {edited} true; {FIX}")]);
        lab.run(&["--in-place"])
            .exits(0)
            .says(&format!("not tested: the checks saw edits to {edited},"));
    }
}

#[test]
fn a_setup_that_fails_in_every_clone_buys_no_turn_although_the_base_is_red() {
    let lab = Lab::new();
    let setup = r#"[ -z "$CI" ] || { echo the network is down; exit 1; }"#;
    lab.commit(&[("loope.toml", &format!("[workspace]\nsetup = '{setup}'\n"))]);
    lab.run(&[]).exits(1).says("the network is down");
    assert_eq!((&lab.record()["cause"], lab.prompts("claude").len()), (&"setup".into(), 1));
}

#[test]
fn each_clone_has_a_new_temporary_folder() {
    let mut lab = Lab::unconfined();
    lab.env.insert("TMPDIR".into(), lab.in_state("tmp"));
    fs::create_dir(lab.state.join("tmp")).unwrap();
    let test = "[ ! -e warms-up ] || test -e $TMPDIR/cache || { touch $TMPDIR/cache; exit 1; }\n";
    lab.commit(&[("tests/test_cache.sh", test)]);
    lab.agent("claude", &[&format!("put warms-up yes; {FIX}")]);
    lab.run(&["--max-iters", "1"]).exits(1).says("Failing in a fresh clone");
    assert_eq!(
        fs::read_dir(lab.state.join("tmp")).unwrap().count(),
        1,
        "only the workspace's file"
    );
}

#[test]
fn a_clone_that_collides_with_the_reviewer_is_made_again_after_the_review() {
    let lab = Lab::new();
    lab.agent("codex", &[&format!("mark port; await collided; rm $state/port; {PASS}")]);
    let check = format!(
        "{CHECK}; cd {}; [ -z \"$CI\" ] || until [ -e port -o -e collided ]; do sleep 0.02; done; \
         [ ! -e port ] || {{ touch collided; exit 9; }}",
        lab.state.display()
    );
    lab.loope(&["run", "--max-iters", "1", "--verify-cmd", &check, TASK]).exits(0);
}

#[test]
fn only_the_user_can_turn_the_clone_off() {
    let lab = Lab::new();
    let check = format!("[ -z \"$CI\" ] || exit 7; {CHECK}");
    lab.loope(&["run", "--verify-cmd", &check, TASK]).exits(1).says("even without the work");
    lab.loope(&["resume", "--no-fresh-clone"]).exits(0).says("not in a fresh clone");
    assert_eq!((lab.clone_holds(), lab.prompts("codex").len()), (None, 1));

    lab.commit(&[("loope.toml", "fresh_clone = false\n")]);
    lab.run(&[]).exits(2).says("may not turn this off");
}

#[test]
fn a_link_into_the_workspace_goes_back_to_the_implementer() {
    let lab = Lab::new();
    let link = |to: &str| format!("put data/real.txt 42; ln -sf {to} answer.txt; say Linked.");
    lab.agent("claude", &[&link("\"$PWD/data/real.txt\""), &link("data/real.txt")]);
    lab.run(&[]).exits(0);
    assert!(lab.prompts("claude")[1].contains("absolute path"));
    assert_eq!((&*lab.result("answer.txt"), lab.prompts("codex").len()), ("data/real.txt", 1));
}

#[test]
fn an_edit_beside_the_project_counts_after_a_kill_and_in_place() {
    for flags in [&[][..], &["--in-place"]] {
        let lab = Lab::unconfined();
        lab.write("../common/lib.sh", "want=42\n");
        lab.commit(&[("tests/test_answer.sh", ". ../common/lib.sh\ngrep -qx $want answer.txt\n")]);
        lab.agent(
            "claude",
            &["put ../common/lib.sh want=43; put answer.txt 43; hang", "say Done."],
        );
        let running = lab.start(&[&["run", "--verify-cmd", CHECK], flags, &[TASK]].concat());
        wait_for("the agent hangs", || lab.state.join("hanging").exists());
        drop(running);
        wait_for("the run is free", || lab.loope(&["resume"]).code == Some(0));
        let record = lab.record();
        assert_eq!(record["checked"], false, "{flags:?}");
        assert!(record["detail"].as_str().unwrap().contains("../common/lib.sh"));
    }
}

#[test]
fn a_landing_on_a_moved_branch_is_proven_in_a_clone() {
    let lab = Lab::new();
    lab.run(&[]).exits(0);
    let clashes = "[ -z \"$CI\" ] || ! grep -qx 42 answer.txt || { echo 'FAIL: clash'; exit 1; }";
    lab.commit(&[("tests/a_clash.sh", clashes)]);
    lab.agent("claude", &["say 'Nothing to do.'"]);
    lab.loope(&["land", "1"]).exits(1).says("fresh clone");
    assert_eq!(lab.read("answer.txt"), "41\n");
}

#[test]
fn setup_runs_once_for_a_turn_and_each_gate_sees_the_right_build() {
    let lab = Lab::new();
    let setup = format!("mkdir -p dist && cp src/* dist && echo $CI >>{}", lab.in_state("setups"));
    lab.commit(&[
        (".gitignore", "dist/\n"),
        ("answer.txt", "42\n"),
        ("loope.toml", &format!("[workspace]\nsetup = '{setup}'\n")),
        ("src/main.sh", "echo old\n"),
    ]);
    let turn =
        "put src/main.sh \"echo new # $call\"; put tests/new.sh 'sh dist/main.sh | grep -q new'";
    lab.agent("claude", &[&format!("{turn}; say Done.")]);
    lab.agent("codex", &[BLOCK, PASS]);
    lab.run(&["--mutants", "0"]).exits(0);
    let in_the_workspace = lab.noted("setups").iter().filter(|ci| ci.is_empty()).count();
    assert_eq!((in_the_workspace, &lab.record()["checked"]), (3, &true.into()));
    lab.loope(&["show"]).says("make the checks fail on the base");
}

#[test]
fn clean_removes_idle_clones() {
    let lab = Lab::new();
    lab.run(&[]).exits(0);
    let pools = lab.root.join("home/.cache/loope/workspaces");
    let clone = fs::read_dir(pools).unwrap().next().unwrap().unwrap().path().join("clones/0");
    assert!(clone.join("tree/project/answer.txt").exists());
    lab.loope(&["clean"]).exits(0);
    assert!(!clone.exists());
}
