//! Sending a task's result to the remote, as a branch or as a pull request.

use super::plan::PlanBranch;
use super::ports::{Branches, Remote, Requests};
use super::push::{Push, Sent, push_plan};
use super::request::BatchRequest;
use super::trace::request_that_counts;
use crate::git::CommitId;
use crate::record::batch::{BatchRecord, TaskRecord};
use crate::record::{AddedSecret, EarlierWork, Record, StopReason};

/// Where a batch's results go.
#[derive(Clone, Debug)]
pub(super) struct Outlet {
    remote: String,
    opens_requests: bool,
}

impl Outlet {
    /// `None` if the results stay here.
    pub(super) fn of(request: &BatchRequest) -> Option<Self> {
        Some(Self { remote: request.remote.clone()?, opens_requests: request.opens_requests })
    }

    /// Publishes the result of a task that has not landed on a plan's branch. `has_a_say` is false
    /// if the remote has work on its issue that is not its run's to change. What fails is the task's
    /// `problem`.
    pub(super) fn publish<P: Remote + Requests>(
        &self,
        port: &P,
        task: &mut TaskRecord,
        has_a_say: bool,
    ) {
        let sent = match (has_a_say, self.opens_requests) {
            (true, true) => self.open_request(port, task),
            (true, false) => self.push(port, task),
            (false, true) => self.finish_anothers_push(port, task),
            (false, false) => Ok(()),
        };
        if let Err(error) = sent {
            self.enter_failure(port, task, &error);
        }
        if let Err(error) = self.mark_a_try(port, task) {
            let problem = format!("the remote does not show that it was tried: {error}");
            task.problem.get_or_insert(port.mask(&problem));
        }
    }

    /// Pushes a plan's branch as far as it has got. Its one pull request waits for the last review.
    pub(super) fn publish_plan<P: Branches + Remote + Requests>(
        &self,
        port: &P,
        plan: &PlanBranch,
        record: &mut BatchRecord,
    ) {
        if !self.opens_requests {
            return push_plan(port, &self.remote, plan, record);
        }
        let Some(review) = record.review.as_mut().filter(|it| it.problem.is_none()) else { return };
        let opened = match &review.run {
            Some(run) if run.is_fit_to_publish() => self.open_for_the_run(port, review),
            Some(_) => Ok(()),
            None => Push::of_plan(port, &self.remote, plan)
                .and_then(|push| self.open_without_a_run(port, push, review)),
        };
        if let Err(error) = opened {
            self.enter_failure(port, review, &error);
        }
    }

    fn enter_failure<P: Requests>(&self, port: &P, task: &mut TaskRecord, error: &P::Error) {
        let what = if self.opens_requests { "no pull request" } else { "not pushed" };
        task.problem = Some(port.mask(&format!("{what}: {error}")));
    }

    fn push<P: Remote>(&self, port: &P, task: &mut TaskRecord) -> Result<(), P::Error> {
        if let Some(push) = Push::of_task(task)? {
            push.send(port, &self.remote)?.enter(task);
        }
        Ok(())
    }

    fn open_request<P: Remote + Requests>(
        &self,
        port: &P,
        task: &mut TaskRecord,
    ) -> Result<(), P::Error> {
        let Some(push) = Push::of_task(task)? else { return Ok(()) };
        match task.run {
            Some(_) => self.open_for_the_run(port, task),
            None => self.open_without_a_run(port, push, task),
        }
    }

    fn open_for_the_run<P: Remote + Requests>(
        &self,
        port: &P,
        task: &mut TaskRecord,
    ) -> Result<(), P::Error> {
        let Some(run) = task.run.clone() else { return Ok(()) };
        if needs_a_request(&run, task.skipped) {
            match port.open_request(&task.id, &run.id) {
                Ok(opened) => task.run = Some(opened),
                Err(error) => return self.name_its_secrets(port, &run, task).ok_or(error),
            }
            task.earlier = None;
        }
        if let Some(request) = task.run.as_ref().and_then(|run| run.pull_request.clone()) {
            task.pushed = Some(request.branch);
            task.pull_request = request.url;
        }
        Ok(())
    }

