//! The buttons on a run's page: just what can be done to it now.

use std::sync::Arc;

use loope_invoke::record::{NextStep, Point, Raise, Record, Request};
use loope_invoke::text::{headline, one_line, printable};
use maud::{Markup, html};

use super::{Section, badge, message_box, prose, tone};
use crate::board::{Board, Result};
use crate::view::number;

impl Board {
    /// A page has one box for text, whose draft is kept when the run moves on.
    pub(super) fn run_actions(&self, run: &Record) -> Result<Markup> {
        let steps = Vec::from_iter(run.next_steps().into_iter().map(|(step, _)| step));
        let (may, action) = (|step| steps.contains(&step), |action| self.action(run, action));
        let seen = html! { input type="hidden" name="seen" value=(run.updated_at_ms); };
        let landing = self.landing_of(run).filter(|_| run.landed.is_none());
        let is_landing = landing.as_ref().is_some_and(|it| it.stop_reason.is_none());
        let destination = (may(NextStep::Land) && !is_landing)
            .then(|| self.project.destination(&run.id))
            .transpose()?;
        let may_push = may(NextStep::PullRequest);
        let say = |name, label: &str, button: &str| {
            html! {
                form.say id=(name) method="post" action=(action(name)) { (seen) (message_box(label)) button { (button) } }
            }
        };
        Ok(html! {
            (self.late_failure(&run.id))
            @if let Some(landing) = &landing {
                p #landing.outcome {
                    a href=(self.url(&["runs", &landing.id], &[])) { "Its landing, run " (number(landing)) }
                    (badge(tone(landing.phase), headline(landing)))
                    span { @if is_landing { "The merged tree is being proven." } @else { (one_line(&landing.detail, 400)) } }
                }
            }
            @if let Some(request) = &run.waiting { (self.approval(run, request, &seen)?) }
            @for step in &steps {
                @match step {
                    NextStep::Stop => form #stop method="post" action=(action("stop")) { button { "Stop" } },
                    NextStep::Resume => (self.resumption(run, None, &seen)),
                    NextStep::ResumeWith(raise) => (self.resumption(run, Some(raise), &seen)),
                    NextStep::TryAfresh(tries) => form #afresh.buttons method="post" action=(action("afresh")) {
                        (seen) input type="hidden" name="tries" value=(tries);
                        button { "Start afresh" }
                        span.muted { "A new try from the base. It is told what failed, and gets none of this code." }
                    },
                    _ => {}
                }
            }
            @if destination.is_some() || may_push {
                div #handover.buttons {
                    @if let Some(branch) = destination.flatten() {
                        form #land method="post" action=(action("land")) {
                            (seen) input type="hidden" name="into" value=(branch);
                            button.primary { "Land on " (branch) }
                        }
                    }
                    @if may_push {
                        form #pr method="post" action=(action("pr")) {
                            (seen) button { @if run.pull_request.as_ref().is_some_and(|it| it.url.is_some()) { "Push, and update the pull request" } @else { "Push, and open a pull request" } }
                        }
                    }
                    @if may(NextStep::Apply) { span.muted { "Or, uncommitted: " code { "loope apply " (number(run)) } } }
                }
            } @else if may(NextStep::Apply) { p.muted { "To bring it into your checkout: " code { "loope apply " (number(run)) } } }
            @if may(NextStep::Tell) { (say("tell", "Tell it something. Its next turn has to act on it.", "Tell")) }
            @if may(NextStep::Steer) { (say("steer", "A hint, which grants another turn", "Resume with this")) }
            @if may(NextStep::FollowUp) { (say("follow-up", "One more thing, as a new run from this result", "Follow up")) }
        })
    }

    /// The latest run that was started to land `run`.
    fn landing_of(&self, run: &Record) -> Option<Arc<Record>> {
        let mut runs =
            (run.converged && run.discarded.is_none()).then(|| self.runs.lock().ok()).flatten()?;
        let lands_it = |it: &Arc<Record>| it.serves() == Some(&run.id);
        runs.refresh()
            .ok()?
            .into_iter()
            .flatten()
            .filter(lands_it)
            .max_by_key(|it| it.started_at_ms)
    }

    fn action(&self, run: &Record, action: &str) -> String {
        self.url(&["runs", &run.id, action], &[])
    }

    fn approval(&self, run: &Record, request: &Request, seen: &Markup) -> Result<Markup> {
        let contract = self.project.contract(&run.id)?;
        let (label, approve, send_back) = match request.point {
            Point::Question => (
                "Your answer. The agent goes on whatever it says; with none, it decides by itself.",
                "Answer and go on",
                None,
            ),
            Point::Start | Point::Issue => ("A message for the agents", "Approve", None),
            Point::Design => {
                ("A message for the agents", "Approve", Some("Have it designed again"))
            }
            _ => (
                "A message. Sent back, it is a finding that has to be fixed.",
                "Approve",
                Some("Send back"),
            ),
        };
        Ok(html! {
            section #approval.panel.approval {
                h2 { @if request.point == Point::Question { "The agent asks" } @else { "This run needs you" } }
                (prose(&request.text))
                @if run.waits_on_its_issue() { pre #issue-text.text { (printable(&run.requirement)) } }
                @if !request.diff.is_empty() { pre.text { (printable(&request.diff)) } }
                @if !request.said.is_empty() { p.muted.padded { "The implementer says:" } (prose(&request.said)) }
                form #answer method="post" action=(self.action(run, "approve")) {
                    (seen)
                    // Not of the type `hidden`, which a reset would leave as it is.
                    input #version hidden name="version" value=(contract.version);
                    details open[request.point == Point::Design] {
                        summary { @if contract.text.is_empty() { "Supply a design contract" } @else { "The design contract" } }
                        textarea #contract.code name="contract" data-with="version" rows="12" spellcheck="false" aria-label="The design contract" { "\n" (contract.text) }
                    }
                    (message_box(label))
                    div.buttons {
                        button.primary { (approve) }
                        @if let Some(label) = send_back { button formaction=(self.action(run, "send-back")) { (label) } }
                        @if request.point != Point::Result {
                            button formaction=(self.action(run, "contract")) data-keep="message" { "Save the contract" }
                        }
                        button formaction=(self.action(run, "end")) data-keep="message" data-confirm="End this run for good? It cannot be resumed. Its branch stays." { "End the run" }
                        button.quiet type="reset" { "Discard my edits" }
                    }
                }
            }
        })
    }

    fn resumption(&self, run: &Record, raise: Option<&Raise>, seen: &Markup) -> Markup {
        html! {
            form #resume.buttons method="post" action=(self.action(run, "resume")) {
                (seen)
                button.primary { "Resume" }
                @if let Some(Raise { limit, value, .. }) = raise {
                    @let flag = limit.as_str().replace('_', "-");
                    label { "with " code { (flag) } " raised to " input id={ "raise-" (flag) } name=(flag) value=(value) size="7" required; }
                }
            }
        }
    }

    pub(in crate::board) fn new_run_page(&self) -> Result<Markup> {
        let checks = self.project.settings(&Default::default())?.checks;
        let content = html! {
            div.page {
                header.heading { h1 { "A new run" } p.muted { "It starts from the checkout as it is, with the project's settings." } }
                (self.late_failure(""))
                form #start.say.tall method="post" action=(self.url(&["runs"], &[])) {
                    (message_box("What should be done?"))
                    label for="check" {
                        @if checks.is_empty() { "A command that must pass. With none, nothing is tested." }
                        @else { "A command that must pass, in place of " code { (checks.join("; ")) } }
                    }
                    input #check.code name="check";
                    button.primary { "Start the run" }
                }
            }
        };
        Ok(self.frame("A new run", Section::New, content))
    }
}
