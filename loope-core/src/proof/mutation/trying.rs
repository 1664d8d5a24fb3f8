//! Trying the mutants one at a time, a round of tests after another, for as long as there is time.
//!
//! A failure or a hang is laid to a mutant only if the same tests are known to pass, and to be much
//! quicker, without one. Where that is not known yet, they are run once on the work: the control.

use std::time::Duration;

use super::budget::is_a_hang;
use super::fault::{Fate, Tally};
use super::reaction::{Reaction, Usual};
use super::rounds::{Clues, Rounds};
use super::sources::Sources;
use crate::git::TreeId;
use crate::host::Host;
use crate::mutants::Mutant;
use crate::place::PlaceKind;
use crate::proof::checker::{Abort, Abortable, Checker};
use crate::proof::gate::GateInput;
use crate::step::Ran;
use crate::suite::{Results, Watch};

/// The last round, which has all tests.
const WHOLE: usize = 2;
const SECOND_MS: u64 = 1_000;

/// Takes `tally`, which is about `mutants`, as far as it can go. It calls `save` after each try.
pub(in crate::proof) fn try_all<H: Host>(
    checker: &mut Checker<H>,
    input: &GateInput,
    (sources, mutants): (&Sources, &[Mutant]),
    tally: &mut Tally,
    save: &mut dyn FnMut(&Tally) -> Result<(), H::Error>,
) -> Abortable<(), H> {
    let checks = &rounds_of_each_check(checker, input, mutants)?;
    let is_in_a_workspace = checker.places.kind() == PlaceKind::Workspace;
    let written_ms = checker.host.now().ms;
    let mut trying = Trying { checker, input, sources, mutants, checks, tally, written_ms };
    for number in 0..=WHOLE {
        let is_whole = number == WHOLE;
        if is_whole || checks.iter().any(|check| check.early[number].is_some()) {
            // The checks have passed as a whole, but in place that was not in a workspace.
            let is_sound = is_whole && is_in_a_workspace;
            trying.round(Round { number, is_sound, usual_ms: None, is_of_use: true }, save)?;
        }
    }
    trying.let_the_second_pass();
    Ok(())
}

fn rounds_of_each_check<'a, H: Host>(
    checker: &mut Checker<H>,
    input: &GateInput<'a>,
    mutants: &[Mutant],
) -> Abortable<Vec<Rounds<'a>>, H> {
    let subject = input.subject;
    let mut clues = Clues::default();
    if subject.has_names() {
        clues = Clues::of(checker.host, subject, input.change, mutants)?;
    }
    let mut all = Vec::new();
    for check in subject.checks_that_test() {
        let mut base = Results::default();
        if check.result.tests.is_some() {
            let files = &input.logs.of(&format!("mutants-check-{}-base", check.number));
            let on_base = subject.command(check, subject.base, files, "base");
            base = checker.base(on_base)?.unwrap_or_default().results;
        }
        all.push(Rounds::of(check, &base, &clues));
    }
    Ok(all)
}

/// What is known of one round's tests.
struct Round {
    number: usize,
    /// They pass in a workspace without a fault.
    is_sound: bool,
    /// How long they take to pass after a change to the source, so with its build.
    usual_ms: Option<u64>,
    is_of_use: bool,
}

impl Round {
    fn is_whole(&self) -> bool {
        self.number == WHOLE
    }
}

/// One round's checks on one tree.
struct Try {
    reaction: Reaction,
    elapsed_ms: u64,
}

struct Trying<'a, 'c, H: Host> {
    checker: &'a mut Checker<'c, H>,
    input: &'a GateInput<'a>,
    sources: &'a Sources,
    mutants: &'a [Mutant],
    checks: &'a [Rounds<'a>],
    tally: &'a mut Tally,
    /// No earlier than when the workspace's source was last written.
    written_ms: u64,
}

