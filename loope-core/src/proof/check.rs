//! A check of the work. What its tests did is held against the base, and a result that may be an
//! accident is tried again.

use super::base::ON_THE_BASE;
use super::checker::{Abort, Abortable, Checker, unless_interrupted};
use super::flakes::{AGAIN, Stakes, edited_tests};
use super::rewrites::Rewrites;
use super::trial::{Trial, judge, watch_all};
use crate::git::TreeId;
use crate::host::{Host, Listen};
use crate::place::{Places, StrayWrites};
use crate::step::{self, CheckResult, Command, Excuse, Order, Outcome, Report, Scope};
use crate::suite::{Names, Pace, Status, Watch, compare};

/// An attempt at check number `index`. The report has a tree if the check's edits joined the work.
pub(super) fn check<H: Host>(
    host: &mut H,
    places: &mut Places<H>,
    scope: Scope,
    order: &Order,
    index: usize,
) -> Result<Report, H::Error> {
    let line = scope.settings.checks.get(index).map_or("false", String::as_str);
    let Scope { settings, tree, .. } = scope;
    let on_work = Command { settings, line, tree, files: &order.files, purpose: None };
    let files = &order.files.of("base");
    let on_base = Command { tree: order.changed_from, files, purpose: ON_THE_BASE, ..on_work };
    let mut checker = Checker::new(host, places);
    let checked = Check { scope, order, index, on_work, on_base }.run(&mut checker);
    let mut report = match unless_interrupted(checked)? {
        Some(report) => report,
        None => Report::new(Outcome::Failed(step::interrupted())),
    };
    report.notes = checker.written.notes;
    report.strays = checker.written.strays;
    Ok(report)
}

struct Check<'a> {
    scope: Scope<'a>,
    order: &'a Order<'a>,
    index: usize,
    on_work: Command<'a>,
    on_base: Command<'a>,
}

