//! Keeps a person company while a run works: the feed, any approvals, and the outcome.

use std::process::ExitCode;

use loope_invoke::naming::RunOrLoop;
use loope_invoke::process::Cancel;
use loope_invoke::record::{Point, Purpose, Record, StopReason};
use loope_invoke::{Controls, Error, Project};

use super::show;
use crate::app::App;
use crate::failure::Result;
use crate::feed::Feed;
use crate::flags::Output;
use crate::signals;
use crate::terminal::{self, COMMAND, Line, Page, Stream, Syntax};
use crate::view::next::Suggestion;
use crate::view::{candidates, findings, next, outcome};

pub(super) struct Driver<'a> {
    app: &'a App,
    output: Output,
    cancel: Cancel,
    restart: Option<Suggestion>,
}

enum Answer {
    Approve(Option<String>),
    Reject(Option<String>),
}

impl<'a> Driver<'a> {
    pub(super) fn new(app: &'a App, output: Output) -> Result<Self> {
        Ok(Self { app, output, cancel: signals::watch()?, restart: None })
    }

    /// For work that `loope resume` cannot take up: what to suggest in its place.
    pub(super) fn restarted_by(self, suggestion: Suggestion) -> Self {
        Self { restart: Some(suggestion), ..self }
    }

    /// Does `work`, goes on for as long as a person at the terminal answers, and reports.
    pub(super) fn drive(
        &self,
        work: impl FnOnce(&Project, Controls) -> std::result::Result<Record, Error>,
    ) -> Result {
        let mut record = self.watch(work)?;
        loop {
            let will_ask = record.waiting.is_some() && self.can_ask();
            let page = self.outcome(&record, will_ask)?;
            if !will_ask {
                return self.finish(page, &record);
            }
            page.print();
            let Some(answer) = self.ask(&record)? else {
                return self.finish(Page::new(Stream::Out), &record);
            };
            record = self.watch(|project, controls| match &answer {
                Answer::Approve(words) => project.approve(&record.id, words.as_deref(), &controls),
                Answer::Reject(words) => project.reject(&record.id, words.as_deref(), &controls),
            })?;
        }
    }

    /// Calls `hand_over` with the run that stands for `work`. For a loop that is a recheck of its
    /// branch, which is reported instead if it does not converge.
    pub(super) fn with_the_run_of(
        &self,
        work: RunOrLoop,
        purpose: Purpose,
        hand_over: impl FnOnce(&str) -> Result,
    ) -> Result {
        match work {
            RunOrLoop::Run(id) => hand_over(&id),
            RunOrLoop::Loop(name) => {
                let proof = self.watch(|project, controls| {
                    project.find_loop(&name)?.prove(purpose, &controls)
                })?;
                if proof.converged { hand_over(&proof.id) } else { self.report(&proof) }
            }
        }
    }

    /// Reports `record`, and asks nothing.
    pub(super) fn report(&self, record: &Record) -> Result {
        self.finish(self.outcome(record, false)?, record)
    }

    /// The same as an aside to other output, in words.
    pub(super) fn explain(&self, record: &Record) -> Result {
        let mut page = Page::new(Stream::Err);
        self.describe(&mut page, record)?;
        self.finish(page, record)
    }

    /// Does `work` with the feed on.
    pub(super) fn watch<T>(
        &self,
        work: impl FnOnce(&Project, Controls) -> std::result::Result<T, Error>,
    ) -> Result<T> {
        let project = self.app.project()?;
        let feed = Feed::of_work(self.app, &self.cancel, self.output.quiet)?;
        Ok(work(project, feed.controls())?)
    }

    fn can_ask(&self) -> bool {
        !self.output.json && !self.cancel.is_cancelled() && terminal::can_ask()
    }

    /// Prints the result, if that is JSON or a contract, and returns the words that go with it.
    fn outcome(&self, record: &Record, will_ask: bool) -> Result<Page> {
        let project = self.app.project()?;
        let is_design = record.stop_reason == Some(StopReason::Designed);
        if !self.output.quiet {
            Stream::Err.write("\n");
        }
        if self.output.json {
            terminal::print_json(record)?;
        } else if is_design {
            show::file(project, record, "design-contract.md", Syntax::Text)?;
            Stream::Err.write("\n");
        }
        let is_aside = self.output.json || is_design || will_ask;
        let mut page = Page::new(if is_aside { Stream::Err } else { Stream::Out });
        self.describe(&mut page, record).map(|()| page)
    }

    fn describe(&self, page: &mut Page, record: &Record) -> Result<()> {
        outcome::summary(page, record);
        if record.waiting.is_some() || record.converged && !self.output.quiet {
            outcome::claims(page, record);
        }
        if record.converged && !self.output.quiet {
            outcome::evidence(page, record);
        }
        outcome::failing_checks(page, self.app.project()?, record);
        let open = record.findings.iter().filter(|finding| findings::blocks(finding));
        findings::section(page, "Open findings", open);
        candidates::section(page, record);
        Ok(())
    }

    fn finish(&self, mut page: Page, record: &Record) -> Result {
        let unfinished = record.stop_reason.is_some_and(StopReason::is_resumable);
        let restart = self.restart.clone().filter(|_| unfinished);
        next::print(
            &mut page,
            restart.map_or_else(|| next::after(self.app, record), |it| vec![it]),
        );
        page.print();
        Ok(ExitCode::from(record.exit_code()))
    }

    /// `None` leaves the run waiting.
    fn ask(&self, record: &Record) -> Result<Option<Answer>> {
        let Some(request) = &record.waiting else { return Ok(None) };
        Stream::Err.write("\n");
        if request.point == Point::Question {
            let words = self.words("Your answer (or Enter to leave it waiting): ");
            return Ok(words.map(|words| Answer::Approve(Some(words))));
        }
        if request.point == Point::Design {
            let file = next::contract_path(self.app, record);
            Stream::Err.line(&Line::new().plain("Read or edit it now: ").styled(COMMAND, file));
        }
        let has_changes = record.stat.files > 0;
        let takes_a_message = request.point != Point::Issue;
        let mut choices = vec!["approve", "reject"];
        choices.extend(takes_a_message.then_some("message"));
        choices.extend(has_changes.then_some("diff"));
        let prompt = choices.iter().fold(Line::new(), |line, choice| {
            let (key, rest) = choice.split_at(1);
            line.styled(COMMAND.bold(), format!("[{key}]")).plain(rest).plain(", ")
        });
        let prompt = prompt.plain("or Enter to leave it waiting: ");
        loop {
            let typed = terminal::ask(&prompt, &self.cancel).unwrap_or_default().to_lowercase();
            match typed.as_str() {
                "" => return Ok(None),
                "a" | "approve" | "y" | "yes" => return Ok(Some(Answer::Approve(None))),
                "r" | "reject" => return Ok(Some(Answer::Reject(None))),
                "m" | "message" if takes_a_message => {
                    match self.words("What should be different? ") {
                        Some(words) => return Ok(Some(Answer::Reject(Some(words)))),
                        None if self.cancel.is_cancelled() => return Ok(None),
                        None => {}
                    }
                }
                "d" | "diff" if has_changes => {
                    show::file(self.app.project()?, record, "changes.diff", Syntax::Diff)?;
                }
                _ => {}
            }
        }
    }

    fn words(&self, prompt: &str) -> Option<String> {
        terminal::ask(&Line::new().bold(prompt), &self.cancel).filter(|words| !words.is_empty())
    }
}
