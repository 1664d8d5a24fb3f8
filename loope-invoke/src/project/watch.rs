//! Following a run, batch or loop that another process works on, through the files that it writes.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use loope_core::Progress;
use loope_core::batch::BatchRecord;
use loope_core::loops::{LoopRecord, LoopStatus};
use loope_core::record::{Purpose, Record};
use loope_core::run::{State, files_of};
use loope_store::dir::Dir;
use loope_store::journal;
use loope_store::lock::Lock;
use loope_store::runs::RunFolder;
use loope_store::steps::StepFiles;
use serde::Serialize;

use super::batch::name_for;
use super::batch::news::{BATCHES, News};
use super::open::Project;
use super::runs::RECENT;
use crate::error::{Error, Result};
use crate::session::Controls;

const PAUSE: Duration = Duration::from_millis(100);

/// How what was watched has ended.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Watched {
    /// A run.
    Run(Box<Record>),
    /// A batch.
    Batch(Box<BatchRecord>),
    /// A loop.
    Loop(Box<LoopRecord>),
}

impl Project {
    /// Tells `controls` what a run, batch or loop does until that ends. With no `name` it is a batch,
    /// run or loop that is working, else the latest run. A cancel ends only the watching, with `None`.
    pub fn watch(&self, name: Option<&str>, controls: &Controls) -> Result<Option<Watched>> {
        let batches = self.repo.store.find(BATCHES)?;
        let run = self.find_run_for(name, Purpose::Steer);
        if let Some(batches) = batches.filter(|_| name.is_none() || run.is_err()) {
            let names = self.batches()?;
            let mut names = names.iter().map(String::as_str);
            let is_meant = |batch: &&str| match name {
                Some(name) => *batch == name || *batch == name_for(Path::new(name)),
                None => Lock::is_held(&batches, &News::lock(batch)),
            };
            if let Some(batch) = names.find(is_meant) {
                return self.watch_batch(&batches, batch, controls);
            }
        }
        let is_working = run.as_ref().is_ok_and(|id| self.folder(id).is_ok_and(|it| it.is_live()));
        let is_meant = |it: &String| match name {
            Some(name) => it == name,
            None => {
                !is_working
                    && self
                        .repo
                        .store
                        .find_loop(it)
                        .is_ok_and(|it| it.is_some_and(|it| it.is_live()))
            }
        };
        match self.loops()?.into_iter().find(is_meant) {
            Some(name) => self.watch_loop(&name, controls),
            None => self.watch_run(&run?, controls),
        }
    }

    fn watch_run(&self, id: &str, controls: &Controls) -> Result<Option<Watched>> {
        let mut follower = Follower::of(self.folder(id)?);
        controls.tell(&Progress::started(id));
        while follower.catch_up(&|progress| controls.tell(&progress))? {
            if controls.cancel.wait(PAUSE) {
                return Ok(None);
            }
        }
        Ok(Some(Watched::Run(Box::new(self.up_to_date(self.record(id)?)))))
    }

    fn watch_batch(
        &self,
        batches: &Dir,
        name: &str,
        controls: &Controls,
    ) -> Result<Option<Watched>> {
        let (mut offset, mut followers) = (0, BTreeMap::new());
        loop {
            let is_live = Lock::is_held(batches, &News::lock(name));
            let lines = batches.read_on(&News::file(name), &mut offset, u64::MAX)?;
            for news in lines.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice) {
                match news {
                    News::Queued(tasks) => controls.tell(&Progress::Queued(tasks)),
                    News::Began { task, run } => {
                        controls.tell(&Progress::of_task(&task, Progress::started(&run)));
                        followers.extend(
                            self.repo.store.run(&run)?.map(|run| (task, Follower::of(run))),
                        );
                    }
                    News::Finished(task) => {
                        followers.remove(&task.id);
                        controls.tell(&Progress::TaskFinished(task));
                    }
                    News::Ended(record) => return Ok(Some(Watched::Batch(record))),
                }
            }
            for (task, follower) in &mut followers {
                follower.catch_up(&|progress| controls.tell(&Progress::of_task(task, progress)))?;
            }
            if !is_live {
                return Err(Error::refused(
                    format!("the batch {name} stopped before its end"),
                    "run it again to go on",
                ));
            } else if controls.cancel.wait(PAUSE) {
                return Ok(None);
            }
        }
    }

    fn watch_loop(&self, name: &str, controls: &Controls) -> Result<Option<Watched>> {
        let (found, mut shown) = (self.find_loop(name)?, 0);
        controls.tell(&Progress::started(format!("loop {name}")));
        loop {
            // Its definition may be half edited, which the runner minds only at its next tick.
            match found.status() {
                Err(_) if self.repo.store.find_loop(name)?.is_some_and(|it| it.is_live()) => {}
                status => {
                    let record = status?;
                    let new = record.history.iter().filter(|tick| tick.tick > shown);
                    new.for_each(|tick| controls.tell(&Progress::Ticked(tick.clone())));
                    shown = record.iteration_count;
                    if record.status != LoopStatus::Running {
                        return Ok(Some(Watched::Loop(Box::new(record))));
                    }
                }
            }
            if controls.cancel.wait(5 * PAUSE) {
                return Ok(None);
            }
        }
    }
}

/// How far a run's journal, and the events of its steps, have been read.
struct Follower {
    folder: RunFolder,
    state: State,
    length: u64,
    /// By step and attempt.
    offsets: BTreeMap<(u32, usize), u64>,
}

impl Follower {
    fn of(folder: RunFolder) -> Self {
        Self { folder, state: State::default(), length: 0, offsets: BTreeMap::new() }
    }

    /// Tells what is new. False once there will be no more.
    fn catch_up(&mut self, tell: &dyn Fn(Progress)) -> Result<bool> {
        let Self { folder, state, length, offsets } = self;
        let is_live = folder.is_live();
        *length = journal::read_on(&folder.dir, state, *length, |state, event| {
            state.progress(event).into_iter().for_each(tell);
        })?;
        for step in state.steps.iter().filter(|step| step.is_in_flight()) {
            let (id, attempt) = (step.plan.id, step.attempts.len());
            let Some(files) = StepFiles::of_attempt(&folder.dir, &files_of(step), attempt)? else {
                continue;
            };
            let lines = files.dir.read_on(
                "events.jsonl",
                offsets.entry((id, attempt)).or_default(),
                RECENT,
            )?;
            let events = lines.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice);
            events.for_each(|event| tell(Progress::agent(id, event)));
        }
        Ok(is_live)
    }
}