impl Check<'_> {
    fn run<H: Host>(&self, checker: &mut Checker<H>) -> Abortable<Report, H> {
        let mut base = checker.base(self.on_base)?;
        let (mut trial, rewritten) = self.first_try(checker, base.as_ref())?;
        match &rewritten {
            // All checks run again on the new tree, so this result needs no second look.
            Some(tree) => checker.host.pin(&self.order.pin, tree)?,
            None => trial = self.make_sure(checker, trial, base.as_mut())?,
        }
        checker.host.write(&self.order.files, "result.md", &trial.result.transcript())?;
        Ok(Report { tree: rewritten, ..Report::new(Outcome::Checked(trial.result)) })
    }

    /// Also returns the new tree of the work, if the check's edits have changed that.
    fn first_try<H: Host>(
        &self,
        checker: &mut Checker<H>,
        base: Option<&Trial>,
    ) -> Abortable<(Trial, Option<TreeId>), H> {
        let rewrites = Rewrites::new(self.scope, self.index, base.map(|base| &base.result));
        let watch = watch_all(base, Pace::AsIs);
        let may_join = |path: &str| rewrites.may_join(path);
        let listen = Listen::Tests(&watch);
        let mut ran = self.on_work.run_and_keep(checker.host, checker.places, listen, &may_join)?;
        checker.written.notes.append(&mut ran.notes);
        let place = ran.place;
        let mut undone = std::mem::take(&mut ran.undone);

        let tried = judge(ran, base).ok_or(Abort::Interrupted).and_then(|trial| {
            let rewritten = rewrites.join(checker, self.on_work, self.on_base, &mut undone)?;
            Ok((trial, rewritten))
        });
        // This comes before an interrupt is passed on, or its files would count as the user's edits.
        checker.written.add(StrayWrites::by(&self.on_work.who(), place, undone.paths));
        tried
    }

    fn make_sure<H: Host>(
        &self,
        checker: &mut Checker<H>,
        mut trial: Trial,
        mut base: Option<&mut Trial>,
    ) -> Abortable<Trial, H> {
        if let Some(base) = &mut base {
            trial = self.against_the_base(checker, trial, base)?;
        }
        if self.order.is_last_word {
            trial = checker.retry_plain(self.on_work, trial, base.as_deref())?;
        }
        if self.order.may_become_base && trial.result.is_no_worse() {
            checker.store(self.on_work, &trial)?;
        }
        Ok(trial)
    }

    /// Runs the base again if its record is in doubt, and then retries tests that may be flaky.
    fn against_the_base<H: Host>(
        &self,
        checker: &mut Checker<H>,
        mut trial: Trial,
        base: &mut Trial,
    ) -> Abortable<Trial, H> {
        let mut is_base_confirmed = true;
        if self.base_may_have_changed(checker, &trial, base)? {
            is_base_confirmed = checker.renew(self.on_base, base)?;
            if is_base_confirmed {
                // A large suite's results take much memory, so only one set is held at a time.
                drop(trial);
                let files = &self.on_work.files.of("anew");
                let command = Command { files, purpose: AGAIN, ..self.on_work };
                trial = checker.run(command, &watch_all(Some(base), Pace::AsIs), Some(base))?;
            }
        }
        if let Some(tests) = &trial.result.tests
            && !tests.broken.is_empty()
        {
            let edited =
                edited_tests(checker.host, self.on_base.tree, self.on_work.tree, &tests.broken)?;
            let stakes = if self.order.is_last_word { Stakes::Outcome } else { Stakes::Turn };
            trial = checker.retry_tests(self.on_work, trial, base, &edited, stakes)?;
        }
        if !is_base_confirmed && trial.result.excuse.is_some() {
            trial.result.excuse = Some(Excuse::Unsure);
        }
        Ok(trial)
    }

    /// A test that needs a service may have failed on the base an hour ago, and pass there now. The
    /// work would then be excused for breaking it. So the tests whose old results decide anything
    /// are run on the base once more, and this says whether they ended otherwise.
    fn base_may_have_changed<H: Host>(
        &self,
        checker: &mut Checker<H>,
        trial: &Trial,
        base: &Trial,
    ) -> Abortable<bool, H> {
        let Some(tests) = &trial.result.tests else { return Ok(false) };
        let is_second_hand = self.is_base_second_hand();
        if is_second_hand && base.results.is_empty() && !base.result.passed {
            return Ok(true);
        }
        let excused = tests.known.less(&self.confirmed_old_failures());
        let mut blamed = Names::default();
        if is_second_hand {
            blamed = tests.broken.filter(|id| base.results.has(id, Status::Passed));
            blamed = blamed.less(&self.confirmed_blame());
        }
        let in_doubt: Names = [&excused, &blamed].into_iter().collect();
        if in_doubt.is_empty() {
            return Ok(false);
        }

        let watch = Watch::only(&in_doubt).unwrap_or(Watch::all(Pace::GoOn));
        let base_now = checker.run(self.on_base, &watch, None)?.results;
        let fail_on_both = compare(Some(&base_now), &trial.results).known;
        let may_fail_on_both = |id: &String| fail_on_both.has(id) || !fail_on_both.is_whole();
        let excuses_hold =
            fail_on_both.count >= excused.count && excused.listed.iter().all(may_fail_on_both);
        let blame_is_wrong = blamed.listed.iter().any(|id| fail_on_both.has(id));
        Ok(!excuses_hold || blame_is_wrong)
    }

    /// Whether another run, or an earlier tick, found how the check does on the base.
    fn is_base_second_hand(&self) -> bool {
        let own = self.scope.baseline.and_then(|results| results.get(self.index));
        own.is_none_or(|result| result.is_reused)
    }

    /// The old failures that an earlier step of this check has already seen fail on the base.
    fn confirmed_old_failures(&self) -> Names {
        let excused = self.earlier_results().filter(|result| result.excuse == Some(Excuse::Whole));
        excused.filter_map(|result| Some(&result.tests.as_ref()?.known)).collect()
    }

    /// The broken tests that an earlier step of this check has already seen pass on the base.
    fn confirmed_blame(&self) -> Names {
        self.earlier_results().filter_map(|result| Some(&result.tests.as_ref()?.broken)).collect()
    }

    fn earlier_results(&self) -> impl Iterator<Item = &CheckResult> {
        let steps = self.scope.steps.iter().filter(|step| step.plan.check == Some(self.index));
        steps.filter_map(|step| step.check())
    }
}
