//! A task under each heading such as `### Task 2: The handler`.

use std::ops::Range;

use super::outline::{Kind, Line, Mark, Outline, list_item};
use super::task::{Read, Status, Task};

/// Text that is pasted from a web page or a word processor may have these in the place of spaces.
const NO_BREAK_SPACE: char = '\u{a0}';
const AFTER_AN_ID: [char; 6] = [':', ' ', NO_BREAK_SPACE, ')', '—', '–'];

struct Section {
    level: usize,
    id: String,
    title: String,
    /// From its heading to the next that is as high, or that is a task's.
    lines: Range<usize>,
}

fn without_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word).then_some(rest)
}

/// The id and the title in a task's heading.
fn id_and_title(words: &str) -> Option<(&str, &str)> {
    let words = words.trim_start_matches(|c: char| !c.is_alphanumeric());
    let after = |word| without_word(words, word)?.strip_prefix([' ', NO_BREAK_SPACE]);
    let task = after("task");
    let rest = task.or(after("iteration"))?.trim_start_matches([' ', '#']);
    let (id, title) = rest.split_at(rest.find(AFTER_AN_ID).unwrap_or(rest.len()));
    let has_colon = title.trim_start().starts_with(':');
    let title = title.trim_start_matches(AFTER_AN_ID);
    let is_task = has_colon || task.is_some() && id.starts_with(|c: char| c.is_ascii_digit());
    let id = id.trim_end_matches('.');
    (is_task && !id.is_empty()).then(|| (id, title.strip_prefix("- ").unwrap_or(title)))
}

/// What follows `label` on `line`, which may be a bullet or in bold.
fn labelled(line: &Line, label: &str) -> Option<String> {
    if line.kind != Kind::Text {
        return None;
    }
    let text = line.text.replace(['*', '`'], "");
    let text = list_item(&text).unwrap_or(&text).trim();
    without_word(text, label).map(Into::into)
}

/// The ids on the line `at`, if it is like `After: 1, 3`. A sentence that starts so has none, and
/// neither has the answer to a `Before:`.
fn after(lines: &[Line], at: usize) -> Option<Vec<String>> {
    let ids = labelled(&lines[at], "after:")?;
    let above = lines[..at].iter().rfind(|line| !line.text.trim().is_empty());
    if above.is_some_and(|line| labelled(line, "before:").is_some()) {
        return None;
    }
    let mut all = Vec::new();
    for part in ids.trim_end_matches('.').replace(" and ", ",").split([',', ';', '&', '+']) {
        let part = part.split('(').next().unwrap_or_default().trim();
        let part = without_word(part, "tasks ").or(without_word(part, "task ")).unwrap_or(part);
        let words: Vec<_> = part.split_whitespace().map(|id| id.trim_start_matches('#')).collect();
        if words.len() > 1 && !words.iter().all(|id| id.contains(|c: char| c.is_ascii_digit())) {
            return None;
        }
        all.extend(words.into_iter().map(String::from));
    }
    match &all[..] {
        [] => None,
        [word] if word.eq_ignore_ascii_case("none") => Some(Vec::new()),
        _ => Some(all),
    }
}

fn sections(lines: &[Line]) -> Vec<Section> {
    let mut all: Vec<Section> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let Kind::Heading { level, words } = &line.kind else { continue };
        all.extend(id_and_title(words).map(|(id, title)| Section {
            level: *level,
            id: id.into(),
            title: if title.is_empty() { words } else { title }.into(),
            lines: at..lines.len(),
        }));
    }
    let end = |all: &mut Vec<Section>| {
        let mut next = lines.len();
        for Section { level: own, lines: Range { start, end }, .. } in all.iter_mut().rev() {
            let is_as_high = |at: &usize| matches!(lines[*at].kind, Kind::Heading { level, .. } if level <= *own);
            *end = (*start + 1..next).find(is_as_high).unwrap_or(next);
            next = *start;
        }
    };
    end(&mut all);
    // "Task list: …" is no task, unless tasks at its level have names and say what they come after.
    let is_numbered = |id: &str| id.len() == 1 || id.contains(|c: char| c.is_ascii_digit());
    let has_order = |it: &&Section| it.lines.clone().any(|at| after(lines, at).is_some());
    let named = all.iter().filter(|it| !is_numbered(&it.id)).filter(has_order);
    let levels = std::collections::BTreeSet::from_iter(named.map(|it| it.level));
    all.retain(|it| is_numbered(&it.id) || levels.contains(&it.level));
    end(&mut all);
    all
}

/// The tasks, each with the number of its first line. There is none if the file has another shape.
pub(super) fn read(outline: &mut Outline) -> Read<Vec<(usize, Task)>> {
    let sections = sections(&outline.lines);
    let mut tasks = Vec::<(usize, Task)>::new();
    for (nth, Section { level, id, title, lines }) in sections.iter().enumerate() {
        let body = &outline.lines[lines.start + 1..lines.end];
        let ticks: Vec<_> = body.iter().filter_map(Line::checkbox).map(|(it, _)| it).collect();
        let next = sections.get(nth + 1).filter(|next| next.lines.start == lines.end);
        if ticks.is_empty() && next.is_some_and(|next| next.level > *level) {
            // It only gathers the tasks below it.
            continue;
        }
        let named: Vec<_> = (0..body.len()).filter_map(|at| after(body, at)).collect();
        let previous = Vec::from_iter(tasks.last().map(|(_, task)| task.id.clone()));
        let text = (0..body.len()).filter(|&at| after(body, at).is_none()).map(|at| body[at].text);
        let text = text.collect::<Vec<_>>().join("\n");
        let text = text.trim_end().trim_end_matches("\n---").trim_start_matches('\n');
        let is_done = !ticks.is_empty() && ticks.iter().all(|mark| *mark == Mark::Ticked);
        let task = Task {
            after: if named.is_empty() { previous } else { named.concat() },
            status: if is_done { Status::Done } else { Status::Open },
            ..Task::new(outline.place(lines.start), Some(id), &format!("{title}\n\n{text}"))?
        };
        tasks.push((lines.start, task));
        outline.take(lines.clone());
        outline.has_order |= !named.is_empty();
    }
    Ok(tasks)
}
