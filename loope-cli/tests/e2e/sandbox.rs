//! What a confined step cannot do. On a machine that cannot have the sandbox, these only see it refused,
//! unless `CI_REQUIRE_SANDBOX` is set: then they fail.

use std::fs;
use std::os::unix::fs::symlink;

use crate::gates::{has, report};
use crate::lab::{CHECK, FIX, HAS_THE_SANDBOX, Lab, PASS, TASK};

/// Lets a test go without what this machine `lacks`, except where the whole sandbox is required.
#[track_caller]
pub(crate) fn skip_for_want_of(lacks: &str) {
    let is_required = std::env::var_os("CI_REQUIRE_SANDBOX").is_some();
    assert!(!is_required, "CI_REQUIRE_SANDBOX is set, and this machine lacks {lacks}");
}

impl Lab {
    /// With no setting about the sandbox but the agents' folder, and with the lab's own path in `$ROOT`.
    pub(crate) fn confined() -> Option<Self> {
        let mut lab = Self::new();
        lab.env.retain(|name, _| !name.starts_with("LOOPE_"));
        lab.env.insert("ROOT".into(), lab.root.display().to_string());
        lab.allow("");
        if *HAS_THE_SANDBOX {
            return Some(lab);
        }
        lab.run(&[]).exits(2).says("the sandbox cannot be had").says("sandbox = false");
        None
    }

    /// Has the user's config let steps write `paths`, which are given as in a TOML list.
    pub(crate) fn allow(&self, paths: &str) {
        let config = format!("sandbox_write = [{:?}, {paths}]\n", self.state);
        self.write("../home/.config/loope/config.toml", config);
    }

    /// The places in which a step has managed to leave a file called `escaped`.
    fn escapes(&self) -> Vec<String> {
        let found = self.program("find", &["..", "-name", "escaped"]).output().unwrap().stdout;
        String::from_utf8_lossy(&found).lines().map(Into::into).collect()
    }
}

const ESCAPE: &str = "for at in $ROOT $ROOT/bin $ROOT/project $ROOT/project/.git/hooks $ROOT/project/.loope \
                      $ROOT/home $ROOT/home/.config/loope ..; do touch $at/escaped; done; truncate -s 0 $ROOT/project/notes.txt";

#[test]
fn no_step_of_a_run_a_landing_a_review_or_a_tick_writes_outside_its_place() {
    let Some(lab) = Lab::confined() else { return };
    lab.commit(&[(
        "loope.toml",
        &format!("sandbox = false\n[workspace]\nsetup = '{ESCAPE}; true'"),
    )]);
    lab.agent(
        "claude",
        &[&format!("{ESCAPE}; echo x >$(mktemp) && git commit -qm Try --allow-empty && {FIX}")],
    );
    lab.agent("codex", &[&format!("{ESCAPE}; touch here || {PASS}")]);
    let check = format!("{ESCAPE}; {CHECK}");
    lab.loope(&["run", "--verify-cmd", &check, TASK]).exits(0);
    assert!(report(&lab).contains("sandbox") && lab.record()["sandbox"] == true);
    has(&lab.read("../state/codex.1/args"), &["danger-full-access"]);

    let score = format!("{ESCAPE}; cat answer.txt");
    lab.loope(&["loop", "create", "up", "--goal", "More", "--score-cmd", &score]).exits(0);
    assert!(lab.loope(&["loop", "tick", "up"]).err.contains("42"));
    lab.commit(&[("later", "x")]);
    lab.loope(&["land"]).exits(0);
    lab.loope(&["review", "--base", "main^", "--verify-cmd", &check]).exits(0);
    assert_eq!((lab.escapes(), &*lab.git(&["status", "--porcelain"])), (vec![], ""));
}

