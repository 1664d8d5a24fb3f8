//! A task for each box: in a plain list, or in Spec Kit's phases.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::outline::{Kind, Line, Mark, Outline, UNCLEAR, list_item};
use super::task::{Read, Status, Task, id_from};
use crate::record::batch::DONE;

struct Item {
    lines: Range<usize>,
    mark: Mark,
    /// The rest of its paragraph, and the lines that are indented below it.
    text: String,
    /// The same, with the blocks of code right below.
    whole: String,
}

fn indent(line: &Line) -> usize {
    line.text.len() - line.text.trim_start().len()
}

fn is_blank(line: &Line) -> bool {
    line.text.trim().is_empty()
}

/// A plain task's id is a hash of its text, so where that text ends may not change between releases.
fn item(lines: &[Line], at: usize) -> Option<Item> {
    let (mark, first) = lines[at].checkbox()?;
    let belongs = |&more: &usize| {
        let above = &lines[more - 1];
        let line = &lines[more];
        let opens_block = line.text.trim_start().starts_with(['#', '>', '<', '|', '=', '_'])
            || list_item(line.text).is_some()
            || matches!(line.kind, Kind::Code { .. });
        is_blank(line) || indent(line) > indent(&lines[at]) || !is_blank(above) && !opens_block
    };
    let body = &lines[at + 1..][..(at + 1..lines.len()).take_while(belongs).count()];
    let margin = body.iter().filter(|line| !is_blank(line)).map(indent).min().unwrap_or(0);
    let rest = body.iter().map(|line| line.text.get(margin..).unwrap_or(line.text.trim_start()));
    let text = Vec::from_iter([first].into_iter().chain(rest)).join("\n");
    let mut whole = text.clone();
    let mut end = at + 1 + body.len();
    while let Some(Line { kind: Kind::Code { end: past }, .. }) = lines.get(end) {
        let past = past + lines[*past..].iter().take_while(|line| is_blank(line)).count();
        whole.extend(lines[end..past].iter().flat_map(|line| ["\n", line.text]));
        end = past;
    }
    Some(Item { lines: at..end, mark, text, whole })
}

/// The tasks, each with the number of its first line.
pub(super) fn read(outline: &mut Outline) -> Read<Vec<(usize, Task)>> {
    let mut items = Vec::new();
    let mut at = 0;
    while at < outline.lines.len() {
        let found = item(&outline.lines, at);
        // A box that is left open below a ticked one is a task.
        at = found.as_ref().filter(|it| it.mark == Mark::Open).map_or(at + 1, |it| it.lines.end);
        items.extend(found);
    }
    if has_phases(outline) { phases(outline, items) } else { plain(outline, items) }
}

/// Whether a box that no task has taken is one of Spec Kit's.
pub(super) fn has_phases(outline: &Outline) -> bool {
    let is_phase = |at: usize| outline.lines[at].text.to_lowercase().contains("phase");
    outline.lines.iter().enumerate().filter(|(_, line)| !line.is_taken).any(|(at, line)| {
        let task = line.checkbox().and_then(|(_, text)| numbered(text));
        task.is_some_and(|(_, is_parallel, _)| is_parallel || outline.above(at).any(is_phase))
    })
}

fn plain(outline: &mut Outline, items: Vec<Item>) -> Read<Vec<(usize, Task)>> {
    let in_its_place = |item: &Item| {
        let headings = outline.above(item.lines.start).map(|at| outline.lines[at].text);
        id_from(&Vec::from_iter(headings.chain([&*item.whole])).join("\n"))
    };
    let ids: Vec<_> = items.iter().map(|item| (id_from(&item.text), in_its_place(item))).collect();
    let mut places: HashMap<_, HashSet<_>> = HashMap::new();
    ids.iter().for_each(|(id, placed)| _ = places.entry(id).or_default().insert(placed));
    let mut tasks = Vec::new();
    let mut done_until = 0;
    for (Item { lines, mark, whole, .. }, (id, placed)) in items.into_iter().zip(&ids) {
        if mark == Mark::Open {
            let id = if places[id].len() > 1 { placed } else { id };
            tasks.push((lines.start, Task::new(outline.place(lines.start), Some(id), &whole)?));
        } else if mark == Mark::Unclear {
            outline.leave_out(lines.start, &whole, UNCLEAR);
        } else if lines.start >= done_until {
            outline.leave_out(lines.start, &whole, DONE);
            done_until = lines.end;
        }
        outline.take(lines);
    }
    Ok(tasks)
}

/// The parts of `T004 [P] Add a model`: the id, whether it has that mark, and the rest.
fn numbered(text: &str) -> Option<(&str, bool, &str)> {
    let (id, rest) = text.split_once(char::is_whitespace)?;
    let id = id.trim_matches(['*', '`', '[', ']', ':', '.']);
    let rest = rest.trim_start();
    id.strip_prefix(['T', 't'])
        .filter(|number| number.starts_with(|c: char| c.is_ascii_digit()))?;
    let marks = rest.split_whitespace().take_while(|word| word.starts_with('['));
    let is_parallel = marks.into_iter().any(|mark| mark.eq_ignore_ascii_case("[p]"));
    let unmarked = rest.strip_prefix("[P]").or(rest.strip_prefix("[p]"));
    Some((id, is_parallel, unmarked.unwrap_or(rest)))
}

/// Tasks go in order. Neighbours under one heading that are marked `[P]` go side by side, unless
/// one names another.
fn phases(outline: &mut Outline, items: Vec<Item>) -> Read<Vec<(usize, Task)>> {
    let mut tasks = Vec::new();
    // The ids of the last group of tasks that go side by side, and of the group that is forming.
    let mut before = Vec::new();
    let mut beside = Vec::<String>::new();
    let mut open_under = None;
    for Item { lines, mark, whole, .. } in items {
        let Some((id, is_parallel, text)) = numbered(&whole) else { continue };
        let under = is_parallel.then_some(outline.lines[lines.start].under);
        let mut words = text.split(|c: char| !c.is_alphanumeric());
        if under.is_none()
            || under != open_under
            || words.any(|it| beside.iter().any(|id| id == it))
        {
            before = std::mem::take(&mut beside);
        }
        open_under = under;
        beside.push(id.into());
        let task = Task {
            after: before.clone(),
            status: match mark {
                Mark::Open => Status::Open,
                Mark::Ticked => Status::Done,
                Mark::Unclear => Status::SetAside(UNCLEAR.into()),
            },
            ..Task::new(outline.place(lines.start), Some(id), text)?
        };
        tasks.push((lines.start, task));
        // What is left open below a ticked task is named later, for a person.
        let is_its = |at: &usize| {
            mark == Mark::Open || !matches!(outline.lines[*at].checkbox(), Some((Mark::Open, _)))
        };
        Vec::from_iter(lines.filter(is_its)).into_iter().for_each(|at| outline.take(at..at + 1));
    }
    Ok(tasks)
}
