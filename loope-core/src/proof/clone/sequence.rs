//! Which clones one proof makes.
//!
//! One is enough if the checks pass there. After a failure, a clone of the base shows whether the
//! work is at fault, and another of the work whether the failure was a flake.

use std::ops::Range;

use super::rules;
use super::verdict::{CloneProof, CloneVerdict};
use crate::git::TreeId;
use crate::host::{Files, Host, SideWork};
use crate::place::{CloneSupplies, FreshClone, PlaceKind, Places};
use crate::proof::checker::{Abort, Abortable, unless_interrupted};
use crate::proof::outside::{edited_beside, linked_by};
use crate::proof::stored::Key;
use crate::proof::subject::Subject;
use crate::proof::trial::{Trial, judge, watch_all};
use crate::record::CommandRecord;
use crate::settings::Settings;
use crate::step::{CheckResult, Command, MOST_LINKS};
use crate::suite::{Pace, Watch};

/// A tree to prove. It owns its data, since the proof runs on a thread of its own.
pub(crate) struct CloneOrder {
    settings: Settings,
    base: TreeId,
    tree: TreeId,
    /// Where the work was done, and what each check came to there.
    kind: PlaceKind,
    checks: Vec<CheckResult>,
    turns: Vec<Range<u64>>,
    supplies: CloneSupplies,
    logs: Files,
}

impl CloneOrder {
    /// For a `subject` that was made in `places`. The output of the clones goes among `logs`.
    pub(crate) fn new<H: Host>(subject: &Subject, places: &Places<H>, logs: Files) -> Self {
        Self {
            settings: subject.settings.clone(),
            base: subject.base.clone(),
            tree: subject.tree.clone(),
            kind: places.kind(),
            checks: subject.checks.to_vec(),
            turns: subject.turns.to_vec(),
            supplies: CloneSupplies { slot: places.slot(), linked: linked_by(subject.checks) },
            logs,
        }
    }
}

/// What came of a [`CloneOrder`].
pub(crate) struct Cloned {
    /// `None` if it was cancelled.
    pub proof: Option<CloneProof>,
    pub commands: Vec<CommandRecord>,
}

impl SideWork for CloneOrder {
    type Output = Cloned;

    fn run<H: Host>(self, host: &mut H) -> Result<Cloned, H::Error> {
        let supplies = self.supplies.clone();
        let mut prover = Prover {
            host,
            order: &self,
            supplies,
            has_cloned_the_base: false,
            commands: Vec::new(),
        };
        let proof = match unless_interrupted(prover.prove()) {
            // Cancelling also ends the git commands under way.
            Err(_) if prover.host.now().cancelled => None,
            result => result?,
        };
        Ok(Cloned { proof, commands: prover.commands })
    }
}

struct Prover<'a, H> {
    host: &'a mut H,
    order: &'a CloneOrder,
    supplies: CloneSupplies,
    /// Until it has, the clone's tests are held against the base's results in the workspace.
    has_cloned_the_base: bool,
    commands: Vec<CommandRecord>,
}

