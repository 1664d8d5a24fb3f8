use std::process::ExitCode;

use clap::Args;
use loope_invoke::knowledge::{Advice, FactState, Lesson, ListedFact};
use serde_json::json;

use super::{count, open};
use crate::app::App;
use crate::failure::{Failure, Result};
use crate::terminal::{ATTENTION, BAD, COMMAND, GOOD, Line, Page, Stream, print_json};
use crate::view::knowledge::remark;

#[derive(Args, Debug)]
pub(crate) struct List {
    /// Print the facts and lessons as JSON
    #[arg(long)]
    json: bool,
}

impl List {
    pub(super) fn execute(self, app: &App) -> Result {
        // One damaged file does not hide the other.
        let (knowledge, mut errors) = (open(app)?, Vec::new());
        let facts = knowledge.facts().map_err(|error| errors.push(error)).unwrap_or_default();
        let lessons = knowledge.lessons().map_err(|error| errors.push(error)).unwrap_or_default();
        if self.json {
            print_json(&json!({ "facts": facts, "lessons": lessons }))?;
        } else if facts.is_empty() && lessons.is_empty() && errors.is_empty() {
            let add = app.command("knowledge add CLAIM --file FILE --contains TEXT");
            let empty = Line::new().plain("Nothing is known yet. Runs add to it, and so does ");
            Stream::Err.line(&empty.styled(COMMAND, add));
        } else {
            print(app, &facts, &lessons);
        }
        let report = |_, error| app.report(&Failure::from(error));
        Ok(errors.into_iter().fold(ExitCode::SUCCESS, report))
    }
}

fn print(app: &App, facts: &[ListedFact], lessons: &[Lesson]) {
    let mut page = Page::new(Stream::Out);
    let mut section = |heading, entries: Vec<(Line, String)>| {
        if !entries.is_empty() {
            page.heading(heading);
        }
        entries.into_iter().for_each(|(label, text)| page.item(label, &app.mask(&text)));
    };
    section("Facts", facts.iter().map(fact).collect());
    section("Lessons", lessons.iter().map(lesson).collect());
    page.print();
}

fn fact(listed @ ListedFact { fact, state, .. }: &ListedFact) -> (Line, String) {
    let style = match state {
        FactState::Holds | FactState::Verified => GOOD,
        FactState::Refuted => BAD,
        _ => ATTENTION,
    };
    let check = fact.check.as_ref().map(|check| format!("\n{check}")).unwrap_or_default();
    let remark = remark(listed);
    let label = Line::new().dim(&fact.id).styled(style, format!("  {state:<11}"));
    (label, format!("{}{check}{remark}", fact.claim))
}

fn lesson(lesson: &Lesson) -> (Line, String) {
    let text = match &lesson.advice {
        Advice::Error(it) => {
            let tool = it.tool.as_deref().unwrap_or("a program");
            let action = it.action.as_ref().map(|action| format!(" {action}")).unwrap_or_default();
            format!("when {tool}{action} says \"{}\"\n{}", it.pattern, it.fix)
        }
        Advice::Rule(it) => format!("when a diff has {}\n{}", it.trigger, it.rule),
        _ => String::new(),
    };
    let hits = count(lesson.hits as usize, "hit");
    (Line::new().dim(&lesson.id).plain(format!("  {hits:<10} ")), text)
}
