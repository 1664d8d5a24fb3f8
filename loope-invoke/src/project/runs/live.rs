//! A run as it is this instant, which its journal does not yet know.

use std::fs::File;
use std::io::{Seek, Write};

use loope_core::agent::AgentEvent;
use loope_core::git::TreeId;
use loope_core::record::{DiffStat, Record, StepRecord};
use loope_core::run::State;
use loope_core::text::{one_line, strip_colours};
use loope_store::StoreError;
use serde::Serialize;

use crate::error::Result;
use crate::project::Project;
use crate::system::now_ms;
use crate::workspace::Checkout;

/// How much of the end of a step's output is read.
pub(in crate::project) const RECENT: u64 = 64 << 10;

/// A run's net change, or a loop's.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The run, or the loop.
    pub id: String,
    /// The tree before.
    pub from: String,
    /// The tree after.
    pub to: String,
    /// Its size.
    pub stat: DiffStat,
    /// The files that differ.
    pub files: Vec<String>,
    /// The change as a unified diff, with binary files only named. It is read from its start.
    #[serde(skip)]
    pub patch: File,
}

impl Project {
    /// `record`, with what a run that is working or was cut off has done since its last entry: the
    /// time, its edits, and its step's latest `activity`. What cannot be read is left as it was.
    pub fn up_to_date(&self, mut record: Record) -> Record {
        let is_working = record.stop_reason.is_none();
        if (is_working || record.was_cut_off())
            && let Ok(mut state) = self.state(&record.id)
            && !state.stopped
        {
            if is_working {
                state.work_until(now_ms());
                record = self.working_record(&state, record);
            }
            let tree = self.tree_now(&state);
            let stat = tree.and_then(|tree| self.repo.git().stat(&state.start.base.tree, &tree));
            record.stat = stat.unwrap_or(record.stat);
        }
        record.activity = record.activity.take().or_else(|| self.last_activity(&record));
        record
    }

    /// The record of `state`, in place of the `listed` one, whose id and lack of steps it keeps.
    fn working_record(&self, state: &State, listed: Record) -> Record {
        let mut record = state.record();
        record.id = listed.id;
        record.set = listed.set;
        record.candidates = listed.candidates;
        record.activity = self.last_activity(&record);
        if listed.steps.is_empty() {
            record.steps.clear();
        }
        record
    }

    fn last_activity(&self, record: &Record) -> Option<String> {
        self.activity(&record.id, record.unfinished_step()?).ok()?.pop()
    }

    /// The last things that a step of the run `id` did or printed, a line for each.
    pub fn activity(&self, id: &str, step: &StepRecord) -> Result<Vec<String>> {
        let name = if step.command.is_some() { "output.log" } else { "events.jsonl" };
        let end = self.folder(id)?.dir.read_on(&format!("{}/{name}", step.dir), &mut 0, RECENT)?;
        let read = |line: &str| match step.command {
            Some(_) => Some(one_line(&strip_colours(line), 200)).filter(|line| !line.is_empty()),
            None => serde_json::from_str::<AgentEvent>(line).ok()?.activity(),
        };
        Ok(self.mask(&String::from_utf8_lossy(&end)).lines().filter_map(read).collect())
    }

    /// From the run's base to its result, or to its workspace as that is now.
    pub fn diff(&self, id: &str) -> Result<Diff> {
        let state = self.state(id)?;
        self.repo.adopt_private_run(&state.start.key)?;
        match self.edited_change(&state)? {
            Some((base, top)) => self.diff_between(id, &base.tree, &top.tree),
            None => self.diff_between(id, &state.start.base.tree, &self.tree_now(&state)?),
        }
    }

    /// What the implementer has edited so far in a turn that has not ended, and that turn's step.
    pub fn unfinished_turn(&self, id: &str) -> Result<Option<(u32, Diff)>> {
        let state = self.state(id)?;
        let Some(turn) = state.unfinished_turn() else { return Ok(None) };
        let diff = self.diff_between(id, &turn.plan.tree, &self.tree_now(&state)?)?;
        Ok(Some((turn.plan.id, diff)))
    }

    /// The command with which the user's git pages a diff, if it does.
    pub fn pager(&self) -> Result<Option<String>> {
        let git = self.repo.git_for_settings();
        let own = git.setting(&["--type=bool-or-str", "pager.diff"])?;
        let pager = match own.as_deref() {
            Some("false") => None,
            Some(command) if command != "true" && self.repo.env.var("GIT_PAGER").is_none() => own,
            _ => git.run(&["var", "GIT_PAGER"]).optional()?,
        };
        Ok(pager.filter(|pager| !["", "cat"].contains(&pager.as_str())))
    }

    /// Whether the user's git colours a diff that goes to a terminal, or to something else.
    pub fn colours_diffs(&self, to_terminal: bool) -> Result<bool> {
        let question = ["--get-colorbool", "color.diff", &to_terminal.to_string()];
        Ok(self.repo.git_for_settings().setting(&question)?.is_some_and(|it| it == "true"))
    }

    /// The run's tree, with the edits of a turn that has not ended.
    fn tree_now(&self, state: &State) -> Result<TreeId> {
        let unsaved = if state.unfinished_turn().is_none() {
            None
        } else if state.settings().in_place {
            Some(Checkout::to_read(&self.repo)?.files.tree().clone())
        } else {
            self.pool()?.look_at_turn(&state.start.key)?
        };
        Ok(unsaved.unwrap_or_else(|| TreeId::new(state.record().tree)))
    }

    pub(in crate::project) fn diff_between(
        &self,
        id: &str,
        from: &TreeId,
        to: &TreeId,
    ) -> Result<Diff> {
        let git = self.repo.git();
        let failed = |error| StoreError::io(std::env::temp_dir(), error);
        let mut patch = tempfile::tempfile().map_err(failed)?;
        git.readable_diff(from, to, 3)
            .stream(&mut |bytes| patch.write_all(bytes).map(|()| true))?;
        patch.rewind().map_err(failed)?;
        let stat = git.stat(from, to)?;
        let files = git.changed_paths(from, to)?;
        Ok(Diff { id: id.into(), from: from.to_string(), to: to.to_string(), stat, files, patch })
    }
}
