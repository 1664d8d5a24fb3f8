//! Landing a result in the checkout.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::lab::{FIX, Lab};

const EDIT_THE_TOP: &str = "put answer.txt 42; put new/file.txt new; rm Makefile
    sed 's/^line 1$/first/' notes.txt >t && mv t notes.txt; say Done.";

fn after(turn: &str) -> Lab {
    let lab = Lab::new();
    lab.agent("claude", &[turn]);
    lab.run(&[]).exits(0);
    lab
}

#[test]
fn every_kind_of_change_lands_by_apply_and_by_git_apply() {
    let lab = Lab::new();
    lab.commit(&[("was-file", "file\n"), ("was-folder/inner", "inner\n"), ("gone", "gone\n")]);
    // Only Linux takes a name that is not UTF-8.
    let turn = r#"put answer.txt 42; mv notes.txt moved.txt; chmod +x Makefile; rm gone
        ln -s answer.txt link; printf '\0\1\377' >binary; : >empty; printf 'no end' >open
        rm was-file; put was-file/inner x; rm -r was-folder; put was-folder x
        put ./-rf x; put 'a "b" *' x; put 'two
lines' x; put ':(top)ü' x; put "$(printf 'caf\351')" x; say Done."#;
    lab.agent("claude", &[turn]);
    lab.run(&[]).exits(0);
    let tree = || {
        lab.git(&["add", "-A"]);
        lab.git(&["write-tree"])
    };
    lab.loope(&["apply"]).exits(0);
    assert_eq!(lab.record()["tree"], tree());
    assert_eq!(lab.read("two\nlines"), "x\n");

    lab.git(&["reset", "-q", "--hard"]);
    lab.git(&["apply", lab.runs()[0].join("changes.diff").to_str().unwrap()]);
    assert_eq!(lab.record()["tree"], tree());
}

#[test]
fn later_edits_and_commits_are_merged_and_nothing_is_staged() {
    let lab = after(EDIT_THE_TOP);
    lab.commit(&[("later.txt", "later\n")]);
    lab.write("notes.txt", lab.read("notes.txt").replace("line 20", "last"));
    let notes = lab.dir.join("notes.txt");
    fs::set_permissions(&notes, fs::Permissions::from_mode(0o600)).unwrap();
    for _ in 0..2 {
        lab.loope(&["apply"]).exits(0);
        let text = lab.read("notes.txt");
        assert!(text.starts_with("first\n") && text.ends_with("last\n"), "{text}");
        let status = lab.git(&["status", "--porcelain"]);
        assert_eq!(status, "D Makefile\n M answer.txt\n M notes.txt\n?? new/");
    }
    assert_eq!(notes.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_conflict_names_its_files_and_changes_nothing() {
    let lab = after(EDIT_THE_TOP);
    lab.write("answer.txt", "43\n");
    lab.write("Makefile", "edited\n");
    lab.loope(&["apply"]).exits(1).says("answer.txt").says("Makefile");
    assert_eq!(lab.git(&["status", "--porcelain"]), "M Makefile\n M answer.txt");
    assert_eq!(lab.read("answer.txt"), "43\n");
}

#[test]
fn what_git_ignores_is_never_overwritten_or_followed() {
    let lab = after(EDIT_THE_TOP);
    lab.write(".git/info/exclude", "new\n");
    let refused = || {
        lab.loope(&["apply"]).exits(1).says("new/file.txt");
        assert_eq!(lab.git(&["status", "--porcelain"]), "");
    };
    lab.write("new/file.txt", "mine\n");
    refused();
    assert_eq!(lab.read("new/file.txt"), "mine\n");
    fs::remove_dir_all(lab.dir.join("new")).unwrap();
    lab.write("new", "mine\n");
    refused();
    fs::remove_file(lab.dir.join("new")).unwrap();
    symlink(lab.root.join("home"), lab.dir.join("new")).unwrap();
    refused();
    assert!(!lab.root.join("home/file.txt").exists());
}

#[test]
fn edits_that_the_user_hides_from_git_stay_out_of_the_branch_and_survive() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let lab = Lab::new();
        lab.git(&["update-index", flag, "notes.txt"]);
        lab.write("notes.txt", lab.read("notes.txt").replace("line 20", "private"));
        lab.agent("claude", &[EDIT_THE_TOP]);
        lab.run(&[]).exits(0);
        assert!(!lab.result("notes.txt").contains("private"));
        lab.loope(&["apply"]).exits(0);
        let text = lab.read("notes.txt");
        assert!(text.starts_with("first\n") && text.ends_with("private\n"), "{flag}: {text}");
    }
}

#[test]
fn a_result_outlives_its_branch_and_a_dry_run_has_none() {
    let lab = after(FIX);
    lab.git(&["branch", "-D", lab.record()["branch"].as_str().unwrap()]);
    lab.git(&["gc", "-q", "--prune=now"]);
    lab.run(&["--dry-run"]).exits(0);
    lab.loope(&["apply", "0002"]).exits(1).says("dry run");
    lab.loope(&["apply", "0001"]).exits(0);
    assert_eq!(lab.read("answer.txt"), "42\n");
}
