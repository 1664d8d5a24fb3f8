//! What stays out of a result: build folders that no `.gitignore` names, and untracked files.

use crate::lab::{BLOCK, CHECK, FIX, Lab, PASS, TASK, wait_for};

const BUILD: &str = "put target/debug/app x; put node_modules/x/index.js x; put __pycache__/a.pyc x
    put env/pyvenv.cfg x; put env/lib/python3.9/six.py x";

/// What the latest run's result changes, as git lists it.
fn changes(lab: &Lab) -> String {
    let record = lab.record();
    let [base, tree] = ["base", "tree"].map(|key| record[key].as_str().unwrap());
    lab.git(&["diff", "--name-status", "--no-renames", base, tree]).replace(['\t', '\n'], " ")
}

#[test]
fn build_folders_stay_out_and_are_named_and_source_of_such_a_name_joins() {
    for flags in [&[][..], &["--in-place"]] {
        let lab = Lab::new();
        lab.commit(&[("web/node_modules/old/index.js", "committed on purpose\n")]);
        let source = "put src/target/mod.rs x; put web/node_modules/new/index.js x";
        lab.agent("claude", &[&format!("{BUILD}; {source}; git add -A; {FIX}")]);
        lab.run(flags).exits(0).says("git does not ignore it: env/, node_modules/, target/.");
        let expected = "M answer.txt A src/target/mod.rs A web/node_modules/new/index.js";
        assert_eq!(changes(&lab), expected);
    }
}

#[test]
fn the_users_own_build_is_no_uncommitted_work() {
    let lab = Lab::new();
    lab.write("node_modules/x/index.js", "x");
    lab.run(&[]).exits(0).says("left out as build output");
    assert_eq!(lab.record()["base"], lab.git(&["rev-parse", "HEAD"]));
    lab.loope(&["land"]).exits(0);
    assert_eq!(lab.git(&["status", "--porcelain"]), "?? node_modules/");
}

#[test]
fn an_implementer_hears_of_a_folder_that_was_left_out_and_can_ask_for_it() {
    let lab = Lab::new();
    let vendor = format!("put node_modules/x/index.js x; {FIX}");
    lab.agent("claude", &[&vendor, "put .gitignore '!/node_modules/'; say Asked."]);
    lab.agent("codex", &[BLOCK, PASS]);
    lab.run(&[]).exits(0);
    assert!(lab.prompts("claude")[1].contains("as build output\n\n```text\nnode_modules/\n"));
    assert_eq!(changes(&lab), "A .gitignore M answer.txt A node_modules/x/index.js");
}

#[test]
fn without_git_source_in_a_folder_called_target_is_kept() {
    let lab = Lab::new();
    std::fs::remove_dir_all(lab.dir.join(".git")).unwrap();
    lab.agent("claude", &[&format!("{BUILD}; put src/target/mod.rs source; {FIX}")]);
    lab.run(&[]).exits(0);
    lab.loope(&["apply"]).exits(0);
    assert_eq!(lab.read("src/target/mod.rs"), "source\n");
    assert!(!lab.dir.join("node_modules").exists());
}

#[test]
fn git_rm_cached_is_honoured() {
    for commit in ["", "git checkout -qb work; git commit -qm Untrack;"] {
        for flags in [&[][..], &["--in-place"]] {
            let lab = Lab::new();
            lab.commit(&[("local.ini", "a\n"), ("out/a.log", "a\n"), ("out/b.log", "b\n")]);
            let untrack =
                "git rm -rq --cached local.ini out; put .gitignore out/; put out/b.log new";
            lab.agent(
                "claude",
                &[&format!("{untrack}; {commit} {FIX}"), "put more.txt x; say More."],
            );
            lab.agent("codex", &[BLOCK, PASS]);
            lab.run(flags).exits(0);
            let expected =
                "A .gitignore M answer.txt D local.ini A more.txt D out/a.log D out/b.log";
            assert_eq!(changes(&lab), expected, "{commit} {flags:?}");
            assert_eq!(lab.read("local.ini"), "a\n");
        }
    }
}

