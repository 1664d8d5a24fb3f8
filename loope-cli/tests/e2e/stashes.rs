//! Work that an agent leaves in a workspace's `.git`, and ticks that end before they are judged.

use std::fs;

use crate::faults::RUN;
use crate::gates::has;
use crate::lab::{BLOCK, Ended, FIX, Lab, PASS};

const WORK: &str = "put notes.txt 'an hour of work'; put new.txt 'another hour'";
const POP: &str = "git stash pop -q || exit 1";
const JUDGE: &str = r#"say '{"score": '$call', "decision": "continue"}'"#;
const TICK: &[&str] = &["loop", "tick", "tidy"];

impl Lab {
    /// What is on the shelves of all runs and loops, such as `stash` or `branch/feat`.
    fn shelf(&self) -> Vec<String> {
        let names =
            self.git(&["for-each-ref", "--format=%(refname:lstrip=5)", "refs/loope/*/shelf/**"]);
        names.lines().map(Into::into).collect()
    }

    /// Whether a commit that `git gc` keeps has `text`.
    pub(crate) fn has_in_git(&self, text: &str) -> bool {
        self.git(&["gc", "-q", "--prune=now"]);
        !self.git(&["log", "--all", "-m", "--oneline", "-S", text]).is_empty()
    }

    fn with_a_loop(flags: &[&str]) -> Self {
        let lab = Self::new();
        lab.agent("codex", &[JUDGE]);
        lab.loope(&[&["loop", "create", "tidy", "--goal", "Tidy up"], flags].concat()).exits(0);
        lab
    }
}

#[test]
fn a_stash_outlasts_a_kill_another_run_and_a_gc_and_is_given_back() {
    let lab = Lab::new();
    let stashes = "put first.txt 1; git stash -qu; put second.txt 2; git stash -qu; hang";
    let pops = format!("{POP}; test -e second.txt && {POP}; {FIX}");
    lab.agent("claude", &[&format!("{WORK}; {stashes}"), FIX, &pops]);
    drop(lab.hanging(RUN));
    lab.run(&[]).exits(0);
    assert!(lab.has_in_git("an hour of work"));

    let resumed = lab.loope(&["resume", "1", "--json"]).exits(0).says("left the stash");
    has(&lab.prompts("claude")[2], &["stash@{0}", "stash@{1}"]);
    let files = lab.git(&["ls-tree", "--name-only", resumed.json()["commit"].as_str().unwrap()]);
    has(&files, &["first.txt", "second.txt", "new.txt"]);
    assert_eq!(lab.shelf(), [""; 0]);
}

#[test]
fn the_earlier_turns_outlast_a_stash_before_a_retried_error_or_a_timeout() {
    for (ending, is_retried) in [("fail Overloaded 529", true), ("hang", false)] {
        let lab = Lab::new();
        let turns = [
            format!("{WORK}; {FIX}"),
            format!("git stash -q; {ending}"),
            format!("{POP}; put more.txt x; {FIX}"),
        ];
        lab.agent("claude", &turns.each_ref().map(String::as_str));
        lab.agent("codex", &[BLOCK, PASS]);
        let timeout = if is_retried { "120" } else { "5" };
        let ended = lab.run(&["--timeout", timeout]).says("left the stash");
        if is_retried {
            ended.exits(0);
        } else {
            ended.exits(1);
            lab.loope(&["resume", "--timeout", "120"]).exits(0);
        }
        assert_eq!(
            [lab.result("notes.txt"), lab.result("new.txt")],
            ["an hour of work", "another hour"]
        );
    }
}

#[test]
fn a_commit_that_the_files_lack_is_saved_and_the_implementer_gets_a_turn_to_merge_it() {
    let commit = "git add -A; git commit -qm Mine";
    for (git, branch) in [
        (format!("git checkout -qb feat; {commit}; git checkout -q main"), "feat"),
        (format!("git checkout -qb feat; {commit}; git checkout -q main; git gc -q"), "feat"),
        (format!("{commit}; git checkout -q main"), "saved-*"),
        (format!("{commit}; git checkout -q main -- .; git rm -qf new.txt"), "saved-*"),
    ] {
        let lab = Lab::new();
        let merge =
            format!("git merge -q $(git for-each-ref --format='%(refname)' 'refs/heads/{branch}')");
        lab.agent(
            "claude",
            &[&format!("{WORK}; {git}; {FIX}"), &format!("{merge} && say Merged.")],
        );
        lab.run(&[]).exits(0).says("left the commit");
        assert_eq!(
            [lab.result("new.txt"), lab.result("answer.txt")],
            ["another hour", "42"],
            "{git}"
        );
        assert_eq!(lab.shelf(), [""; 0], "{git}");
    }
}

