//! `land`, and follow-ups that bring their chain.

use serde_json::json;

use crate::gates::has;
use crate::lab::{FIX, Lab, PASS, wait_for};

const WHY: &str = "put why.txt Because; say Done.";

impl Lab {
    /// Commits one file, and leaves the rest of the checkout alone.
    pub(crate) fn commit_only(&self, path: &str, content: &str) {
        self.write(path, content);
        self.git(&["add", path]);
        self.git(&["commit", "-qm", &format!("Edit {path}"), path]);
    }

    pub(crate) fn subjects(&self, branch: &str) -> Vec<String> {
        self.git(&["log", "--format=%s", branch]).lines().map(Into::into).collect()
    }

    fn with_a_chain() -> Self {
        let lab = Self::new();
        lab.agent("claude", &["put why.txt Hm; put answer.txt 42; say Done.", WHY]);
        lab.run(&[]).exits(0).says("loope land 0001");
        lab.loope(&["run", "--after", "1", "Say why"]).exits(0);
        lab
    }
}

#[test]
fn on_an_unmoved_tip_nothing_runs_and_a_second_landing_does_nothing() {
    let lab = Lab::new();
    lab.agent(
        "claude",
        &[r#"put answer.txt 42; say '{"summary": "fix: the answer\n\nOff by one."}'"#],
    );
    lab.run(&["--signoff"]).exits(0).says("Off by one.");
    let landing = lab.loope(&["land", "--json"]).exits(0).json();
    let tip = lab.git(&["rev-parse", "main"]);
    assert_eq!(
        (&landing["landed"], &landing["commits"]),
        (&json!({"branch": "main", "commit": tip}), &json!([tip]))
    );
    let message = lab.git(&["log", "-1", "--format=%an%n%B"]);
    assert!(
        message.starts_with("Test\nfix: the answer\n\nOff by one.\n\nLoope-Run: 0001"),
        "{message}"
    );
    assert!(message.ends_with("Signed-off-by: Test <test@example.com>"));
    assert_eq!((lab.runs().len(), &*lab.git(&["status", "--porcelain"])), (1, ""));

    lab.commit_only("answer.txt", "43\n");
    lab.loope(&["land"]).exits(0).says("already");
    lab.loope(&["runs"]).says("Landed");
    lab.loope(&["clean", "--older-than", "0"]).exits(0);
    assert_eq!((lab.subjects("main").len(), &*lab.git(&["branch"])), (3, "* main"));
}

#[test]
fn a_clean_merge_is_checked_with_no_agent_and_local_edits_stay_as_they_are() {
    let lab = Lab::new();
    lab.write("scratch.txt", "mine\n");
    lab.run(&[]).exits(0);
    lab.commit_only("later.txt", "new\n");
    lab.write("notes.txt", "staged\n");
    lab.git(&["add", "notes.txt"]);
    std::fs::remove_file(lab.root.join("bin/claude")).unwrap();
    lab.loope(&["land"]).exits(0);
    assert_eq!(lab.git(&["status", "--porcelain"]), "M  notes.txt\n?? scratch.txt");
    let proof = lab.record();
    assert_eq!(
        (&proof["tree"], &proof["steps"][0]["status"]),
        (&json!(lab.git(&["rev-parse", "main^{tree}"])), &json!("passed"))
    );
    assert_eq!(lab.prompts("codex").len(), 1);
}

#[test]
fn markers_never_land_and_a_resolution_is_reviewed_and_paid_for_once() {
    let lab = Lab::unconfined();
    let meanwhile =
        format!("put {0}/z z; git -C {0} add z; git -C {0} commit -qm Z", lab.dir.display());
    lab.agent(
        "claude",
        &[
            &format!("put notes.txt ours; {FIX}"),
            "put other.txt x; say Done.",
            "put notes.txt both; say Done.",
            WHY,
        ],
    );
    lab.agent("codex", &[PASS, &format!("{meanwhile}; {PASS}")]);
    lab.run(&[]).exits(0);
    lab.commit_only("notes.txt", "theirs\n");
    lab.loope(&["land"]).exits(0);
    let prompts = lab.prompts("claude");
    has(&prompts[1], &["Edit notes.txt", "Make the answer 42", "Files that conflicted"]);
    has(&prompts[2], &["still have conflict markers"]);
    assert_eq!(
        (prompts.len(), lab.prompts("codex").len(), &*lab.read("notes.txt")),
        (3, 2, "both\n")
    );
    assert_eq!(lab.subjects("main")[..2], ["Make the answer 42", "Z"]);

    lab.agent("codex", &[PASS]);
    lab.loope(&["run", "--after", "1", "Say why"]).exits(0);
    assert_eq!(lab.record()["base"], lab.git(&["rev-parse", "main"]), "it has the resolution");
}

#[test]
fn a_merge_that_fails_lands_only_after_a_hint_has_mended_it() {
    let lab = Lab::new();
    lab.agent("claude", &[FIX, "say No.", "put wanted.txt x; say Done."]);
    lab.run(&[]).exits(0);
    lab.commit_only("tests/test_more.sh", "grep -qx 41 answer.txt || test -e wanted.txt\n");
    lab.loope(&["land"]).exits(1).says("Not landed").says("resume 0002 --message");
    assert_eq!((&*lab.read("answer.txt"), lab.subjects("main").len()), ("41\n", 2));
    lab.loope(&["resume", "--message", "Add wanted.txt"]).exits(0).says("loope land 0002");
    lab.loope(&["land", "2"]).exits(0);
    assert_eq!((lab.runs().len(), &*lab.git(&["show", "main:wanted.txt"])), (2, "x"));
}

#[test]
fn what_is_in_the_way_changes_nothing() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("put new.txt x; {FIX}")]);
    lab.run(&[]).exits(0);
    lab.loope(&["land", "--into", "main^"]).exits(2).says("no branch");
    for (edit, named) in [
        ("echo mine >answer.txt", "answer.txt"),
        ("echo mine >answer.txt; git add answer.txt; echo 41 >answer.txt", "answer.txt"),
        ("echo mine >new.txt", "new.txt"),
        ("echo mine >new.txt; echo new.txt >.git/info/exclude", "new.txt"),
        ("git rev-parse HEAD >.git/MERGE_HEAD", "middle of a merge"),
        ("echo >.git/index.lock", "index.lock"),
    ] {
        assert!(lab.program("sh", &["-c", edit]).status().unwrap().success());
        let look = || {
            (
                lab.git(&["status", "--porcelain=v2", "--ignored", "--branch"]),
                lab.read("answer.txt"),
            )
        };
        let before = look();
        lab.loope(&["land"]).exits(1).says(named);
        assert_eq!(look(), before, "{edit}");
        lab.program("sh", &["-c", "rm -f new.txt .git/index.lock; git reset -q --hard"])
            .status()
            .unwrap();
    }
}

