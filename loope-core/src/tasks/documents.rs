//! Other tools' plans, each one JSON document: Ralph's `prd.json` and Task Master's `tasks.json`.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::error::Problem;
use super::json_lines::{Fields, plain, take_ids};
use super::task::{Read, Status, Task, TaskFile};
use crate::record::batch::LeftOut;
use crate::text::start_of;

const LONGEST_NOTES: usize = 16 * 1024;

/// The keys that describe a task, each with the words that introduce it.
const PARTS: [(&str, &str); 5] = [
    ("title", ""),
    ("description", ""),
    ("details", ""),
    ("acceptancecriteria", "Acceptance criteria:\n"),
    ("teststrategy", "How to test it:\n"),
];

/// `None` if `text` is to be read as JSON Lines.
pub(super) fn read(name: &str, text: &str, tag: Option<&str>) -> Read<Option<TaskFile>> {
    let is_laid_out = text.trim_start().lines().next().is_some_and(|line| line.trim() == "{");
    let whole = match serde_json::from_str::<Fields>(text) {
        Ok(whole) => whole,
        Err(error) if is_laid_out => return Err(Problem::bad_json(error).at(name)),
        Err(_) => return Ok(None),
    };
    let mut top = plain(whole.clone());
    if top.contains_key("requirement") {
        return Ok(None);
    }
    let file = match (top.remove("userstories"), top.get("tasks").is_some_and(Value::is_array)) {
        (Some(_), _) | (_, true) if tag.is_some() => return Err(Problem::NoTags.at(name)),
        (Some(stories), _) => Some(user_stories(name, &top, stories)?),
        (_, true) => Some(task_graph(name, "", top)?),
        _ => tagged(name, whole, tag)?,
    };
    match file {
        None if is_laid_out => {
            Err(Problem::bad_json("it has no `userStories` or `tasks`").at(name))
        }
        file => Ok(file),
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().into(),
        Value::Array(items) => items.iter().map(|item| format!("- {}\n", text(item))).collect(),
        other => other.to_string(),
    }
}

fn field(fields: &Fields, key: &str) -> String {
    fields.get(key).map(text).unwrap_or_default().trim().into()
}

fn described(fields: &Fields) -> String {
    let parts = PARTS.iter().map(|(key, opening)| (opening, field(fields, key)));
    let parts = parts.filter(|(_, text)| !text.is_empty());
    Vec::from_iter(parts.map(|(opening, text)| format!("{opening}{text}"))).join("\n\n")
}

/// `goal`, followed by a task's other keys, such as `notes`. They stay out of its requirement,
/// because tools log their progress there, and a changed requirement makes it another task.
fn context(goal: &Arc<str>, fields: &Fields) -> Arc<str> {
    let is_read = |key: &str| {
        PARTS.iter().any(|(part, _)| *part == key)
            || ["priority", "passes", "status"].contains(&key)
    };
    let others = fields.keys().filter(|key| !is_read(key)).map(|key| (key, field(fields, key)));
    let others =
        others.filter(|(_, text)| !text.is_empty()).map(|(key, text)| format!("\n\n{key}: {text}"));
    match String::from_iter(others) {
        more if more.is_empty() => goal.clone(),
        more => format!("{goal}{}", start_of(&more, LONGEST_NOTES)).trim().into(),
    }
}

/// The objects in `list`, each with its place.
fn entries(place: &str, what: &str, list: Option<Value>) -> Read<Vec<(String, Fields)>> {
    let objects: Vec<Fields> =
        list.map_or(Ok(Vec::new()), serde_json::from_value).map_err(|error| {
            Problem::bad_json(format!("each {what} must be an object in a list: {error}")).at(place)
        })?;
    let entry = |(nth, fields): (u64, _)| (format!("{place}, {what} {nth}"), plain(fields));
    Ok((1..).zip(objects).map(entry).collect())
}

