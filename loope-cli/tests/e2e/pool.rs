//! Workspaces that stay warm from one run to the next.

use std::fs;
use std::path::PathBuf;

use crate::lab::{FIX, Lab, TASK};

const NOTE_PLACE: &str = r#"pwd -P >"$state/place""#;

fn lab_with(settings: &str, turn: &str) -> Lab {
    let lab = Lab::new();
    lab.commit(&[(".gitignore", "target/\nout/\n*.local\n"), ("loope.toml", settings)]);
    lab.agent("claude", &[&format!("{NOTE_PLACE}; {turn}; {FIX}")]);
    lab
}

/// Where the latest implementer worked.
fn place(lab: &Lab) -> PathBuf {
    lab.read(lab.state.join("place")).trim().into()
}

fn report(lab: &Lab) -> String {
    lab.read(lab.runs().last().unwrap().join("report.md"))
}

#[test]
fn the_next_run_finds_the_caches_at_the_same_path_and_nothing_else() {
    let litter = "put target/built x; put out/built x; put a.local x; put new/b.txt x; rm Makefile";
    let lab = lab_with("", litter);
    lab.run(&[]).exits(0);
    assert!(report(&lab).contains("caches were cold"));
    let first = place(&lab);
    let stamp = || fs::metadata(first.join("notes.txt")).unwrap().modified().unwrap();
    let untouched = stamp();

    lab.commit(&[("later.txt", "x\n")]);
    let look = r#"find . -name .git -prune -o -type f -print | LC_ALL=C sort >"$state/found""#;
    lab.agent("claude", &[&format!("{NOTE_PLACE}; {look}; grep -qx 41 answer.txt && {FIX}")]);
    lab.run(&[]).exits(0);
    assert_eq!(
        lab.read(lab.state.join("found")).replace("./", "").replace('\n', " "),
        ".gitignore Makefile answer.txt later.txt loope.toml notes.txt target/built \
         tests/test_answer.sh "
    );
    assert_eq!((place(&lab), stamp()), (first.clone(), untouched));
    assert!(report(&lab).contains("caches were warm") && lab.record()["warm"] == true);
}

#[test]
fn the_caches_can_be_chosen() {
    let lab = lab_with("[workspace]\ncache = ['out']\n", "put target/built x; put out/built x");
    lab.run(&[]).exits(0);
    lab.agent("claude", &[FIX]);
    lab.run(&["--no-fresh-clone", "--verify-cmd", "test -e out/built && test ! -e target"])
        .exits(0);
}

#[test]
fn copied_files_go_on_release_and_setup_runs_each_time() {
    let settings =
        "[workspace]\ncopy = ['key.local']\nsetup = 'mkdir -p target; echo >>target/n'\n";
    let lab = lab_with(settings, ":");
    lab.write("key.local", "mine\n");
    for times in 1..=2 {
        lab.run(&["--verify-cmd", "grep -q mine key.local"]).exits(0);
        assert!(!place(&lab).join("key.local").exists());
        assert_eq!(lab.read(place(&lab).join("target/n")).len(), 2 * times, "base and work");
    }
}

#[test]
fn a_fresh_run_neither_uses_nor_disturbs_the_pool() {
    let lab = lab_with("", "mkdir -p target; echo >>target/n");
    lab.run(&[]).exits(0);
    let pooled = place(&lab);
    lab.run(&["--fresh"]).exits(0);
    assert_eq!(lab.record()["warm"], false);
    assert!(!place(&lab).exists());
    assert_eq!((lab.read(pooled.join("target/n")).len(), lab.workspaces()), (1, 1));
}

#[test]
fn a_damaged_or_deleted_workspace_is_rebuilt_without_a_word() {
    let lab = lab_with("", ":");
    lab.run(&[]).exits(0);
    let first = place(&lab);
    for damage in [
        r#"rm -rf "$1""#,
        r#"echo nonsense >"$1/.git""#,
        r#"echo nonsense >"$1/../../index""#,
        r#"rm -rf "$1" && echo file >"$1""#,
        r#"rm -rf "$HOME/.cache""#,
    ] {
        let args = ["-c", damage, "sh", first.to_str().unwrap()];
        assert!(lab.program("sh", &args).status().unwrap().success(), "{damage}");
        let ended = lab.run(&[]).exits(0);
        assert!(!ended.err.contains("warning"), "{damage}: {}", ended.err);
        assert_eq!((place(&lab), lab.workspaces()), (first.clone(), 1), "{damage}");
    }
}

#[test]
fn runs_at_once_get_a_workspace_each_and_only_four_stay() {
    let lab = lab_with("", r#"pwd -P >>"$state/places"; mark in$call; await in6"#);
    let runs: Vec<_> = (0..6).map(|_| lab.start(&["run", TASK])).collect();
    runs.into_iter().for_each(|run| drop(run.finish().exits(0)));
    let places = lab.read(lab.state.join("places"));
    let places: std::collections::BTreeSet<_> = places.lines().map(PathBuf::from).collect();
    assert_eq!(places.len(), 6);
    assert_eq!((places.iter().filter(|place| place.exists()).count(), lab.workspaces()), (4, 4));
}
