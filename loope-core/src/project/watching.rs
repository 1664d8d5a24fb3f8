//! What `watch` follows when it is given no name.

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
    /// The latest run that works, or else the latest.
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
}
