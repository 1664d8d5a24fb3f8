//! The project's facts and lessons.

use loope_invoke::knowledge::{Advice, Entry, FactState};
use loope_invoke::text::one_line;
use maud::{Markup, html};

use super::{Section, badge, prose};
use crate::board::{Board, Problem, Result};
use crate::view::count;
use crate::view::knowledge::remark;

impl Board {
    pub(in crate::board) fn knowledge_page(&self) -> Result<Markup> {
        let knowledge = self.project.knowledge()?;
        let action = |id: &str, (action, label): (&str, &str), about: &str| {
            html! {
                form id={ (action) "-" (id) } method="post" action=(self.url(&["knowledge", id, action], &[])) data-then={ (if action == "remove" { "restore" } else { "remove" }) "-" (id) } {
                    button aria-label={ (label) ": " (one_line(about, 80)) } { (label) }
                }
            }
        };
        let remove = |entry: Entry| action(entry.id(), ("remove", "Remove"), entry.text());
        let removed = self.removed().clone();
        let problem =
            |error: loope_invoke::Error| html! { p.problem.padded { (Problem::from(error).0) } };
        let content = html! {
            div.page {
                header.heading {
                    h1 { "Knowledge" }
                    p.muted { "What agents are told about this project. A fact about a file is checked as you look; one about a command was checked on the day that it gives." }
                }
                section #facts.panel {
                    h2 { "Facts" }
                    @match knowledge.facts() {
                        Err(error) => (problem(error)),
                        Ok(facts) if facts.is_empty() => p.muted.padded {
                            "None yet. Runs add them, and so does " code { "loope knowledge add CLAIM --file FILE --contains TEXT" }
                        },
                        Ok(facts) => ul.rows {
                            @for listed in facts.iter().rev() {
                                li id={ "fact-" (listed.fact.id) } {
                                    div {
                                        (prose(&listed.fact.claim))
                                        @if let Some(check) = &listed.fact.check { code.muted { (one_line(&check.to_string(), 1_200)) } }
                                    }
                                    (badge(match listed.state {
                                        FactState::Holds => "good",
                                        FactState::Verified => "plain",
                                        FactState::Refuted => "bad",
                                        _ => "attention",
                                    }, &format!("{}{}", listed.state, remark(listed))))
                                    (remove(Entry::Fact(listed.fact.clone())))
                                }
                            }
                        },
                    }
                }
                section #lessons.panel {
                    h2 { "Lessons" }
                    @match knowledge.lessons() {
                        Err(error) => (problem(error)),
                        Ok(lessons) if lessons.is_empty() => p.muted.padded {
                            "None yet. Runs add them, and so does " code { "loope knowledge lesson --pattern P --fix F --evidence FILE" }
                        },
                        Ok(lessons) => ul.rows {
                            @for lesson in lessons.iter().rev() {
                                li id={ "lesson-" (lesson.id) } {
                                    div {
                                        @match &lesson.advice {
                                            Advice::Error(it) => {
                                                (prose(&it.fix))
                                                code.muted { "when " (it.tool.as_deref().unwrap_or("a program")) " says: " (one_line(&it.pattern, 1_200)) }
                                            }
                                            Advice::Rule(it) => { (prose(&it.rule)) code.muted { "when a diff has " (it.trigger) } }
                                            _ => {}
                                        }
                                    }
                                    (badge("plain", &count(lesson.hits as usize, "hit")))
                                    (remove(Entry::Lesson(lesson.clone())))
                                }
                            }
                        },
                    }
                }
                @if !removed.is_empty() {
                    section #removed.panel {
                        h2 { "Removed" span.muted { "until this server stops, that can be undone" } }
                        ul.rows { @for entry in &removed { li id={ "removed-" (entry.id()) } { div.muted { (prose(entry.text())) } (action(entry.id(), ("restore", "Undo"), entry.text())) } } }
                    }
                }
            }
        };
        Ok(self.frame("Knowledge", Section::Knowledge, content))
    }
}
