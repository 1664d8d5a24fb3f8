//! A throwaway project with scripted agents (see `agent.sh`), and the means to run `loope` in it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

pub(crate) const TASK: &str = "Make the answer 42";
pub(crate) const CHECK: &str =
    r#"for t in tests/*.sh; do [ -e "$t" ] || continue; sh "$t" || exit 1; done"#;
pub(crate) const FIX: &str = "put answer.txt 42; say 'Set the answer to 42.'";
/// Fixes the answer, and leaves a new tree every time.
pub(crate) const EDIT: &str = "put answer.txt 42; put turn.txt $call; say Edited.";
pub(crate) const PASS: &str = "say 'Looks right.\nVERDICT: PASS'";
pub(crate) const BLOCK: &str = "say '- answer.txt has no explanation\nVERDICT: BLOCK'";

/// Only a guard against hanging for ever; no test measures time.
const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub(crate) fn wait_for(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Steps are confined, as by default. On a machine that cannot do that the tests go without, unless
/// `CI_REQUIRE_SANDBOX` is set.
pub(crate) static HAS_THE_SANDBOX: LazyLock<bool> = LazyLock::new(|| {
    let empty = tempfile::tempdir().unwrap();
    let mut doctor = Command::new(env!("CARGO_BIN_EXE_loope"));
    doctor.arg("doctor").current_dir(&empty).env_clear().env("PATH", "/usr/bin:/bin");
    let said = doctor.env("HOME", empty.path()).output().unwrap().stdout;
    let has_it = String::from_utf8_lossy(&said).contains("a write outside its grants failed");
    has_it || std::env::var_os("CI_REQUIRE_SANDBOX").is_some()
});

pub(crate) struct Lab {
    pub(crate) root: PathBuf,
    /// The project.
    pub(crate) dir: PathBuf,
    /// The agents' turns, and what they were given.
    pub(crate) state: PathBuf,
    pub(crate) env: BTreeMap<String, String>,
    started: AtomicUsize,
    _temp: tempfile::TempDir,
}

impl Lab {
    /// `claude` implements and `codex` reviews; by default they fix the answer and pass it.
    pub(crate) fn new() -> Self {
        Self::named("project")
    }

    pub(crate) fn named(project: &str) -> Self {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap();
        let [dir, state, home, bin] = [project, "state", "home", "bin"].map(|name| root.join(name));
        [&dir, &state, &home, &bin].into_iter().for_each(|dir| fs::create_dir(dir).unwrap());
        let identity =
            "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";
        fs::write(home.join(".gitconfig"), identity).unwrap();
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/agent.sh");
        let path = std::env::var_os("PATH").unwrap();
        let git = std::env::split_paths(&path).map(|dir| dir.join("git")).find(|git| git.is_file());
        for (name, target) in [("claude", &script), ("codex", &script), ("git", &git.unwrap())] {
            std::os::unix::fs::symlink(target, bin.join(name)).unwrap();
        }
        let env = [
            ("PATH", format!("{}:/usr/bin:/bin", bin.display())),
            ("HOME", home.display().to_string()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        let mut env = BTreeMap::from(env.map(|(name, value)| (name.to_owned(), value)));
        // The scripted agents keep their records there, and the checks their marks.
        env.insert("LOOPE_SANDBOX_WRITE".into(), state.display().to_string());
        if !*HAS_THE_SANDBOX {
            env.insert("LOOPE_SANDBOX".into(), "false".into());
        }
        let lab = Self { root, dir, state, env, started: AtomicUsize::new(0), _temp: temp };
        lab.agent("claude", &[FIX]);
        lab.agent("codex", &[PASS]);
        lab.git(&["init", "-q"]);
        lab.commit(&[
            ("answer.txt", "41\n"),
            ("notes.txt", &(1..=20).map(|n| format!("line {n}\n")).collect::<String>()),
            ("Makefile", "run:\n\tgo run main.go\n"),
            (
                "tests/test_answer.sh",
                "grep -qx 42 answer.txt || { echo 'FAIL: expected 42 in answer.txt'; exit 1; }\n",
            ),
        ]);
        lab
    }

    /// For a test whose steps do what only unconfined ones can, such as to edit the checkout.
    pub(crate) fn unconfined() -> Self {
        let mut lab = Self::new();
        lab.env.insert("LOOPE_SANDBOX".into(), "false".into());
        lab
    }

    /// The agent's turns, counted from its first call in this lab.
    pub(crate) fn agent(&self, name: &str, turns: &[&str]) {
        let file = |number: usize| self.state.join(format!("{name}.turn{number}"));
        (1..)
            .map(file)
            .take_while(|file| file.exists())
            .for_each(|file| fs::remove_file(file).unwrap());
        (1..).zip(turns).for_each(|(number, turn)| fs::write(file(number), turn).unwrap());
    }

    pub(crate) fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub(crate) fn read(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.dir.join(path)).unwrap()).into()
    }

    pub(crate) fn program(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.dir).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub(crate) fn git(&self, args: &[&str]) -> String {
        let output = self.program("git", args).output().unwrap();
        assert!(
            output.status.success(),
            "git {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).trim().into()
    }

    pub(crate) fn commit(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, content)| self.write(path, content));
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "Change"]);
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_loope"), args)
    }

    /// `loope` after a line of shell. Files' modes hold for it, also if the tests run as root.
    #[track_caller]
    pub(crate) fn as_a_user(&self, line: &str, args: &[&str]) -> Ended {
        let plain =
            r#"[ "$(id -u)" != 0 ] || set -- setpriv --bounding-set=-all --inh-caps=-all "$@""#;
        let script = format!("{line}\n{plain}\nexec \"$@\"");
        let words = [&["-c", &script, "_", env!("CARGO_BIN_EXE_loope")], args].concat();
        self.spawn(&mut self.program("sh", &words)).finish()
    }

    /// Has `script` run before each of Loope's git calls, with that call's arguments.
    pub(crate) fn before_git(&self, script: &str) {
        let link = self.root.join("bin/git");
        let git = fs::read_link(&link).unwrap();
        fs::remove_file(&link).unwrap();
        // Written by a child: a file that this process had open might be busy when it is run.
        let text = format!("#!/bin/sh\n{script}\nexec {} \"$@\"", git.display());
        let write =
            ["-c", r#"printf '%s\n' "$1" >"$0"; chmod +x "$0""#, link.to_str().unwrap(), &text];
        assert!(self.program("sh", &write).status().unwrap().success());
    }

    /// Output goes to files, so that a leaked child cannot hold a pipe open.
    pub(crate) fn spawn(&self, command: &mut Command) -> Running {
        let log = self.root.join(format!("loope-{}", self.started.fetch_add(1, Ordering::Relaxed)));
        let file = |extension| File::create(log.with_extension(extension)).unwrap();
        Running { child: command.stdout(file("out")).stderr(file("err")).spawn().unwrap(), log }
    }

    pub(crate) fn start(&self, args: &[&str]) -> Running {
        self.spawn(&mut self.command(args))
    }

    #[track_caller]
    pub(crate) fn loope(&self, args: &[&str]) -> Ended {
        self.start(args).finish()
    }

    /// `loope run` on the usual task, with the usual check.
    #[track_caller]
    pub(crate) fn run(&self, flags: &[&str]) -> Ended {
        self.loope(&[&["run", "--verify-cmd", CHECK], flags, &[TASK]].concat())
    }

    /// How many workspaces there are on disk.
    pub(crate) fn workspaces(&self) -> usize {
        let inside =
            |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
        let slots = inside(self.root.join("home/.cache/loope/workspaces")).flat_map(inside);
        slots.filter(|slot| slot.join("tree").exists()).count()
    }

    pub(crate) fn runs(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.dir.join(".loope/runs")).into_iter().flatten();
        let mut runs: Vec<_> =
            entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
        runs.sort();
        runs
    }

    /// The latest run's `run.json`.
    #[track_caller]
    pub(crate) fn record(&self) -> Value {
        serde_json::from_str(&self.read(self.runs().last().unwrap().join("run.json"))).unwrap()
    }

    /// A file as the latest run's branch has it.
    #[track_caller]
    pub(crate) fn result(&self, path: &str) -> String {
        self.git(&["show", &format!("{}:{path}", self.record()["branch"].as_str().unwrap())])
    }

    pub(crate) fn prompts(&self, name: &str) -> Vec<String> {
        let calls = (1..)
            .map(|call| self.state.join(format!("{name}.{call}")))
            .take_while(|dir| dir.exists());
        calls.map(|dir| fs::read_to_string(dir.join("prompt")).unwrap_or_default()).collect()
    }
}

pub(crate) struct Running {
    pub(crate) child: Child,
    log: PathBuf,
}

impl Running {
    /// What it has written to stderr so far.
    pub(crate) fn err(&self) -> String {
        fs::read_to_string(self.log.with_extension("err")).unwrap_or_default()
    }

    #[track_caller]
    pub(crate) fn finish(mut self) -> Ended {
        wait_for("loope exits", || self.child.try_wait().unwrap().is_some());
        let read = |extension| {
            String::from_utf8_lossy(&fs::read(self.log.with_extension(extension)).unwrap()).into()
        };
        Ended { out: read("out"), err: read("err"), code: self.child.wait().unwrap().code() }
    }
}

/// Dropping it is a SIGKILL.
impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) struct Ended {
    pub(crate) code: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Ended {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.err, self.out);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(
            self.out.contains(words) || self.err.contains(words),
            "no {words:?} in {}{}",
            self.err,
            self.out
        );
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}
