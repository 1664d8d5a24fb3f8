//! Repositories as people have them, and agents that use git themselves.

use std::fs;
use std::os::unix::fs::symlink;

use crate::lab::{BLOCK, CHECK, FIX, Lab, PASS, TASK};

/// What the latest run changed, one `STATUS<tab>path` a line.
#[track_caller]
fn changes(lab: &Lab) -> String {
    let record = lab.record();
    let [base, branch] = ["base", "branch"].map(|key| record[key].as_str().unwrap());
    lab.git(&["diff-tree", "-r", "--name-status", base, branch])
}

/// Runs the usual task, and checks that it changed the answer alone and left the checkout be.
#[track_caller]
fn fixes_only_the_answer(lab: &Lab, flags: &[&str]) {
    let status = || lab.git(&["status", "--porcelain=v2", "--branch", "--untracked-files=all"]);
    let before = status();
    lab.run(flags).exits(0);
    assert_eq!(changes(lab), "M\tanswer.txt");
    assert_eq!(status(), before);
}

#[test]
fn uncommitted_work_is_a_base_commit_of_its_own_and_base_leaves_it_out() {
    let lab = Lab::new();
    lab.write("staged.txt", "staged\n");
    lab.write("intended.txt", "intended\n");
    lab.git(&["add", "staged.txt"]);
    lab.git(&["add", "-N", "intended.txt"]);
    lab.write("notes.txt", "edited\n");
    fs::remove_file(lab.dir.join("Makefile")).unwrap();
    fixes_only_the_answer(&lab, &[]);
    let base = lab.record()["base"].as_str().unwrap().to_owned();
    assert_eq!(
        lab.git(&["diff", "--name-status", "HEAD", &base]),
        "D\tMakefile\nA\tintended.txt\nM\tnotes.txt\nA\tstaged.txt"
    );

    fixes_only_the_answer(&lab, &["--base", "main", "--branch", "feature/answer"]);
    assert_eq!(lab.git(&["rev-parse", "feature/answer^"]), lab.git(&["rev-parse", "main"]));
    for flags in [["--base", "nowhere"], ["--branch", "feature"], ["--branch", "a..b"]] {
        lab.run(&flags).exits(2).says(flags[1]);
    }
    assert_eq!(lab.runs().len(), 2);
}

#[test]
fn a_repository_needs_no_commit_and_no_identity() {
    let lab = Lab::new();
    fs::remove_dir_all(lab.dir.join(".git")).unwrap();
    fs::write(lab.root.join("home/.gitconfig"), "[user]\nuseConfigOnly = true\n").unwrap();
    lab.git(&["init", "-q"]);
    fixes_only_the_answer(&lab, &[]);
    lab.loope(&["apply"]).exits(0);
    assert_eq!(lab.read("answer.txt"), "42\n");
}

#[test]
fn a_detached_head_and_a_branch_named_loope_are_no_obstacle() {
    let lab = Lab::new();
    lab.git(&["checkout", "-q", "--detach"]);
    lab.git(&["branch", "loope"]);
    fixes_only_the_answer(&lab, &[]);
    assert_eq!(lab.record()["branch"], "loope-0001-make-the-answer-42");
}

#[test]
fn a_run_from_a_subfolder_works_in_the_nearest_package() {
    let lab = Lab::new();
    lab.commit(&[("web/package.json", "{}\n"), ("web/src/index.js", "\n")]);
    lab.agent("claude", &["put made.txt yes; say Made."]);
    let check = "test -f package.json && test -f made.txt";
    lab.loope(&["run", "--workdir", "web/src", "--verify-cmd", check, TASK]).exits(0).says("web/");
    assert_eq!(changes(&lab), "A\tweb/made.txt");
    lab.spawn(lab.command(&["apply"]).current_dir(lab.dir.join("web/src"))).finish().exits(0);
    assert_eq!(lab.read("web/made.txt"), "yes\n");
}

#[test]
fn a_folder_that_the_repository_around_it_does_not_hold_is_refused() {
    let mut lab = Lab::new();
    lab.commit(&[(".gitignore", "scratch/\n")]);
    lab.write("scratch/package.json", "{}\n");
    lab.run(&["--workdir", "scratch"]).exits(2).says("git init");

    // A repository of dotfiles.
    lab.env.insert("HOME".into(), lab.dir.display().to_string());
    lab.write("code/main.py", "\n");
    lab.run(&["--workdir", "code"]).exits(2).says("git init");
    assert!(lab.runs().is_empty());
}