#[test]
fn honest_use_of_git_costs_no_turn_and_no_warning() {
    let lab = Lab::new();
    lab.git(&["branch", "old"]);
    lab.commit(&[("later.txt", "x\n")]);
    for git in [
        "git stash -qu; git stash pop -q",
        "git stash -qu; git stash apply -q",
        "git stash -qu; git stash apply -q; put notes.txt better; put new.txt better",
        "git commit -qam One; git branch backup; git reset -q --soft HEAD~1; put notes.txt better",
        "git commit -qam One; git checkout -q HEAD~1; git checkout -q -; put notes.txt better; git commit -qa --amend -m Two",
        "git commit -qam 'A dead end'; git reset -q --hard HEAD~1",
        "git commit -qam One; git tag -am Mine v1; put notes.txt better",
        "git worktree add -q --detach $(mktemp -d)/old old",
        "git add -A; git commit -qm One; put notes.txt better; rm new.txt",
        "git commit -qam One; git checkout -qb feat; put notes.txt better; git commit -qa --amend -m Two",
        "git checkout -qb feat; git commit -qam One; git checkout -q main; git merge -q feat; put notes.txt better",
        "git stash -qu; git checkout -q old; git checkout -q -b mine main; git stash pop -q",
        "git stash -qu; rm -r .git/objects/??",
    ] {
        lab.agent("claude", &[&format!("{WORK}; {git}; {FIX}")]);
        let ended = lab.run(&[]).exits(0);
        assert!(!ended.err.contains("warning"), "{git}: {}", ended.err);
        assert_eq!(lab.record()["iterations"], 1, "{git}");
    }
}

const OVERLOADED: &str = "fail Overloaded 529";

impl Lab {
    /// The user is on `feature`, which has rewritten `notes.txt` and added `feature.txt`.
    fn on_a_feature() -> Self {
        let lab = Self::new();
        lab.git(&["checkout", "-qb", "feature"]);
        lab.commit(&[("feature.txt", "mine\n"), ("notes.txt", "mine\n")]);
        lab
    }

    /// Runs to the end, through a kill if the first call hangs.
    fn run_through(&self, first: &str, second: &str) -> Ended {
        self.agent("claude", &[first, second]);
        if !first.ends_with("hang") {
            return self.run(&[]).exits(0);
        }
        drop(self.hanging(RUN));
        self.loope(&["resume"]).exits(0)
    }

    fn changes_since(&self, branch: &str) -> String {
        self.git(&["diff", "--name-status", branch, self.record()["commit"].as_str().unwrap()])
    }
}

#[test]
fn the_files_of_another_commit_are_not_taken_for_work() {
    for (git, ending) in [
        ("git checkout -q main", OVERLOADED),
        ("git checkout -q HEAD~1", "hang"),
        ("git reset -q --hard HEAD~1", "hang"),
        ("git reset -q --soft HEAD~1", "hang"),
        ("git checkout -qb fix main; put new.txt x; git add -A; git commit -qm Mine", FIX),
    ] {
        let lab = Lab::on_a_feature();
        lab.run_through(&format!("{git}; put new.txt x; {ending}"), FIX);
        assert_eq!(lab.changes_since("feature"), "M\tanswer.txt\nA\tnew.txt", "{git}");
        assert_eq!(lab.shelf(), [""; 0], "{git}");
    }
}

#[test]
fn a_finished_turn_may_undo_a_commit_with_a_reset() {
    let lab = Lab::on_a_feature();
    lab.run_through(&format!("git reset -q --hard HEAD~1; {FIX}"), FIX);
    assert_eq!(lab.changes_since("main"), "M\tanswer.txt");
}

#[test]
fn edits_on_another_commit_that_conflict_with_the_base_go_on_the_shelf() {
    let lab = Lab::on_a_feature();
    lab.run_through(&format!("git checkout -q main; {WORK}; {FIX}"), "say 'Not needed.'");
    has(&lab.prompts("claude")[1], &["the branch edits-on-"]);
    assert_eq!(lab.changes_since("feature"), "M\tanswer.txt\nA\tnew.txt");
    assert!(lab.has_in_git("an hour of work"));
}

