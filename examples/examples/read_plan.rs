//! Lists a plan's open tasks, and what each waits for. Uses `loope-core` alone.
//!
//! Without arguments it reads a sample. Name a plan of yours, in any shape that Loope knows:
//!
//! ```sh
//! cargo run -p loope-examples --example read_plan -- specs/001-login/tasks.md
//! ```

use std::error::Error;

use loope_core::tasks::{self, Problem, TaskFile, TaskFileError};

/// As Spec Kit writes it.
const SAMPLE: &str = "\
# Login

## Phase 1: Setup

- [x] T001 Create the project
- [ ] T002 [P] Add the table of users
- [ ] T003 [P] Add the form

## Phase 2: Core

- [ ] T004 Check the password
";

fn main() -> Result<(), Box<dyn Error>> {
    let file = match std::env::args().nth(1) {
        Some(path) => read(&path, &std::fs::read_to_string(&path)?)?,
        None => read("tasks.md", SAMPLE)?,
    };
    for task in &file.tasks {
        println!("{} after {:?}: {:?}", task.id, task.after, task.requirement);
    }
    for left_out in &file.left_out {
        println!("left out, {}: {:?}", left_out.why, left_out.title);
    }
    Ok(())
}

/// If a Task Master file has open tasks under several tags, this takes the first tag.
fn read(name: &str, text: &str) -> Result<TaskFile, TaskFileError> {
    match tasks::from_file(name, text, None) {
        Err(TaskFileError { problem: Problem::TagNeeded { tags, .. }, .. }) => {
            tasks::from_file(name, text, tags.first().map(String::as_str))
        }
        other => other,
    }
}