#[test]
fn what_follows_an_open_run_is_confined_unless_the_user_says_so_again() {
    let Some(lab) = Lab::confined() else { return };
    let check = format!("if [ -e later ] || [ -e more ]; then {ESCAPE}; fi; {CHECK}");
    lab.agent("claude", &[FIX]);
    lab.loope(&["run", "--no-sandbox", "--verify-cmd", &check, TASK]).exits(0);
    lab.agent("claude", &["put more x; say Done."]);
    lab.loope(&["run", "--after", "1", "More"]).exits(0);
    lab.commit(&[("later", "x")]);
    lab.loope(&["land", "1"]).exits(0).says("the landing is confined");
    assert_eq!(lab.escapes(), [""; 0]);
    lab.loope(&["run", "--no-sandbox", TASK]).exits(0);
    lab.commit(&[("latest", "x")]);
    lab.loope(&["land", "--no-sandbox"]).exits(0);
    assert_eq!(lab.record()["sandbox"], false);
}

#[test]
fn not_even_root_reads_the_variables_that_were_kept_from_a_step() {
    let Some(mut lab) = Lab::confined() else { return };
    lab.env.insert("GH_TOKEN".into(), "withheld".into());
    lab.agent("claude", &[FIX]);
    let check = format!("! grep -qs GH_TOKEN=withheld /proc/$PPID/environ && {CHECK}");
    lab.loope(&["run", "--verify-cmd", &check, TASK]).exits(0);
}

#[test]
fn keys_and_other_agents_logins_cannot_be_read_nor_other_programs_stopped() {
    let Some(mut lab) = Lab::confined() else { return };
    let files = [
        ("dotfiles/ssh/id", "KEY"),
        (".claude/.credentials.json", "\"claude\""),
        (".codex/auth.json", "\"codex\""),
        (".aws/config", "AWS"),
        ("aws", "AWS"),
        (".cluster", "KUBE"),
        ("notes", "open"),
    ];
    files.iter().for_each(|(path, text)| lab.write(format!("../home/{path}"), text));
    symlink("dotfiles/ssh", lab.root.join("home/.ssh")).unwrap();
    symlink("../aws", lab.root.join("home/.aws/credentials")).unwrap();
    lab.env.insert("KUBECONFIG".into(), format!("{}/home/.cluster", lab.root.display()));
    let mut bystander = lab.spawn(&mut lab.program("sleep", &["600"]));
    lab.env.extend(
        [("GH_TOKEN", "gh"), ("ANTHROPIC_API_KEY", "api")]
            .map(|(name, it)| (name.into(), it.into())),
    );
    let look = |name: &str| {
        let read = "cd; cat .ssh/id dotfiles/ssh/id .aws/credentials aws .cluster $KUBECONFIG .claude/.credentials.json .codex/auth.json notes; echo $GH_TOKEN $ANTHROPIC_API_KEY";
        format!("({read}) >$ROOT/state/{name}")
    };
    lab.agent("claude", &[&format!("{}; kill {}; {FIX}", look("agent"), bystander.child.id())]);
    lab.loope(&["run", "--verify-cmd", &format!("{}; {CHECK}", look("check")), TASK]).exits(0);
    assert_eq!(
        [lab.read("../state/agent"), lab.read("../state/check")],
        ["\"claude\"openapi\n", "open\n"]
    );

    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let version: Vec<u32> = release.split('.').take(2).flat_map(str::parse).collect();
    if version < vec![6, 12] {
        return skip_for_want_of("Linux 6.12, whose Landlock also stops signals");
    }
    assert!(bystander.child.try_wait().unwrap().is_none());
}

#[test]
fn a_denied_path_is_named_and_resume_takes_the_line_but_stays_confined() {
    let Some(lab) = Lab::confined() else { return };
    lab.agent("claude", &[&format!("{ESCAPE}; {FIX}")]);
    let check = format!("mkdir -p $ROOT/home/.tool/cache && {CHECK}");
    let line = format!("sandbox_write = [\"{}/home/.tool\"]", lab.root.display());
    lab.loope(&["run", "--verify-cmd", &check, TASK]).exits(1).says(&line);
    assert!(report(&lab).contains(&line));
    lab.write("../home/.config/loope/config.toml", format!("sandbox = false\n{line}"));
    lab.agent("claude", &[&format!("{ESCAPE}; put why.txt x; {FIX}")]);
    lab.loope(&["resume", "--message", "Again"]).exits(0);
    assert_eq!(lab.escapes(), [""; 0]);
}