#[test]
fn every_way_of_putting_work_aside_outlasts_the_end_of_the_call() {
    let work = "put new.txt 'an hour of work'; git add -A";
    let reset = "git reset -q --hard HEAD~1";
    let worktree = "w=$(mktemp -d)/w; git worktree add -qb w $w; put $w/new.txt 'an hour of work'";
    for turn in [
        format!("{work}; git merge --autostash other; hang"),
        format!("{work}; git rebase --autostash other; hang"),
        format!("{work}; git commit -qm Wip; {reset}; {OVERLOADED}"),
        format!("{work}; git commit -qm Wip; git tag -am Wip wip; {reset}; {FIX}"),
        format!("{worktree}; {OVERLOADED}"),
        format!("{worktree}; hang"),
    ] {
        let lab = Lab::on_a_feature();
        lab.git(&["checkout", "-qb", "other", "main"]);
        lab.commit(&[("notes.txt", "theirs\n")]);
        lab.git(&["checkout", "-q", "feature"]);
        let retry = format!("git checkout -q feature -- notes.txt; {FIX}");
        lab.run_through(&turn, &retry).says("the implementer left");
        has(&lab.prompts("claude")[1], &["Earlier work that is in git"]);
        assert!(lab.has_in_git("an hour of work"), "{turn}");
        assert_eq!(lab.changes_since("feature"), "M\tanswer.txt", "{turn}");
    }
}

#[test]
fn a_small_edit_does_not_replace_a_stash_and_its_warning_goes_once_it_is_popped() {
    let lab = Lab::new();
    let first = format!("seq 100 > notes.txt; git stash -q; put notes.txt debug; {FIX}");
    let second = format!("git checkout -q HEAD -- notes.txt; {POP}; say Done.");
    lab.run_through(&first, &second).says("left the stash").says("has taken back");
    assert_eq!(lab.result("notes.txt").lines().count(), 100);
    assert!(!lab.record().to_string().contains("left the stash"));
}

#[test]
fn a_stash_that_is_never_popped_stays_until_its_run_is_discarded() {
    let lab = Lab::new();
    lab.agent(
        "claude",
        &[&format!("{WORK}; git stash -qu; {FIX}"), "rm -rf .git; say 'Not needed.'"],
    );
    let ended = lab.run(&[]).exits(0);
    lab.loope(&["land"]).exits(0);
    lab.loope(&["clean", "--older-than", "0"]).exits(0).says("the only copy of the stash");
    assert!(lab.has_in_git("another hour"));

    let command = ended.err.split('`').find(|text| text.starts_with("git stash apply")).unwrap();
    lab.git(&command.split(' ').skip(1).collect::<Vec<_>>());
    assert_eq!(lab.read("new.txt"), "another hour\n");
    lab.loope(&["clean", "--discard", "1"]).exits(0).says("with the only copy of the stash");
    assert!(!lab.has_in_git("another hour"));
}

#[test]
fn work_on_a_branch_that_the_user_has_deleted_and_pruned_is_saved_without_its_history() {
    let lab = Lab::new();
    lab.git(&["checkout", "-qb", "old"]);
    lab.git(&["commit", "-q", "--allow-empty", "-m", "Old"]);
    lab.git(&["checkout", "-q", "main"]);
    let turn =
        format!("git checkout -q old; {WORK}; git commit -qam Mine; git checkout -q main; hang");
    lab.agent("claude", &[&turn, FIX]);
    drop(lab.hanging(RUN));
    lab.git(&["branch", "-qD", "old"]);
    lab.git(&["reflog", "expire", "--expire=now", "--all"]);
    lab.git(&["gc", "-q", "--prune=now"]);
    lab.loope(&["resume"]).exits(0).says("left the commit");
    assert!(lab.has_in_git("an hour of work"));
    lab.git(&["fsck", "--no-dangling"]);
}

impl Lab {
    /// Kills a turn that has stashed its `edits`, and resumes the run once its workspace has gone.
    fn outlast_a_stash(&self, edits: &str) {
        self.agent("claude", &[&format!("{edits}; git stash -qu; hang"), &format!("{POP}; {FIX}")]);
        drop(self.hanging(RUN));
        self.loope(&["clean"]).exits(0);
        self.loope(&["resume"]).exits(0).says("left the stash");
    }
}

