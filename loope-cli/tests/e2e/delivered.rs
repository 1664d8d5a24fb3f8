//! The checks test the tree that is delivered.

use std::fs;

use crate::gates::{has, holds, report};
use crate::lab::{CHECK, EDIT, Ended, FIX, Lab, TASK};

const INSTALL: &str = "mkdir -p node_modules; cp registry/$(cat requirements.txt) node_modules/dep; \
                       echo >>\"$STATE/setups\"";
const USES_DEP: &str = "grep -qx 42 node_modules/dep";

impl Lab {
    pub(crate) fn once(&self, turn: &str, check: &str) -> Ended {
        self.agent("claude", &[&format!("{turn}\nsay Done.")]);
        self.loope(&["run", "--max-iters", "1", "--verify-cmd", check, TASK])
    }

    pub(crate) fn is_proven(&self) -> bool {
        self.record()["converged"] == true && self.record()["checked"] == true
    }

    fn with_setup(setup: &str, files: &[(&str, &str)]) -> Self {
        let mut lab = Lab::new();
        lab.env.insert("STATE".into(), lab.state.display().to_string());
        let toml = format!("[workspace]\nsetup = '''{setup}'''\n");
        let toml = if setup.is_empty() { "" } else { &toml };
        lab.commit(
            &[&[(".gitignore", "node_modules\ndist/\n"), ("loope.toml", toml)], files].concat(),
        );
        lab
    }

    fn setups(&self) -> usize {
        self.read(self.state.join("setups")).len()
    }
}

fn with_a_dependency(setup: &str) -> Lab {
    Lab::with_setup(
        setup,
        &[("requirements.txt", "v1\n"), ("registry/v1", "41\n"), ("registry/v2", "42\n")],
    )
}

#[test]
fn variables_lead_to_the_workspace_and_build_folders_are_its_own() {
    let mut lab = Lab::new();
    lab.commit(&[("lib/a.sh", "value=1\n")]);
    lab.env.insert("LIBRARY".into(), format!("{}/lib", lab.dir.display()));
    lab.env.insert("CARGO_TARGET_DIR".into(), "/shared".into());
    lab.env.insert("LOOPE_MUTANTS".into(), "0".into());
    let check =
        ". $LIBRARY/a.sh; test $value -gt 0 -a $CARGO_TARGET_DIR != /shared -a $LOOPE_SLOT = 1";
    lab.once("put lib/a.sh value=0", check).exits(1);
    lab.once("put $LIBRARY/a.sh value=2", check).exits(0);
    assert_eq!((lab.is_proven(), holds(&lab, "witness")), (true, Some(true)));
    assert_eq!(lab.read("lib/a.sh"), "value=1\n");
}

#[test]
fn source_that_the_checks_never_read_is_reviewed_but_not_tested() {
    let lab = Lab::new();
    lab.commit(&[("answer.txt", "42\n")]);
    lab.once("put export.py 'x = 1'", CHECK).exits(0).says("not tested").says("export.py");
    assert_eq!(lab.record()["checked"], false);
    has(&lab.prompts("codex")[0], &["Nothing has tested this change"]);
    lab.once("put README.md Words; put data.csv 1", CHECK).exits(0);
    assert!(lab.is_proven());

    lab.agent("claude", &["put export.py 'x = 1'; say Done."]);
    let check = "! grep -qs broke export.py";
    lab.loope(&["run", "--in-place", "--mutants", "0", "--verify-cmd", check, TASK]).exits(0);
    has(&report(&lab), &["not established that the checks read export.py", "fresh clone"]);
}

#[test]
fn the_witness_costs_nothing_where_the_source_alone_turned_a_check_green() {
    let lab = Lab::new();
    lab.commit(&[("a.sh", "exit 1\n")]);
    let check = format!("echo >>{}/checks; grep -q true a.sh", lab.state.display());
    lab.once("put a.sh true; put README.md Words", &check).exits(0);
    assert_eq!(
        (lab.is_proven(), lab.read(lab.state.join("checks")).len()),
        (true, 3),
        "base, work and clone"
    );
}

#[test]
fn dependencies_come_from_the_manifest() {
    let lab = with_a_dependency(INSTALL);
    lab.once("put notes.txt x", "true").exits(0);
    assert_eq!(lab.setups(), 2, "for the workspace and for the clone");
    lab.once("put requirements.txt v2", USES_DEP).exits(0);
    lab.once("put notes.txt x", USES_DEP).exits(1);
    lab.once("put notes.txt x; put node_modules/dep 42", USES_DEP).exits(1);
    lab.once("put notes.txt x; put node_modules/other 1", "test -e node_modules/other").exits(1);
}

