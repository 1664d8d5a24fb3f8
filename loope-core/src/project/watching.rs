//! What `watch` follows. Runs, batches and loops share one argument, which may also be left out.

/// A batch or a loop.
#[derive(Clone, Debug)]
pub struct Watchable {
    pub name: String,
    /// Whether a process is working on it.
    pub is_live: bool,
}

/// What the project has to watch.
#[derive(Clone, Debug, Default)]
pub struct Watchables {
    /// The run that the argument names, or without one the latest that works, or else the latest.
    pub run: Option<Watchable>,
    pub batches: Vec<Watchable>,
    pub loops: Vec<Watchable>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Followed<'a> {
    Run,
    Batch(&'a str),
    Loop(&'a str),
}

impl Watchables {
    /// What a `name` means that is no loop's. Read as a task file, it is the batch `batch_of_file`.
    pub fn named(&self, name: &str, batch_of_file: &str) -> Followed<'_> {
        let batch = |name: &str| self.batches.iter().find(|batch| batch.name == name);
        if self.run.is_none()
            && let Some(batch) = batch(name).or(batch(batch_of_file))
        {
            return Followed::Batch(&batch.name);
        }
        Followed::Run
    }

    /// What is working. A batch comes before a run, since that run is likely one of its tasks.
    pub fn working(&self) -> Followed<'_> {
        if let Some(batch) = self.batches.iter().find(|batch| batch.is_live) {
            return Followed::Batch(&batch.name);
        }
        if self.run.as_ref().is_some_and(|run| run.is_live) {
            return Followed::Run;
        }
        let live_loop = self.loops.iter().find(|it| it.is_live);
        live_loop.map_or(Followed::Run, |it| Followed::Loop(&it.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn called(name: &str, is_live: bool) -> Watchable {
        Watchable { name: name.into(), is_live }
    }

    #[test]
    fn without_a_name_it_is_a_working_batch_then_run_then_loop_and_else_the_latest_run() {
        let mut all = Watchables {
            run: Some(called("0001", true)),
            batches: vec![called("old", false), called("tasks", true)],
            loops: vec![called("tidy", true)],
        };
        assert_eq!(all.working(), Followed::Batch("tasks"));
        all.batches.pop();
        assert_eq!(all.working(), Followed::Run);
        all.run = Some(called("0001", false));
        assert_eq!(all.working(), Followed::Loop("tidy"));
        all.loops = vec![called("tidy", false)];
        assert_eq!(all.working(), Followed::Run);
    }

    #[test]
    fn a_name_is_a_batchs_only_if_it_is_no_runs() {
        let mut all = Watchables {
            run: None,
            batches: vec![called("1", false), called("tasks-login", false)],
            loops: vec![called("tidy", false)],
        };
        assert_eq!(all.named("login/tasks.md", "tasks-login"), Followed::Batch("tasks-login"));
        assert_eq!(all.named("1", "1"), Followed::Batch("1"));
        all.run = Some(called("0001", false));
        assert_eq!(all.named("1", "1"), Followed::Run);
    }
}
