//! A Markdown file as lines, each with what the parser says that it is part of.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::error::Problem;
use super::task::{Read, Task, TaskFile};
use crate::record::batch::LeftOut;
use crate::record::report::title;
use crate::text::start_of;

const LONGEST_CONTEXT: usize = 32 * 1024;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Text,
    Heading {
        level: usize,
        words: String,
    },
    /// Part of a fenced block, which ends before this line.
    Code {
        end: usize,
    },
    Comment,
    Quoted,
}

#[derive(Debug)]
pub(super) struct Line<'a> {
    pub(super) text: &'a str,
    pub(super) kind: Kind,
    /// The line of the heading that it stands under. A heading stands under a higher one.
    pub(super) under: Option<usize>,
    /// Whether it is part of a task.
    pub(super) is_taken: bool,
}

pub(super) struct Outline<'a> {
    name: &'a str,
    pub(super) lines: Vec<Line<'a>>,
    pub(super) left_out: Vec<LeftOut>,
    /// Whether a task says what it comes after, even if that is nothing.
    pub(super) has_order: bool,
}

/// What follows a bullet or a number.
pub(super) fn list_item(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let numbered =
        || line.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(['.', ')']);
    line.strip_prefix(['-', '*', '+']).or_else(numbered).map(str::trim_start)
}

/// What is in a box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mark {
    Open,
    Ticked,
    /// Such as `[~]`, which may mean begun or dropped.
    Unclear,
}

pub(super) const UNCLEAR: &str = "its box is neither open nor ticked";

/// Looser than Markdown, since people also type `-[]`.
fn checkbox(line: &str) -> Option<(Mark, &str)> {
    let (mark, text) = list_item(line)?.strip_prefix('[')?.split_once(']')?;
    let mark = match mark.trim() {
        _ if text.starts_with('(') => return None,
        "" => Mark::Open,
        "x" | "X" => Mark::Ticked,
        "~" | "-" | "/" | ">" | "!" | "?" | "*" => Mark::Unclear,
        _ => return None,
    };
    Some((mark, text.trim()))
}

impl<'a> Line<'a> {
    /// Its box, and the text after that.
    pub(super) fn checkbox(&self) -> Option<(Mark, &'a str)> {
        if self.kind == Kind::Text { checkbox(self.text) } else { None }
    }
}

/// The parser ends a block at the end of the file too, and does not say that it did.
fn is_closed(block: &str) -> bool {
    let block = block.trim();
    let mark = if block.starts_with('~') { '~' } else { '`' };
    let fence = block.len() - block.trim_start_matches(mark).len();
    let last = block.rsplit_once('\n').map_or("", |(_, last)| last.trim());
    last.len() >= fence && last.chars().all(|c| c == mark)
}

impl<'a> Outline<'a> {
    pub(super) fn of(name: &'a str, text: &'a str) -> Read<Self> {
        let line = |text| Line { text, kind: Kind::Text, under: None, is_taken: false };
        let lines = text.split('\n').map(line).collect();
        let mut outline = Self { name, lines, left_out: Vec::new(), has_order: false };
        outline.parse(text)?;
        let mut open: Vec<(usize, usize)> = Vec::new();
        for (at, line) in outline.lines.iter_mut().enumerate() {
            let level =
                if let Kind::Heading { level, .. } = line.kind { Some(level) } else { None };
            open.retain(|(_, higher)| level.is_none_or(|level| *higher < level));
            line.under = open.last().map(|(at, _)| *at);
            open.extend(level.map(|level| (at, level)));
        }
        Ok(outline)
    }

    fn parse(&mut self, text: &str) -> Read<()> {
        let breaks: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        // The parser would take front matter for a heading, or any two rules for front matter.
        let front = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n"));
        let front = front.filter(|(inside, _)| !inside.contains("```"));
        let body = front.map_or(text, |(_, body)| body);
        let line_at = |at: usize| breaks.partition_point(|&end| end < at + text.len() - body.len());
        let mut heading = None;
        for (event, range) in Parser::new_ext(body, Options::empty()).into_offset_iter() {
            let source = &body[range.clone()];
            let first = line_at(range.start);
            let end = line_at(range.start + source.trim_end().len()) + 1;
            if self.lines[first].kind == Kind::Quoted {
                continue;
            }
            match event {
                Event::Start(Tag::Heading { level, .. })
                    if self.lines[first].checkbox().is_none() =>
                {
                    self.lines[first].kind =
                        Kind::Heading { level: level as usize, words: "".into() };
                    heading = Some(first);
                }
                Event::End(TagEnd::Heading(_)) => heading = None,
                Event::Text(more) | Event::Code(more) | Event::InlineHtml(more) => {
                    if let Some(Kind::Heading { words, .. }) =
                        heading.map(|at| &mut self.lines[at].kind)
                    {
                        words.push_str(&more);
                    }
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    if !is_closed(source) {
                        return Err(Problem::UnclosedCode.at(self.place(first)));
                    }
                    self.mark(first..end, &Kind::Code { end });
                }
                Event::Start(Tag::HtmlBlock) if source.trim_start().starts_with("<!--") => {
                    if !source.contains("-->") {
                        return Err(Problem::UnclosedComment.at(self.place(first)));
                    }
                    self.mark(first..end, &Kind::Comment);
                }
                Event::Start(Tag::BlockQuote(_)) => self.mark(first..end, &Kind::Quoted),
                _ => {}
            }
        }
        Ok(())
    }