#[test]
fn a_linked_worktree_is_a_project_of_its_own() {
    let mut lab = Lab::new();
    fixes_only_the_answer(&lab, &[]);
    lab.git(&["worktree", "add", "-q", "-b", "side", "../side"]);
    lab.dir = lab.root.join("side");
    lab.commit(&[("side.txt", "side\n")]);
    fixes_only_the_answer(&lab, &[]);
    assert_eq!(lab.result("side.txt"), "side");
    assert_eq!(lab.record()["branch"], "loope/0002-make-the-answer-42");
}

#[test]
fn the_project_may_have_any_name() {
    let lab = Lab::named("-my 'prøject' $x\n*");
    fixes_only_the_answer(&lab, &[]);
    fixes_only_the_answer(&lab, &[]);
    assert_eq!(lab.workspaces(), 1);
    lab.loope(&["apply"]).exits(0);
    assert_eq!(lab.read("answer.txt"), "42\n");
}

#[test]
fn personal_git_settings_hooks_and_variables_change_nothing() {
    let mut lab = Lab::new();
    let hook = lab.root.join("hooks/reference-transaction");
    lab.write(&hook, "#!/bin/sh\nexit 1\n");
    lab.program("chmod", &["+x", hook.to_str().unwrap()]).status().unwrap();
    for setting in [
        "color.ui=always",
        "color.diff=always",
        "commit.gpgSign=true",
        "core.hooksPath=../hooks",
        "core.splitIndex=true",
        "diff.context=0",
        "diff.external=false",
        "diff.noprefix=true",
        "status.showUntrackedFiles=no",
    ] {
        let (key, value) = setting.split_once('=').unwrap();
        lab.git(&["config", key, value]);
    }
    lab.git(&["update-index", "--split-index"]);
    lab.agent("claude", &["put answer.txt 42; put new.txt new; git add new.txt && say Done."]);
    let plain = lab.env.clone();
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_EXTERNAL_DIFF"] {
        lab.env.insert(name.into(), lab.root.join("elsewhere").display().to_string());
    }
    lab.env.insert("GIT_DIFF_OPTS".into(), "-u0".into());
    lab.run(&[]).exits(0);
    lab.env = plain;
    assert!(lab.prompts("codex")[0].contains("+++ b/answer.txt\n@@ -1 +1 @@\n-41\n+42\n"));
    lab.git(&["apply", lab.runs()[0].join("changes.diff").to_str().unwrap()]);
    assert_eq!(lab.read("new.txt"), "new\n");
}

#[test]
fn line_ends_are_converted_as_for_the_user() {
    let lab = Lab::new();
    lab.git(&["config", "core.autocrlf", "true"]);
    fs::remove_file(lab.dir.join("notes.txt")).unwrap();
    lab.git(&["checkout", "notes.txt"]);
    lab.agent("claude", &[r"printf 'line 21\r\n' >>notes.txt; say Added."]);
    lab.loope(&["run", TASK]).exits(0);
    assert_eq!(lab.record()["stat"], serde_json::json!({"files": 1, "added": 1, "removed": 0}));
    lab.loope(&["apply"]).exits(0);
    assert!(lab.read("notes.txt").ends_with("line 20\r\nline 21\r\n"));
}

#[test]
fn a_file_that_git_would_normalise_is_not_a_change() {
    let lab = Lab::new();
    lab.commit(&[("old \"one\".bat", "one\r\ntwo\r\n")]);
    lab.write(".git/info/attributes", "*.bat text\n");
    lab.agent("claude", &[&format!("touch *.bat; {FIX}")]);
    lab.run(&["--base", "HEAD"]).exits(0);
    assert_eq!(changes(&lab), "M\tanswer.txt");
    assert_eq!(lab.record()["notes"], serde_json::json!([]));
}

#[test]
fn a_sparse_checkout_loses_no_file_and_its_workspace_follows_it() {
    let lab = Lab::new();
    lab.commit(&[("far/away.txt", "far\n"), ("other/file.txt", "other\n")]);
    lab.git(&["sparse-checkout", "set", "--sparse-index", "tests"]);
    lab.agent("claude", &[&format!("put far/new.txt new; {FIX}")]);
    lab.run(&[]).exits(0);
    assert_eq!(changes(&lab), "M\tanswer.txt\nA\tfar/new.txt");

    lab.git(&["sparse-checkout", "add", "other"]);
    lab.run(&["--verify-cmd", "test -f other/file.txt"]).exits(0);
    lab.loope(&["apply"]).exits(0);
    assert_eq!(lab.read("far/new.txt"), "new\n");
}

