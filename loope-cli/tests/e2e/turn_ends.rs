//! A kill at each of the git calls with which a turn is recorded, or recovered. Wherever it falls,
//! the run must end as if there had been none.

use std::fs;

use crate::lab::{BLOCK, FIX, Lab, PASS, TASK, wait_for};

const RUN: &[&str] = &["run", TASK];
const DONE: &str = "mark written; say Done.";

/// Once the agent has written its files, this stops the git call whose number is in `~/hold`. The
/// call goes on once Loope has been killed, if `~/outlive` is there.
const HOLD: &str = r#"if [ -e ~/hold ] && [ -e ~/../state/written ]; then
    echo >>~/calls
    read -r wanted <~/hold
    if [ "$(wc -l <~/calls)" -eq "$wanted" ]; then
        [ -e ~/outlive ] || { mkdir ~/held; exec sleep 600; }
        trap '' TERM PIPE
        mkdir ~/held
        while [ -e ~/held ]; do sleep 0.02; done
    fi
fi"#;

/// Kills `loope` at its git call with this `number`. Returns how many attempts had ended by then.
fn kill_at_git_call(lab: &Lab, args: &[&str], number: usize) -> usize {
    let home = lab.root.join("home");
    lab.write(home.join("calls"), "");
    lab.write(home.join("hold"), format!("{number}\n"));
    let mut running = lab.start(args);
    wait_for("git is held", || {
        assert!(running.child.try_wait().unwrap().is_none(), "it ended: {}", running.err());
        home.join("held").exists()
    });
    drop(running);
    fs::remove_file(home.join("hold")).unwrap();
    fs::remove_dir(home.join("held")).unwrap();
    lab.read(lab.runs()[0].join("journal.jsonl")).matches("attempt_ended").count()
}

/// For each git call at the end of the turn, makes a lab, kills its run at that call, resumes it,
/// and has `check` look at the result.
fn at_each_call_of_the_end(make: &dyn Fn() -> Lab, check: &dyn Fn(&Lab)) {
    let undisturbed = make();
    undisturbed.loope(RUN).exits(0);
    check(&undisturbed);
    for number in 1.. {
        eprintln!("killed at git call {number}");
        let lab = make();
        lab.before_git(HOLD);
        let ended = kill_at_git_call(&lab, RUN, number);
        let was_open = ended < lab.prompts("claude").len() + lab.prompts("codex").len();
        lab.loope(&["resume"]).exits(0);
        assert_eq!(lab.prompts("claude").len(), undisturbed.prompts("claude").len());
        check(&lab);
        if !was_open {
            assert!(number > 4, "the turn's end was not reached");
            return;
        }
    }
}

/// What the result changes, as git lists it.
fn changes(lab: &Lab) -> String {
    let record = lab.record();
    let [base, tree] = ["base", "tree"].map(|key| record[key].as_str().unwrap());
    lab.git(&["diff", "--name-status", "--no-renames", base, tree]).replace(['\t', '\n'], " ")
}

#[test]
fn a_new_file_outlasts_a_kill_and_the_git_that_goes_on_after_it() {
    let make = || {
        let lab = Lab::new();
        lab.agent("claude", &[FIX, &format!("put why.txt 'Six times seven.'; {DONE}")]);
        lab.agent("codex", &[BLOCK, PASS]);
        lab.write("../home/outlive", "");
        lab
    };
    at_each_call_of_the_end(&make, &|lab| assert_eq!(changes(lab), "M answer.txt A why.txt"));
}

/// Its turn leaves one of each thing that the files alone do not show, or that no tree can hold.
fn lab_with_an_untidy_turn(ending: &str) -> Lab {
    let lab = Lab::new();
    lab.commit(&[(".env", "A=1\n"), ("old.log", "a fixture\n")]);
    lab.commit(&[(".gitignore", "*.log\n")]);
    let turn = "put why.txt because; put plan.log 'my plan'; git mv old.log moved.log
        echo edit >notes.txt; git rm -q --cached .env notes.txt";
    lab.agent("claude", &[&format!("{turn}; {ending}"), "say Done."]);
    lab
}

fn has_all_of_the_untidy_turn(lab: &Lab) {
    assert_eq!(changes(lab), "D .env A moved.log D notes.txt D old.log A why.txt");
    let found = lab.program("find", &[".loope", "-name", "*.kept"]).output().unwrap().stdout;
    let found = String::from_utf8(found).unwrap();
    let mut kept: Vec<_> = found.lines().map(|path| lab.read(path)).collect();
    kept.sort();
    kept.dedup();
    // A copy that the kill has cut short is made again in another folder.
    kept.retain(|content| !content.is_empty());
    assert_eq!(kept, ["edit\n", "my plan\n"]);

    lab.loope(&["apply"]).exits(0);
    assert_eq!(lab.read(".env"), "A=1\n");
    assert!(lab.read("notes.txt").starts_with("line 1\n"));
}

#[test]
fn what_a_turn_untracked_moved_or_left_ignored_outlasts_a_kill() {
    at_each_call_of_the_end(&|| lab_with_an_untidy_turn(DONE), &has_all_of_the_untidy_turn);
}

#[test]
fn a_recovery_can_itself_be_killed_at_each_git_call() {
    let lab = lab_with_an_untidy_turn("mark written; hang");
    lab.before_git(HOLD);
    drop(lab.hanging(RUN));
    let kills =
        (1..).take_while(|&number| kill_at_git_call(&lab, &["resume"], number) == 0).count();
    assert!(kills > 8, "the recovery was not reached");
    lab.loope(&["resume"]).exits(0);
    has_all_of_the_untidy_turn(&lab);
}

#[test]
fn the_users_copy_of_a_file_that_a_killed_turn_untracked_stays() {
    for handover in ["apply", "land"] {
        let lab = lab_with_an_untidy_turn("hang");
        drop(lab.hanging(RUN));
        // This saves the turn, and removes its workspace.
        lab.loope(&["clean"]).exits(0);
        lab.git(&["gc", "--quiet", "--prune=now"]);
        lab.loope(&["resume"]).exits(0);
        lab.loope(&[handover]).exits(0);
        assert_eq!([lab.read(".env"), lab.read("why.txt")], ["A=1\n", "because\n"]);
    }
}

#[test]
fn a_reset_that_the_agent_has_answered_for_stays_after_a_kill() {
    let lab = Lab::new();
    lab.commit(&[("feature.txt", "mine\n")]);
    lab.agent("claude", &[&format!("git reset -q --hard HEAD~1; {DONE}")]);
    lab.before_git(HOLD);
    assert_eq!(kill_at_git_call(&lab, RUN, 1), 0);
    lab.loope(&["resume"]).exits(0);
    assert_eq!(changes(&lab), "D feature.txt");
}
