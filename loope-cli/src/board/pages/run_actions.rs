//! The buttons on a run's page: just what can be done to it now.

use loope_invoke::record::{Point, Record, Request, StopReason};
use maud::{Markup, html};

use super::{button, prose};
use crate::board::{Board, Result};
use crate::view::number;

impl Board {
    pub(super) fn run_actions(&self, run: &Record) -> Result<Markup> {
        Ok(match (run.stop_reason, &run.waiting) {
            (None, _) => button("stop", &self.action(run, "stop"), "Stop"),
            (Some(StopReason::AwaitingApproval), Some(request)) => self.approval(run, request)?,
            (Some(reason), _) if reason.is_resumable() => self.resumption(run, reason),
            _ if run.converged && run.commit.is_some() && !run.in_place => {
                html! { p.muted { "To bring it into your checkout: " code { "loope apply " (number(run)) } } }
            }
            _ => html! {},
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

    fn resumption(&self, run: &Record, reason: StopReason) -> Markup {
        let field = |name: &str, label: &str, value: &str, example: &str| {
            html! { label { (label) " " input name=(name) value=(value) placeholder=(example) size="7"; } }
        };
        let longest_step_ms = run.steps.iter().map(|step| step.elapsed_ms).max().unwrap_or(0);
        html! {
            form #resume.buttons method="post" action=(self.action(run, "resume")) {
                input type="hidden" name="seen" value=(run.updated_at_ms);
                button.primary { "Resume" }
                @match reason {
                    StopReason::MaxIters => (field("max-iters", "with iterations up to", &run.iterations.saturating_add(2).to_string(), "")),
                    StopReason::TimedOut => (field("timeout", "with a timeout of", &format!("{}m", longest_step_ms.div_ceil(30_000).max(1)), "")),
                    StopReason::Budget => {
                        (field("max-cost", "with a cap of $", "", "10"))
                        (field("max-tokens", "tokens", "", "2000000"))
                        (field("max-time", "time", "", "2h"))
                    }
                    _ => {}
                }
            }
        }
    }
}
