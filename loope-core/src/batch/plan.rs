//! Tasks that end on one branch. The branch itself shows which have landed.

use std::collections::{HashMap, HashSet};

use crate::git::CommitId;
use crate::naming::stable_hash;
use crate::project::Refusal;
use crate::record::InPlan;
use crate::record::batch::{LeftOut, TaskRecord};
use crate::record::report::title;
use crate::settings::SettingsError;
use crate::tasks::{Task, TaskFile};
use crate::text::head;

const MOST_SUMMARIES: usize = 16;
const LONGEST_SUMMARY: usize = 2 * 1024;
const LONGEST_PLAN: usize = 96 * 1024;
const MOST_LEFT_OUT: usize = 100;
const REVIEW: &str = "whole-plan";

#[derive(Clone, Debug)]
pub struct Plan {
    pub branch: String,
    /// Opens each of its marks. Other plans may have the same file name and the same steps.
    key: String,
}

/// The commits on a plan's branch, newest first.
#[derive(Clone, Debug, Default)]
pub struct History(Vec<Made>);

/// A commit, and the task that made it. For another commit, those are empty.
#[derive(Clone, Debug)]
struct Made {
    commit: CommitId,
    task: String,
    mark: String,
}

impl History {
    /// Each line has a commit's id, and then its task trailer's value.
    pub fn read(lines: &str) -> Self {
        let made = |line: &str| {
            let (id, trailer) = line.split_once(' ').unwrap_or((line, ""));
            let (task, mark) = trailer.trim_end_matches(')').rsplit_once(" (").unwrap_or_default();
            Made { commit: CommitId::new(id), task: task.into(), mark: mark.into() }
        };
        Self(lines.lines().map(made).collect())
    }

    pub fn by_mark(&self) -> HashMap<&str, &CommitId> {
        self.0.iter().map(|made| (&*made.mark, &made.commit)).collect()
    }

    /// The ids of the tasks that it has, of whichever plan.
    pub fn tasks(&self) -> HashSet<&str> {
        self.0.iter().map(|made| &*made.task).filter(|task| !task.is_empty()).collect()
    }
}

impl Plan {
    pub fn new(branch: String, name: &str, file: &TaskFile) -> Self {
        let key = stable_hash(format!("{name}\n{}", file.title).as_bytes());
        Self { branch, key: format!("{:08x}", key as u32) }
    }

    fn with(&self, mark: &str) -> InPlan {
        InPlan { branch: self.branch.clone(), mark: format!("{}-{mark}", self.key) }
    }

    /// A task that was edited is another task, but not one whose steps were ticked.
    pub fn place_of(&self, task: &Task) -> Result<InPlan, SettingsError> {
        if task.settings.get("base").is_some() {
            let problem = "a task of a plan starts from the plan's branch, so it takes no `base`";
            return Err(SettingsError::new(&task.place, problem));
        }
        let text = task.requirement.replace("[x]", "[ ]").replace("[X]", "[ ]");
        Ok(self.with(&format!("{:016x}", stable_hash(format!("{}\n{text}", task.id).as_bytes()))))
    }

    /// The commit that the plan's work starts from, if any of `marks` has landed. Earlier versions
    /// of its tasks are part of that work.
    pub fn base<'a>(&self, history: &'a History, marks: &HashSet<&str>) -> Option<&'a CommitId> {
        let oldest = history.0.iter().rposition(|made| marks.contains(&*made.mark))?;
        let mut below = history.0[oldest..].iter();
        below.find(|made| !made.mark.starts_with(&self.key)).map(|made| &made.commit)
    }

    /// The commits in `history` that its tasks made.
    pub fn own<'a>(&'a self, history: &'a History) -> impl Iterator<Item = &'a CommitId> {
        history.0.iter().filter(|made| made.mark.starts_with(&self.key)).map(|made| &made.commit)
    }

    /// Refuses to build unasked on a branch that has `unmerged` tasks, all of them another plan's.
    pub fn refuse_anothers(&self, unmerged: &History) -> Result<(), Refusal> {
        if unmerged.tasks().is_empty() || self.own(unmerged).next().is_some() {
            return Ok(());
        }
        let branch = &self.branch;
        Err(Refusal::new(
            format!("{branch} has the tasks of another plan, or of this one under another title"),
            format!(
                "name a new branch with --into, or build on that work with `--into {branch}`; if only the title has changed, change it back"
            ),
        ))
    }

    /// A branch is reviewed once as it stands. To land what that review mended asks for no other.
    pub fn place_of_review(&self, history: &History) -> InPlan {
        let any = self.with(REVIEW);
        match history.0.first() {
            Some(Made { mark, .. }) if mark.starts_with(&any.mark) => {
                InPlan { mark: mark.clone(), ..any }
            }
            Some(Made { commit: tip, .. }) => self.with(&format!("{REVIEW}-{:.12}", &**tip)),
            None => any,
        }
    }
}

/// What the run of `task` is told beside its requirement, once the `earlier` tasks have landed.
pub fn briefing(task: &Task, earlier: &[&TaskRecord]) -> String {
    let mut text = task.context.to_string();
    for TaskRecord { id, title, run, .. } in earlier.iter().rev().take(MOST_SUMMARIES).rev() {
        text += &format!("\n\nThe task {id} is done, and its work is in the folder: {title}");
        let summary = run.iter().filter_map(|run| run.summary.as_ref());
        text.extend(
            summary.map(|it| format!("\nIts implementer said: {}", head(it, LONGEST_SUMMARY))),
        );
    }
    text.trim().into()
}

/// The task of holding the whole branch to the whole plan, which has these `tasks`.
pub fn review_of(name: &str, file: &TaskFile, tasks: &[&Task]) -> Task {
    let has_a_title = !file.goal.is_empty() && !file.title.is_empty();
    let opening = if has_a_title { title(&file.goal) } else { format!("The plan {name}") };
    let mut text = format!("{opening}\n\n{}\n", file.goal);
    let room = LONGEST_PLAN / tasks.len().max(1);
    for Task { id, requirement, .. } in tasks {
        text += &format!("\n## Task {id}: {}\n", head(requirement, room));
    }
    for LeftOut { title, why, .. } in
        file.left_out.iter().filter(|it| !it.is_done()).take(MOST_LEFT_OUT)
    {
        text += &format!("\nNot asked of this work ({why}): {title}");
    }
    Task { id: REVIEW.into(), requirement: text, place: name.into(), ..Task::default() }
}
