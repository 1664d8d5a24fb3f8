//! Which shape a file has.

use super::order::settle;
use super::outline::Outline;
use super::task::{Read, Task, TaskFile};
use super::{boxes, documents, headings, json_lines};
use crate::settings::SettingsError;

pub const NOTHING_OPEN: &str = "every task is ticked already, or left out";

/// `tag` picks one of the lists in a file of Task Master's.
pub fn from_file(name: &str, text: &str, tag: Option<&str>) -> Read<TaskFile> {
    let text = &text.replace("\r\n", "\n").replace('\r', "\n");
    let extension = name.rsplit('.').next().unwrap_or_default().to_lowercase();
    let is_json =
        ["jsonl", "ndjson", "json"].contains(&&*extension) || text.trim_start().starts_with('{');
    let document = if is_json { documents::read(name, text, tag)? } else { None };
    let file = match document {
        Some(file) => file,
        None if tag.is_some() => return Err(documents::has_no_tags(name)),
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

/// Whether a file in a folder of tasks is one.
pub fn is_task_file(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_markdown = name.ends_with(".md") || name.ends_with(".markdown");
    is_markdown && !name.starts_with('.') && name != "readme.md"
}

/// `files` are the names and texts of a folder's Markdown files.
pub fn from_folder(name: &str, mut files: Vec<(String, String)>) -> Read<TaskFile> {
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
    let problem = match (file.tasks.first(), file.left_out.first()) {
        (Some(_), _) => return Ok(file),
        // A plan's branch may still be due its review.
        _ if file.has_order => return Ok(file),
        (_, Some(_)) => NOTHING_OPEN,
        _ => {
            "there is no task: give JSON Lines, `- [ ] task` lines, `### Task 1: …` headings, or a folder of .md files"
        }
    };
    Err(SettingsError::new(name, problem))
}
