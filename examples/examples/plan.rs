//! Runs a plan of three tasks, and gets one branch with a proven commit for each.

use std::fs;
use std::process::Command;

use loope_invoke::agent::{Failure, FailureKind};
use loope_invoke::settings::Layer;
use loope_invoke::{Agent, Controls, Project, Turn};

const PLAN: &str = "\
# Three notes

Each is a file of its own.

## Task 1: Write one.txt

## Task 2: Write two.txt
After: none

## Task 3: Write three.txt
After: 1, 2
";

/// Writes the file that its task names, and passes every review.
struct Writer;

impl Agent for Writer {
    fn answer(&self, turn: &mut Turn<'_>) -> Result<String, Failure> {
        if !turn.role().writes() {
            return Ok("VERDICT: PASS".into());
        }
        let name = turn.prompt().lines().find_map(|line| line.strip_prefix("Write "));
        let path = turn.dir().join(name.unwrap_or("note.txt"));
        fs::write(path, "A note.\n")
            .map_err(|it| Failure::new(FailureKind::Other, it.to_string()))?;
        Ok("Written.".into())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = loope_examples::project()?;
    fs::write(dir.path().join("notes.md"), PLAN)?;
    let commit = "git init -q && git config user.name Loope && git config user.email loope@localhost \
                  && git config commit.gpgSign false && git add . && git commit -qm Start";
    assert!(Command::new("sh").args(["-c", commit]).current_dir(&dir).status()?.success());

    // These go over the user's config and `loope.toml`, as flags do.
    let flags = Layer::default()
        .with("checks", "test ! -e three.txt || cat one.txt two.txt")
        .with("implementer", "writer")
        .with("reviewers", "writer")
        .with("fresh", true);
    let project = Project::open(&dir)?;
    let controls = Controls::default().agent("writer", Writer);
    let batch = project.batch(dir.path().join("notes.md")).flags(flags).jobs(2).run(&controls)?;
    for task in batch.rows() {
        println!("{} after {:?}: {}", task.id, task.after, task.headline());
    }
    assert_eq!((batch.exit_code(), batch.branch.as_deref()), (0, Some("loope/notes")));

    let whole = batch.review.and_then(|review| review.run).ok_or("the plan was not reviewed")?;
    assert_eq!(project.land(&whole.id, None, &controls)?.commits.len(), 3);
    Ok(())
}