    fn mark(&mut self, lines: Range<usize>, kind: &Kind) {
        self.lines[lines].iter_mut().for_each(|line| line.kind = kind.clone());
    }

    pub(super) fn place(&self, line: usize) -> String {
        format!("{}, line {}", self.name, line + 1)
    }

    pub(super) fn take(&mut self, lines: Range<usize>) {
        self.lines[lines].iter_mut().for_each(|line| line.is_taken = true);
    }

    pub(super) fn leave_out(&mut self, line: usize, text: &str, why: &str) {
        self.left_out.push(LeftOut {
            place: self.place(line),
            title: title(text),
            why: why.into(),
        });
    }

    /// The lines of the headings above `line`, the nearest first.
    pub(super) fn above(&self, line: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.lines[line].under, |&heading| self.lines[heading].under)
    }

    /// The first heading, unless that is a task's.
    fn title(&self) -> String {
        for line in &self.lines {
            if let Kind::Heading { words, .. } = &line.kind {
                return if line.is_taken { String::new() } else { words.clone() };
            }
        }
        String::new()
    }

    /// The file that has `tasks`, each given with its first line. Text outside them goes with the
    /// tasks under its heading; if there are none, with those under the one above, and so on.
    pub(super) fn around(mut self, tasks: Vec<(usize, Task)>) -> TaskFile {
        for at in 0..self.lines.len() {
            let Line { text, ref kind, is_taken, .. } = self.lines[at];
            let bare =
                if *kind == Kind::Quoted { text.trim_start_matches(['>', ' ']) } else { text };
            let is_prose = matches!(kind, Kind::Text | Kind::Quoted) && !is_taken;
            if is_prose && let Some((Mark::Open | Mark::Unclear, words)) = checkbox(bare) {
                self.leave_out(at, words, "for a person, since it is in no task");
                self.take(at..at + 1);
            }
        }
        let with_tasks: HashSet<_> = tasks.iter().flat_map(|(at, _)| self.above(*at)).collect();
        let mut parts: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
        let free = self.lines.iter().enumerate().filter(|(_, line)| !line.is_taken);
        for (at, _) in free.filter(|(_, line)| line.kind != Kind::Comment) {
            let owner = [at].into_iter().chain(self.above(at)).find(|at| with_tasks.contains(at));
            parts.entry(owner).or_default().push(at);
        }
        let mut is_cut = false;
        let mut text_of = |owners: &mut dyn Iterator<Item = Option<usize>>| {
            let mut lines: Vec<_> = owners.filter_map(|it| parts.get(&it)).flatten().collect();
            lines.sort();
            let mut lines: Vec<_> =
                lines.iter().map(|&&at| self.lines[at].text.trim_end()).collect();
            lines.dedup_by(|one, other| one.is_empty() && other.is_empty());
            let text = lines.join("\n");
            is_cut |= text.trim().len() > LONGEST_CONTEXT;
            Arc::<str>::from(start_of(text.trim(), LONGEST_CONTEXT))
        };
        let goal = text_of(&mut parts.keys().copied()).to_string();
        let mut contexts = HashMap::new();
        let mut all = Vec::new();
        for (at, task) in tasks {
            let context = (contexts.entry(self.lines[at].under))
                .or_insert_with(|| text_of(&mut self.above(at).map(Some).chain([None])));
            all.push(Task { context: context.clone(), ..task });
        }
        if is_cut {
            self.leave_out(0, "The end of the text around the tasks", "past 32 KiB");
        }
        let title = self.title();
        TaskFile {
            title,
            goal,
            tasks: all,
            left_out: self.left_out,
            has_order: self.has_order,
            done: Vec::new(),
        }
    }
}
