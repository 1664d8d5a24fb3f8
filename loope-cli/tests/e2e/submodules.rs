//! Submodules that a turn moves, adds, removes or updates.

use crate::lab::{FIX, Lab};

/// A project with the submodule `lib`, at the second of its two commits.
fn lab_with_a_submodule() -> Lab {
    let lab = Lab::new();
    let script = "git init -q ../library && cd ../library &&
        echo one >f && git add f && git commit -qm One && echo two >f && git commit -qam Two &&
        cd - && git -c protocol.file.allow=always submodule -q add \"$PWD/../library\" lib &&
        git commit -qm Library";
    assert!(lab.program("sh", &["-c", script]).output().unwrap().status.success());
    lab
}

/// The commit that the latest run's result has for the submodule at `path`.
fn gitlink(lab: &Lab, path: &str) -> Option<String> {
    let entry = lab.git(&["ls-tree", lab.record()["tree"].as_str().unwrap(), path]);
    Some(entry.strip_prefix("160000 commit ")?.split_once('\t')?.0.into())
}

fn commit_of(lab: &Lab, revision: &str) -> Option<String> {
    Some(lab.git(&["-C", "../library", "rev-parse", revision]))
}

#[test]
fn a_moved_submodule_stays_one_and_the_clone_finds_it() {
    for (command, flags) in [("git mv", &[][..]), ("mv", &[]), ("git mv", &["--in-place"])] {
        let lab = lab_with_a_submodule();
        // The new test makes a gate show the base's tree in the workspace, and then the work's again.
        let test = "put tests/test_lib.sh 'grep -q two third/lib/f'";
        lab.agent("claude", &[&format!("mkdir third; {command} lib third/lib; {test}; {FIX}")]);
        let ended = lab.run(flags).exits(0);
        assert!(!ended.err.contains("undone"), "{}", ended.err);
        assert_eq!(gitlink(&lab, "third/lib"), commit_of(&lab, "HEAD"), "{command} {flags:?}");
        assert_eq!(gitlink(&lab, "lib"), None);
        assert!(lab.result(".gitmodules").contains("path = third/lib"));
        if flags.is_empty() {
            lab.loope(&["land"]).exits(0);
            assert!(lab.git(&["ls-tree", "HEAD", "third/lib"]).starts_with("160000"));
            assert_eq!(lab.git(&["status", "--porcelain"]), "?? lib/");
            lab.git(&["-c", "protocol.file.allow=always", "submodule", "update", "--init"]);
            assert_eq!(lab.read("third/lib/f"), "two\n");
        }
    }
}

#[test]
fn one_that_is_not_initialised_can_be_moved_too() {
    let lab = lab_with_a_submodule();
    lab.git(&["submodule", "-q", "deinit", "lib"]);
    lab.agent("claude", &[&format!("git mv lib other; {FIX}")]);
    lab.run(&[]).exits(0);
    assert_eq!(gitlink(&lab, "other"), commit_of(&lab, "HEAD"));
}

#[test]
fn edits_in_a_moved_submodule_are_set_aside() {
    let lab = lab_with_a_submodule();
    lab.agent("claude", &[&format!("git mv lib other; put other/f edited; {FIX}")]);
    lab.run(&[]).exits(0).says("edits in the submodule other");
    assert_eq!(gitlink(&lab, "other"), commit_of(&lab, "HEAD"));
    let kept = lab.read(lab.runs()[0].join("agents/01-implementer-claude/submodules.diff"));
    assert!(kept.contains("+edited"), "{kept}");
}

#[test]
fn a_submodule_can_be_set_to_a_commit_that_the_user_has() {
    let lab = lab_with_a_submodule();
    let test = "put tests/test_lib.sh 'grep -q one lib/f'";
    lab.agent("claude", &[&format!("git -C lib checkout -q HEAD~1; {test}; {FIX}")]);
    lab.run(&[]).exits(0);
    assert_eq!(gitlink(&lab, "lib"), commit_of(&lab, "HEAD~1"));

    // Nobody could fetch a commit that was made in the workspace.
    lab.agent("claude", &[&format!("put lib/f three; git -C lib commit -qam Three; {FIX}")]);
    lab.run(&[]).exits(0).says("edits in the submodule lib");
    assert_eq!(gitlink(&lab, "lib"), commit_of(&lab, "HEAD"));
}

#[test]
fn a_new_submodule_is_one_unless_its_commit_is_nowhere_else() {
    let lab = lab_with_a_submodule();
    let library = lab.root.join("library");
    let add = format!("git -c protocol.file.allow=always submodule -q add {}", library.display());
    let own = "put own/f three; git -C own commit -qam Three";
    lab.agent("claude", &[&format!("{add} second; {add} own; {own}; {FIX}")]);
    lab.run(&[]).exits(0);
    assert_eq!(gitlink(&lab, "second"), commit_of(&lab, "HEAD"));
    assert_eq!(lab.result("own/f"), "three");
}

#[test]
fn a_submodule_can_be_removed_or_made_plain_files() {
    let lab = lab_with_a_submodule();
    let untrack = "git rm -q --cached lib; git rm -qf .gitmodules";
    lab.agent("claude", &[&format!("{untrack}; {FIX}")]);
    lab.run(&[]).exits(0);
    assert_eq!(lab.git(&["ls-tree", lab.record()["tree"].as_str().unwrap(), "lib"]), "");

    lab.agent("claude", &[&format!("{untrack}; rm -rf lib/.git; git add lib; {FIX}")]);
    lab.run(&[]).exits(0);
    assert_eq!(lab.result("lib/f"), "two");
}
