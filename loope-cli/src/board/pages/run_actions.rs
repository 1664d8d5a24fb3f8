//! The buttons on a run's page: just what can be done to it now.

use loope_invoke::record::{NextStep, Point, Raise, Record, Request};
use loope_invoke::text::printable;
use maud::{Markup, html};

use super::{button, prose};
use crate::board::{Board, Result};
use crate::view::number;

impl Board {
    pub(super) fn run_actions(&self, run: &Record) -> Result<Markup> {
        Ok(html! {
            @for (step, _) in run.next_steps() {
                @match step {
                    NextStep::Stop => (button("stop", &self.action(run, "stop"), "Stop")),
                    NextStep::Approve | NextStep::Answer => @if let Some(request) = &run.waiting { (self.approval(run, request)?) },
                    NextStep::Resume => (self.resumption(run, None)),
                    NextStep::ResumeWith(raise) => (self.resumption(run, Some(&raise))),
                    NextStep::Apply => p.muted { "To bring it into your checkout: " code { "loope apply " (number(run)) } },
                    _ => {}
                }
            }
        })
    }

    fn action(&self, run: &Record, action: &str) -> String {
        self.url(&["runs", &run.id, action], &[])
    }

    fn approval(&self, run: &Record, request: &Request) -> Result<Markup> {
        let contract = self.project.contract(&run.id)?;
        let is_question = request.point == Point::Question;
        let is_early = matches!(request.point, Point::Start | Point::Design);
        Ok(html! {
            section #approval.panel.approval {
                h2 { @if is_question { "The agent asks" } @else { "This run needs you" } }
                (prose(&request.text))
                @if !request.diff.is_empty() { pre.code { (printable(&request.diff)) } }
                form #answer method="post" action=(self.action(run, "approve")) {
                    input type="hidden" name="seen" value=(run.updated_at_ms);
                    input type="hidden" name="version" value=(contract.version);
                    details open[request.point == Point::Design] {
                        summary { @if contract.text.is_empty() { "Supply a design contract" } @else { "The design contract" } }
                        textarea #contract.code name="contract" rows="12" spellcheck="false" aria-label="The design contract" { "\n" (contract.text) }
                    }
                    label for="message" {
                        @if is_question { "Your answer" }
                        @else if is_early { "A message for the agents. Reject without one ends the run." }
                        @else { "A message. Reject sends it back as a finding, and without one ends the run." }
                    }
                    textarea #message name="message" rows="2" {}
                    div.buttons {
                        button.primary { @if is_question { "Answer and go on" } @else { "Approve" } }
                        button formaction=(self.action(run, "reject")) { "Reject" }
                        button formaction=(self.action(run, "contract")) data-keep="message" { "Save the contract" }
                        button.quiet type="reset" { "Discard my edits" }
                    }
                }
            }
        })
    }

    fn resumption(&self, run: &Record, raise: Option<&Raise>) -> Markup {
        html! {
            form #resume.buttons method="post" action=(self.action(run, "resume")) {
                input type="hidden" name="seen" value=(run.updated_at_ms);
                button.primary { "Resume" }
                @if let Some(Raise { limit, value, .. }) = raise {
                    @let flag = limit.as_str().replace('_', "-");
                    label { "with " code { (flag) } " raised to " input name=(flag) value=(value) size="7"; }
                }
            }
        }
    }
}
