//! One run of one check on one tree, judged by its tests' names where it gives them.

use crate::host::{Host, Listen, Trees};
use crate::step::{CheckResult, Command, Excuse, Ran, Written};
use crate::suite::{Pace, Results, Status, Watch, compare};

/// Why a proof ends early.
pub(super) enum Cut<E> {
    Interrupted,
    Host(E),
}

impl<E> From<E> for Cut<E> {
    fn from(error: E) -> Self {
        Self::Host(error)
    }
}

pub(super) type Done<T, H> = Result<T, Cut<<H as Trees>::Error>>;

/// `None` if it was interrupted.
pub(super) fn unless_interrupted<T, E>(done: Result<T, Cut<E>>) -> Result<Option<T>, E> {
    match done {
        Ok(value) => Ok(Some(value)),
        Err(Cut::Interrupted) => Ok(None),
        Err(Cut::Host(error)) => Err(error),
    }
}

/// A check's result, with that of each test.
#[derive(Default)]
pub(super) struct Tried {
    pub result: CheckResult,
    pub results: Results,
}

/// Runs checks, and gathers what they wrote although they should not have.
pub(super) struct Bench<'a, H> {
    pub host: &'a mut H,
    pub written: Written,
}

impl<'a, H: Host> Bench<'a, H> {
    pub(super) fn new(host: &'a mut H) -> Self {
        Self { host, written: Written::default() }
    }

    pub(super) fn run(
        &mut self,
        command: Command,
        watch: &Watch,
        base: Option<&Tried>,
    ) -> Done<Tried, H> {
        let ran = command.run(self.host, Listen::Tests(watch), &mut self.written)?;
        judge(ran, base).ok_or(Cut::Interrupted)
    }
}

/// Runners go on past failures only where the `base` has some, which must not hide the rest.
pub(super) fn pace(base: Option<&Tried>, otherwise: Pace) -> Watch {
    let has_failures = base.is_some_and(|base| base.results.count(Status::Failed) > 0);
    Watch::all(if has_failures { Pace::GoOn } else { otherwise })
}

/// What a check came to, given how it did on the `base`. `None` if it was interrupted.
pub(super) fn judge(ran: Ran, base: Option<&Tried>) -> Option<Tried> {
    let Ran { result, excerpt, results, .. } = ran;
    let mut result = result?;
    let before = base.map(|base| &base.results);
    let mut tests = compare(before, &results);
    let was_cut_short = |Tried { result, results }: &Tried| {
        !result.passed
            && (results.is_empty()
                || results.has_a_failed_group()
                || results.endings.failed_otherwise)
    };
    if !base.is_some_and(was_cut_short) {
        tests.uncovered = 0;
    }
    if tests.endings.held_back && tests.broken.count > tests.uncovered {
        // A command that stops at a failure has not lost the tests that it never reached.
        (tests.gone, tests.skipped) = Default::default();
    }
    let (endings, exits_well) = (&tests.endings, result.passed);

    // A runner that gives no summary on the base either is one that Loope cannot follow.
    let is_usual =
        |base: &&Tried| base.result.exit_code == Some(0) && !base.results.endings.failed_otherwise;
    let usual = base.filter(is_usual).map_or(0, |base| base.results.endings.unfinished);
    let is_cut_short = endings.unfinished > usual;
    let is_sound = !is_cut_short && !endings.failed_otherwise;
    let failing = tests.failing();
    result.passed = exits_well && is_sound && failing.is_empty();
    if tests.broken.is_empty() && !tests.known.is_empty() {
        // What else is wrong may follow from those tests, if it is wrong on the base too.
        let is_as_before = |base: &Tried| {
            let has_ended = result.exit_code.is_some() && !result.cannot_start;
            let exits_alike =
                exits_well || endings.held_back || base.result.exit_code == result.exit_code;
            let is_alike = is_sound || !is_cut_short && base.results.endings.failed_otherwise;
            has_ended && exits_alike && is_alike
        };
        let unsure = base.is_some_and(is_as_before).then_some(Excuse::Unsure);
        result.excuse = (exits_well && is_sound).then_some(Excuse::Whole).or(unsure);
    }
    if !result.passed {
        let mut parts = Vec::from_iter((!exits_well).then(|| result.ending.clone()));
        parts.extend((!failing.is_empty()).then(|| format!("failing: {}", failing.sentence())));
        if exits_well && is_cut_short {
            parts.push("exit 0, but a test runner did not finish".into());
        } else if exits_well && !is_sound {
            parts.push("a test runner failed for more than its tests".into());
        }
        (result.ending, result.excerpt) = (parts.join("; "), excerpt);
    }
    if !results.is_empty() || before.is_some_and(|before| !before.is_empty()) {
        result.tests = Some(Box::new(tests));
    }
    Some(Tried { result, results })
}