impl<H: Host> Prover<'_, H> {
    fn prove(&mut self) -> Abortable<CloneProof, H> {
        let order = self.order;
        // A workspace may be why a test failed on the base, so it excuses nothing in a clone.
        if order.checks.iter().any(|check| !check.passed) || !self.has_a_usual_base()? {
            self.clone_the_base()?;
        }
        if let Some(checks) = self.earlier_proof()? {
            return Ok(CloneProof { is_reused: true, ..self.passed(checks, &[]) });
        }
        let mut failures = Vec::new();
        loop {
            let checks = self.clone_the_work(failures.len())?;
            let Some(index) = checks.iter().position(|check| check.fails_only_in_a_clone) else {
                return Ok(self.passed(checks, &failures));
            };
            let failure = &checks[index];
            if rules::blames_the_work(failure, &order.checks[index]) {
                return Ok(self.verdict(CloneVerdict::Failed, checks));
            }
            if let Some(shown_by) = self.what_shows_it_is_not_set_up(index, failure)? {
                return Ok(self.verdict(CloneVerdict::NotSetUp, vec![shown_by]));
            }
            failures.push(failure.clone());
            if !rules::deserves_another_try(&failures) {
                return Ok(self.verdict(CloneVerdict::Failed, checks));
            }
        }
    }

    fn verdict(&self, verdict: CloneVerdict, checks: Vec<CheckResult>) -> CloneProof {
        let tree = self.order.tree.clone();
        CloneProof { tree, verdict, checks, is_reused: false, edited_beside: Vec::new() }
    }

    fn passed(&self, checks: Vec<CheckResult>, failures: &[CheckResult]) -> CloneProof {
        let edited_beside = edited_beside(self.host, &checks, &self.order.turns);
        let with_flakes = |(clone, workspace)| rules::with_flakes(clone, workspace, failures);
        let checks = checks.into_iter().zip(&self.order.checks).map(with_flakes).collect();
        CloneProof { edited_beside, ..self.verdict(CloneVerdict::Passed, checks) }
    }

    /// What the checks came to in an earlier clone of the same tree, if that still proves it.
    fn earlier_proof(&mut self) -> Abortable<Option<Vec<CheckResult>>, H> {
        let order = self.order;
        if order.settings.fresh {
            return Ok(None);
        }
        let mut checks = Vec::new();
        for (index, in_the_workspace) in order.checks.iter().enumerate() {
            let key = Key::in_a_clone(&order.settings, &order.tree, index);
            let Some(earlier) = key.current(self.host)? else { return Ok(None) };
            let base = self.base(index)?;
            let trial = judge(earlier.into_ran(), base.as_ref()).ok_or(Abort::Interrupted)?;
            if !rules::bears_out(&trial.result, in_the_workspace) {
                return Ok(None);
            }
            checks.push(trial.result);
        }
        Ok(Some(checks))
    }

    /// Runs the checks in a clone of the work, up to the first that does worse than in the workspace.
    fn clone_the_work(&mut self, earlier_tries: usize) -> Abortable<Vec<CheckResult>, H> {
        let order = self.order;
        let (purpose, logs) = match earlier_tries {
            0 => ("fresh clone", order.logs.clone()),
            _ => ("fresh clone again", order.logs.of(&format!("again-{earlier_tries}"))),
        };
        self.in_a_clone(&order.tree, purpose, &logs, |prover, command, index, clone| {
            let base = prover.base(index)?;
            let ran = command.run_in(prover.host, clone, &watch_all(base.as_ref(), Pace::AsIs))?;
            let trial = judge(ran, base.as_ref()).ok_or(Abort::Interrupted)?;
            let in_the_workspace = &order.checks[index];
            if !rules::bears_out(&trial.result, in_the_workspace) {
                return Ok(rules::as_a_failure(trial.result, in_the_workspace));
            }
            // A pass after a failure is not kept, or the next run would not hear of the flake.
            if earlier_tries == 0 {
                Key::in_a_clone(&order.settings, &order.tree, index).store(prover.host, &trial)?;
            }
            Ok(trial.result)
        })
    }

    /// Finds how each check does in a clone of the base, unless another run has.
    fn clone_the_base(&mut self) -> Abortable<(), H> {
        let order = self.order;
        if self.has_cloned_the_base || order.settings.no_baseline {
            return Ok(());
        }
        self.has_cloned_the_base = true;
        if self.knows_the_base()? {
            return Ok(());
        }
        let purpose = "fresh clone of the base";
        self.in_a_clone(
            &order.base,
            purpose,
            &order.logs.of("base"),
            |prover, command, index, clone| {
                let ran = command.run_in(prover.host, clone, &Watch::all(Pace::GoOn))?;
                let trial = judge(ran, None).ok_or(Abort::Interrupted)?;
                Key::in_a_clone(&order.settings, &order.base, index).store(prover.host, &trial)?;
                Ok(trial.result)
            },
        )?;
        Ok(())
    }

    fn knows_the_base(&mut self) -> Abortable<bool, H> {
        let CloneOrder { settings, base, .. } = self.order;
        for index in 0..settings.checks.len() {
            let known = Key::in_a_clone(settings, base, index).current(self.host)?;
            // A failure that names no test may be the network's, and would stop the run again.
            let tells_enough = known.is_some_and(|it| it.result.passed || !it.results.is_empty());
            if settings.fresh || !tells_enough {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The results that the tests of check number `index` are held against.
    fn base(&mut self, index: usize) -> Abortable<Option<Trial>, H> {
        if !self.has_cloned_the_base {
            return self.usual_base(index);
        }
        Ok(Key::in_a_clone(&self.order.settings, &self.order.base, index).latest(self.host)?)
    }

    /// How check number `index` did on the base, in the place where the work is done.
    fn usual_base(&mut self, index: usize) -> Abortable<Option<Trial>, H> {
        let CloneOrder { settings, base, kind, logs, .. } = self.order;
        if settings.no_baseline {
            return Ok(None);
        }
        let line = &settings.checks[index];
        let command = Command { settings, line, tree: base, files: logs, purpose: None };
        Ok(Key::of(command, *kind).latest_in_these_surroundings(self.host)?)
    }

    /// False if those results have left the cache, or another environment's have replaced them.
    fn has_a_usual_base(&mut self) -> Abortable<bool, H> {
        for (index, check) in self.order.checks.iter().enumerate() {
            if check.tests.is_some() && self.usual_base(index)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// After the `failure` of check number `index`: the result that shows a clone to lack something
    /// that the project needs, if it does.
    fn what_shows_it_is_not_set_up(
        &mut self,
        index: usize,
        failure: &CheckResult,
    ) -> Abortable<Option<CheckResult>, H> {
        let kind = self.order.kind;
        self.clone_the_base()?;
        let Some(as_usual) = self.usual_base(index)?.map(|trial| trial.result) else {
            // With no base to go by, this can only be a program that the user has in the checkout.
            let lacks_a_program = kind == PlaceKind::Checkout && failure.cannot_start;
            return Ok(lacks_a_program.then(|| failure.clone()));
        };
        let in_a_clone = self.base(index)?.map(|trial| trial.result);
        Ok(in_a_clone.filter(|in_a_clone| rules::is_not_set_up(in_a_clone, &as_usual, kind)))
    }

    /// Makes a clone of `tree`, and has `check` run each check there until one fails only in a clone.
    /// If a command missed `../common`, all of that begins again in a clone that has the link.
    fn in_a_clone(
        &mut self,
        tree: &TreeId,
        purpose: &str,
        logs: &Files,
        check: impl Fn(&mut Self, Command, usize, &mut FreshClone<H>) -> Abortable<CheckResult, H>,
    ) -> Abortable<Vec<CheckResult>, H> {
        let settings = &self.order.settings;
        let mut links = 0;
        loop {
            let mut clone =
                FreshClone::open(self.host, tree, settings, &self.supplies, purpose, logs)?;
            let mut results = Vec::new();
            for (index, line) in settings.checks.iter().enumerate() {
                let files = &logs.of(&format!("check-{}", index + 1));
                let command = Command { settings, line, tree, files, purpose: Some(purpose) };
                let result = check(self, command, index, &mut clone);
                self.commands.append(&mut clone.commands);
                results.push(result?);
                if results[index].fails_only_in_a_clone {
                    break;
                }
            }
            if !clone.has_gained_a_link || links == MOST_LINKS {
                return Ok(results);
            }
            self.supplies.linked = clone.linked();
            links += 1;
        }
    }
}
