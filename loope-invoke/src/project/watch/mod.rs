//! Following a run, batch or loop that another process works on, through the files that it writes.

mod follower;

use std::collections::BTreeMap;
use std::time::Duration;

use loope_core::Progress;
use loope_core::batch::machine::News;
use loope_core::batch::{BatchError, BatchRecord};
use loope_core::loops::{LoopRecord, LoopStatus};
use loope_core::naming::RunOrLoop;
use loope_core::project::watching::{Followed, Watchable, Watchables};
use loope_core::record::{Purpose, Record};
use serde::Serialize;

use self::follower::Follower;
use super::open::Project;
use crate::error::Result;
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
        let Some(name) = name else { return self.watch_what_works(controls) };
        if let Some(batch) = self.find_batch(name)? {
            return self.watch_batch(&batch, controls);
        }
        match self.find_run_or_loop(name)? {
            RunOrLoop::Loop(name) => self.watch_loop(&name, controls),
            RunOrLoop::Run(id) => self.watch_run(&id, controls),
        }
    }

    fn watch_what_works(&self, controls: &Controls) -> Result<Option<Watched>> {
        let run = self.find_run_for(None, Purpose::Steer);
        match self.watchables(run.as_deref().ok())?.working() {
            Followed::Run => self.watch_run(&run?, controls),
            Followed::Batch(name) => self.watch_batch(name, controls),
            Followed::Loop(name) => self.watch_loop(name, controls),
        }
    }

    fn watchables(&self, run: Option<&str>) -> Result<Watchables> {
        let mut all = Watchables::default();
        if let Some(id) = run {
            let is_live = self.folder(id).is_ok_and(|folder| folder.is_live())
                || self.record_of_the_whole(id).is_ok_and(|whole| whole.stop_reason.is_none());
            all.run = Some(Watchable { name: id.into(), is_live });
        }
        if let Some(batches) = self.repo.store.find_batches()? {
            for name in batches.names()? {
                all.batches.push(Watchable { is_live: batches.is_live(&name), name });
            }
        }
        for name in self.loops()? {
            all.loops.push(Watchable { is_live: self.is_loop_live(&name), name });
        }
        Ok(all)
    }

    fn is_loop_live(&self, name: &str) -> bool {
        matches!(self.repo.store.find_loop(name), Ok(Some(folder)) if folder.is_live())
    }

    fn watch_run(&self, id: &str, controls: &Controls) -> Result<Option<Watched>> {
        if let Ok(record) = self.record(id)
            && record.set.is_some()
        {
            return self.watch_set(&record, controls);
        }
        let mut follower = Follower::of(self.folder(id)?);
        controls.tell(&Progress::started(id));
        while follower.catch_up(&|progress| controls.tell(&progress))? {
            if controls.cancel.wait(PAUSE) {
                return Ok(None);
            }
        }
        Ok(Some(Watched::Run(Box::new(self.up_to_date(self.record(id)?)))))
    }

    /// Follows all candidates of the set that `run` is in, and those that are yet to start.
    fn watch_set(&self, run: &Record, controls: &Controls) -> Result<Option<Watched>> {
        let mut followers: Vec<(String, Follower)> = Vec::new();
        while let Some(stored) = self.set_of(run)? {
            let is_live = stored.set.is_live();
            for member in stored.set.members() {
                if followers.iter().all(|(id, _)| *id != member.id) {
                    followers.push((member.id.clone(), Follower::of(self.folder(&member.id)?)));
                    controls
                        .tell(&Progress::of_candidate(&member.id, Progress::started(&member.id)));
                }
                for (_, follower) in followers.iter_mut().filter(|(id, _)| *id == member.id) {
                    follower.catch_up(&|progress| controls.tell(&progress))?;
                }
            }
            if !is_live {
                break;
            }
            if controls.cancel.wait(PAUSE) {
                return Ok(None);
            }
        }
        Ok(Some(Watched::Run(Box::new(self.up_to_date(self.record_of_the_whole(&run.id)?)))))
    }

    fn watch_batch(&self, name: &str, controls: &Controls) -> Result<Option<Watched>> {
        let missing = || BatchError::NoSuchBatch { name: name.into() };
        let batches = self.repo.store.find_batches()?.ok_or_else(missing)?;
        let mut offset = 0;
        let mut followers = BTreeMap::new();
        loop {
            // The lock first, so that a batch which ends meanwhile is not taken for dead.
            let is_live = batches.is_live(name);
            for news in News::read(&batches.read_news(name, &mut offset)?) {
                match news {
                    News::Queued(tasks) => controls.tell(&Progress::Queued(tasks)),
                    News::Began { task, run } => {
                        controls.tell(&Progress::of_task(&task, Progress::started(&run)));
                        if let Some(folder) = self.repo.store.run(&run)? {
                            followers.entry((task, run)).or_insert_with(|| Follower::of(folder));
                        }
                    }
                    News::Finished(task) => {
                        followers.retain(|(own, _), _| *own != task.id);
                        controls.tell(&Progress::TaskFinished(task));
                    }
                    News::Ended(record) => return Ok(Some(Watched::Batch(record))),
                }
            }
            for ((task, _), follower) in &mut followers {
                follower.catch_up(&|progress| controls.tell(&Progress::of_task(task, progress)))?;
            }
            if !is_live {
                return Err(BatchError::Died { name: name.into() }.into());
            }
            if controls.cancel.wait(PAUSE) {
                return Ok(None);
            }
        }
    }

    fn watch_loop(&self, name: &str, controls: &Controls) -> Result<Option<Watched>> {
        let found = self.find_loop(name)?;
        let mut last_shown = 0;
        controls.tell(&Progress::started(format!("loop {name}")));
        loop {
            match found.status() {
                Ok(record) => {
                    for tick in record.history.iter().filter(|tick| tick.tick > last_shown) {
                        controls.tell(&Progress::Ticked(tick.clone()));
                    }
                    last_shown = record.iteration_count;
                    if record.status != LoopStatus::Running {
                        return Ok(Some(Watched::Loop(Box::new(record))));
                    }
                }
                // The user may be halfway through editing `loop.json`. The runner reads that only
                // at its next tick, so the watcher does not give up before the runner does.
                Err(_) if self.is_loop_live(name) => {}
                Err(error) => return Err(error),
            }
            if controls.cancel.wait(5 * PAUSE) {
                return Ok(None);
            }
        }
    }
}
