//! Reading what another process adds to a run's files.

use std::collections::BTreeMap;

use loope_core::Progress;
use loope_core::run::{Event, State, files_of};
use loope_store::journal;
use loope_store::runs::RunFolder;
use loope_store::steps::StepFiles;

use crate::error::Result;
use crate::project::runs::RECENT;

/// How far a run's journal, and the events of its steps, have been read.
pub(super) struct Follower {
    folder: RunFolder,
    state: State,
    length: u64,
    /// By step and attempt.
    offsets: BTreeMap<(u32, usize), u64>,
}

impl Follower {
    pub(super) fn of(folder: RunFolder) -> Self {
        Self { folder, state: State::default(), length: 0, offsets: BTreeMap::new() }
    }

    /// Tells what is new. False once there will be no more.
    pub(super) fn catch_up(&mut self, tell: &dyn Fn(Progress)) -> Result<bool> {
        let Self { folder, state, length, offsets } = self;
        let is_live = folder.is_live();
        *length = journal::read_on(&folder.dir, state, *length, |state, event| {
            let is_its_own = !matches!(event, Event::Comparing(_));
            for progress in state.progress(event) {
                tell(if is_its_own { as_told_by(state, progress) } else { progress });
            }
        })?;
        for step in state.steps.iter().filter(|step| step.is_in_flight()) {
            let id = step.plan.id;
            let attempt = step.attempts.len();
            let Some(files) = StepFiles::of_attempt(&folder.dir, &files_of(step), attempt)? else {
                continue;
            };
            let offset = offsets.entry((id, attempt)).or_default();
            let lines = files.dir.read_on("events.jsonl", offset, RECENT)?;
            let events = lines.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice);
            events.for_each(|event| tell(as_told_by(state, Progress::agent(id, event))));
        }
        Ok(is_live)
    }
}

/// As the process that works on the run tells it.
fn as_told_by(run: &State, progress: Progress) -> Progress {
    if run.start.candidate.is_some() {
        Progress::of_candidate(&run.start.id, progress)
    } else {
        progress
    }
}