#[test]
fn a_merge_in_progress_is_named_and_left_as_it_is() {
    let lab = Lab::new();
    lab.git(&["checkout", "-qb", "side"]);
    lab.commit(&[("notes.txt", "theirs\n")]);
    lab.git(&["checkout", "-q", "main"]);
    lab.commit(&[("notes.txt", "ours\n")]);
    assert!(!lab.program("git", &["merge", "side"]).output().unwrap().status.success());
    lab.run(&[]).exits(0).says("in the middle of a merge");
    assert_eq!(changes(&lab), "M\tanswer.txt");
    lab.loope(&["apply"]).exits(0);
    assert_eq!(lab.git(&["status", "--porcelain"]), "M answer.txt\nUU notes.txt");
}

#[test]
fn submodules_are_there_to_read_and_edits_in_them_are_set_aside() {
    let mut lab = Lab::new();
    lab.git(&["clone", "-q", ".", "../library"]);
    lab.git(&["-c", "protocol.file.allow=always", "submodule", "-q", "add", "../library", "lib"]);
    lab.commit(&[]);
    lab.agent("claude", &[&format!("put lib/notes.txt edited; {FIX}")]);
    fixes_only_the_answer(&lab, &["--verify-cmd", "grep -q 'line 1' lib/notes.txt"]);
    let kept = lab.runs()[0].join("agents/01-implementer-claude/submodules.diff");
    assert!(lab.read(kept).contains("+edited"));

    lab.run(&["--in-place"]).exits(0).says("edits in the submodule lib");
    lab.git(&["-C", "lib", "checkout", "-q", "."]);

    // A submodule is a project too.
    lab.dir.push("lib");
    lab.agent("claude", &["put answer.txt 42; git commit -qam Mine && say Done."]);
    fixes_only_the_answer(&lab, &[]);
}

