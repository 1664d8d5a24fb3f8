//! The frame around every page, and the small parts that pages share.

mod candidates;
mod cards;
mod chart;
mod diff;
mod evidence;
mod file;
mod knowledge;
mod loops;
mod overview;
mod plan;
mod run;
mod run_actions;

use loope_invoke::Usage;
use loope_invoke::record::Phase;
use loope_invoke::text::{head, printable, title};
use maud::{DOCTYPE, Markup, html};

use super::Board;

/// Longer texts are cut where they stand among others. They are whole in the run's files.
const LONGEST_TEXT: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Section<'a> {
    Board { search: &'a str },
    Knowledge,
    New,
    Other,
}

impl Board {
    fn frame(&self, title: &str, section: Section, content: Markup) -> Markup {
        let project = self.project.root().file_name().unwrap_or_default().to_string_lossy();
        let search = if let Section::Board { search } = section { Some(search) } else { None };
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (title) " · " (project) " · Loope" }
                    link rel="icon" href=(self.url(&["icon.svg"], &[]));
                    link rel="stylesheet" href=(self.url(&["board.css"], &[]));
                    script type="module" src=(self.url(&["board.js"], &[])) {}
                }
                body {
                    a.skip href="#main" { "Skip to content" }
                    header.top {
                        a.brand href=(self.url(&[], &[])) { "Loope" }
                        span.project title=(self.project.root().display()) { (project) }
                        nav aria-label="Sections" {
                            a href=(self.url(&[], &[])) aria-current=[search.map(|_| "page")] { "Board" }
                            a href=(self.url(&["knowledge"], &[])) aria-current=[(section == Section::Knowledge).then_some("page")] { "Knowledge" }
                            a href=(self.url(&["new"], &[])) aria-current=[(section == Section::New).then_some("page")] { "New run" }
                        }
                        form role="search" action="/" {
                            input type="hidden" name="token" value=(self.token);
                            input #search type="search" name="q" value=[search] placeholder="Search all runs  /" aria-label="Search all runs";
                        }
                    }
                    p #offline.notice hidden role="alert" {
                        b { "Not connected" } ". This page is out of date, and its buttons are off. Run " code { "loope serve" }
                        " and open the address that it prints. Runs go on meanwhile."
                    }
                    section #leftover.notice hidden aria-label="Text that was not sent" {
                        p { "The form that you were typing in is gone. Your text was not sent:" }
                        div #leftover-text.prose {}
                        button #drop-leftover type="button" { "Discard it" }
                    }
                    main #main tabindex="-1" { (content) }
                    div #toast role="status" hidden {}
                }
            }
        }
    }

    fn late_failure(&self, subject: &str) -> Markup {
        let said = self.late.of(subject).map(|said| self.project.mask(&said));
        html! { @if let Some(said) = said { div #late.problem role="alert" { (prose(&said)) } } }
    }

    pub(super) fn problem_page(&self, why: &str) -> Markup {
        let content = html! {
            div.empty { h1 { "Nothing to show" } p { (why) } p { a href=(self.url(&[], &[])) { "Back to the board" } } }
        };
        self.frame("Nothing to show", Section::Other, content)
    }
}

/// The class that colours something in this phase.
fn tone(phase: Phase) -> &'static str {
    match phase {
        Phase::Done => "good",
        Phase::NeedsYou => "attention",
        Phase::Stopped => "bad",
        _ => "busy",
    }
}

/// A tone, and a few words.
type Badge = (&'static str, String);

fn badge(tone: &str, text: &str) -> Markup {
    html! { span.badge.(tone) { (text.replace('_', " ")) } }
}

/// Text from an agent or a file, with its line breaks.
fn prose(text: &str) -> Markup {
    let shown = head(text.trim(), LONGEST_TEXT);
    html! { div.prose { (printable(shown)) @if shown.len() < text.trim().len() { " …" } } }
}

/// A requirement or a goal, if its title is not all of it.
fn whole(what: &str, text: &str) -> Markup {
    html! { @if title(text) != text { details.panel.wide id=(what) { summary { "The whole " (what) } (prose(text)) } } }
}

fn is_a_link(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

fn message_box(label: &str) -> Markup {
    html! { label for="message" { (label) } textarea #message name="message" rows="2" {} }
}

/// Nothing for agents that report neither tokens nor cost.
fn cost(usage: &Usage) -> String {
    let is_reported = usage.total_tokens() > 0 || usage.cost_usd.is_some();
    if is_reported { usage.cost_text() } else { String::new() }
}

/// Tokens and cost.
fn spend(usage: &Usage) -> String {
    match usage.total_tokens() == 0 && usage.cost_usd.is_none() {
        true => "no usage reported".into(),
        false => usage.to_string(),
    }
}

fn figures(pairs: &[(&str, String)]) -> Markup {
    html! {
        dl.figures {
            @for (name, value) in pairs.iter().filter(|(_, value)| !value.is_empty()) {
                div { dt { (name) } dd { (value) } }
            }
        }
    }
}

/// A button that is a form of its own.
fn button(id: &str, action: &str, label: &str) -> Markup {
    html! { form id=(id) method="post" action=(action) { button { (label) } } }
}
