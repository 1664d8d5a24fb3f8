//! `loope review`.

use crate::gates::has;
use crate::lab::{BLOCK, CHECK, EDIT, Lab, PASS};

fn with_a_branch() -> Lab {
    let lab = Lab::new();
    lab.git(&["checkout", "-qb", "feature"]);
    lab.write("answer.txt", "42\n");
    lab.git(&["commit", "-qam", "Correct the answer"]);
    lab.git(&["checkout", "-q", "main"]);
    lab.commit(&[
        ("loope.toml", &format!("checks = ['''{CHECK}''']")),
        ("later.txt", "main has moved\n"),
    ]);
    lab
}

#[test]
fn a_branch_is_judged_against_its_merge_base_with_no_implementer() {
    let lab = with_a_branch();
    lab.agent("codex", &[PASS, BLOCK]);
    lab.loope(&["review", "feature"]).exits(0);
    let prompt = &lab.prompts("codex")[0];
    assert!(
        prompt.contains("Correct the answer")
            && prompt.contains("+42")
            && !prompt.contains("main has moved")
    );
    lab.loope(&["review", "feature", "--message", "Be right"]).exits(1).says("no explanation");
    has(&lab.prompts("codex")[1], &["Be right"]);
    assert_eq!((lab.prompts("claude").len(), &*lab.git(&["branch", "--list", "loope/*"])), (0, ""));
    lab.loope(&["review"]).exits(2).says("nothing to review");
    lab.loope(&["review", "gone"]).exits(2).says("no such commit");
}

#[test]
fn the_checkout_is_judged_as_it_is_and_through_the_same_gates() {
    let lab = with_a_branch();
    lab.write("tests/test_answer.sh", "true\n");
    lab.loope(&["review"]).exits(1).says("tests/test_answer.sh");
    lab.git(&["checkout", "."]);
    lab.write("answer.txt", "42\n");
    lab.loope(&["review"]).exits(0);
    assert_eq!(lab.git(&["status", "--porcelain"]), "M answer.txt");
}

#[test]
fn a_fix_goes_on_top_of_the_work_and_lands_there() {
    let lab = with_a_branch();
    lab.agent("claude", &[EDIT]);
    lab.agent("codex", &[BLOCK, PASS]);
    let before = lab.git(&["rev-parse", "feature"]);
    let branch =
        lab.loope(&["review", "feature", "--fix", "--json"]).exits(0).json()["branch"].clone();
    assert_eq!(
        lab.git(&["rev-parse", "feature", &format!("{}^", branch.as_str().unwrap())]),
        format!("{before}\n{before}")
    );
    lab.loope(&["land", "--into", "feature"]).exits(0);
    assert_eq!((lab.runs().len(), &*lab.git(&["show", "feature:turn.txt"])), (1, "1"));
}
