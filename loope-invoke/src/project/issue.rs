//! Runs that take their requirement from an issue.

use loope_core::Progress;
use loope_core::git::Base;
use loope_core::issue::{FromIssue, Reader};
use loope_core::record::{Record, RunKind};
use loope_core::run::plan::{self, PlannedStep};
use loope_core::run::{Draft, Start};
use loope_core::settings::Settings;

use super::handover::GhIssues;
use super::open::Project;
use crate::error::Result;
use crate::session::Controls;

impl Project {
    /// Like [`run`](Self::run), on an open issue and its comments, which `gh` reads. `issue` is its
    /// number or its address.
    ///
    /// Only comments by people with write access count. If the issue's author has none, the run
    /// [waits](Record::waits_on_its_issue) until a person has [approved](Self::approve) its text.
    pub fn run_issue(
        &self,
        issue: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<Record> {
        let (draft, notes) = self.draft_from_issue(issue, settings, controls)?;
        self.begin_from(RunKind::Run, Start::run, draft, notes, controls)
    }

    /// Like [`plan`](Self::plan), for [`run_issue`](Self::run_issue).
    pub fn plan_issue(
        &self,
        issue: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<Vec<PlannedStep>> {
        let (draft, mut notes) = self.draft_from_issue(issue, settings, controls)?;
        if draft.issue.as_ref().is_some_and(|issue| !issue.is_by_a_writer) {
            notes.push("its author has no write access, so a run would first wait for you".into());
        }
        notes.into_iter().for_each(|note| controls.tell(&Progress::Warning(note)));
        Ok(plan::steps(Start::run(draft, Base::default())))
    }

    fn draft_from_issue(
        &self,
        issue: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<(Draft, Vec<String>)> {
        let github = GhIssues::find(&self.session(controls, Settings::default()))?;
        let FromIssue { issue, requirement, warnings } = Reader::read(github, issue)?;
        let (draft, notes) = self.draft(RunKind::Run, &requirement, settings, controls)?;
        Ok((Draft { issue: Some(issue), ..draft }, [warnings, notes].concat()))
    }
}
