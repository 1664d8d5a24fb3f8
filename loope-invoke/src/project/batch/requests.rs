//! The batch machine's port onto GitHub.

use loope_core::batch::machine::Requests;
use loope_core::issue::Issues;
use loope_core::landing::pull_request::{self, Request};
use loope_core::record::{Issue, Record};

use super::real::RealBatch;
use crate::error::{Error, Result};
use crate::project::handover::{GhIssues, Handover};

impl RealBatch {
    fn handover(&self) -> Handover<'_> {
        Handover::with_gh(&self.project, &self.controls)
    }
}

impl Requests for RealBatch {
    fn issues(&self) -> Result<impl Issues<Error = Error>> {
        GhIssues::find(&self.session())
    }

    fn reach_github(&self) -> Result<()> {
        self.project.repo.refuse_inside_a_step()?;
        self.issues()?.repository().map(drop)
    }

    fn remote_for_requests(&self) -> Result<String> {
        pull_request::choose_remote(&self.handover())
    }

    fn requests_from(&self, remote: &str, branch: &str) -> Result<Vec<Request>> {
        pull_request::requests_from(&self.handover(), remote, branch)
    }

    fn open_request(&self, task: &str, run: &str) -> Result<Record> {
        self.begin_to_publish(run);
        self.project.pull_request(run, &self.controls_of(task))
    }

    fn open_draft(
        &self,
        remote: &str,
        branch: &str,
        title: &str,
        issue: Option<&Issue>,
    ) -> Result<String> {
        pull_request::open_draft(&self.handover(), remote, branch, title, issue)
    }
}
