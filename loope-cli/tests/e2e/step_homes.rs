//! The home of confined steps.

use std::fs;
use std::path::PathBuf;

use crate::lab::{CHECK, FIX, Lab, PASS, TASK, wait_for};

impl Lab {
    /// The home of implementers, and of the commands in their workspaces.
    pub(crate) fn steps_home(&self) -> PathBuf {
        let mut pools = fs::read_dir(self.root.join("home/.cache/loope/workspaces")).unwrap();
        let is_a_pool = |path: &PathBuf| path.join("homes").exists();
        pools
            .find_map(|pool| Some(pool.ok()?.path()).filter(is_a_pool))
            .unwrap()
            .join("homes/writers")
    }
}

#[test]
fn a_tool_keeps_its_cache_between_runs_and_sees_the_users_settings_as_they_are_now() {
    let Some(mut lab) = Lab::confined() else { return };
    lab.env.insert("XDG_STATE_HOME".into(), lab.root.join("elsewhere").display().to_string());
    lab.write("../home/.newtool/settings", "first\n");
    lab.write("../home/.newtool/cache/deep/index", "user\n");
    let tool = "echo step >>~/.newtool/cache/deep/index; mkdir -p $XDG_STATE_HOME/a ~/.new-$$; \
                cat ~/.newtool/settings ~/.newtool/cache/deep/index | xargs >seen";
    lab.agent("claude", &[&format!("set -e; {tool}; {FIX}")]);

    lab.run(&[]).exits(0);
    assert_eq!(lab.result("seen"), "first user step");
    lab.write("../home/.newtool/settings", "second\n");
    lab.run(&[]).exits(0);
    assert_eq!(lab.result("seen"), "second user step step");
    assert_eq!(lab.read("../home/.newtool/cache/deep/index"), "user\n");
    assert!(!lab.root.join("elsewhere").exists());

    let home = lab.steps_home();
    lab.loope(&["clean"]).exits(0);
    assert!(!home.exists() && lab.root.join("home/.newtool/settings").exists());
}

#[test]
fn what_an_implementer_leaves_there_reaches_no_reviewer_no_fresh_clone_and_not_the_user() {
    let Some(lab) = Lab::confined() else { return };
    let leave = "git config --global user.name Robot; echo 42 >~/.answer";
    lab.agent("claude", &[&format!("{leave}; put notes.txt New; say Done."), FIX]);
    lab.agent("codex", &[&format!("test ! -e ~/.answer && {PASS}")]);
    let check = "grep -qsx 42 ~/.answer answer.txt";

    lab.loope(&["run", "--verify-cmd", check, TASK]).exits(0).says("fresh clone");
    assert_eq!((lab.prompts("claude").len(), &*lab.result("answer.txt")), (2, "42"));
    assert_eq!(lab.git(&["config", "user.name"]), "Test");
}

#[test]
fn a_step_that_wrecks_its_home_harms_neither_the_user_nor_the_next_run() {
    let Some(lab) = Lab::confined() else { return };
    lab.write("../home/.tool/settings", "mine");
    lab.write("../home/documents/thesis", "years of work");
    let wreck =
        "rm -rf ~/.tool ~/.gitconfig ~/documents/* ~/documents; ln -s $ROOT/home/documents ~/.tool";
    let look = "cat ~/.tool/settings ~/documents/thesis >seen";
    lab.agent("claude", &[&format!("{wreck}; {FIX}"), &format!("{look}; {FIX}")]);
    lab.run(&[]).exits(0);
    lab.run(&[]).exits(0);
    assert_eq!(lab.result("seen"), "mineyears of work");
    assert!(!lab.root.join("home/documents/settings").exists());
}

#[test]
fn a_user_who_signs_and_saves_their_git_settings_breaks_no_step() {
    let Some(lab) = Lab::confined() else { return };
    lab.write("../home/.ssh/id", "KEY");
    lab.git(&["config", "commit.gpgsign", "true"]);
    for (key, value) in [("commit.gpgsign", "true"), ("gpg.program", "false")] {
        lab.git(&["config", "--global", key, value]);
    }
    let commit = "git commit -q --allow-empty -m One";
    let check = format!("(cd $(mktemp -d) && git init -q && {commit}) && {CHECK}");
    lab.agent("claude", &[&format!("mark waiting; await saved; {commit} && {FIX}")]);

    let running = lab.start(&["run", "--verify-cmd", &check, "--max-iters", "1", TASK]);
    wait_for("the turn has begun", || lab.state.join("waiting").exists());
    lab.git(&["config", "--global", "commit.gpgsign", "false"]);
    lab.git(&["config", "commit.gpgsign", "false"]);
    lab.write("../state/saved", "");
    running.finish().exits(0);
}

#[test]
fn setup_runs_again_for_a_home_that_it_has_not_been_in() {
    let Some(lab) = Lab::confined() else { return };
    lab.commit(&[("loope.toml", "[workspace]\nsetup = 'touch ~/.installed'")]);
    lab.run(&["--no-sandbox"]).exits(0);
    fs::remove_file(lab.root.join("home/.installed")).unwrap();
    let check = format!("test -e ~/.installed && {CHECK}");
    lab.loope(&["run", "--verify-cmd", &check, "--max-iters", "1", TASK]).exits(0);
}
