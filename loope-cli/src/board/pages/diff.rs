//! A diff by file, with the findings and the missed mutants beside their lines.

use std::io::{BufRead, BufReader, Read};

use loope_invoke::record::{Finding, MissedMutant};
use loope_invoke::text::{DiffLine, DiffReader, FileKind, head, printable};
use maud::{Markup, html};

use super::evidence::{finding_row, missed_mutant_row};

/// A larger diff, less its binary files, is shown as plain text.
const LARGEST: usize = 8 << 20;
const PAGE: usize = 96 << 10;
const LONGEST_LINE: usize = 16 << 10;
const MOST_LISTED: usize = 500;

/// What is shown beside the lines of a diff.
#[derive(Default)]
pub(super) struct Marks<'a> {
    pub findings: Vec<&'a Finding>,
    pub missed: Vec<&'a MissedMutant>,
}

struct Row {
    class: &'static str,
    /// In the file as it is afterwards.
    number: Option<u64>,
    text: String,
}

struct File {
    path: String,
    rows: Vec<Row>,
}

/// Its files: source, then tests, then generated ones.
pub(super) struct Diff(Vec<File>);

impl Diff {
    pub(super) fn read(patch: impl Read) -> std::io::Result<Option<Self>> {
        let (mut files, mut reader) = (Vec::<File>::new(), DiffReader::default());
        let (mut patch, mut bytes) = (BufReader::new(patch), Vec::new());
        let (mut size, mut next, mut is_binary) = (0, 0, false);
        while (&mut patch).take(LARGEST as u64).read_until(b'\n', &mut bytes)? > 0 {
            let line = String::from_utf8_lossy(&std::mem::take(&mut bytes)).into_owned();
            let line = line.trim_end_matches(['\n', '\r']);
            let kind = reader.read(line);
            if kind == DiffLine::File && !line.is_empty() {
                let path = line.rsplit_once(" b/").or(line.rsplit_once(" \"b/"));
                files.push(File { path: path.map_or(line, |(_, it)| it).into(), rows: Vec::new() });
                is_binary = false;
                continue;
            }
            let Some(file) = files.last_mut().filter(|_| !is_binary) else { continue };
            reader.path().into_iter().for_each(|path| file.path = path.into());
            is_binary = kind == DiffLine::Header
                && (line == "GIT binary patch" || line.starts_with("Binary files "));
            let mut counted =
                || Some(std::mem::replace(&mut next, 0)).inspect(|now| next = now + 1);
            let (class, number) = match kind {
                DiffLine::Header
                    if ["index ", "--- ", "+++ "].iter().any(|it| line.starts_with(it)) =>
                {
                    continue;
                }
                DiffLine::Added => ("added", counted()),
                DiffLine::Kept => ("same", counted()),
                DiffLine::Removed => ("removed", None),
                DiffLine::Hunk => {
                    let start = line.split(" +").nth(1).and_then(|it| it.split([',', ' ']).next());
                    next = start.and_then(|it| it.parse().ok()).unwrap_or(0);
                    ("about", None)
                }
                _ => ("about", None),
            };
            if is_binary {
                file.rows.clear();
            }
            file.rows.push(Row {
                class,
                number,
                text: if is_binary { "A binary file" } else { line }.into(),
            });
            size += line.len() + 1;
            if size > LARGEST {
                return Ok(None);
            }
        }
        files.sort_by_key(|file| FileKind::of(&file.path));
        Ok(Some(Self(files)))
    }

    /// A reviewer may name a file by its end, which counts if only one has that.
    fn file_of(&self, finding: &Finding) -> Option<usize> {
        let named = finding.file.as_deref()?.trim_start_matches("./");
        let (end, paths) = (format!("/{named}"), || self.0.iter().map(|file| &file.path));
        let is_clear = paths().filter(|path| path.ends_with(&end)).count() == 1;
        let by_its_end = || paths().position(|path| is_clear && path.ends_with(&end));
        paths().position(|path| path == named).or_else(by_its_end)
    }