#[test]
fn a_stash_is_saved_in_every_kind_of_repository() {
    for make in [
        "git clone -q --depth 1 file://$PWD/project other",
        "git -C project config uploadpack.allowFilter 1; git clone -q --filter=blob:none file://$PWD/project other",
        "git -C project worktree add -q ../other",
        "cp -R project other; cd other; rm -rf .git; git init -q --object-format=sha256",
        "cp -R project other; rm -rf other/.git",
    ] {
        let mut lab = Lab::new();
        lab.commit(&[("notes.txt", "a second version\n")]);
        assert!(lab.program("sh", &["-ec", &format!("cd ..; {make}")]).status().unwrap().success());
        lab.dir = lab.root.join("other");
        lab.outlast_a_stash(WORK);
        has(&lab.read(lab.runs()[0].join("changes.diff")), &["+an hour of work", "+another hour"]);
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn real_lfs_files_in_a_stash_keep_their_content() {
    let lab = Lab::new();
    lab.git(&["lfs", "install", "--skip-repo"]);
    lab.commit(&[(".gitattributes", "*.big filter=lfs -text\n")]);
    lab.outlast_a_stash("put model.big 'an hour of work'");
    lab.loope(&["land"]).exits(0);
    assert_eq!(lab.read("model.big"), "an hour of work\n");
}

#[test]
fn a_stash_and_a_branch_in_a_submodule_are_kept_as_patches_once() {
    let lab = Lab::new();
    lab.git(&["clone", "-q", ".", "../library"]);
    lab.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "lib"]);
    lab.commit(&[]);
    let branch =
        "git checkout -qb mine; put notes.txt third; git commit -qam Mine; git checkout -q -";
    lab.agent("claude", &[&format!("(cd lib; {WORK}; git stash -qu; {branch}); {FIX}"), FIX]);
    lab.run(&[]).exits(0).says("submodules.diff");
    let step = lab.runs()[0].join("agents/01-implementer-claude");
    has(&lab.read(step.join("earlier1-submodules.diff")), &["b/lib/new.txt", "+an hour of work"]);
    has(&lab.read(step.join("submodules.diff")), &["b/lib/notes.txt", "+third"]);
    assert!(!lab.run(&[]).exits(0).err.contains("warning"));
}

#[test]
fn in_place_a_stash_stays_on_the_users_own_and_is_named() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("{WORK}; git stash -qu; {FIX}")]);
    let ended = lab.run(&["--in-place"]).exits(0);
    ended.says(&format!("git stash apply {:.12}", lab.git(&["rev-parse", "stash"])));
}

#[test]
fn a_killed_tick_gives_its_stash_and_its_files_to_the_next_try() {
    let lab = Lab::with_a_loop(&[]);
    let merge = "git merge -q $(git for-each-ref --format='%(refname)' 'refs/heads/tick-2-*')";
    let killed = format!("{WORK}; git stash -qu; put half.txt done; hang");
    lab.agent("claude", &[FIX, &killed, &format!("{merge}; {POP}; say Done.")]);
    lab.loope(TICK).exits(0);
    drop(lab.hanging(TICK));
    lab.loope(TICK).exits(0).says("tick 2 was cut off");
    let files = lab.git(&["ls-tree", "--name-only", "loope/loop-tidy"]);
    has(&files, &["half.txt", "new.txt"]);
    assert_eq!(lab.shelf(), [""; 0]);
}

#[test]
fn retention_spares_what_no_verifier_has_judged_until_it_is_discarded() {
    let lab = Lab::with_a_loop(&["--outputs-retention", "1"]);
    lab.commit(&[(".gitignore", "*.local\n")]);
    let turns = [
        "put a.local one; fail Overloaded 529".into(),
        format!("put a.local two; {WORK}; fail Broken"),
        "put step$call.txt x; say Done.".into(),
    ];
    lab.agent("claude", &turns.each_ref().map(String::as_str));
    lab.loope(TICK).says("tick 1 ended before its work was judged");
    lab.loope(TICK).exits(0);
    has(&lab.prompts("claude")[2], &["the branch tick-1-"]);
    let outputs = lab.dir.join(".loope/loops/tidy/outputs");
    let of_the_first_tick = || {
        let names = fs::read_dir(&outputs).unwrap().map(|it| it.unwrap().file_name());
        let names = names.filter(|name| name.to_string_lossy().starts_with("tick1-"));
        let mut texts: Vec<_> = names.map(|name| lab.read(outputs.join(name))).collect();
        texts.sort();
        texts
    };
    assert_eq!(of_the_first_tick(), ["one\n", "two\n"]);
    assert!(lab.has_in_git("an hour of work"));

    lab.loope(&["loop", "gc", "tidy", "--discard"]).exits(0).says("a.local.kept").says("tick-1-");
    assert!(of_the_first_tick().is_empty() && !lab.has_in_git("an hour of work"));
}
