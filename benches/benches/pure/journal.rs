//! Replaying the journal of a run whose check fails on every turn.

use loope_benches::{Result, Size, ensure, sample};
use loope_core::Role;
use loope_core::git::TreeId;
use loope_core::record::StepStatus;
use loope_core::run::{Draft, Entry, Event, Start};
use loope_core::step::{CheckResult, Outcome, Report, StepPlan};
use loope_store::dir::Dir;
use loope_store::journal::{self, Writer};

pub(crate) fn replay(size: &Size) -> Result {
    let iterations: u32 = size.of(100).try_into()?;
    let draft = Draft { requirement: "Fix it".into(), ..Draft::default() };
    let start = Start::run(draft, Default::default());
    let mut events = vec![Event::Started(Box::new(start))];
    events.extend((1..=2 * iterations).flat_map(step));

    let temp = tempfile::tempdir()?;
    let (dir, entries) = (Dir::open(temp.path())?, events.len());
    let mut writer = Writer::open(&dir, 0)?;
    (0..).zip(events).try_for_each(|(at_ms, event)| writer.append(&Entry { at_ms, event }))?;
    let ms = sample(|| {
        let (state, _) = journal::replay(&dir)?.ok_or("the journal is empty")?;
        ensure(state.record().iterations == iterations, "iterations were lost")
    })?;
    size.report(&format!("{entries} entries of {iterations} iterations"), ms, "ms", None);
    Ok(())
}

/// Odd steps are turns that leave a new tree, and even ones are the check.
fn step(id: u32) -> [Event; 4] {
    let (iteration, is_turn) = (id.div_ceil(2), id % 2 == 1);
    let tree = TreeId::new(format!("{iteration:040x}"));
    let (role, status, report) = if is_turn {
        let answered = Report::new(Outcome::Answered(Box::default()));
        (Role::Implementer, StepStatus::Done, Report { tree: Some(tree.clone()), ..answered })
    } else {
        let excerpt = "a test failed, and this line says why\n".repeat(50);
        let failed = Outcome::Checked(CheckResult { excerpt, ..CheckResult::default() });
        (Role::Check, StepStatus::Failed, Report::new(failed))
    };
    let (folder, check) = (format!("{id:02}-{role}"), (!is_turn).then_some(0));
    let plan = StepPlan { id, role, agent: None, folder, iteration, tree, stage: None, check };
    let (reason, raised, rulings) = Default::default();
    [
        Event::Planned { steps: vec![plan] },
        Event::AttemptStarted { step: id, agent: None },
        Event::AttemptEnded { step: id, report: Box::new(report) },
        Event::StepEnded { step: id, status, reason, raised, rulings },
    ]
}
