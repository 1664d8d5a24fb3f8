//! Reading what another process adds to a run's files.

use std::collections::BTreeMap;

use loope_core::Progress;
use loope_core::run::{State, files_of};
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
            state.progress(event).into_iter().for_each(tell);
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
            events.for_each(|event| tell(Progress::agent(id, event)));
        }
        Ok(is_live)
    }
}