#[test]
fn a_chain_lands_as_a_commit_for_each_run_on_any_branch() {
    let lab = Lab::with_a_chain();
    lab.git(&["branch", "idle"]);
    lab.git(&["worktree", "add", "-q", "../linked"]);
    lab.commit_only("later.txt", "new\n");
    lab.loope(&["land", "1", "--into", "idle"]).exits(0);
    for branch in ["idle", "linked", "main"] {
        lab.loope(&["land", "2", "--into", branch]).exits(0);
        assert_eq!(lab.subjects(branch)[..2], ["Say why", "Make the answer 42"]);
        assert_eq!(lab.subjects(branch).len(), if branch == "main" { 4 } else { 3 });
    }
    assert_eq!(
        (&*lab.read("../linked/why.txt"), &*lab.git(&["-C", "../linked", "status", "-s"])),
        ("Because\n", "")
    );
}

#[test]
fn apply_brings_the_rest_of_a_chain_that_rewrites_its_own_lines() {
    let lab = Lab::with_a_chain();
    lab.loope(&["apply", "1"]).exits(0);
    let applied = lab.loope(&["apply", "--json"]).exits(0).json();
    assert_eq!(applied, json!({"files": ["why.txt"], "notes": []}));
    lab.loope(&["apply"]).exits(0).says("Nothing to apply");
    assert_eq!([lab.read("answer.txt"), lab.read("why.txt")], ["42\n", "Because\n"]);
}

#[test]
fn a_failure_after_part_of_a_chain_has_landed_says_so() {
    let lab = Lab::new();
    lab.agent("claude", &[FIX, WHY]);
    lab.run(&[]).exits(0);
    lab.loope(&["run", "--after", "1", "Say why"]).exits(0);
    lab.write("why.txt", "mine\n");
    let failed = lab.loope(&["land"]).exits(1).says("commit or stash");
    let tip = lab.git(&["rev-parse", "main"]);
    failed.says(&format!("main has moved up to {tip:.12}, but your edits to why.txt"));
    assert_eq!(lab.subjects("main").len(), 2);
}

#[test]
fn a_kill_before_any_git_call_leaves_what_a_second_landing_finishes() {
    let lab = Lab::with_a_chain();
    let count = lab.state.join("count");
    let script = format!(
        "if [ -e {0} ]; then n=$(cat {0}); echo $((n - 1)) >{0}; [ $n != 0 ] || {{ : >{0}.met; exec sleep 600; }}; fi",
        count.display()
    );
    lab.before_git(&script);
    let copy = |from: &str, to: &str| {
        assert!(
            lab.program(
                "sh",
                &["-c", &format!("rm -rf {to}/.git {to}/.loope {to}/*.txt; cp -R {from}/. {to}")]
            )
            .status()
            .unwrap()
            .success()
        )
    };
    copy(".", "../before");
    let met = count.with_extension("met");
    for calls in (0..).step_by(3) {
        std::fs::write(&count, calls.to_string()).unwrap();
        let mut landing = lab.start(&["land"]);
        wait_for("it ends or hangs", || {
            met.exists() || landing.child.try_wait().unwrap().is_some()
        });
        drop(landing);
        std::fs::remove_file(&count).unwrap();
        lab.loope(&["land"]).exits(0);
        assert_eq!((lab.subjects("main").len(), &*lab.git(&["status", "-s"])), (3, ""), "{calls}");
        assert_eq!(lab.record()["landed"]["commit"], lab.git(&["rev-parse", "main"]));
        if std::fs::remove_file(&met).is_err() {
            return assert!(calls > 20);
        }
        copy("../before", ".");
    }
}