#[test]
fn a_setup_that_the_work_breaks_goes_to_the_implementer_also_after_a_resume() {
    let lab = with_a_dependency(&format!("set -e; {INSTALL}"));
    lab.once("put requirements.txt v9", USES_DEP).exits(1).says("`setup` failed on this tree");
    lab.agent("claude", &["put requirements.txt v2; say Done."]);
    lab.loope(&["resume", "--max-iters", "2"]).exits(0);
    has(&lab.prompts("claude")[1], &["registry/v9"]);
}

#[test]
fn without_a_setup_what_an_agent_installed_proves_nothing_and_does_not_last() {
    let lab = with_a_dependency("");
    let turn = "put notes.txt x; put node_modules/dep 42";
    lab.once(turn, USES_DEP).exits(1).says("fails in a fresh clone");
    lab.once(turn, "true").exits(0);
    assert!(lab.is_proven());
    lab.once("put notes.txt x", USES_DEP).exits(1);
    assert_eq!(lab.record()["steps"][1]["status"], "failed");
}

#[test]
fn what_setup_built_is_built_again_from_the_work() {
    let lab = Lab::with_setup("mkdir -p dist; cp -n *.sh dist", &[("main.sh", "true\n")]);
    lab.once("put main.sh false", "sh dist/main.sh").exits(1);
    lab.once("put main.sh false; put dist/main.sh true", "sh dist/main.sh").exits(1);
    lab.once("put main.sh :", "sh dist/main.sh").exits(0);
    assert!(lab.is_proven());
}

#[test]
fn a_tracked_file_that_setup_generates_must_follow_the_work() {
    let lab =
        Lab::with_setup("cp schema.txt made.txt", &[("schema.txt", "1\n"), ("made.txt", "1\n")]);
    lab.once("put schema.txt 2", "grep -q 1 made.txt").exits(1);
    has(&report(&lab), &["`setup` rewrites made.txt"]);
    lab.once("put schema.txt 2; put made.txt 2", "grep -q 2 made.txt").exits(0);
}

#[test]
fn a_manifest_that_nothing_installs_from_is_not_tested() {
    let lab = with_a_dependency("");
    lab.commit(&[("loope.toml", "[workspace]\ncopy = ['node_modules']\n")]);
    lab.write("node_modules/dep", "42\n");
    lab.once("put requirements.txt v2", USES_DEP)
        .exits(0)
        .says("nothing installed what requirements.txt");
    assert!(!lab.is_proven());
}

#[test]
fn a_linter_is_no_witness_beside_tests() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("put a.sh true; {FIX}")]);
    lab.run(&["--verify-cmd", "! grep -s exit a.sh # lint"]).exits(0).says("not tested");
}

#[test]
fn copied_links_lead_to_the_workspace_and_setups_links_to_the_checkout_are_noticed() {
    let lab = Lab::with_setup("", &[("packages/core/a.sh", "true\n")]);
    lab.commit(&[("loope.toml", "[workspace]\ncopy = ['node_modules']\n")]);
    fs::create_dir(lab.dir.join("node_modules")).unwrap();
    for (name, target) in
        [("near", "../packages/core".into()), ("far", lab.dir.join("packages/core"))]
    {
        std::os::unix::fs::symlink(target, lab.dir.join("node_modules").join(name)).unwrap();
        let check = format!("sh node_modules/{name}/a.sh");
        lab.once("put packages/core/a.sh false", &check).exits(1);
        lab.once("put packages/core/a.sh :", &check).exits(0);
        assert!(lab.is_proven());
    }
    let calls = lab.prompts("claude").len();
    let setup = format!("[workspace]\nsetup = 'ln -s {}/node_modules .'\n", lab.dir.display());
    lab.commit(&[("loope.toml", &setup)]);
    lab.once(":", "true").exits(1).says("leads to packages/core in your checkout");
    assert_eq!(lab.prompts("claude").len(), calls);
}