    /// `None` unless secrets kept `run` from being pushed.
    fn name_its_secrets(
        &self,
        port: &impl Remote,
        run: &Record,
        task: &mut TaskRecord,
    ) -> Option<()> {
        let commit = CommitId::new(run.commit.as_ref()?);
        let found = port.secrets_to_publish(&self.remote, &commit).ok()?;
        let secrets = AddedSecret::not_accepted(&found);
        (!secrets.is_empty()).then(|| Sent::Refused(secrets).enter(task))
    }

    /// For a result of which only the branch is left.
    fn open_without_a_run<P: Remote + Requests>(
        &self,
        port: &P,
        push: Push,
        task: &mut TaskRecord,
    ) -> Result<(), P::Error> {
        for branch in &push.branches {
            let requests = port.requests_from(&self.remote, branch)?;
            if let Some(request) = request_that_counts(&requests) {
                task.pull_request = Some(request.url.clone());
                return Ok(());
            }
        }
        push.send(port, &self.remote)?.enter(task);
        match task.pushed.clone() {
            Some(branch) => self.open_draft(port, &branch, task),
            None => Ok(()),
        }
    }

    /// Another clone has pushed the issue's branch, and was killed before it opened the request.
    fn finish_anothers_push<P: Requests>(
        &self,
        port: &P,
        task: &mut TaskRecord,
    ) -> Result<(), P::Error> {
        if let (Some(EarlierWork::Pushed), Some(issue)) = (task.earlier, &task.issue) {
            self.open_draft(port, &issue.branch(), task)?;
            task.earlier = Some(EarlierWork::Draft);
        }
        Ok(())
    }

    /// Without its run, nothing shows that the work is proven. So the request is a draft.
    fn open_draft<P: Requests>(
        &self,
        port: &P,
        branch: &str,
        task: &mut TaskRecord,
    ) -> Result<(), P::Error> {
        let title = match &task.issue {
            // A stranger may have changed the title since a person approved it.
            Some(issue) if !issue.is_by_a_writer => format!("Work on issue {}", issue.number),
            _ => task.title.clone(),
        };
        let url = port.open_draft(&self.remote, branch, &title, task.issue.as_ref())?;
        task.pull_request = Some(url);
        Ok(())
    }

    /// If this batch has paid for an issue and the remote has nothing to show for it, the next new
    /// clone would pay again. So a branch at the run's base says that the issue was tried.
    fn mark_a_try<P: Remote>(&self, port: &P, task: &TaskRecord) -> Result<(), P::Error> {
        let (Some(issue), Some(run)) = (&task.issue, &task.run) else { return Ok(()) };
        let was_cut_off = matches!(run.stop_reason, None | Some(StopReason::Interrupted));
        if task.skipped || task.pushed.is_some() || was_cut_off || !was_paid_for(run) {
            return Ok(());
        }
        let there = port.branches_on(&self.remote, &issue.branch())?;
        let mark = issue.branch_of_a_try();
        if there.contains_key(&issue.branch()) || there.contains_key(&mark) {
            return Ok(());
        }
        Push::new(&mark, &run.base).send(port, &self.remote)?.or_refusal()?;
        Ok(())
    }
}

/// False if its request has its result already, or if a person has landed that result.
fn needs_a_request(run: &Record, was_skipped: bool) -> bool {
    if run.has_landed_beyond_a_plan() {
        return false;
    }
    match run.pull_request.as_ref().filter(|request| request.url.is_some()) {
        None => true,
        // What is pushed for a plan is its branch, which need not be at its review's commit.
        Some(_) if run.is_whole_plan() => !was_skipped,
        Some(request) => !was_skipped || Some(request.pushed_result()) != run.commit.as_deref(),
    }
}

/// Some agents report no usage, so a turn counts too, unless its agent never got to work.
fn was_paid_for(run: &Record) -> bool {
    let has_usage = run.usage.total_tokens() > 0 || run.usage.cost_usd.is_some_and(|it| it > 0.0);
    let may_not_have_worked =
        matches!(run.stop_reason, Some(StopReason::StepFailed | StopReason::Budget));
    has_usage || (run.iterations > 0 && !may_not_have_worked)
}