#[test]
fn a_commit_at_the_last_instant_sends_it_round_again_and_landings_take_turns() {
    let lab = Lab::new();
    lab.agent("claude", &[FIX, &format!("put why.txt Because; {FIX}")]);
    (0..2).for_each(|_| drop(lab.run(&[]).exits(0)));
    let theirs = "git update-ref refs/heads/main $(git commit-tree -p main -m Theirs main^{tree})";
    lab.before_git(&format!(
        r#"case "$*" in *"loope land"*) mkdir ../once 2>/dev/null && {theirs};; esac"#
    ));
    for landing in ["1", "2"].map(|run| lab.start(&["land", run])) {
        landing.finish().exits(0);
    }
    assert_eq!(lab.subjects("main").iter().filter(|it| *it == "Theirs").count(), 1);
    assert_eq!((&*lab.git(&["status", "-s"]), &*lab.read("why.txt")), ("", "Because\n"));
}

#[test]
fn it_signs_as_the_user_does_or_does_not_land() {
    let lab = Lab::new();
    lab.run(&[]).exits(0);
    lab.git(&["config", "commit.gpgSign", "yes"]);
    lab.git(&["config", "gpg.program", "false"]);
    lab.loope(&["land"]).exits(1).says("sign");
    assert_eq!(lab.read("answer.txt"), "41\n");
    let signer = r#"printf '#!/bin/sh\ncat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo sealed' >../sign; chmod +x ../sign"#;
    assert!(lab.program("sh", &["-c", signer]).status().unwrap().success());
    lab.git(&["config", "gpg.program", lab.root.join("sign").to_str().unwrap()]);
    lab.loope(&["land"]).exits(0);
    has(&lab.git(&["cat-file", "commit", "main"]), &["gpgsig sealed"]);
}

#[test]
fn what_a_conflict_leaves_behind_never_lands() {
    let halve = "grep -v '^[<>]' notes.txt >x; mv x notes.txt; say Done.";
    for (own, theirs, resolution, told) in [
        ("put notes.txt mine", "notes.txt", halve, "CONFLICT (content)"),
        ("put notes.txt mine", "notes.txt", "say Fine.", "the branch's lines come first"),
        ("put place mine", "place/file", "say Fine.", "CONFLICT (file/directory)"),
    ] {
        let lab = Lab::new();
        if resolution != halve {
            lab.commit(&[(".gitattributes", "* conflict-marker-size=4\n")]);
        }
        lab.agent("claude", &[&format!("{own}; {FIX}"), resolution]);
        lab.run(&[]).exits(0);
        lab.commit_only(theirs, "theirs\n");
        lab.loope(&["land"]).exits(1).says("markers");
        has(&lab.prompts("claude")[1], &[told]);
        assert!(lab.subjects("main")[0].starts_with("Edit"));
    }
}

#[test]
fn a_conflict_without_markers_is_explained_and_what_is_given_up_is_named() {
    let lab = Lab::new();
    lab.commit(&[("old/a", "a\n"), ("image", "\0a")]);
    let turn = format!(r"printf '\0b' >image; put notes.txt mine; put old/b b; {FIX}");
    lab.agent("claude", &[&turn, "say Fine."]);
    lab.run(&[]).exits(0);
    lab.git(&["mv", "old", "new"]);
    lab.git(&["rm", "notes.txt"]);
    lab.commit(&[("image", "\0c")]);
    lab.loope(&["land"]).exits(0).says("keeps nothing of this change's edits to image");
    for agent in ["claude", "codex"] {
        has(
            &lab.prompts(agent)[1],
            &["(modify/delete)", "(file location)", "deleted in the branch"],
        );
    }
    assert_eq!(lab.read("new/b"), "b\n");
}

#[test]
fn a_branch_that_is_being_rebased_stays() {
    let lab = Lab::new();
    lab.run(&[]).exits(0);
    lab.git(&["-c", "sequence.editor=echo break >", "rebase", "-qi", "HEAD"]);
    lab.loope(&["land", "--into", "main"]).exits(1).says("middle of a rebase");
}

#[test]
fn what_a_review_mended_lands_on_the_reviewed_branch() {
    let lab = Lab::new();
    lab.git(&["switch", "-qc", "work"]);
    lab.commit_only("notes.txt", "theirs\n");
    lab.git(&["switch", "-q", "main"]);
    lab.loope(&["review", "work", "--fix", "--verify-cmd", crate::lab::CHECK]).exits(0);
    lab.loope(&["land"]).exits(0);
    assert_eq!([lab.subjects("main").len(), lab.subjects("work").len()], [1, 3]);
    lab.loope(&["land", "--into", "main"]).exits(0);
    assert_eq!(lab.subjects("main"), lab.subjects("work"));
}
