//! What a landing says of the resolution of a conflict.

use crate::gates::has;
use crate::lab::{Ended, FIX, Lab};

/// The run and the branch each add an entry, and the landing's implementer leaves `resolved`.
fn landed_with(resolved: &str) -> (Lab, Ended) {
    let lab = Lab::new();
    lab.commit(&[("changes.md", "- A crash on start\n")]);
    let own = format!("echo '- The answer is right' >>changes.md; put other.md x; {FIX}");
    lab.agent(
        "claude",
        &[&own, &format!("put changes.md '- A crash on start\n{resolved}'; say Done.")],
    );
    lab.run(&[]).exits(0);
    lab.commit(&[("changes.md", "- A crash on start\n- A leak in the cache\n")]);
    let ended = lab.loope(&["land"]).exits(0);
    (lab, ended)
}

#[test]
fn a_line_that_the_branch_had_gained_is_named_to_the_reviewer_and_the_user() {
    let (lab, ended) = landed_with("- The answer is right");
    ended.says("the branch had gained: changes.md: - A leak in the cache");
    let review = &lab.prompts("codex")[1];
    has(review, &["that are gone", "changes.md: - A leak", "## The resolution", "\n-<<<<<<<"]);
    assert!(lab.record()["evidence"].to_string().contains("A leak in the cache"));
}

#[test]
fn so_is_one_of_the_changes_own() {
    let (_lab, ended) = landed_with("- A leak in the cache\n- Other things");
    ended.says("this change had added: changes.md: - The answer is right");
}

#[test]
fn nothing_is_named_if_both_are_kept_in_any_form() {
    for resolved in [
        "- The answer is right\n- A leak in the cache",
        "- The cache has no leak, and the answer is right",
    ] {
        let (lab, _) = landed_with(resolved);
        assert!(!lab.record().to_string().contains("drops lines"), "{}", lab.record()["notes"]);
    }
}
