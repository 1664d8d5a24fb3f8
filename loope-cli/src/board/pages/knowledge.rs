//! The project's facts and lessons.

use loope_invoke::knowledge::{Advice, FactState};
use loope_invoke::text::one_line;
use maud::{Markup, html};

use super::{Section, badge, button, prose};
use crate::board::{Board, Problem, Result};
use crate::view::count;

impl Board {
    pub(in crate::board) fn knowledge_page(&self) -> Result<Markup> {
        let knowledge = self.project.knowledge()?;
        let remove = |id: &str| {
            button(&format!("remove-{id}"), &self.url(&["knowledge", id, "remove"], &[]), "Remove")
        };
        let problem =
            |error: loope_invoke::Error| html! { p.problem.padded { (Problem::from(error).0) } };
        let content = html! {
            div.page {
                header.heading {
                    h1 { "Knowledge" }
                    p.muted { "What agents are told about this project. Each fact is checked against the checkout as you look." }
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
                                        FactState::Holds | FactState::Verified => "good",
                                        FactState::Refuted => "bad",
                                        _ => "attention",
                                    }, &listed.state.to_string()))
                                    (remove(&listed.fact.id))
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
                                    (remove(&lesson.id))
                                }
                            }
                        },
                    }
                }
            }
        };
        Ok(self.frame("Knowledge", Section::Knowledge, content))
    }
}
