//! Replaying a journal that the run machine itself wrote.

use loope_benches::{Result, Size, ensure, sample};
use loope_core::gates::Gate;
use loope_core::run::{
    self, Baseline, CheckResult, Delivery, Entry, Event, FORMAT, Host, Journal, Now, Outcome,
    Prepared, Report, Start, State,
};
use loope_core::settings::Settings;
use loope_store::dir::Dir;
use loope_store::journal;

pub(crate) fn replay(size: &Size) -> Result {
    let iterations = size.of(100).try_into()?;
    let mut settings = Settings::default();
    (settings.max_iters, settings.checks) = (iterations, vec!["make test".into()]);
    let start =
        Start { format: FORMAT, requirement: "Fix it".into(), settings, ..Start::default() };
    let (mut state, mut lines) = (State::default(), Lines::default());
    run::record(&mut state, &mut lines, Event::Started(Box::new(start)))?;
    run::drive(&mut state, &mut NeverRight, &mut lines)?;

    let temp = tempfile::tempdir()?;
    let dir = Dir::open(temp.path())?;
    dir.write(journal::NAME, lines.0.concat())?;
    let ms = sample(|| {
        let (state, _) = journal::replay(&dir)?.ok_or("the journal is empty")?;
        ensure(state.record().iterations == iterations, "iterations were lost")
    })?;
    size.report(&format!("{} entries of {iterations} iterations", lines.0.len()), ms, "ms", None);
    Ok(())
}

#[derive(Default)]
struct Lines(Vec<String>);

impl Journal for Lines {
    type Error = Box<dyn std::error::Error>;

    fn append(&mut self, event: Event) -> Result<Entry> {
        let entry = Entry { at_ms: self.0.len() as u64, event };
        self.0.push(serde_json::to_string(&entry)? + "\n");
        Ok(entry)
    }

    fn folded(&mut self, _: &Entry, _: &State) {}

    fn commit(&mut self, _: &State) -> Result {
        Ok(())
    }
}

/// Every turn leaves a new tree, and the check fails on each.
struct NeverRight;

impl Host for NeverRight {
    type Error = Box<dyn std::error::Error>;

    fn now(&mut self, _: &State) -> Now {
        Now::default()
    }

    fn prepare(&mut self, _: &State) -> Result<Option<Prepared>> {
        Ok(Some(Prepared::default()))
    }

    fn baseline(&mut self, _: &State) -> Result<Option<Baseline>> {
        Ok(Some(Baseline::default()))
    }

    fn attempt(
        &mut self,
        state: &State,
        steps: &[u32],
        ended: &mut dyn FnMut(u32, Report) -> Result,
    ) -> Result {
        steps.iter().try_for_each(|&id| {
            let report = if state.step(id).is_some_and(|step| step.plan.role.writes()) {
                let answered = Report::new(Outcome::Answered(Box::default()));
                Report { tree: Some(format!("{id:040x}")), ..answered }
            } else {
                let excerpt = "a test failed, and this line says why\n".repeat(50);
                Report::new(Outcome::Checked(CheckResult { excerpt, ..CheckResult::default() }))
            };
            ended(id, report)
        })
    }

    fn recover(&mut self, _: &State, _: u32) -> Result<Report> {
        Err("no attempt is ever cut off".into())
    }

    fn wait(&mut self, _: u64, _: &str) {}

    fn gate(&mut self, _: &State) -> Result<Option<Gate>> {
        Err("no tree ever passes its check".into())
    }

    fn deliver(&mut self, _: &State, tree: &str) -> Result<Delivery> {
        Ok(Delivery { tree: tree.into(), ..Delivery::default() })
    }

    fn learn(&mut self, _: &State) -> Vec<String> {
        Vec::new()
    }
}