#[test]
fn what_an_agent_does_with_git_does_not_change_the_result() {
    let lab = Lab::new();
    for git in [
        "git commit -qam Mine",
        "git checkout -qb mine && git commit -qam Mine",
        "git stash -q && git stash pop -q",
        "git commit -qam Mine && git reset -q --soft HEAD~",
        "git update-index --assume-unchanged answer.txt",
        "git checkout -q --orphan nothing",
        "rm -rf .git",
        "rm -rf .git && git init -q",
        "rm -rf .git && ln -s /nowhere .git",
        "git branch -D main && git gc -q --prune=now",
    ] {
        lab.agent("claude", &[&format!("put answer.txt 42; {git} && say Done.")]);
        fixes_only_the_answer(&lab, &["--verify-cmd", "git cat-file -e main:answer.txt"]);
    }
    assert_eq!(lab.git(&["branch", "--list", "mine"]), "");
    assert_eq!(lab.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_repository_that_an_agent_starts_is_plain_files() {
    let lab = Lab::new();
    let committed = "rm Makefile; git clone -q . Makefile; (cd Makefile; rm -r [Mnt]*)";
    lab.agent("claude", &[&format!("git init -q app; put app/main.c x; {committed}; {FIX}"), FIX]);
    lab.run(&[]).exits(0);
    assert_eq!(changes(&lab), "D\tMakefile\nA\tMakefile/answer.txt\nM\tanswer.txt\nA\tapp/main.c");
    lab.loope(&["apply"]).exits(0);
    lab.write("answer.txt", "41\n");
    lab.run(&["--verify-cmd", "test ! -e app/.git"]).exits(0);
}

#[test]
fn a_stash_entry_that_an_agent_takes_in_place_is_kept_and_named() {
    let lab = Lab::new();
    lab.write("notes.txt", "mine\n");
    lab.git(&["stash", "-q"]);
    let stash = lab.git(&["rev-parse", "stash"]);
    lab.agent("claude", &[&format!("git stash -q; git stash pop -q; {FIX}")]);
    lab.run(&[]).exits(0);
    assert_eq!(lab.git(&["rev-parse", "stash"]), stash, "a workspace has a stash of its own");
    lab.run(&["--in-place"]).exits(0).says(&format!("git stash store {stash}"));
    lab.git(&["gc", "-q", "--prune=now"]);
    assert_eq!(lab.git(&["show", &format!("{stash}:notes.txt")]), "mine");
}

#[test]
fn runs_at_once_keep_apart() {
    let lab = Lab::new();
    let turn =
        "put answer.txt 42; put own$call.txt x; mark at$call; await at1; await at2; await at3";
    lab.agent("claude", &[&format!("{turn}; say Done.")]);
    let runs = [(); 3].map(|()| lab.start(&["run", "--json", "--verify-cmd", CHECK, TASK]));
    let mut own = runs.map(|run| {
        let record = run.finish().exits(0).json();
        lab.git(&[
            "diff",
            "--name-only",
            "--diff-filter=A",
            "main",
            record["branch"].as_str().unwrap(),
        ])
    });
    own.sort();
    assert_eq!(own, ["own1.txt", "own2.txt", "own3.txt"]);
}

#[test]
fn a_warm_workspace_keeps_caches_and_nothing_else_even_inside_the_project() {
    let mut lab = Lab::new();
    lab.env.insert("LOOPE_WORKSPACES".into(), lab.dir.join("spaces").display().to_string());
    lab.commit(&[(".gitignore", "target/\n*.log\n")]);
    lab.agent("claude", &[&format!("put target/built x; put old.log x; {FIX}"), FIX]);
    fixes_only_the_answer(&lab, &[]);
    let is_warm = "test -e target/built && test ! -e old.log";
    fixes_only_the_answer(&lab, &["--no-fresh-clone", "--verify-cmd", is_warm]);
    fixes_only_the_answer(&lab, &["--fresh", "--verify-cmd", "test ! -e target"]);
}

#[test]
fn in_place_the_checkout_is_edited_and_nothing_is_staged_or_removed() {
    let lab = Lab::new();
    lab.write("mine.txt", "mine\n");
    lab.agent("codex", &[BLOCK, PASS]);
    lab.agent("claude", &[FIX, "put why.txt because; say Explained."]);
    lab.run(&["--in-place", "--verify-cmd", "echo x >left.txt"]).exits(0).says("left.txt");
    assert_eq!(changes(&lab), "M\tanswer.txt\nA\twhy.txt");
    let status = lab.git(&["status", "--porcelain"]);
    assert_eq!(status, "M answer.txt\n?? left.txt\n?? mine.txt\n?? why.txt");
}

#[test]
fn in_place_a_reviewers_write_is_seen_wherever_it_is() {
    for write in ["echo more >>notes.txt", "put empty/inner/new.txt x", "rm tests/test_answer.sh"] {
        let lab = Lab::new();
        fs::create_dir_all(lab.dir.join("empty/inner")).unwrap();
        lab.agent("codex", &[&format!("{write}; {PASS}")]);
        lab.run(&["--in-place"]).says("changed during the review");
    }
}

#[test]
fn a_folder_without_git_lands_by_apply() {
    let lab = Lab::new();
    fs::remove_dir_all(lab.dir.join(".git")).unwrap();
    lab.git(&["config", "--global", "core.autocrlf", "true"]);
    lab.run(&[]).exits(0).says("loope apply");
    assert!(lab.record()["branch"].is_null());
    assert_eq!(lab.read("answer.txt"), "41\n");
    lab.loope(&["apply"]).exits(0);
    assert_eq!(lab.read("answer.txt"), "42\n");
    assert!(!lab.dir.join(".git").exists());

    lab.write("answer.txt", "41\n");
    lab.git(&["config", "--global", "core.autocrlf", "false"]);
    lab.git(&["init", "-q"]);
    lab.loope(&["apply"]).exits(0);
    assert_eq!(lab.read("answer.txt"), "42\n");
}

#[test]
fn records_that_are_tracked_or_behind_a_link_are_refused() {
    let lab = Lab::new();
    symlink(lab.root.join("home"), lab.dir.join(".loope")).unwrap();
    lab.run(&[]).exits(2).says(".loope");
    assert!(!lab.root.join("home/runs").exists());
    fs::remove_file(lab.dir.join(".loope")).unwrap();
    lab.commit(&[(".loope/runs/0001-x/run.json", "{}")]);
    lab.run(&[]).exits(2).says("git rm");
    assert!(lab.prompts("claude").is_empty());
}
