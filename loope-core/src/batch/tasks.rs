//! Reading tasks: JSON Lines, a Markdown task list, or a folder of Markdown files.

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::naming::stable_hash;
use crate::record::batch::TaskRecord;
use crate::record::report::title;
use crate::settings::{Layer, SettingsError};
use crate::text::one_line;

const LONGEST_ID: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub id: String,
    pub requirement: String,
    /// Its own settings, which beat the batch's.
    pub settings: Layer,
    /// The file and line, for error messages.
    pub place: String,
}

type Read<T> = Result<T, SettingsError>;

pub fn from_file(name: &str, text: &str) -> Read<Vec<Task>> {
    let text = &text.replace("\r\n", "\n").replace('\r', "\n");
    let extension = name.rsplit('.').next().unwrap_or_default().to_lowercase();
    let is_json =
        ["jsonl", "ndjson", "json"].contains(&&*extension) || text.trim_start().starts_with('{');
    distinct(name, if is_json { json_lines(name, text)? } else { task_list(name, text)? })
}

/// Whether a file in a folder of tasks is one.
pub fn is_task_file(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_markdown = name.ends_with(".md") || name.ends_with(".markdown");
    is_markdown && !name.starts_with('.') && name != "readme.md"
}

/// `files` are the names and texts of a folder's Markdown files.
pub fn from_folder(name: &str, mut files: Vec<(String, String)>) -> Read<Vec<Task>> {
    files.sort();
    let task = |(file, text): (String, String)| {
        let id = file.rsplit_once('.').map_or(&*file, |(stem, _)| stem);
        Task::new(format!("{name}/{file}"), Some(id), &text)
    };
    distinct(name, files.into_iter().map(task).collect::<Read<_>>()?)
}

impl Task {
    /// Its record before it has started.
    pub fn record(&self) -> TaskRecord {
        TaskRecord { id: self.id.clone(), title: title(&self.requirement), ..TaskRecord::default() }
    }

    /// Without an id it gets one from its text, so that it is known again wherever it moves to.
    fn new(place: String, id: Option<&str>, requirement: &str) -> Read<Self> {
        let requirement = requirement.trim();
        let id = id.map_or(format!("{:08x}", stable_hash(requirement.as_bytes()) as u32), |id| {
            id.trim().into()
        });
        if requirement.is_empty() {
            return Err(SettingsError::new(place, "the task has no requirement"));
        }
        if id.is_empty() || one_line(&id, LONGEST_ID) != id {
            return Err(SettingsError::new(
                place,
                format!("an id is one line of 1 to {LONGEST_ID} characters"),
            ));
        }
        Ok(Self { id, requirement: requirement.into(), settings: Layer::default(), place })
    }
}

fn distinct(name: &str, tasks: Vec<Task>) -> Read<Vec<Task>> {
    let mut seen = HashSet::new();
    match tasks.iter().find(|task| !seen.insert(&task.id)) {
        Some(task) => {
            Err(SettingsError::new(&task.place, format!("the task `{}` is there twice", task.id)))
        }
        None if tasks.is_empty() => Err(SettingsError::new(
            name,
            "there is no task: give JSON Lines, `- [ ] task` lines, or a folder of .md files",
        )),
        None => Ok(tasks),
    }
}

fn json_lines(name: &str, text: &str) -> Read<Vec<Task>> {
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines
        .map(|(number, line): (u64, _)| json_line(format!("{name}, line {number}"), line))
        .collect()
}

fn json_line(place: String, line: &str) -> Read<Task> {
    let refuse = |problem: &str| SettingsError::new(&place, problem);
    let fields: Map<String, Value> = serde_json::from_str(line).map_err(|error| {
        let cause = error.to_string().replace("at line 1 column", "at column");
        refuse(&format!("each line must be one JSON object: {cause}"))
    })?;
    let mut fields: Map<_, _> = fields
        .into_iter()
        .filter(|(_, v)| !v.is_null())
        .map(|(k, v)| (k.trim().to_lowercase(), v))
        .collect();
    let id = match fields.remove("id") {
        None => None,
        Some(Value::String(id)) => Some(id),
        Some(Value::Number(id)) => Some(id.to_string()),
        Some(_) => return Err(refuse("`id` must be text or a number")),
    };
    let Some(Value::String(requirement)) = fields.remove("requirement") else {
        return Err(refuse("`requirement` is missing, or is not text"));
    };
    match fields.remove("settings") {
        None => {}
        Some(Value::Object(settings)) => fields.extend(settings),
        Some(_) => return Err(refuse("`settings` must be an object")),
    }
    let settings = Layer::from_project_table(&place, fields);
    Ok(Task { settings, ..Task::new(place, id.as_deref(), &requirement)? })
}

/// Each unticked box is a task, with the rest of its paragraph and the lines indented below it.
fn task_list(name: &str, text: &str) -> Read<Vec<Task>> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut lines, mut tasks) = ((1u64..).zip(text.lines()).peekable(), Vec::new());
    let mut any_box = false;
    while let Some((number, line)) = lines.next() {
        if let Some(fence) = fence(line) {
            lines.find(|(_, inner)| inner.trim_start().starts_with(fence));
        } else if line.trim_start().starts_with("<!--") && !line.contains("-->") {
            lines.find(|(_, inner)| inner.contains("-->"));
        }
        let Some((ticked, first)) = checkbox(line) else { continue };
        any_box = true;
        if ticked {
            continue;
        }
        let mut body: Vec<&str> = Vec::new();
        let belongs = |more: &str, above: &str| {
            let wraps = !above.trim().is_empty() && !opens_block(more);
            more.trim().is_empty() || indent(more) > indent(line) || wraps
        };
        while let Some((_, more)) =
            lines.next_if(|(_, more)| belongs(more, body.last().unwrap_or(&line)))
        {
            body.push(more);
        }
        let margin =
            body.iter().filter(|more| !more.trim().is_empty()).map(|more| indent(more)).min();
        let body =
            body.iter().map(|more| more.get(margin.unwrap_or(0)..).unwrap_or(more.trim_start()));
        let requirement = [first].into_iter().chain(body).collect::<Vec<_>>().join("\n");
        tasks.push(Task::new(format!("{name}, line {number}"), None, &requirement)?);
    }
    match any_box && tasks.is_empty() {
        true => Err(SettingsError::new(name, "every task is ticked already")),
        false => Ok(tasks),
    }
}

/// The run of backticks or tildes with which `line` opens a block of code.
fn fence(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let mark = line.chars().next().filter(|mark| ['`', '~'].contains(mark))?;
    let rest = line.trim_start_matches(mark);
    line.strip_suffix(rest).filter(|fence| fence.len() >= 3 && !rest.contains('`'))
}

fn opens_block(line: &str) -> bool {
    let is_marked = line.trim_start().starts_with(['#', '>', '<', '|', '=', '_']);
    is_marked || list_item(line).is_some() || fence(line).is_some()
}

/// What follows a bullet or a number.
fn list_item(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let numbered =
        || line.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(['.', ')']);
    line.strip_prefix(['-', '*', '+']).or_else(numbered).map(str::trim_start)
}

/// Whether a list item's box is ticked, and its text.
fn checkbox(line: &str) -> Option<(bool, &str)> {
    let (mark, text) = list_item(line)?.strip_prefix('[')?.split_once(']')?;
    let is_box = ["", "x", "X"].contains(&mark.trim()) && !text.starts_with('(');
    is_box.then(|| (!mark.trim().is_empty(), text.trim()))
}
