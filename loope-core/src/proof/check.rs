//! A check of the work: what its tests did is held against the base, and each doubt is tried again.

use super::flakes::edited;
use super::rewrites::Rewrites;
use super::trial::{Bench, Cut, Done, Tried, judge, pace, unless_interrupted};
use crate::git::TreeId;
use crate::host::{Host, Listen};
use crate::step::{self, CheckResult, Command, Excuse, Order, Outcome, Report, Scope, Written};
use crate::suite::{Names, Pace, Status, Watch, compare};

/// An attempt at check number `index`. The report has a tree if the work has changed by it.
pub(super) fn check<H: Host>(
    host: &mut H,
    scope: Scope,
    order: &Order,
    index: usize,
) -> Result<Report, H::Error> {
    let Scope { settings, tree, .. } = scope;
    let line = settings.checks.get(index).map_or("false", String::as_str);
    let command = Command { settings, line, tree, files: &order.files };
    let on_base = Command { tree: order.changed_from, files: &order.files.of("base"), ..command };
    let mut bench = Bench::new(host);
    let checked = Check { scope, order, index, command, on_base }.run(&mut bench);
    let (outcome, tree) = match unless_interrupted(checked)? {
        Some((result, tree)) => (Outcome::Checked(result), tree),
        None => (Outcome::Failed(step::interrupted()), None),
    };
    let Written { notes, strays } = bench.written;
    Ok(Report { tree, notes, strays, ..Report::new(outcome) })
}

struct Check<'a> {
    scope: Scope<'a>,
    order: &'a Order<'a>,
    index: usize,
    command: Command<'a>,
    on_base: Command<'a>,
}

impl Check<'_> {
    fn run<H: Host>(&self, bench: &mut Bench<H>) -> Done<(CheckResult, Option<TreeId>), H> {
        let Self { scope, order, index, command, on_base } = *self;
        let mut base = bench.base(on_base)?;
        let rewrites = Rewrites::new(scope, index, base.as_ref().map(|base| &base.result));
        let watch = pace(base.as_ref(), Pace::AsIs);
        let may_join = &|path: &str| rewrites.may_join(path);
        let mut ran = command.run_and_keep(bench.host, Listen::Tests(&watch), may_join)?;
        bench.written.notes.append(&mut ran.notes);
        let mut undone = std::mem::take(&mut ran.undone);
        let tried = judge(ran, base.as_ref()).ok_or(Cut::Interrupted);
        let work = tried
            .and_then(|tried| Ok((tried, rewrites.join(bench, (command, on_base), &mut undone)?)));
        let place = step::place_for(bench.host, command.tree);
        bench.written.add(Written::by(&command.who(), place, undone.paths));
        let (mut tried, work) = work?;

        if let Some(work) = &work {
            bench.host.pin(&order.pin, work)?;
        } else {
            if let Some(base) = &mut base {
                tried = self.against_the_base(bench, tried, base)?;
            }
            if order.is_last_word {
                tried = bench.retry_plain(command, tried, base.as_ref())?;
            }
            if order.may_become_base && tried.result.is_no_worse() {
                bench.store(command, &tried)?;
            }
        }
        bench.host.write(&order.files, "result.md", &tried.result.transcript())?;
        Ok((tried.result, work))
    }

    /// Makes sure of the base where the result rests on it, and tries what may be flaky again.
    fn against_the_base<H: Host>(
        &self,
        bench: &mut Bench<H>,
        mut tried: Tried,
        base: &mut Tried,
    ) -> Done<Tried, H> {
        let mut is_confirmed = true;
        if self.has_doubts_of(bench, &tried, base)? {
            is_confirmed = bench.renew(self.on_base, base)?;
            if is_confirmed {
                drop(tried);
                let command = Command { files: &self.command.files.of("anew"), ..self.command };
                tried = bench.run(command, &pace(Some(base), Pace::AsIs), Some(base))?;
            }
        }
        if let Some(tests) = tried.result.tests.as_ref().filter(|it| !it.broken.is_empty()) {
            let trees = (self.on_base.tree, self.command.tree);
            let edited = edited(bench.host, trees, &tests.broken)?;
            tried = bench.retry_tests(self.command, tried, base, &|id| edited.has(id))?;
        }
        let excuse = &mut tried.result.excuse;
        *excuse = excuse.map(|excuse| if is_confirmed { excuse } else { Excuse::Unsure });
        Ok(tried)
    }

    /// Whether the base, as it is on record, may differ from the base as it is now.
    fn has_doubts_of<H: Host>(
        &self,
        bench: &mut Bench<H>,
        tried: &Tried,
        base: &Tried,
    ) -> Done<bool, H> {
        let Some(tests) = &tried.result.tests else { return Ok(false) };
        let baseline = self.scope.baseline.and_then(|all| all.get(self.index));
        let is_old = baseline.is_none_or(|result| result.is_reused);
        if is_old && base.results.is_empty() && !base.result.passed {
            return Ok(true);
        }
        let earlier = self.scope.steps.iter().filter(|step| step.plan.check == Some(self.index));
        let earlier = earlier.filter_map(|step| step.check());
        let excused = earlier.filter(|check| check.excuse == Some(Excuse::Whole));
        let confirmed: Names = excused.filter_map(|it| Some(&it.tests.as_ref()?.known)).collect();
        let known = tests.known.less(&confirmed);
        let accused = tests.broken.filter(|id| base.results.has(id, Status::Passed));
        let accused = if is_old { accused } else { Names::default() };
        let doubted: Names = [&known, &accused].into_iter().collect();
        if doubted.is_empty() {
            return Ok(false);
        }
        let watch = Watch::only(&doubted).unwrap_or(Watch::all(Pace::GoOn));
        let again = bench.run(self.on_base, &watch, None)?.results;
        let now = compare(Some(&again), &tried.results);
        let is_still_known = now.known.count >= known.count
            && known.listed.iter().all(|id| now.known.has(id) || !now.known.is_whole());
        Ok(!is_still_known || accused.listed.iter().any(|id| now.known.has(id)))
    }
}