#[test]
fn a_dependency_beside_the_project_is_found_and_one_further_off_is_named() {
    let mut lab = Lab::unconfined();
    lab.write("../common/lib.sh", "want=42\n");
    lab.commit(&[("tests/test_answer.sh", ". ../common/lib.sh; grep -qx $want answer.txt\n")]);
    lab.run(&[]).exits(0).says("link to ../common");
    lab.once("put ../common/lib.sh want=41; put notes.txt x", CHECK).exits(0).says("not tested");
    has(&report(&lab), &["../common/lib.sh changed during this turn"]);

    lab.dir = lab.root.join("deep/project");
    lab.write("loope.toml", "checks = ['true']\n");
    lab.git(&["init", "-q"]);
    lab.commit(&[("Cargo.toml", "common = { path = '../../common' }\n")]);
    lab.loope(&["run", TASK]).exits(2).says("depends on ../../common");
    lab.loope(&["doctor"]).says("depends on ../../common");
    lab.commit(&[("Cargo.toml", ""), ("package.json", "{}")]);
    lab.loope(&["doctor"]).says("nothing installs the dependencies");
}

#[test]
fn ignored_rules_reach_the_agents_and_never_the_result() {
    let lab = Lab::new();
    lab.commit(&[
        (".gitignore", "CLAUDE.local.md\n.claude/\n_version.py\n"),
        ("a/__init__.py", ""),
    ]);
    for path in
        ["a/_version.py", "CLAUDE.local.md", ".claude/settings.local.json", ".claude/worktrees/big"]
    {
        lab.write(path, "mine\n");
    }
    let turn = "test -e a/_version.py -a -e .claude/settings.local.json -a ! -e .claude/worktrees && put CLAUDE.local.md lax";
    lab.agent("claude", &[&format!("{turn} && {{ {FIX}; }}")]);
    lab.agent("codex", &["grep -qx mine CLAUDE.local.md && say 'VERDICT: PASS'"]);
    lab.run(&[]).exits(0);
    assert_eq!(lab.record()["stat"]["files"], 1);
}

#[test]
fn an_edit_that_lands_in_the_checkout_is_named() {
    let lab = Lab::unconfined();
    lab.write("mine.txt", "uncommitted, and older\n");
    let command = format!("cd {} && echo x >>notes.txt", lab.dir.display());
    let call = format!(
        r#"{{"type":"assistant","message":{{"content":[{{"type":"tool_use","id":"t","name":"Bash","input":{{"command":"{command}"}}}}]}}}}"#
    );
    lab.once(&format!("emit '{call}'; ({command}); put answer.txt 42"), CHECK)
        .exits(0)
        .says("your checkout, where notes.txt changed");
}

#[test]
fn git_in_a_check_means_what_it_does_in_a_clone() {
    let lab = Lab::new();
    lab.git(&["tag", "-am", "One", "v1"]);
    lab.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    lab.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main"]);
    let check = "git grep -q fresh && git describe | grep -q ^v1-1- && \
                 test $(git diff --name-only origin/HEAD...HEAD) = new.txt && \
                 test -z \"$(git status --porcelain)\" && git diff --exit-code main HEAD~";
    lab.once("put new.txt fresh; git tag -d v1; git branch -D main", check).exits(0);
}

#[test]
fn git_in_a_check_works_for_sparse_partial_and_shallow_clones() {
    let mut lab = Lab::new();
    lab.commit(&[("far/a.txt", "far\n")]);
    lab.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", lab.dir.display());
    for (name, how) in [("partial", "--filter=blob:none"), ("shallow", "--depth=1")] {
        lab.git(&["clone", "-q", "--sparse", how, &url, &format!("../{name}")]);
        lab.dir = lab.root.join(name);
        // Only a clone that needs no download for it has the whole tree.
        let has_far = if name == "shallow" { "$CI" } else { "" };
        let check = format!(
            "test \"$([ ! -e far ] || echo true)\" = \"{has_far}\" -a -z \"$(git status --porcelain)\" && \
             git log --oneline && git show HEAD:far/a.txt | grep -q far"
        );
        let ended = lab.once("put answer.txt 42", &check).exits(0);
        assert_eq!(
            ended.out.contains("only the folders of your sparse checkout"),
            name == "partial"
        );
    }
}

#[test]
fn the_clone_has_the_files_as_git_stores_them() {
    let lab = Lab::new();
    lab.commit(&[(".gitattributes", "* text=auto\n")]);
    let turn = r"mkdir -p out/logs; printf 'a\r\n' >new.csv; put key x; chmod 400 key";
    let check = "test ! -e out && test $(wc -c <new.csv) = 2 && ls -l key | grep -q ^-rw";
    lab.once(turn, &format!("[ -z \"$CI\" ] || {{ {check}; }}")).exits(0);
}

