//! How a batch went.

use std::fmt::Write;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::report::headline;
use super::secret::AddedSecret;
use super::{Cause, EarlierWork, Issue, Landed, Raise, Record, StopReason};
use crate::Usage;
use crate::text::{code_span, duration_text, markdown_inline};

/// Why a task that its file ticks off is left out.
pub(crate) const DONE: &str = "done";

/// Something in a batch's file that no agent is given to do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LeftOut {
    /// The file, and the line or entry.
    pub place: String,
    /// Its first line.
    pub title: String,
    /// Why.
    pub why: String,
}

impl LeftOut {
    /// Whether the file says that it is done.
    pub fn is_done(&self) -> bool {
        self.why == DONE
    }
}

/// The result of a task that converged, and of whose run only the branch is left.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finished {
    /// The run's branch.
    pub branch: String,
    /// Its tip, which is the result.
    pub commit: String,
}

impl Finished {
    /// A result that is `commit`, on `branch`.
    pub fn new(branch: &str, commit: &str) -> Self {
        Self { branch: branch.into(), commit: commit.into() }
    }
}

/// One task of a batch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TaskRecord {
    /// The task's id.
    pub id: String,
    /// The first line of its requirement.
    pub title: String,
    /// Its whole requirement. Only a dry run, in which no run shows that, fills this in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requirement: Option<String>,
    /// The issue that it was taken from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue: Option<Issue>,
    /// Set if its issue is left alone, because GitHub or the remote shows this work on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<EarlierWork>,
    /// The address of its pull request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<String>,
    /// Its run, without the steps. `None` if it has not started.
    pub run: Option<Record>,
    /// Whether it had a run whose records were deleted while it worked, as by `git clean -x`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub records_deleted: bool,
    /// Set if an earlier batch finished it, and the records of that run are gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished: Option<Finished>,
    /// Whether that run was left as an earlier batch had it.
    pub skipped: bool,
    /// The branch on the remote that has its result.
    pub pushed: Option<String>,
    /// Why it did not start, finish, land or get pushed.
    pub problem: Option<String>,
    /// The ids of the tasks that it comes after.
    pub after: Vec<String>,
    /// Where it is on the plan's branch.
    pub landed: Option<Landed>,
    /// The tasks that hold it back because they have not landed; three at most.
    pub blocked_by: Vec<String>,
    /// Its proof on the merged tree, without the steps, if that did not converge.
    pub unproven: Option<Record>,
    /// The secrets because of which it was not pushed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<AddedSecret>,
}

impl TaskRecord {
    /// Whether its run converged. One that has landed did, also if that run is gone.
    pub fn converged(&self) -> bool {
        let has_a_result = self.landed.is_some() || self.finished.is_some();
        has_a_result || self.run.as_ref().is_some_and(|run| run.converged)
    }

    /// Whether it converged or needed no run, and all else that was asked for was done.
    pub fn succeeded(&self) -> bool {
        self.problem.is_none() && (self.converged() || self.earlier.is_some())
    }

    /// Why it did not succeed.
    pub fn trouble(&self) -> Option<&str> {
        if self.problem.is_some() || self.succeeded() {
            return self.problem.as_deref();
        }
        let run = self.run.as_ref()?;
        Some(if run.stop_reason.is_none() {
            "another process is working on it"
        } else {
            &run.detail
        })
    }

    /// Its outcome in a few words.
    pub fn headline(&self) -> &'static str {
        if let Some(earlier) = self.earlier {
            return earlier.headline();
        }
        match &self.run {
            _ if self.landed.is_some() => "Landed",
            _ if self.finished.is_some() => "Converged",
            _ if self.records_deleted => "Records deleted",
            _ if !self.blocked_by.is_empty() => "Blocked",
            Some(run) if run.converged && run.plan.is_some() && self.problem.is_some() => {
                "Not landed"
            }
            run => run.as_ref().map_or("Not started", headline),
        }
    }
}

