//! `loope demo --serve`: a board that fills with real runs, played by scripted agents.

mod agent;
mod scenes;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use loope_invoke::loops::LoopStatus;
use loope_invoke::process::{Cancel, Supervisor};
use loope_invoke::settings::Layer;
use loope_invoke::{Controls, Error, Project};
use serde_json::json;

pub(super) use self::agent::play;
use self::scenes::{GOAL, PLAN, SCENES, STOP_WORDS, Scene};
use super::project::{apart, commit_all, git, is_setting, open_apart};
use crate::commands::serve::{self, Serve};
use crate::failure::{Failure, Result};
use crate::signals;
use crate::terminal::{Line, Stream};

const LOOP: &str = "stop-words";
const PLAN_FILE: &str = "csv.jsonl";
const CHECK: &str = "sh tests/run.sh";
/// Keeps a card in the Check column for long enough to be seen.
const SLOW_CHECK: &str = "sleep 12";
/// Between the starts of two runs, so that their numbers follow the scenes.
const STAGGER: Duration = Duration::from_millis(250);
const TIME_TO_END_A_TICK: Duration = Duration::from_secs(20);
const RUN_TESTS: &str = r#"expect() {
    got=$(sh "$1" "$2")
    [ "$got" = "$3" ] || { echo "FAIL: $1 gave '$got', expected '$3'"; exit 1; }
    echo "ok: $1 '$2'"
}
for test in tests/test_*.sh; do . "./$test"; done
"#;

/// Serves until a signal comes, then stops all work and removes the project.
pub(super) fn serve(supervisor: &Supervisor, program: &str) -> Result {
    let cancel = signals::watch()?;
    let failed = |error| Failure::new(format!("cannot set up the demo: {error}"));
    let scratch = tempfile::Builder::new().prefix("loope-demo-").tempdir().map_err(failed)?;
    let (dir, home) = (scratch.path().join("textkit"), scratch.path().join("home"));
    make_project(supervisor, &dir).and_then(|()| configure(&home, program)).map_err(failed)?;
    let project = open_apart(supervisor, &dir, &home)?;
    // An empty variable counts as unset.
    let theirs = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let unset = theirs.filter(|name| is_setting(name)).map(|name| (name, OsString::new()));

    Stream::Err.line(&Line::new().bold("Demo: ").plain(
        "a script plays claude, and its costs are made up. The loop, git and the tests are real.",
    ));
    let variables = unset.chain(apart(&home)).collect();
    let server = Serve::default().open(&project, variables, "Ctrl-C ends and removes the demo.")?;
    let serving = cancel.clone();
    let serving = thread::spawn(move || {
        let Err(error) = server.serve();
        serving.cancel();
        error
    });
    let controls = Controls::default().cancel(&cancel);
    thread::scope(|scope| {
        scope.spawn(|| warn(take_ticks(&project, &controls), &cancel));
        for scene in SCENES {
            scope.spawn(|| warn(run(&project, scene, &controls), &cancel));
            if cancel.wait(STAGGER) {
                break;
            }
        }
        warn(project.batch(dir.join(PLAN_FILE)).jobs(2).run(&controls).map(drop), &cancel);
        while !cancel.wait(Duration::from_secs(3_600)) {}
        stop_everything(&project)
    })?;
    match serving.is_finished().then(|| serving.join()) {
        Some(Ok(error)) => Err(serve::failed(error)),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn warn(result: std::result::Result<(), Error>, cancel: &Cancel) {
    if let Some(error) = result.err().filter(|_| !cancel.is_cancelled()) {
        Stream::Err.line(&Line::new().plain(format!("a part of the demo failed: {error}")));
    }
}

fn run(project: &Project, scene: &Scene, controls: &Controls) -> std::result::Result<(), Error> {
    let slow = Layer::default().with("checks", [CHECK, SLOW_CHECK]).with("no_baseline", true);
    let flags = if scene.pause_ms > 2_000 { slow } else { Layer::default() };
    let flags = scene.flags.iter().fold(flags, |flags, (key, value)| flags.with(key, json!(value)));
    project.run(scene.requirement, project.settings(&flags)?, controls).map(drop)
}

fn take_ticks(project: &Project, controls: &Controls) -> std::result::Result<(), Error> {
    let flags = Layer::default().with("goal", GOAL).with("max_iterations", 40);
    let flags = flags.with("score_cmd", format!("wc -l < {STOP_WORDS}")).with("minimize", true);
    project.create_loop(LOOP, &flags, controls)?.run(controls).map(drop)
}

/// Work that was continued from the board is in other processes.
fn stop_everything(project: &Project) -> std::result::Result<(), Error> {
    let found = project.find_loop(LOOP).ok();
    found.iter().try_for_each(|found| found.pause())?;
    for record in project.runs()?.records {
        project.stop(&record.id)?;
    }
    let began = Instant::now();
    while let Some(found) = &found
        && found.status()?.status == LoopStatus::Running
        && began.elapsed() < TIME_TO_END_A_TICK
    {
        thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}

fn make_project(supervisor: &Supervisor, dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir.join("tests"))?;
    let words = "a\nan\nand\nas\nat\nby\nfor\nin\nof\non\nthe\nto\n".repeat(7);
    let task = |(at, (scene, after)): (usize, &(Scene, &[&str]))| {
        let id = (at + 1).to_string();
        format!("{}\n", json!({"id": id, "requirement": scene.requirement, "after": after}))
    };
    let plan: String = PLAN.iter().enumerate().map(task).collect();
    for (name, content) in [
        (PLAN_FILE, &*plan),
        ("lower.sh", "#!/bin/sh\nprintf '%s\\n' \"$1\" | tr 'A-Z' 'a-z'\n"),
        ("tests/run.sh", RUN_TESTS),
        ("tests/test_lower.sh", "expect lower.sh 'Hello' 'hello'\n"),
        (STOP_WORDS, &words),
    ] {
        fs::write(dir.join(name), content)?;
    }
    commit_all(supervisor, dir, "Start a kit of text filters")?;
    // A landing needs someone to commit as.
    git(supervisor, dir, &["config", "user.name", "Loope"])?;
    git(supervisor, dir, &["config", "user.email", "loope@localhost"])
}

/// The user's config, for this process and for those that the board starts.
fn configure(home: &Path, program: &str) -> io::Result<()> {
    // A JSON array of strings is TOML too.
    let command = json!([program, "demo", "--as-board-agent", "--"]);
    let config = format!(
        "implementer = 'claude'\nreviewer = 'claude'\nchecks = ['{CHECK}']\n\
         [agents.claude]\ncommand = {command}\n"
    );
    fs::create_dir_all(home.join("loope"))?;
    fs::write(home.join("loope/config.toml"), config)
}
