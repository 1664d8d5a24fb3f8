//! A plan of four tasks, two of which work side by side on the same line.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{fs, io, thread};

use loope_invoke::Role;
use loope_invoke::process::Supervisor;
use loope_invoke::settings::Layer;
use serde_json::json;

use super::project::{AGENT, git, project_with};
use super::script::{PROGRAM, role};
use crate::failure::{Failure, Result};
use crate::terminal::Stream;

pub(super) const FILE: &str = "plan.md";
const START: &str = r#"printf '%s\n' "$1""#;
/// Each task's title, the stage that it adds to the pipeline, and its test: a title and its slug.
const TASKS: [(&str, &str, &str, &str); 4] = [
    ("Use lower case", " | tr 'A-Z' 'a-z'", "Rust", "rust"),
    ("Drop punctuation", " | tr -d '?!'", "why?", "why"),
    ("Turn spaces into hyphens", " | tr ' ' '-'", "a b", "a-b"),
    ("Cut it to 20 characters", " | cut -c 1-20", "internationalisations", "internationalisation"),
];

pub(super) fn make_project(supervisor: &Supervisor) -> io::Result<PathBuf> {
    let files = [
        (FILE, include_str!("project/plan.md")),
        (PROGRAM, &format!("{START}\n")),
        ("tests/0.sh", &test("slug", "slug")),
    ];
    let dir = project_with(supervisor, &files, "Plan the slugs")?;
    // A landing commits as the user, who may have no name in git yet.
    git(supervisor, &dir, &["config", "user.name", "Loope"])?;
    git(supervisor, &dir, &["config", "user.email", "loope@localhost"])?;
    git(supervisor, &dir, &["config", "commit.gpgSign", "false"])?;
    Ok(dir)
}

pub(super) fn flags() -> Layer {
    let check = "for t in tests/*.sh; do sh $t || exit; done";
    Layer::default().with("checks", check).with("implementer", AGENT).with("reviewers", AGENT)
}

fn test(title: &str, slug: &str) -> String {
    format!("test \"$(sh {PROGRAM} '{title}')\" = {slug}\n")
}

pub(super) fn play(pause: Duration) -> Result {
    let failed = |error| Failure::new(format!("the scripted agent failed: {error}"));
    let prompt = io::read_to_string(io::stdin()).map_err(failed)?;
    thread::sleep(pause * 2);
    let answer = if role() == Role::Implementer.as_str() {
        implement(&prompt).map_err(failed)?
    } else {
        "VERDICT: PASS".into()
    };
    Stream::Out.write(&format!("{answer}\n"));
    Ok(ExitCode::SUCCESS)
}

/// Keeps every stage that the file has, also between conflict markers, and adds the task's own.
fn implement(prompt: &str) -> io::Result<String> {
    let (code, mut pipeline, mut summary) = (fs::read_to_string(PROGRAM)?, START.to_owned(), "");
    for (number, (task, stage, title, slug)) in (1..).zip(TASKS) {
        if prompt.contains(&format!("```text\n{task}\n```")) {
            fs::write(Path::new("tests").join(format!("{number}.sh")), test(title, slug))?;
            summary = task;
        }
        pipeline.extend((summary == task || code.contains(stage)).then_some(stage));
    }
    fs::write(PROGRAM, pipeline + "\n")?;
    Ok(json!({"summary": summary}).to_string())
}