/// The outcome of a batch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct BatchRecord {
    /// Such as `batch:tasks`. Empty in a record that an earlier release wrote.
    pub id: String,
    /// Its tasks, in the order given.
    pub tasks: Vec<TaskRecord>,
    /// What all runs of these tasks have spent, earlier ones included.
    pub usage: Usage,
    /// How long it took this time.
    pub elapsed_ms: u64,
    /// Whether it was cancelled.
    pub interrupted: bool,
    /// Says which shared cap is reached, if one is.
    pub cap_reached: Option<String>,
    /// The same cap, by the name of its setting.
    pub cause: Option<Cause>,
    /// The path of its Markdown report. Empty if none was written.
    pub report: String,
    /// The branch that its tasks land on, if it is a plan.
    pub branch: Option<String>,
    /// The review of that whole branch, once every task has landed. It mends what it finds.
    pub review: Option<TaskRecord>,
    /// What its file has that no agent was given to do.
    pub left_out: Vec<LeftOut>,
    /// Whether it only read its file. Then the tasks that are not `skipped` are those that a real
    /// batch would work on.
    pub dry_run: bool,
    /// Why its report could not be written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl BatchRecord {
    /// Its tasks, and then its review.
    pub fn rows(&self) -> impl Iterator<Item = &TaskRecord> + Clone {
        self.tasks.iter().chain(&self.review)
    }

    /// How many of its tasks have landed, in a plan, or else have converged.
    pub fn tasks_done(&self) -> usize {
        let is_a_plan = self.branch.is_some();
        let is_done =
            |task: &&TaskRecord| if is_a_plan { task.landed.is_some() } else { task.converged() };
        self.tasks.iter().filter(is_done).count()
    }

    /// The exit code of `loope batch`: 0 if every task succeeded, or for a dry run.
    pub fn exit_code(&self) -> u8 {
        let has_succeeded = self.problem.is_none() && self.rows().all(TaskRecord::succeeded);
        if self.dry_run || has_succeeded {
            0
        } else if self.interrupted {
            StopReason::Interrupted.exit_code()
        } else {
            1
        }
    }

    /// The shared cap to raise, if one kept a task from succeeding.
    pub fn raise(&self) -> Option<Raise> {
        if self.exit_code() == 0 {
            return None;
        }
        Raise::cap(self.cause?, &self.usage, self.elapsed_ms)
    }

    /// Its report, for a batch called `name`.
    pub fn markdown(&self, name: &str) -> String {
        let converged = self.tasks.iter().filter(|task| task.converged());
        let mut page = format!(
            "# Batch {}\n\n{} of {} tasks converged in {}. Spend: {}.\n\n\
             | Task | Requirement | Outcome | Run | Branch | Spend |\n|---|---|---|---|---|---|\n",
            markdown_inline(name),
            converged.count(),
            self.tasks.len(),
            duration_text(Duration::from_millis(self.elapsed_ms)),
            self.usage,
        );
        page.extend(self.rows().map(table_row));
        if self.rows().any(|task| task.pull_request.is_some()) {
            page += "\n## Pull requests\n\n";
        }
        for task in self.rows() {
            if let Some(url) = &task.pull_request {
                let _ = writeln!(page, "- {}: {}", markdown_inline(&task.id), markdown_inline(url));
            }
        }
        if !self.left_out.is_empty() {
            page += "\n## Left out\n\n";
        }
        for LeftOut { title, why, .. } in &self.left_out {
            let _ = writeln!(page, "- {}: {}", markdown_inline(title), markdown_inline(why));
        }
        page
    }
}

fn table_row(task: &TaskRecord) -> String {
    let code = |text: &String| code_span(text).replace('|', "\\|");
    let run = task.run.as_ref();
    let why = task.problem.as_deref().or(run.map(|run| run.detail.as_str()));
    let landed_on = task.landed.as_ref().map(|landed| &landed.branch);
    let finished_on = task.finished.as_ref().map(|finished| &finished.branch);
    let own = run.and_then(|run| run.branch.as_ref()).or(finished_on);
    let branch = task.pushed.as_ref().or(landed_on).or(own);
    format!(
        "| {} | {} | **{}**: {} | {} | {} | {} |\n",
        markdown_inline(&task.id),
        markdown_inline(&task.title),
        task.headline(),
        markdown_inline(why.unwrap_or_default()),
        run.map(|run| code(&run.id)).unwrap_or_default(),
        branch.map(code).unwrap_or_default(),
        run.map(|run| run.usage_of_all().to_string()).unwrap_or_default(),
    )
}