#[test]
fn a_killed_turn_is_saved_without_its_build_and_what_it_untracked() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("{BUILD}; git rm -q --cached notes.txt; hang"), FIX]);
    let running = lab.start(&["run", "--verify-cmd", CHECK, TASK]);
    wait_for("the turn hangs", || lab.state.join("hanging").exists());
    drop(running);
    lab.loope(&["resume"]).exits(0);
    assert_eq!(changes(&lab), "M answer.txt D notes.txt");
}

#[test]
fn landing_leaves_the_users_copy_of_a_file_that_is_now_ignored() {
    let lab = Lab::new();
    lab.commit(&[("conf/local.ini", "mine\n")]);
    let untrack = "git rm -q --cached conf/local.ini; put .gitignore /conf/local.ini";
    lab.agent("claude", &[&format!("{untrack}; rm notes.txt; {FIX}")]);
    lab.run(&[]).exits(0);
    lab.loope(&["land"]).exits(0);
    assert_eq!(lab.read("conf/local.ini"), "mine\n");
    assert_eq!(lab.git(&["status", "--porcelain", "--ignored", "conf", "notes.txt"]), "!! conf/");
    assert!(!lab.dir.join("notes.txt").exists());
}

#[test]
fn a_file_that_an_earlier_turn_added_can_be_untracked_and_ignored() {
    let lab = Lab::new();
    let untrack = "git rm -q --cached debug.log; put .gitignore '*.log'; say Untracked.";
    lab.agent("claude", &[&format!("put debug.log x; {FIX}"), untrack]);
    lab.agent("codex", &[BLOCK, PASS]);
    lab.run(&[]).exits(0);
    assert_eq!(changes(&lab), "A .gitignore M answer.txt");
}

#[test]
fn a_tracked_file_that_git_ignores_can_be_moved() {
    for flags in [&[][..], &["--in-place"]] {
        let lab = Lab::new();
        lab.commit(&[("sample.log", "a fixture\n")]);
        lab.commit(&[(".gitignore", "*.log\n")]);
        let turn = "git mv sample.log moved.log; echo more >>moved.log; put junk.log x";
        lab.agent("claude", &[&format!("{turn}; {FIX}")]);
        lab.run(flags).exits(0);
        assert_eq!(changes(&lab), "M answer.txt A moved.log D sample.log");
        assert_eq!(lab.result("moved.log"), "a fixture\nmore");
    }
}

#[test]
fn other_ways_out_of_the_index_remove_nothing() {
    for git in [
        "git reset -q",
        "git reset -q HEAD~1",
        "git rm -rq --cached .",
        "rm -rf .git; git init -q; git add answer.txt; git commit -qm New",
        "cp later.txt copy; git rm -q later.txt; mv copy later.txt",
        "echo damaged >.git/index",
    ] {
        let lab = Lab::new();
        lab.commit(&[("later.txt", "generated\n")]);
        let second = format!("{git}; put more.txt x; say More.");
        lab.agent("claude", &[&format!("put new.txt x; {FIX}"), &second]);
        lab.agent("codex", &[BLOCK, PASS]);
        lab.run(&[]).exits(0);
        assert_eq!(changes(&lab), "M answer.txt A more.txt A new.txt", "{git}");
    }
}

#[test]
fn source_stays_where_a_tool_was_run_beside_it() {
    let tools = "put native/CMakeCache.txt x; put native/CMakeFiles/id.c x; put svc/pyvenv.cfg x
        put svc/bin/python x; put svc/lib/python3.9/six.py x";
    let source = "put native/main.c x; put native/CMakeLists.txt x; put svc/main.py x";
    for flags in [&[][..], &["--in-place"]] {
        let lab = Lab::new();
        let again = format!("{tools}; put svc/more.py x; say More.");
        lab.agent("claude", &[&format!("{source}; {tools}; {FIX}"), &again]);
        lab.agent("codex", &[BLOCK, PASS]);
        lab.run(flags).exits(0).says("does not ignore it: native/CMakeCache.txt");
        let expected =
            "M answer.txt A native/CMakeLists.txt A native/main.c A svc/main.py A svc/more.py";
        assert_eq!(changes(&lab), expected, "{flags:?}");
    }
}