impl<H: Host> Trying<'_, '_, H> {
    fn round(
        &mut self,
        mut round: Round,
        save: &mut dyn FnMut(&Tally) -> Result<(), H::Error>,
    ) -> Abortable<(), H> {
        for index in 0..self.mutants.len() {
            // A try that a slow build made look like a hang is made once more, with more time.
            for _ in 0..2 {
                let fault = &self.tally.faults[index];
                let is_due = fault.fate == Fate::Open && fault.rounds_passed <= round.number;
                if is_due && round.is_of_use && self.has_time_for(&round) {
                    self.try_one(index, &mut round)?;
                    save(self.tally)?;
                }
            }
        }
        Ok(())
    }

    /// An early round leaves time for all tests, if a mutant waits for that. Or none could be missed.
    fn has_time_for(&self, round: &Round) -> bool {
        let time = &self.tally.time;
        let is_waiting =
            self.tally.faults.iter().any(|it| it.fate == Fate::Open && it.rounds_passed > 0);
        let expected_ms = match round.usual_ms.unwrap_or_default() {
            _ if round.is_whole() => time.suite_ms(),
            usual_ms if is_waiting => usual_ms.saturating_add(time.suite_ms()),
            usual_ms => usual_ms,
        };
        time.has_room_for(expected_ms)
    }

    fn try_one(&mut self, index: usize, round: &mut Round) -> Abortable<(), H> {
        let mutant = &self.mutants[index];
        let Some(text) = self.sources.with(mutant) else {
            self.tally.faults[index].fate = Fate::Invalid;
            return Ok(());
        };
        let tree = self.checker.host.replace(self.input.subject.tree, &[(&mutant.file, &text)])?;
        let purpose = format!("mutant {} at {}:{}", index + 1, mutant.file, mutant.line);
        let limit_ms = self.tally.time.limit_ms(self.usual_ms(round));
        let log = format!("mutant-{}", index + 1);
        let tried = self.run(&tree, round, (&purpose, &log), Some(limit_ms))?;

        let needs_a_control = match tried.reaction {
            Reaction::Passes => false,
            Reaction::GoesOn => {
                round.usual_ms.is_none() && is_a_hang(limit_ms, self.usual_ms(round))
            }
            _ => !round.is_sound,
        };
        if needs_a_control && !self.control(round)? {
            return Ok(());
        }
        let fate = match tried.reaction {
            Reaction::Passes => {
                self.has_passed(round, tried.elapsed_ms);
                self.tally.faults[index].rounds_passed = round.number + 1;
                if round.is_whole() { Fate::Missed } else { Fate::Open }
            }
            Reaction::TestFails(_) | Reaction::Crashes => Fate::FailsATest,
            Reaction::ExitsBadly => Fate::FailsACheck,
            Reaction::DoesNotRun => Fate::Invalid,
            Reaction::GoesOn if is_a_hang(limit_ms, self.usual_ms(round)) => Fate::Hangs,
            Reaction::GoesOn => Fate::Open,
        };
        self.tally.faults[index].fate = fate;
        Ok(())
    }

    /// Until an early round has been timed, it is taken for half of the suite, which is its most.
    fn usual_ms(&self, round: &Round) -> u64 {
        let suite_ms = self.tally.time.suite_ms();
        if round.is_whole() { suite_ms } else { round.usual_ms.unwrap_or(suite_ms / 2) }
    }

    /// Whether the round's tests pass on the work. Some fail alone, since they need what earlier ones
    /// set up.
    fn control(&mut self, round: &mut Round) -> Abortable<bool, H> {
        let names = ("mutants, without a fault", "mutants-control");
        let control = self.run(self.input.subject.tree, round, names, None)?;
        let passes = control.reaction == Reaction::Passes;
        if passes {
            self.has_passed(round, control.elapsed_ms);
        } else {
            round.is_of_use = false;
            let has_failed = control.reaction != Reaction::GoesOn;
            self.tally.fails_without_faults = has_failed && round.is_whole() && !round.is_sound;
        }
        Ok(passes)
    }

