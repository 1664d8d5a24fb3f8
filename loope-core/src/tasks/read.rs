//! Which shape a file has.

use super::error::{Problem, TaskFileError};
use super::order::settle;
use super::outline::Outline;
use super::task::{Read, Task, TaskFile};
use super::{boxes, documents, headings, json_lines};

/// Reads the tasks in a file's `text`.
///
/// `name` starts each task's `place`, and an extension such as `.json` says that the text is JSON.
/// `tag` picks one of the lists in a Task Master file; it is needed only if several have open tasks.
///
/// A list with nothing left to do is [`Problem::NothingOpen`], unless its tasks have an order: such
/// a plan is returned with no open tasks, since what it built may still need its review.
pub fn from_file(name: &str, text: &str, tag: Option<&str>) -> Result<TaskFile, TaskFileError> {
    let text = &text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let extension = name.rsplit('.').next().unwrap_or_default().to_lowercase();
    let is_json =
        ["jsonl", "ndjson", "json"].contains(&&*extension) || text.trim_start().starts_with('{');
    let document = if is_json { documents::read(name, text, tag)? } else { None };
    let file = match document {
        Some(file) => file,
        None if tag.is_some() => return Err(Problem::NoTags.at(name)),
        None if is_json => TaskFile { tasks: json_lines::read(name, text)?, ..TaskFile::default() },
        None => markdown(name, text)?,
    };
    with_work(name, file)
}

pub(super) fn markdown(name: &str, text: &str) -> Read<TaskFile> {
    let mut outline = Outline::of(name, text)?;
    let mut tasks = headings::read(&mut outline)?;
    if tasks.is_empty() || boxes::has_phases(&outline) {
        outline = Outline::of(name, text)?;
        tasks = boxes::read(&mut outline)?;
    }
    Ok(outline.around(tasks))
}

/// Whether a file with this name, in a folder of tasks, is a task: any Markdown file but a README.
pub fn is_task_file(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_markdown = name.ends_with(".md") || name.ends_with(".markdown");
    is_markdown && !name.starts_with('.') && name != "readme.md"
}

/// Reads a folder in which each file is one task. `files` are the name and text of each
/// [task file](is_task_file) in the folder called `name`.
pub fn from_folder(
    name: &str,
    mut files: Vec<(String, String)>,
) -> Result<TaskFile, TaskFileError> {
    files.sort();
    let task = |(file, text): (String, String)| {
        let id = file.rsplit_once('.').map_or(&*file, |(stem, _)| stem);
        Task::new(format!("{name}/{file}"), Some(id), &text)
    };
    let tasks = files.into_iter().map(task).collect::<Read<_>>()?;
    with_work(name, TaskFile { tasks, ..TaskFile::default() })
}

fn with_work(name: &str, file: TaskFile) -> Read<TaskFile> {
    let file = settle(file)?;
    if !file.tasks.is_empty() || file.has_order {
        return Ok(file);
    }
    let problem = if file.left_out.is_empty() { Problem::NoTask } else { Problem::NothingOpen };
    Err(problem.at(name))
}