fn user_stories(name: &str, top: &Fields, stories: Value) -> Read<TaskFile> {
    let goal = [field(top, "project"), described(top)].join("\n\n").trim().to_owned();
    let shared = Arc::<str>::from(&*goal);
    let mut ranked = Vec::new();
    for (place, mut story) in entries(name, "story", Some(stories))? {
        let refuse = |key, expected| Problem::BadValue { key, expected }.at(&place);
        let priority = story.get("priority").map_or(Ok(f64::INFINITY), |it| text(it).parse());
        let priority = priority.map_err(|_| refuse("priority", "a number"))?;
        let status = match &*field(&story, "passes").to_lowercase() {
            "true" => Status::Done,
            "false" | "" => Status::Open,
            _ => return Err(refuse("passes", "true or false")),
        };
        let id = take_ids(&place, &mut story, "id")?.pop();
        let mut after = take_ids(&place, &mut story, "dependson")?;
        after.extend(take_ids(&place, &mut story, "dependencies")?);
        let task = Task::new(place, id.as_deref(), &described(&story))?;
        ranked.push((priority, Task { status, after, context: context(&shared, &story), ..task }));
    }
    ranked.sort_by(|(one, _), (other, _)| one.total_cmp(other));
    let mut tasks: Vec<Task> = Vec::new();
    let names_needs = ranked.iter().any(|(_, task)| !task.after.is_empty());
    for (_, mut task) in ranked {
        if !names_needs {
            task.after.extend(tasks.last().map(|previous| previous.id.clone()));
        }
        tasks.push(task);
    }
    let title = [field(top, "project"), field(top, "branchname")].join(" ");
    Ok(TaskFile { title, goal, tasks, ..TaskFile::default() })
}

fn status(fields: &Fields) -> Status {
    match &*field(fields, "status").to_lowercase() {
        "done" | "completed" => Status::Done,
        why @ ("cancelled" | "canceled" | "deferred") => Status::SetAside(why.into()),
        _ => Status::Open,
    }
}

/// The list under `wanted`, or under the only tag that has open tasks.
fn tagged(name: &str, whole: Fields, wanted: Option<&str>) -> Read<Option<TaskFile>> {
    let mut lists = Vec::new();
    for (tag, value) in whole {
        let Value::Object(list) = value else { continue };
        let list = plain(list);
        if list.get("tasks").is_some_and(Value::is_array) {
            lists.push(task_graph(&format!("{name}, tag {tag}"), &tag, list)?);
        }
    }
    let tags = lists.iter().map(|list| list.title.clone()).collect();
    let is_open = |list: &TaskFile| list.tasks.iter().any(|it| it.status == Status::Open);
    let (mut meant, mut others): (Vec<_>, Vec<_>) = (lists.into_iter())
        .partition(|list| wanted.map_or_else(|| is_open(list), |tag| list.title == tag));
    match (meant.pop(), meant.is_empty()) {
        (Some(mut file), true) => {
            file.left_out.extend(others.into_iter().filter(is_open).map(|other| LeftOut {
                place: name.into(),
                title: other.title,
                why: "another tag".into(),
            }));
            Ok(Some(file))
        }
        (None, _) if wanted.is_none() || others.is_empty() => Ok(others.pop()),
        _ => Err(Problem::TagNeeded { tags }.at(name)),
    }
}

fn task_graph(name: &str, tag: &str, mut list: Fields) -> Read<TaskFile> {
    let about = list.get("metadata").and_then(Value::as_object).cloned().map(plain);
    let goal = described(&about.unwrap_or_default());
    let shared = Arc::<str>::from(&*goal);
    let mut file = TaskFile { title: tag.into(), goal, ..TaskFile::default() };
    for (place, mut fields) in entries(name, "task", list.remove("tasks"))? {
        let mut requirement = described(&fields);
        let own = status(&fields);
        let mut after = take_ids(&place, &mut fields, "dependencies")?;
        for (place, mut step) in entries(&place, "subtask", fields.remove("subtasks"))? {
            let words = described(&step).replace("\n\n", "\n").replace('\n', "\n  ");
            match status(&step) {
                Status::Open => requirement += &format!("\n\n- [ ] {words}"),
                Status::Done => requirement += &format!("\n\n- [x] {words}"),
                Status::SetAside(_) if own != Status::Open => continue,
                Status::SetAside(why) => {
                    file.left_out.push(LeftOut { place, title: field(&step, "title"), why });
                    continue;
                }
            }
            // A bare number there is another subtask of the same task.
            let needs = take_ids(&place, &mut step, "dependencies")?;
            after.extend(needs.into_iter().filter(|id| id.contains('.')));
        }
        let id = take_ids(&place, &mut fields, "id")?.pop();
        let task = Task::new(place, id.as_deref(), &requirement)?;
        file.tasks.push(Task { after, status: own, context: context(&shared, &fields), ..task });
    }
    // A subtask such as 3.2 lands with its task.
    let ids: HashSet<_> = file.tasks.iter().map(|task| task.id.clone()).collect();
    for Task { id: own, after, .. } in &mut file.tasks {
        after.retain_mut(|id| match id.split_once('.') {
            Some((task, _)) if !ids.contains(id) => {
                *id = task.into();
                id != own
            }
            _ => true,
        });
    }
    Ok(file)
}