/// The content of the copy that a step has kept of the file `name`.
fn kept(lab: &Lab, name: &str) -> String {
    let pattern = format!(".loope/runs/*/{name}.kept");
    lab.read(lab.git(&["ls-files", "--others", "--", &pattern]))
}

#[test]
fn small_ignored_files_are_kept_beside_large_and_many_others() {
    let lab = Lab::new();
    lab.commit(&[(".gitignore", "data/\n")]);
    let bulk =
        "head -c 1200000 /dev/zero >data/a.bin; for i in $(seq 250); do put data/$i.csv x; done";
    lab.agent("claude", &[&format!("put data/tools/gen.py work; {bulk}; {FIX}")]);
    lab.run(&[]).exits(0);
    assert_eq!(kept(&lab, "data/tools/gen.py"), "work\n");
}

#[test]
fn a_folder_that_setup_made_is_not_named() {
    let lab = Lab::new();
    let setup = "[workspace]\nsetup = 'mkdir -p .venv && touch .venv/pyvenv.cfg'\n";
    lab.commit(&[("loope.toml", setup)]);
    // The second run finds the first one's workspace.
    for _ in 0..2 {
        lab.agent("claude", &[&format!("test -d .venv && put target/debug/app x; {FIX}")]);
        let ran = lab.run(&[]).exits(0);
        let mut warnings = ran.err.lines().filter(|line| line.starts_with("warning"));
        assert!(!warnings.any(|line| line.contains(".venv")), "{}", ran.err);
        assert_eq!(changes(&lab), "M answer.txt");
    }
}

#[test]
fn a_handover_leaves_the_users_copy_of_a_file_that_was_untracked() {
    for (rule, turn) in [("", "put .gitignore .env;"), (".env\n", ""), ("", "")] {
        for (handover, values) in [("apply", "A=mine\n"), ("land", "A=1\n")] {
            let lab = Lab::new();
            lab.commit(&[(".env", "A=1\n")]);
            lab.commit(&[(".gitignore", rule)]);
            lab.write(".env", values);
            lab.agent("claude", &[&format!("git rm -q --cached .env; rm notes.txt; {turn} {FIX}")]);
            lab.run(&[]).exits(0);
            let ran = lab.loope(&[handover]).exits(0);
            assert_eq!(lab.read(".env"), values, "{handover} {rule} {turn}");
            assert!(!lab.dir.join("notes.txt").exists());
            match handover {
                "apply" => drop(ran.says("run `git rm --cached`")),
                _ => assert_eq!(lab.git(&["ls-files", ".env"]), ""),
            }
        }
    }
}

#[test]
fn a_turn_that_only_untracks_an_earlier_turns_file_is_rid_of_it() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("put f.txt x; {FIX}"), "git rm -q --cached f.txt; say Gone."]);
    lab.agent("codex", &[BLOCK, PASS]);
    lab.run(&[]).exits(0);
    assert_eq!(changes(&lab), "M answer.txt");
}

#[test]
fn a_file_that_is_edited_and_untracked_leaves_and_its_edits_are_kept() {
    for flags in [&[][..], &["--in-place"]] {
        let lab = Lab::new();
        let turn = format!("echo edit >notes.txt; git rm -q --cached notes.txt; {FIX}");
        lab.agent("claude", &[&turn]);
        lab.run(flags).exits(0);
        assert_eq!(changes(&lab), "M answer.txt D notes.txt");
        let copy = if flags.is_empty() { kept(&lab, "notes.txt") } else { lab.read("notes.txt") };
        assert_eq!(copy, "edit\n");
    }
}

#[test]
fn what_may_only_be_unstaged_stays_and_both_are_told() {
    let lab = Lab::new();
    let second = "git rm -q --cached f.txt; put more.txt x; say More.";
    lab.agent("claude", &[&format!("put f.txt x; {FIX}"), second, "rm f.txt; say Gone."]);
    lab.agent("codex", &[BLOCK, BLOCK, PASS]);
    lab.run(&[]).exits(0).says("took f.txt out of git's index");
    assert!(lab.prompts("claude")[2].contains("still in the work\n\n```text\nf.txt\n"));
    assert_eq!(changes(&lab), "M answer.txt A more.txt");
}