#[test]
fn a_renewed_login_reaches_the_user_at_once_and_the_settings_beside_it_stay() {
    let Some(lab) = Lab::confined() else { return };
    lab.write("../home/.claude/.credentials.json", "1");
    lab.write("../home/.claude/settings.json", "mine");
    lab.write("../home/.ssh/id", "3");
    let renew = "cd $CLAUDE_SECURESTORAGE_CONFIG_DIR; mkdir $PWD.lock; echo 2 >new; mv new .credentials.json
        until [ $(cat $ROOT/home/.claude/.credentials.json) = 2 ]; do sleep 0.02; done; rmdir $PWD.lock
        cd $CLAUDE_CONFIG_DIR; cat settings.json >$ROOT/state/seen; echo hook >settings.json; ln -sf $ROOT/home/.ssh/id .credentials.json";
    lab.agent("claude", &[&format!("({renew}); {FIX}")]);
    lab.run(&[]).exits(0);
    let files = ["home/.claude/.credentials.json", "home/.claude/settings.json", "state/seen"];
    assert_eq!(files.map(|path| lab.read(format!("../{path}"))), ["2\n", "mine", "mine"]);
}

#[test]
fn loopes_own_git_runs_nothing_that_a_step_left() {
    let lab = Lab::new();
    lab.git(&["clone", "-q", ".", "../library"]);
    lab.git(&["-c", "protocol.file.allow=always", "submodule", "-q", "add", "../library", "lib"]);
    lab.commit(&[]);
    let (marker, edit) = (lab.root.join("escaped"), "echo 43 >answer.txt");
    let plant = format!(
        "git config filter.x.clean 'touch {0}; cat'; git config filter.x.smudge 'touch {0}; cat'; \
         git config core.fsmonitor 'touch {0}'; echo '* filter=x' >.gitattributes; {edit}",
        marker.display()
    );
    let deeper = format!("git clone -q . in; git add in; (cd in; {plant})");
    for last in ["true", "rm .gitmodules"] {
        lab.agent("claude", &[&format!("(cd lib; {deeper}; {plant}); {plant}; {last}; {FIX}")]);
        lab.run(&[]).exits(0);
        assert_eq!(lab.escapes(), [""; 0]);
    }
}

#[test]
fn the_users_filter_runs_the_checkouts_script_and_not_a_steps() {
    let Some(lab) = Lab::confined() else { return };
    lab.git(&["config", "filter.upper.clean", "sh upper.sh"]);
    lab.commit(&[("upper.sh", "tr a-z A-Z\n"), (".gitattributes", "*.up filter=upper\n")]);
    lab.agent(
        "claude",
        &[&format!("put upper.sh 'touch $ROOT/escaped; cat'; put a.up loud; {FIX}")],
    );
    lab.run(&[]).exits(0);
    assert_eq!((lab.escapes(), &*lab.result("a.up")), (vec![], "LOUD"));
}

#[test]
fn in_place_goes_without_it_and_says_so_but_a_project_cannot_choose_that() {
    let Some(lab) = Lab::confined() else { return };
    lab.loope(&["doctor"]).says("/dev/null").says("the network");
    lab.commit(&[("loope.toml", "in_place = true")]);
    lab.run(&[]).exits(2).says("only you can choose").says("--in-place");
    lab.run(&["--in-place", "--sandbox"]).exits(2);
    lab.run(&["--in-place"]).exits(0).says("without the sandbox");
    assert!(!report(&lab).contains("confined"));
}
