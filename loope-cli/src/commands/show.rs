use std::fs::File;
use std::process::ExitCode;

use clap::Args;
use loope_invoke::Project;
use loope_invoke::record::{Record, StepRecord, StepStatus};
use loope_invoke::text::title;

use super::batch;
use crate::app::{App, short_path};
use crate::failure::{Failure, Result};
use crate::flags::{RUN_OR_BATCH, WhichRun};
use crate::terminal::{self, Line, Page, Stream, Syntax};
use crate::view::{candidates, command, count, findings, next, number, outcome, step};

const ACTIVITY_LINES: usize = 20;

#[derive(Args, Debug)]
#[command(mut_arg("run", |arg| arg.help(RUN_OR_BATCH)))]
pub(crate) struct Show {
    #[command(flatten)]
    run: WhichRun,
    /// Print what each step changed, in order
    #[arg(long, conflicts_with = "json")]
    diff: bool,
    /// Show one step: its answer or output, or with --diff its changes
    #[arg(long, value_name = "N")]
    step: Option<u32>,
    /// Print the record as JSON
    #[arg(long)]
    json: bool,
}

impl Show {
    pub(super) fn execute(self, app: &App) -> Result {
        if let Some(name) = self.run.batch(app)? {
            if self.diff || self.step.is_some() {
                return Err(Failure::usage("a batch has no steps of its own")
                    .remedy("name the run of one of its tasks"));
            }
            return batch::show(app, &name, self.json);
        }
        let project = app.project()?;
        let record = project.up_to_date(project.record(&self.run.id(app)?)?);
        match self.step.map(|id| find_step(app, &record, id)).transpose()? {
            Some(step) if self.json => terminal::print_json(step)?,
            None if self.json => terminal::print_json(&record)?,
            Some(step) if self.diff => diffs(project, &record, std::slice::from_ref(step))?,
            None if self.diff => diffs(project, &record, &record.steps)?,
            Some(step) => one_step(project, &record, step)?,
            None => overview(app, project, &record),
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Prints one of a run's files, if it has anything in it.
pub(super) fn file(project: &Project, record: &Record, name: &str, syntax: Syntax) -> Result<()> {
    open(project, record, name)?.map_or(Ok(()), |file| copy(file, name, syntax))
}

fn open(project: &Project, record: &Record, name: &str) -> Result<Option<File>> {
    let file = project.open_run_file(&record.id, name)?;
    Ok(file.filter(|file| !file.metadata().is_ok_and(|about| about.len() == 0)))
}

fn copy(file: File, name: &str, syntax: Syntax) -> Result<()> {
    terminal::copy(file, syntax).map_err(|e| Failure::new(format!("cannot read {name}: {e}")))
}

fn find_step<'a>(app: &App, record: &'a Record, id: u32) -> Result<&'a StepRecord> {
    record.steps.iter().find(|step| step.id == id).ok_or_else(|| {
        let (steps, list) = (count(record.steps.len(), "step"), format!("show {}", number(record)));
        Failure::new(format!("run {} has no step {id}; it has {steps}", record.id))
            .remedy(format!("`{}` lists them", app.command(&list)))
    })
}

fn overview(app: &App, project: &Project, record: &Record) {
    let mut page = Page::new(Stream::Out);
    page.line(Line::new().bold(title(&record.requirement)));
    page.line(Line::new().dim(short_path(&project.run_dir(&record.id))));
    page.gap();
    outcome::summary(&mut page, record);
    candidates::section(&mut page, record);
    outcome::claims(&mut page, record);
    outcome::evidence(&mut page, record);
    outcome::failing_checks(&mut page, project, record);
    findings::section(&mut page, "Findings", record.findings.iter());
    if !record.notes.is_empty() {
        page.heading("Worth knowing");
    }
    record.notes.iter().for_each(|note| page.item(Line::new().dim("  · "), note));
    steps(&mut page, record);
    next::print(&mut page, next::after(app, record));
    page.print();
}

/// The steps, and between them the commands that ran beside them.
fn steps(page: &mut Page, record: &Record) {
    if !record.steps.is_empty() || !record.commands.is_empty() {
        page.heading("Steps");
    }
    let mut commands = record.commands.iter().peekable();
    for step in &record.steps {
        while let Some(earlier) = commands.next_if(|command| command.after_step < step.id) {
            page.line(Line::new().plain("  ").then(command::summary(earlier)));
        }
        page.line(Line::new().plain("  ").then(step::summary(step)));
    }
    for later in commands {
        page.line(Line::new().plain("  ").then(command::summary(later)));
    }
}

fn diffs(project: &Project, record: &Record, steps: &[StepRecord]) -> Result<()> {
    let mut any = false;
    let mut unfinished =
        project.unfinished_turn(&record.id)?.filter(|(_, diff)| !diff.files.is_empty());
    for step in steps {
        let name = format!("{}/changes.diff", step.dir);
        let so_far = unfinished.take_if(|(id, _)| *id == step.id).map(|(_, diff)| diff.patch);
        let Some(file) = so_far.or(open(project, record, &name)?) else { continue };
        if std::mem::replace(&mut any, true) {
            Stream::Out.write("\n");
        }
        Stream::Out.line(&Line::new().dim("── ").then(step::name(step)));
        copy(file, &name, Syntax::Diff)?;
    }
    if !any {
        Stream::Err.line(&Line::new().plain("No changes."));
    }
    Ok(())
}

fn one_step(project: &Project, record: &Record, step: &StepRecord) -> Result<()> {
    let mut page = Page::new(Stream::Out);
    page.line(step::summary(step));
    let folder = short_path(&project.run_dir(&record.id).join(&step.dir));
    page.line(Line::new().dim("  files in ").plain(folder));
    let raised = record.findings.iter().filter(|finding| finding.step == Some(step.id));
    findings::section(&mut page, "Findings", raised);
    page.print();
    let is_unfinished = matches!(
        step.status,
        StepStatus::Running
            | StepStatus::TimedOut
            | StepStatus::Interrupted
            | StepStatus::OverBudget
    );
    if is_unfinished && step.command.is_none() {
        let (mut page, lines) = (Page::new(Stream::Out), project.activity(&record.id, step)?);
        for (at, line) in lines[lines.len().saturating_sub(ACTIVITY_LINES)..].iter().enumerate() {
            if at == 0 {
                page.heading("Latest activity");
            }
            page.clipped(Line::new().dim("  │ ").plain(line));
        }
        page.print();
    }
    let went_wrong = matches!(step.status, StepStatus::Failed | StepStatus::TimedOut);
    let sections = match step.command {
        Some(_) => &[("Output", "output.log")][..],
        None if went_wrong => &[("Answer", "result.md"), ("Errors", "stderr.log")],
        None => &[("Answer", "result.md")],
    };
    for (heading, name) in sections {
        let name = format!("{}/{name}", step.dir);
        if let Some(file) = open(project, record, &name)? {
            Stream::Out.write("\n");
            Stream::Out.line(&Line::new().bold(heading));
            copy(file, &name, Syntax::Text)?;
        }
    }
    Ok(())
}