    /// For each page, its parts: a file's position, and some of its rows.
    fn pages(&self) -> Vec<Vec<(usize, &[Row])>> {
        let (mut pages, mut page, mut room) = (Vec::new(), Vec::new(), PAGE);
        for (at, file) in self.0.iter().enumerate() {
            let mut rows = &file.rows[..];
            loop {
                let fits = |row: &&Row| {
                    let had_room = room > 0;
                    room = room.saturating_sub(row.text.len().min(LONGEST_LINE) + 8);
                    had_room
                };
                let (here, rest) = rows.split_at(rows.iter().take_while(fits).count());
                page.push((at, here));
                if room == 0 {
                    pages.push(std::mem::take(&mut page));
                    room = PAGE;
                }
                rows = rest;
                if rows.is_empty() {
                    break;
                }
            }
        }
        pages.extend((pages.is_empty() || !page.is_empty()).then_some(page));
        pages
    }

    /// The page that is shown, how many there are, and its markup.
    pub(super) fn view(
        &self,
        page: u64,
        marks: &Marks,
        link: &dyn Fn(u64) -> String,
    ) -> (u64, u64, Markup) {
        let pages = self.pages();
        let page = page.clamp(1, pages.len() as u64);
        let mut first_pages = vec![0; self.0.len()];
        for (number, parts) in (1..=pages.len() as u64).rev().zip(pages.iter().rev()) {
            parts.iter().for_each(|(at, _)| first_pages[*at] = number);
        }
        let address = |at: usize| {
            format!("{}#changed-{at}", link(first_pages[at]).split('#').next().unwrap_or_default())
        };
        let placed = Vec::from_iter(marks.findings.iter().map(|it| (self.file_of(it), *it)));
        let of = |at: usize| Marks {
            findings: placed.iter().filter(|it| it.0 == Some(at)).map(|it| it.1).collect(),
            missed: marks.missed.iter().copied().filter(|it| it.file == self.0[at].path).collect(),
        };
        let markup = html! {
            @if self.0.len() > 1 {
                ul.files aria-label="Changed files" {
                    @for (at, file) in self.0.iter().enumerate().take(MOST_LISTED) {
                        li { a href=(address(at)) data-stay { (printable(&file.path)) } (file.remarks()) }
                    }
                    @if self.0.len() > MOST_LISTED { li.muted { (self.0.len() - MOST_LISTED) " more" } }
                }
            }
            div.diff {
                @for (at, rows) in &pages[page as usize - 1] { (self.0[*at].view(*at, rows, first_pages[*at] == page, &of(*at))) }
            }
        };
        (page, pages.len() as u64, markup)
    }
}

impl File {
    fn remarks(&self) -> Markup {
        let count = |class| self.rows.iter().filter(|row| row.class == class).count();
        html! {
            span.muted {
                @match FileKind::of(&self.path) { FileKind::Test => "test ", FileKind::Generated => "generated ", _ => {} }
                @if count("added") + count("removed") > 0 { "+" (count("added")) " −" (count("removed")) }
            }
        }
    }

    fn view(&self, at: usize, rows: &[Row], is_the_start: bool, marks: &Marks) -> Markup {
        let (beside, above): (Vec<&Finding>, Vec<&Finding>) = marks
            .findings
            .iter()
            .partition(|it| it.line.is_some() && self.rows.iter().any(|row| row.number == it.line));
        let listed = |findings: Vec<&Finding>| {
            html! {
                @if !findings.is_empty() { ul.rows.beside { @for finding in findings { (finding_row(finding, "beside")) } } }
            }
        };
        html! {
            div.file id={ "changed-" (at) } { (printable(&self.path)) @if !is_the_start { span.muted { " (continued)" } } }
            @if is_the_start { (listed(above)) }
            @for Row { class, number, text } in rows {
                div.line.(class) data-line=[number] { (printable(head(text, LONGEST_LINE))) @if text.len() > LONGEST_LINE { " …" } }
                (listed(beside.iter().copied().filter(|it| it.line == *number).collect()))
                @for missed in marks.missed.iter().filter(|it| Some(it.line.into()) == *number) { ul.rows.beside { (missed_mutant_row(missed)) } }
            }
        }
    }
}