    fn has_passed(&self, round: &mut Round, elapsed_ms: u64) {
        round.is_sound = true;
        round.usual_ms = round.usual_ms.max(Some(elapsed_ms));
        // Where the start or the build takes most of the time, fewer tests save nothing, and each
        // mutant that passes them would pay for that again.
        let saves_little =
            elapsed_ms.saturating_mul(3) > self.tally.time.suite_ms().saturating_mul(2);
        round.is_of_use = round.is_whole() || !saves_little;
    }

    /// Runs the round's checks in order, up to the first that does not pass. One without a `limit_ms`
    /// is a control.
    fn run(
        &mut self,
        tree: &TreeId,
        round: &Round,
        (purpose, log): (&str, &str),
        limit_ms: Option<u64>,
    ) -> Abortable<Try, H> {
        self.let_the_second_pass();
        let mut tried = Try { reaction: Reaction::Passes, elapsed_ms: 0 };
        let mut checks_ms = 0;
        for (position, check) in self.checks.iter().enumerate() {
            let Some(watch) = self.watch_for(position, round) else { continue };
            let until_the_timeout_ms = self.tally.time.until_the_timeout_ms();
            let left_ms = limit_ms.or(until_the_timeout_ms).map(|ms| ms.saturating_sub(checks_ms));
            let time_limit = left_ms.map(Duration::from_millis);
            let watch = Watch { time_limit, is_timed: limit_ms.is_none(), ..watch.clone() };
            let usual = Usual {
                on_work: check.check.result,
                failing: &check.failing,
                is_whole: watch.only.is_empty(),
                may_be_a_build: self.checks[position..].iter().any(Rounds::has_names),
            };
            let name = format!("{log}-round-{}-check-{}", round.number + 1, check.check.number);
            let files = &self.input.logs.of(&name);
            let command = self.input.subject.command(check.check, tree, files, purpose);
            let is_the_last = round.is_whole() && position + 1 == self.checks.len();
            let ending = |ran: &Ran| match limit_ms {
                Some(_) => Reaction::of(ran, &usual).ending(is_the_last),
                None => Reaction::of(ran, &usual).ending_of_a_control(),
            };
            let ran = command.try_out(self.checker.host, self.checker.places, &watch, &ending)?;
            let result = ran.result.as_ref().ok_or(Abort::Interrupted)?;

            self.written_ms = self.checker.host.now().ms.saturating_sub(result.elapsed_ms);
            checks_ms += result.elapsed_ms;
            tried.elapsed_ms += ran.setup_ms + result.elapsed_ms;
            tried.reaction = Reaction::of(&ran, &usual);
            if tried.reaction == Reaction::GoesOn {
                // An endless loop can print a gigabyte.
                self.checker.host.write(files, "output.log", &ran.excerpt)?;
            }
            if tried.reaction != Reaction::Passes {
                break;
            }
        }
        self.tally.time.spend(tried.elapsed_ms, tried.reaction != Reaction::GoesOn);
        Ok(tried)
    }

    /// What the round asks of the check at `position`, if anything. One that names no tests is run
    /// ahead of those that are asked, since it may build what they use.
    fn watch_for(&self, position: usize, round: &Round) -> Option<&Watch> {
        let check = &self.checks[position];
        if round.is_whole() {
            return Some(&check.whole);
        }
        let is_asked = |check: &Rounds| check.early[round.number].is_some();
        let may_be_a_build = !check.has_names() && self.checks[position..].iter().any(is_asked);
        if may_be_a_build { Some(&check.whole) } else { check.early[round.number].as_ref() }
    }

    /// Some tools, such as an old `make` or `python -I`, take a file for unchanged if it was written
    /// again within the same second. They would go on with a mutant's build. The runners that name
    /// their tests know better, or are told to.
    fn let_the_second_pass(&mut self) {
        let has_builds = !self.checker.places.untracked().is_empty();
        if has_builds && !self.checks.iter().all(Rounds::has_names) {
            self.checker.host.wait(self.written_ms.saturating_add(1).next_multiple_of(SECOND_MS));
        }
    }
}
