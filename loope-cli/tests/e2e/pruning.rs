//! The user's `git gc --prune=now`, at the worst moments of a turn's snapshot.

use crate::lab::{FIX, Lab};

/// Runs `action` in the project before the first git call after the turn whose arguments match.
fn survives(pattern: &str, action: &str, flags: &[&str]) {
    let lab = Lab::new();
    let armed = lab.state.join("armed");
    lab.before_git(&format!(
        r#"case " $* " in {pattern}) if rm '{}' 2>/dev/null; then
            (unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE; cd '{}'; {action}) </dev/null >&2
        fi;; esac"#,
        armed.display(),
        lab.dir.display(),
    ));
    let turn =
        format!("put deep/er/new.txt 'paid for'; ln -s new.txt deep/link; mark armed; {FIX}");
    lab.agent("claude", &[&turn]);
    lab.run(flags).exits(0);
    assert!(!armed.exists(), "no call matched {pattern}");
    assert_eq!((&*lab.result("deep/er/new.txt"), lab.prompts("claude").len()), ("paid for", 1));
    lab.git(&["fsck", "--connectivity-only"]);
}

const GC: &str = "git gc -q --prune=now";
/// The call that follows a pin, and looks whether all of its tree is there.
const VERIFYING: &str = "*' diff-tree '*'^{tree} '*";

#[test]
fn a_gc_before_the_tree_is_written_costs_nothing() {
    survives("*' write-tree '*", GC, &[]);
    survives("*' write-tree '*", GC, &["--in-place"]);
}

#[test]
fn a_gc_before_the_tree_is_pinned_costs_nothing() {
    survives("*' update-ref '*", GC, &[]);
    survives("*' update-ref '*", GC, &["--in-place"]);
}

/// That gc had read the refs before the pin came.
#[test]
fn nor_does_one_that_takes_the_tree_just_after_it_is_pinned() {
    let delete = r#"rm -f ".git/objects/$(sed 's#..#&/#' .git/refs/loope/*/step-1-1)""#;
    survives(VERIFYING, delete, &[]);
    survives(VERIFYING, delete, &["--in-place"]);
}

#[test]
fn nor_does_one_before_the_uncommitted_base_or_the_results_commit_is_pinned() {
    let delete_the_base = r#"rm -f ".git/objects/$(sed 's#..#&/#' .git/refs/loope/*/base)""#;
    for (pattern, action) in [
        ("*' update-ref refs/loope/'*'/base '*", GC),
        ("*' update-ref refs/loope/'*'/newest-commit '*", GC),
        (VERIFYING, delete_the_base),
    ] {
        let lab = Lab::new();
        lab.write("draft.txt", "uncommitted\n");
        let once = lab.state.join("pruned");
        lab.before_git(&format!(
            r#"case " $* " in {pattern}) mkdir '{}' 2>/dev/null && {action};; esac"#,
            once.display()
        ));
        lab.run(&[]).exits(0);
        assert!(once.exists());
        assert_eq!(lab.result("draft.txt"), "uncommitted");
        lab.git(&["fsck", "--connectivity-only"]);
    }
}

/// A gc deletes one object after another, so a pin can come when the top tree is still there.
#[test]
fn nor_does_one_that_has_taken_only_a_part_of_the_tree() {
    let inner_tree = r#"printf '100644 blob %s\tnew.txt\n' $(echo 'paid for' | git hash-object --stdin) | git mktree"#;
    for object in ["echo 'paid for' | git hash-object --stdin", inner_tree] {
        let delete = format!(r#"rm -f ".git/objects/$({object} | sed 's#..#&/#')""#);
        survives("*' update-ref '*", &delete, &[]);
        survives("*' update-ref '*", &delete, &["--in-place"]);
    }
}