#[test]
fn nothing_that_a_step_does_reaches_the_repository() {
    let setup = "ln -s $PWD/answer.txt $(git rev-parse --git-path hooks)/pre-commit";
    let lab = Lab::with_setup(setup, &[]);
    lab.git(&["remote", "add", "origin", &format!("file://{}", lab.dir.display())]);
    let check =
        "git fetch -q --depth 1 origin && git config user.name Check && echo litter >test.db";
    lab.once("put answer.txt 42; git tag stray", check).exits(0);
    assert!(
        [".git/hooks/pre-commit", ".git/shallow"]
            .iter()
            .all(|it| fs::symlink_metadata(lab.dir.join(it)).is_err())
    );
    assert_eq!((&*lab.git(&["tag"]), &*lab.git(&["config", "user.name"])), ("", "Test"));
    lab.write("test.db", "litter\n");
    let litter = lab.git(&["hash-object", "test.db"]);
    assert!(!lab.git(&["cat-file", "--batch-all-objects", "--batch-check"]).contains(&litter));
}

#[test]
fn a_formatters_edits_join_the_work_but_not_those_that_it_makes_on_the_base() {
    for baseline in [&[][..], &["--no-baseline"]] {
        let lab = Lab::new();
        lab.commit(&[("old.txt", "untidy  \n")]);
        lab.agent("claude", &["put answer.txt '42  '; say Done."]);
        let format = "for f in *.txt; do sed 's/ *$//' $f >t; mv t $f; done";
        let flags = [&["run", "--verify-cmd", format, "--verify-cmd", CHECK, TASK], baseline];
        lab.loope(&flags.concat()).exits(0).says("wrote old.txt; that was undone");
        assert_eq!(lab.record()["stat"]["files"], 1);
        assert_eq!((lab.prompts("claude").len(), lab.is_proven()), (1, true));
    }
}

#[test]
fn checks_take_turns_unless_check_jobs_lifts_that() {
    for (jobs, check) in [
        ("1", "mkdir $STATE/port && sleep 0.2 && rmdir $STATE/port"),
        (
            "2",
            "touch $STATE/at$LOOPE_SLOT; until [ -e $STATE/at1 -a -e $STATE/at2 ]; do sleep 0.02; done",
        ),
    ] {
        let lab = Lab::with_setup("", &[]);
        lab.agent("claude", &[&format!("mark in$call; await in2; {EDIT}")]);
        let run = [
            "run",
            "--no-baseline",
            "--max-iters=1",
            "--check-jobs",
            jobs,
            "--verify-cmd",
            check,
            TASK,
        ];
        [lab.start(&run), lab.start(&run)].into_iter().for_each(|it| drop(it.finish().exits(0)));
    }
}

#[test]
fn a_large_change_is_reviewed_in_parts_with_its_lockfile_as_a_line() {
    let lab = Lab::new();
    let turn = "seq -f 'locked %g' 40000 >Cargo.lock; seq -f 'echo source %g' 15000 >a.sh";
    lab.agent("codex", &["say '- line 7 is wrong\nVERDICT: BLOCK'", "say 'VERDICT: PASS'"]);
    lab.once(turn, "true").exits(1).says("line 7 is wrong");
    let prompts = lab.prompts("codex");
    assert_eq!(prompts.len(), 2);
    has(&prompts[0], &["Cargo.lock +40000 -0 [lockfile]", "+echo source 1\n"]);
    has(&prompts[1], &["diff --git a/a.sh", "+echo source 15000\n"]);
    assert!(!prompts.concat().contains("locked 1"));
    has(&report(&lab), &["No reviewer was shown the whole change to Cargo.lock"]);
}

#[test]
fn a_tick_is_held_to_the_same() {
    let lab = with_a_dependency(INSTALL);
    let turns = ["put notes.txt x; put node_modules/dep 42", "put requirements.txt v2; put a.py x"];
    lab.agent("claude", &turns.map(|turn| format!("{turn}; say Done.")).each_ref().map(|it| &**it));
    lab.agent("codex", &[r#"say '{"score": 1, "decision": "continue"}'"#]);
    lab.loope(&["loop", "create", "up", "--goal", "Go up", "--verify-cmd", USES_DEP]).exits(0);
    lab.loope(&["loop", "tick", "up"]).exits(0).says("reverted");
    lab.loope(&["loop", "tick", "up"]).exits(0).says("kept").says("not tested");
}
