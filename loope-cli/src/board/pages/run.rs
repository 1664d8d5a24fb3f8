//! A run's page: why to believe its outcome, and every step on the way.

use loope_invoke::Role;
use loope_invoke::record::{FindingState, Record, StepRecord, StepStatus};
use loope_invoke::text::{head, headline, one_line, title};
use maud::{Markup, html};

use super::diff::Marks;
use super::{Section, badge, candidates, figures, file, is_a_link, spend, tone};
use crate::board::{Board, Fields, Problem, Result};
use crate::view::time;

/// The only files that are served: a tab's name, and its file in the step's or run's folder.
type Tabs = &'static [(&'static str, &'static str)];
const RUN_TABS: Tabs =
    &[("changes", "changes.diff"), ("design", "design-contract.md"), ("report", "report.md")];
const CHECK_TABS: Tabs = &[("output", "output.log")];
const AGENT_TABS: Tabs = &[
    ("activity", "events.jsonl"),
    ("result", "result.md"),
    ("diff", "changes.diff"),
    ("prompt", "prompt.md"),
    ("transcript", "transcript.jsonl"),
    ("stderr", "stderr.log"),
];

impl Board {
    pub(in crate::board) fn run_page(&self, id: &str, query: &Fields) -> Result<Markup> {
        let run = self.project.record(id)?;
        let is_working = run.stop_reason.is_none();
        let step = match query.number("step") {
            None => run.steps.last().filter(|_| is_working),
            Some(0) => None,
            Some(id) => Some(
                run.steps
                    .iter()
                    .find(|step| u64::from(step.id) == id)
                    .ok_or(Problem("there is no such step".into()))?,
            ),
        };
        let working_for =
            if is_working { time::now_ms().saturating_sub(run.updated_at_ms) } else { 0 };
        let usage = &run.usage;
        let content = html! {
            div.page {
                header.heading {
                    div.label { (run.id) }
                    h1 { (title(&run.requirement)) }
                    p.outcome {
                        (badge(tone(run.phase), headline(&run)))
                        @if let Some((tone, words)) = candidates::standing(&run) { (badge(tone, &words)) }
                        @for caveat in run.caveats() { (badge("attention", caveat.as_str())) }
                        span { @if is_working { (one_line(&self.activity(&run), 200)) } @else if run.waiting.is_none() { (one_line(&run.detail, 2_000)) } }
                    }
                    (figures(&[
                        ("Branch", run.branch.clone().unwrap_or_default()),
                        ("Landed", run.landed.iter().map(|it| format!("on {} as {:.10}", it.branch, it.commit)).collect()),
                        ("Change", if run.stat.files > 0 { run.stat.to_string() } else { String::new() }),
                        ("Tree", head(&run.tree, 10).into()),
                        ("Started", time::date(run.started_at_ms)),
                        ("Time", time::span(run.elapsed_ms.saturating_add(working_for))),
                        ("Spend", spend(usage)),
                        ("Tokens", if usage.total_tokens() == 0 { String::new() } else {
                            format!("{} in ({} cached), {} out", usage.input_tokens, usage.cached_input_tokens, usage.output_tokens)
                        }),
                    ]))
                    (self.relatives(&run))
                }
                div #actions { (self.run_actions(&run)?) }
                div #summary.summary { (self.candidates(&run)) (self.proof(&run)) }
                div #work.split {
                    (self.timeline(&run, step))
                    section #detail.panel {
                        @match query.get("test") { Some(test) => (self.test_output(&run, test)), None => (self.detail(&run, step, query)?) }
                    }
                }
            }
        };
        Ok(self.frame(&title(&run.requirement), Section::Other, content))
    }

    /// The runs, the issue and the pull request that go with it.
    fn relatives(&self, run: &Record) -> Markup {
        let lands = run.lands.iter().map(|lands| ("It proves the landing of ", &lands.run));
        let rechecked = run.rechecks.iter().flat_map(|rechecks| &rechecks.run);
        let lands = lands.chain(rechecked.map(|id| ("It proves the changed branch of ", id)));
        let request =
            run.pull_request.iter().filter_map(|it| it.url.as_ref().or(it.open_at.as_ref()));
        html! {
            @for (words, id) in run.after.iter().map(|id| ("It follows ", id)).chain(lands) {
                p.muted { (words) a href=(self.url(&["runs", id], &[])) { (id) } }
            }
            @for issue in run.issue.iter().filter(|issue| is_a_link(&issue.url)) {
                p.muted { "Issue: " a href=(issue.url) rel="noreferrer" { (issue.url) } }
            }
            @for url in request.filter(|url| is_a_link(url)) {
                p.muted { "Pull request: " a href=(url) rel="noreferrer" { (url) } }
            }
        }
    }

    pub(super) fn step_url(&self, run: &Record, step: u32, more: &[(&str, &str)]) -> String {
        self.url(&["runs", &run.id], &[&[("step", step.to_string().as_str())], more].concat())
            + "#work"
    }

    fn timeline(&self, run: &Record, chosen: Option<&StepRecord>) -> Markup {
        let current = |id: Option<u32>| (chosen.map(|step| step.id) == id).then_some("true");
        html! {
            nav #timeline.panel.list aria-label="Steps" {
                a #step-0 href=(self.step_url(run, 0, &[])) data-stay aria-current=[current(None)] { b { "The whole run" } }
                @for steps in run.steps.chunk_by(|a, b| a.iteration == b.iteration) {
                    h3 { @match steps[0].iteration { 0 => "Design", number => { "Iteration " (number) } } }
                    @for step in steps {
                        a id={ "step-" (step.id) } href=(self.step_url(run, step.id, &[])) data-stay aria-current=[current(Some(step.id))] {
                            span.name {
                                b { (step.stage.as_deref().filter(|&stage| stage != "review" && step.role == Role::Reviewer).unwrap_or(step.role.as_str())) }
                                " " span.muted { (one_line(step.command.as_deref().unwrap_or(&step.agent), 60)) }
                            }
                            (badge(step_tone(step.status), step.status.as_str()))
                        }
                    }
                }
            }
        }
    }

    fn detail(&self, run: &Record, step: Option<&StepRecord>, query: &Fields) -> Result<Markup> {
        let all = match step.map(|step| step.role) {
            None => RUN_TABS,
            Some(Role::Check) => CHECK_TABS,
            Some(_) => AGENT_TABS,
        };
        // The file is written when the run stops.
        let is_unwritten =
            |name: &str| step.is_none() && run.stop_reason.is_none() && name == all[0].1;
        let open = |name: &str| {
            if is_unwritten(name) {
                return Ok(Some(self.project.diff(&run.id)?.patch));
            }
            self.project.open_run_file(
                &run.id,
                &step.map_or(name.into(), |step| format!("{}/{name}", step.dir)),
            )
        };
        let has_text = |name: &str| {
            open(name)
                .ok()
                .flatten()
                .and_then(|file| file.metadata().ok())
                .is_some_and(|file| file.len() > 0)
        };
        let tabs: Vec<_> =
            all.iter().filter(|(_, name)| is_unwritten(name) || has_text(name)).collect();
        let is_running = step.is_some_and(|step| step.status == StepStatus::Running);
        let usual = match step {
            Some(step) if !is_running && step.role.writes() => "diff",
            Some(_) if !is_running => "result",
            _ => all[0].0,
        };
        let find = |wanted: &str| tabs.iter().find(|(tab, _)| *tab == wanted).copied();
        let first = tabs.first().copied().filter(|_| !is_running).unwrap_or(&all[0]);
        let (tab, name) = *query.get("tab").and_then(find).or_else(|| find(usual)).unwrap_or(first);
        let id = step.map_or(0, |step| step.id);
        // Live output is read from its end.
        let page = query.number("page").unwrap_or(if is_running && tab == all[0].0 {
            u64::MAX
        } else {
            1
        });
        let link = |page: u64| self.step_url(run, id, &[("tab", tab), ("page", &page.to_string())]);
        let mut marks = Marks::default();
        if step.is_none() {
            // The lines of a finding that has been dealt with are those of an earlier tree.
            marks.findings.extend(run.findings.iter().filter(|it| it.state == FindingState::Open));
            marks.missed.extend(run.mutants.iter().flat_map(|mutants| &mutants.missed));
        }
        Ok(html! {
            nav.tabs aria-label="Files" {
                @for (other, _) in &tabs {
                    a id={ "tab-" (other) } href=(self.step_url(run, id, &[("tab", other)])) data-stay aria-current=[(*other == tab).then_some("true")] { (other) }
                }
                @if let Some(step) = step.filter(|_| !is_running) {
                    span.muted {
                        (time::span(step.elapsed_ms))
                        @if !step.attempts.is_empty() { " · " (spend(&step.usage)) }
                        @if step.attempts.len() > 1 { " · " (step.attempts.len()) " attempts" }
                    }
                }
            }
            div { @if let Some(step) = step.filter(|step| !step.reason.is_empty()) { p.problem.padded { (one_line(&step.reason, 2_000)) } } }
            div id={ "file-" (id) "-" (tab) } { (file::view(name, open(name)?, (page, &link), &marks)?) }
        })
    }
}

fn step_tone(status: StepStatus) -> &'static str {
    match status {
        StepStatus::Done | StepStatus::Passed => "good",
        StepStatus::Running => "busy",
        StepStatus::Blocked => "attention",
        StepStatus::Failed | StepStatus::TimedOut | StepStatus::OverBudget => "bad",
        _ => "plain",
    }
}
