//! Trying the mutants one at a time, for as long as there is time. Each goes through its rounds of
//! tests before the next begins, so that it is built only once.
//!
//! A failure or a hang is laid to a mutant only if the same tests are known to pass, and to be much
//! quicker, without one. Where that is not known yet, they are run once on the work: the control.

use std::time::Duration;

use super::budget::is_a_hang;
use super::fault::{Fate, Fault, Tally};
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
use crate::text::files::{extension, has_script_extension};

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
    let mut rounds = Vec::from_iter((0..=WHOLE).map(|number| {
        let is_whole = number == WHOLE;
        Round {
            number,
            // The checks have passed as a whole, but in place that was not in a workspace.
            is_sound: is_whole && is_in_a_workspace,
            usual_ms: None,
            is_of_use: is_whole || checks.iter().any(|check| check.early[number].is_some()),
        }
    }));
    let mut trying = Trying { checker, input, sources, mutants, checks, tally, written_ms };
    for index in 0..mutants.len() {
        trying.go_through(index, &mut rounds, save)?;
        if trying.falls_back(index) {
            trying.go_through(index, &mut rounds, save)?;
        }
    }
    // One failure by chance must not make untested work `checked`.
    if let Some(index) = trying.tally.lone_catch() {
        let fault = &mut trying.tally.faults[index];
        fault.is_repeated = true;
        let round = &mut rounds[fault.rounds_passed.min(WHOLE)];
        trying.try_one(index, round)?;
        save(trying.tally)?;
        trying.go_through(index, &mut rounds, save)?;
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

/// Why a round's checks are run.
#[derive(Clone, Copy)]
enum Aim<'a> {
    Mutant {
        file: &'a str,
        limit_ms: u64,
    },
    /// A control, since they have failed with a mutant.
    Soundness {
        failed_after_ms: u64,
    },
    /// A control, since they have not ended with a mutant.
    Timing,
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
    fn go_through(
        &mut self,
        index: usize,
        rounds: &mut [Round],
        save: &mut dyn FnMut(&Tally) -> Result<(), H::Error>,
    ) -> Abortable<(), H> {
        for round in rounds {
            // A try that a slow build made look like a hang is made once more, with more time.
            for _ in 0..2 {
                if self.is_due(index, round) {
                    self.try_one(index, round)?;
                    save(self.tally)?;
                }
            }
        }
        Ok(())
    }

    /// A compiler, or a linter in the test command, may refuse every mutant of a function. An invalid
    /// one therefore gives its place to a fault that they take, unless another has done so already.
    fn falls_back(&mut self, index: usize) -> bool {
        let fault = &self.tally.faults[index];
        let is_refused = fault.fate == Fate::Invalid && !fault.is_a_fallback;
        let Some(fallback) = self.mutants[index].fallback().filter(|_| is_refused) else {
            return false;
        };
        let fallback = Fault { is_a_fallback: true, ..Fault::of(fallback, self.checker.host) };
        let is_the_same = |it: &Fault| {
            (&it.file, it.line, &it.to) == (&fallback.file, fallback.line, &fallback.to)
        };
        let is_new = !self.tally.faults.iter().any(is_the_same);
        if is_new {
            self.tally.faults[index] = fallback;
        }
        is_new
    }

    /// Once there is no time for all tests, there may still be for the early rounds of other mutants.
    fn is_due(&self, index: usize, round: &Round) -> bool {
        let Tally { faults, time, fails_without_faults, .. } = &*self.tally;
        let is_open =
            faults[index].fate == Fate::Open && faults[index].rounds_passed <= round.number;
        let expected_ms =
            if round.is_whole() { time.suite_ms() } else { round.usual_ms.unwrap_or(0) };
        let can_show_something =
            !fails_without_faults && !self.tally.is_generated(&faults[index].file);
        is_open && round.is_of_use && can_show_something && time.has_room_for(expected_ms)
    }

    fn try_one(&mut self, index: usize, round: &mut Round) -> Abortable<(), H> {
        let chosen = &self.mutants[index];
        let fault = &mut self.tally.faults[index];
        let mutant = chosen.fallback().filter(|_| fault.is_a_fallback).unwrap_or(chosen);
        let fallback = if fault.is_a_fallback { "b" } else { "" };
        let again = if fault.is_repeated { " again" } else { "" };
        let name = format!("mutant {}{fallback}{again}", index + 1);
        fault.rounds_passed = round.number;
        let Some(text) = self.sources.with(mutant) else {
            self.tally.faults[index].fate = Fate::Invalid;
            return Ok(());
        };
        let tree = self.checker.host.replace(self.input.subject.tree, &[(&mutant.file, &text)])?;
        let purpose = format!("{name} at {}:{}", mutant.file, mutant.line);
        let limit_ms =
            self.tally.time.limit_ms(self.usual_ms(round), self.has_an_unknown_build(index));
        let log = name.replace(' ', "-");
        let tried =
            self.run(&tree, round, (&purpose, &log), Aim::Mutant { file: &mutant.file, limit_ms })?;

        let may_hang =
            tried.reaction == Reaction::GoesOn && is_a_hang(limit_ms, self.usual_ms(round));
        let control = match tried.reaction {
            Reaction::Passes | Reaction::Overwrites => None,
            Reaction::GoesOn => (may_hang && round.usual_ms.is_none()).then_some(Aim::Timing),
            _ => (!round.is_sound).then_some(Aim::Soundness { failed_after_ms: tried.elapsed_ms }),
        };
        if let Some(aim) = control
            && !self.control(round, aim)?
        {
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
            Reaction::Overwrites => Fate::Overwritten,
            Reaction::GoesOn if is_a_hang(limit_ms, self.usual_ms(round)) => Fate::Hangs,
            Reaction::GoesOn => Fate::Open,
        };
        self.tally.faults[index].fate = fate;
        Ok(())
    }

    /// Whether the file of mutant number `index` is compiled, and no mutant of it has got as far as the
    /// tests. The work may have come out of a compiler's cache, so its time says nothing of that.
    fn has_an_unknown_build(&self, index: usize) -> bool {
        let file = &self.mutants[index].file;
        let has_run =
            |it: &Fault| matches!(it.fate, Fate::FailsATest | Fate::FailsACheck | Fate::Missed);
        // Of the runners for TypeScript, only Jest may check its types, which is what takes long.
        let mut tests = self.checks.iter().flat_map(|it| &it.check.result.tests);
        let has_jest = tests.any(|tests| tests.endings.runners.contains("jest"));
        let is_compiled =
            !has_script_extension(file) || (has_jest && extension(file).ends_with("ts"));
        is_compiled && !self.tally.faults.iter().any(|it| it.file == *file && has_run(it))
    }

    /// Until an early round has been timed, it is taken for half of the suite, which is its most.
    fn usual_ms(&self, round: &Round) -> u64 {
        let suite_ms = self.tally.time.suite_ms();
        if round.is_whole() { suite_ms } else { round.usual_ms.unwrap_or(suite_ms / 2) }
    }

    /// Whether the round's tests pass on the work. Some fail alone, since they need what earlier ones
    /// set up.
    fn control(&mut self, round: &mut Round, aim: Aim) -> Abortable<bool, H> {
        let names = ("mutants, without a fault", "mutants-control");
        let control = self.run(self.input.subject.tree, round, names, aim)?;
        let passes = control.reaction == Reaction::Passes;
        if passes {
            let with_a_build_ms = match aim {
                Aim::Soundness { failed_after_ms } => failed_after_ms,
                _ => 0,
            };
            self.has_passed(round, control.elapsed_ms.max(with_a_build_ms));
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

    /// Runs the round's checks in order, up to the first that does not pass.
    fn run(
        &mut self,
        tree: &TreeId,
        round: &Round,
        (purpose, log): (&str, &str),
        aim: Aim,
    ) -> Abortable<Try, H> {
        let (file, limit_ms) = match aim {
            Aim::Mutant { file, limit_ms } => (Some(file), Some(limit_ms)),
            Aim::Soundness { .. } | Aim::Timing => (None, self.tally.time.until_the_timeout_ms()),
        };
        self.let_the_second_pass();
        let mut tried = Try { reaction: Reaction::Passes, elapsed_ms: 0 };
        let mut checks_ms = 0;
        for (position, check) in self.checks.iter().enumerate() {
            let Some(watch) = self.watch_for(position, round) else { continue };
            let time_limit = limit_ms.map(|ms| Duration::from_millis(ms.saturating_sub(checks_ms)));
            let watch = Watch { time_limit, is_timed: matches!(aim, Aim::Timing), ..watch.clone() };
            let usual = Usual {
                tree: self.input.subject.tree,
                on_work: check.check.result,
                failing: &check.failing,
                is_whole: watch.only.is_empty(),
                may_be_a_build: self.checks[position..].iter().any(Rounds::has_names),
            };
            let name = format!("{log}-round-{}-check-{}", round.number + 1, check.check.number);
            let files = &self.input.logs.of(&name);
            let command = self.input.subject.command(check.check, tree, files, purpose);
            let is_the_last = round.is_whole() && position + 1 == self.checks.len();
            let ending = |ran: &Ran| match aim {
                Aim::Mutant { .. } => Reaction::of(ran, &usual).ending(is_the_last),
                _ => Reaction::of(ran, &usual).ending_of_a_control(),
            };
            let Checker { host, places, .. } = self.checker;
            let ran =
                command.try_out(*host, places, &watch, &|path| Some(path) == file, &ending)?;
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

    /// Which tests the check at `position` runs in this round. `None` if the round leaves it out. With
    /// the checks `make` and `pytest`, `make` runs whenever `pytest` does, since it may be the build.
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
