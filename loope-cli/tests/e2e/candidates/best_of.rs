//! Candidates side by side, and the choice among them: `--best-of`.

use serde_json::json;

use super::{FEE_TASK, best_of, choices, chooser_plays, each, shop, show};
use crate::gates::has;

const DISAGREEMENT: &str = "`tests/test_boundary.sh` passes on 2 and 3, and fails on 1";

#[test]
fn the_others_tests_find_the_wrong_one_and_the_disagreement_is_reported() {
    let lab = shop("mark $me; await sloppy; await careful; await terse; solve");
    let ended = best_of(&lab, &["sloppy", "careful", "terse"], &[]).finish().exits(0);
    let outcome = Vec::from_iter(ended.out.split_whitespace()).join(" ");
    let why = ["Run 3 wins", "the smallest change", "the reviewer gave no clear answer"];
    has(&outcome, &why);
    has(&outcome, &[DISAGREEMENT, "tests of 2 fail on it"]);
    let report = lab.read(lab.runs()[2].join("report.md"));
    has(&report, &why);
    has(&report, &[DISAGREEMENT]);

    let record = show(&lab, "3");
    let ids = each(&record, "id");
    assert_eq!(each(&record, "chosen"), json!([false, false, true]));
    assert_eq!(each(&record, "failed_by"), json!([[ids[1]], [], []]));
    let disagreement = json!({
        "test": "tests/test_boundary.sh",
        "written_by": [ids[1]],
        "passes_on": [ids[1], ids[2]],
        "fails_on": [ids[0]],
    });
    assert_eq!(record["set"]["outcome"]["disagreements"], json!([disagreement]));

    let [prompt] = &choices(&lab)[..] else { panic!("the reviewer must be asked once") };
    has(prompt, &[FEE_TASK, "Candidate C", "-gt 100", "-ge 100", "FAIL: 100 costs"]);
    for name in ["claude", "sloppy", "careful", "terse", "0001", "0002", "0003"] {
        assert!(!prompt.contains(name), "{name} is in {prompt}");
    }
}

#[test]
fn the_reviewers_pick_wins_also_against_the_votes() {
    let lab = shop("solve");
    chooser_plays(&lab, "pick '-gt 100'");
    let record = best_of(&lab, &["careful", "sloppy"], &["--json"]).finish().exits(0).json();
    assert_eq!(each(&record, "chosen"), json!([false, true]));
    assert_eq!(record["id"], each(&record, "id")[1]);
    assert_eq!(
        record["set"]["outcome"]["detail"],
        "the reviewer picked it, although tests of 1 fail on it: It is the clearest."
    );
    // Two turns, two reviews and the pick.
    let usage = lab.loope(&["usage", "--json"]).exits(0).json();
    assert_eq!(record["set"]["outcome"]["usage"]["output_tokens"], 500, "{record}");
    assert_eq!(usage["total"]["output_tokens"], 500, "{usage}");
}

#[test]
fn a_reviewer_that_fails_leaves_the_choice_to_the_tests() {
    let lab = shop("solve");
    chooser_plays(&lab, "fail 'Not logged in' 401");
    let record = best_of(&lab, &["sloppy", "careful"], &["--json"]).finish().exits(0).json();
    assert_eq!(each(&record, "chosen"), json!([false, true]));
    let why = record["set"]["outcome"]["detail"].as_str().unwrap();
    has(why, &["the fewest votes against it", "the reviewer failed"]);
}

#[test]
fn nobody_is_paid_to_choose_between_two_changes_that_are_the_same() {
    let lab = shop("solve");
    best_of(&lab, &["terse", "terse"], &[]).finish().exits(0).says("Run 1 wins");
    assert!(choices(&lab).is_empty());
}
