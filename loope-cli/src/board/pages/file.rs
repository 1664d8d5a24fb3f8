//! A record's file, a page at a time: plain text, a diff, or an agent's events.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use loope_invoke::agent::AgentEvent;
use loope_invoke::text::{printable, strip_colours};
use maud::{Markup, html};

use super::diff::{Diff, Marks};
use crate::board::Result;
use crate::board::window::Window;

const LATEST_EVENTS: i64 = 16 << 10;

/// The file called `name`. `link` gives the address of another of its pages. A diff has `marks`
/// beside its lines.
pub(super) fn view(
    name: &str,
    mut file: Option<File>,
    (page, link): (u64, &dyn Fn(u64) -> String),
    marks: &Marks,
) -> Result<Markup> {
    let has_text = |file: &File| file.metadata().is_ok_and(|it| it.len() > 0);
    let Some(file) = file.as_mut().filter(|file| has_text(file)) else {
        return Ok(html! { p.muted.padded { "Nothing has been written here." } });
    };
    let diff = name.ends_with(".diff").then(|| Diff::read(&mut *file)).transpose()?;
    let (page, pages, content) = match diff.flatten() {
        Some(diff) => diff.view(page, marks, link),
        None => {
            let Window { text, page, pages } = Window::read(file, page)?;
            let plain = || html! { pre.text { "\n" (printable(&strip_colours(&text))) } };
            (page, pages, if name.ends_with("events.jsonl") { events(&text) } else { plain() })
        }
    };
    let step = |label: &str, to: u64, is_there: bool| {
        html! { @if is_there { a href=(link(to)) data-stay { (label) } } @else { span.muted { (label) } } }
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
        (content)
        div { (pager) }
    })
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
