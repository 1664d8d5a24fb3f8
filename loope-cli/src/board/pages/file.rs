//! A record's file, a page at a time: plain text, a diff, or an agent's events.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use loope_invoke::agent::AgentEvent;
use loope_invoke::text::{DiffLine, DiffReader, printable, strip_colours};
use maud::{Markup, html};

use crate::board::Result;
use crate::board::window::Window;

const LATEST_EVENTS: i64 = 16 << 10;

/// The file called `name`. `link` gives the address of another of its pages.
pub(super) fn view(
    name: &str,
    file: Option<File>,
    page: u64,
    link: &dyn Fn(u64) -> String,
) -> Result<Markup> {
    let window = file.map(|file| Window::read(file, page)).transpose()?;
    let Some(Window { text, page, pages }) =
        window.filter(|window| window.pages > 1 || !window.text.is_empty())
    else {
        return Ok(html! { p.muted.padded { "Nothing has been written here." } });
    };
    let step = |label: &str, to: u64, is_there: bool| {
        html! { @if is_there { a href=(link(to)) { (label) } } @else { span.muted { (label) } } }
    };
    let pager = html! {
        @if pages > 1 {
            nav.pager aria-label="Pages" {
                (step("First", 1, page > 1)) (step("Previous", page - 1, page > 1))
                span { "Page " (page) " of " (pages) }
                (step("Next", page + 1, page < pages)) (step("Last", u64::MAX, page < pages))
            }
        }
    };
    Ok(html! {
        // `data-pin` is the address that goes on showing just this, whatever comes after it.
        div data-pin=(link(page)) { (pager) }
        @if name.ends_with(".diff") { (diff(&text)) }
        @else if name.ends_with("events.jsonl") { (events(&text)) }
        @else { pre.text tabindex="0" { "\n" (printable(&strip_colours(&text))) } }
        div { (pager) }
    })
}

fn diff(text: &str) -> Markup {
    let (mut reader, mut in_binary) = (DiffReader::default(), false);
    let is_noise = |line: &str| ["index ", "--- ", "+++ "].iter().any(|it| line.starts_with(it));
    let lines = text.lines().filter_map(|line| {
        Some(match reader.read(line) {
            DiffLine::File => {
                in_binary = false;
                ("file", line.rsplit_once(" b/").map_or(line, |(_, name)| name))
            }
            _ if in_binary => return None,
            _ if line == "GIT binary patch" => {
                in_binary = true;
                ("about", "a binary file")
            }
            DiffLine::Header if is_noise(line) => return None,
            DiffLine::Added => ("added", line),
            DiffLine::Removed => ("removed", line),
            DiffLine::Kept => ("same", line),
            _ => ("about", line),
        })
    });
    html! { div.diff tabindex="0" { div.lines { @for (class, line) in lines { div.(class) { (printable(line)) } } } } }
}

/// An event as a class, a label and a text. Some are not worth a line.
fn describe(line: &str) -> Option<(&'static str, String, String)> {
    Some(match serde_json::from_str(line).ok()? {
        AgentEvent::Message { text, .. } => ("said", "says".into(), text),
        AgentEvent::Reasoning { text, .. } => ("quiet", "thinks".into(), text),
        AgentEvent::ToolCall { tool, detail, .. } => ("tool", tool, detail),
        AgentEvent::ToolResult { ok, preview, .. } => {
            (if ok { "quiet" } else { "bad" }, if ok { "ok" } else { "failed" }.into(), preview)
        }
        AgentEvent::Denial { tool, detail, .. } => {
            ("attention", "denied".into(), format!("{tool}: {detail}"))
        }
        AgentEvent::Retry { reason, .. } => ("attention", "retries".into(), reason),
        AgentEvent::Error { message, .. } => ("bad", "error".into(), message),
        _ => return None,
    })
}

fn events(text: &str) -> Markup {
    html! {
        ol.events {
            @for (class, label, text) in text.lines().filter_map(describe) {
                li.(class) { span.label { (printable(&label)) } span.prose { (printable(&strip_colours(&text))) } }
            }
        }
    }
}

/// The last thing that an agent said or did, in words.
pub(super) fn latest_event(mut events: File) -> Option<String> {
    events.seek(SeekFrom::End(-LATEST_EVENTS)).or_else(|_| events.seek(SeekFrom::Start(0))).ok()?;
    let mut bytes = Vec::new();
    events.take(LATEST_EVENTS as u64).read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let (class, label, text) =
        text.lines().rev().filter_map(describe).find(|(class, ..)| *class != "quiet")?;
    Some(if class == "said" { text } else { format!("{label}: {text}") })
}
