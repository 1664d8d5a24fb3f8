//! Which clones one proof makes.
//!
//! One is enough if the checks pass there. After a failure, a clone of the base shows whether the
//! work is at fault, and another of the work whether the failure was a flake. If tests skip
//! themselves in CI, all of that is done once more without `CI=true`.

use super::lack::Failure;
use super::order::CloneOrder;
use super::rules;
use super::verdict::{CloneProof, CloneVerdict};
use crate::git::TreeId;
use crate::host::{CloneSupplies, Files, Host, SideWork};
use crate::place::{FreshClone, PlaceKind};
use crate::proof::checker::{Abort, Abortable, unless_interrupted};
use crate::proof::outside::{edited_below, linked_by};
use crate::proof::stored::Key;
use crate::proof::trial::{Trial, judge, watch_all};
use crate::record::CommandRecord;
use crate::step::{CheckResult, Command, MOST_LINKS};
use crate::suite::{Names, Pace, Watch};

/// What came of a [`CloneOrder`].
pub(crate) struct Cloned {
    /// `None` if it was cancelled.
    pub proof: Option<CloneProof>,
    pub commands: Vec<CommandRecord>,
}

impl SideWork for CloneOrder {
    type Output = Cloned;

    fn run<H: Host>(
        self,
        host: &mut H,
        wait_for_the_review: &dyn Fn(),
    ) -> Result<Cloned, H::Error> {
        let mut prover = Prover {
            host,
            order: &self,
            wait_for_the_review,
            supplies: self.supplies.clone(),
            has_cloned_the_base: false,
            has_skipped_tests: false,
            failures: Vec::new(),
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
    wait_for_the_review: &'a dyn Fn(),
    supplies: CloneSupplies,
    /// Until it has, the clone's tests are held against the base's results in the workspace.
    has_cloned_the_base: bool,
    /// Whether tests that ran in the workspace have not run with `CI=true`.
    has_skipped_tests: bool,
    /// How each clone of the work has failed so far.
    failures: Vec<CheckResult>,
    commands: Vec<CommandRecord>,
}

impl<H: Host> Prover<'_, H> {
    fn prove(&mut self) -> Abortable<CloneProof, H> {
        let like_ci = self.prove_with_these_supplies()?;
        if like_ci.verdict != CloneVerdict::Passed || !self.has_skipped_tests {
            return Ok(like_ci);
        }
        self.supplies.is_like_ci = false;
        self.has_cloned_the_base = false;
        self.prove_with_these_supplies()
    }

    fn prove_with_these_supplies(&mut self) -> Abortable<CloneProof, H> {
        // A workspace may be why a test failed on the base, so it excuses nothing in a clone.
        if self.order.checks.iter().any(|check| !check.passed) || !self.has_a_usual_base()? {
            self.clone_the_base()?;
        }
        if let Some(checks) = self.earlier_proof()? {
            return Ok(CloneProof { is_reused: true, ..self.passed(checks)? });
        }
        let earlier_failures = self.failures.len();
        loop {
            let checks = self.clone_the_work()?;
            let Some(index) = checks.iter().position(|check| check.fails_only_in_a_clone) else {
                return self.passed(checks);
            };
            self.failures.push(checks[index].clone());
            // The reviewer may be running the tests too, on the same port.
            (self.wait_for_the_review)();
            self.clone_the_base()?;
            if !rules::deserves_another_try(&self.failures[earlier_failures..]) {
                return self.failed(checks, index);
            }
        }
    }

    fn passed(&mut self, checks: Vec<CheckResult>) -> Abortable<CloneProof, H> {
        let order = self.order;
        let mut proof = CloneProof::new(order.tree.clone(), CloneVerdict::Passed, Vec::new());
        proof.is_sparse = self.host.are_clones_sparse()?;
        let mut not_in_the_commit = linked_by(&checks);
        if order.kind == PlaceKind::Checkout {
            not_in_the_commit.extend_from_slice(&order.settings.workspace.copy);
        }
        proof.edited_outside = edited_below(self.host, &not_in_the_commit, &order.turns);
        for (clone, workspace) in checks.into_iter().zip(&order.checks) {
            proof.skipped += rules::fewer_tests(&clone, workspace);
            proof
                .fail_in_any_clone
                .join(&rules::tests(&clone).known.less(&rules::tests(workspace).known));
            proof.checks.push(rules::with_flakes(clone, workspace, &self.failures));
        }
        Ok(proof)
    }

    /// For `checks` of which number `index` keeps failing.
    fn failed(&mut self, checks: Vec<CheckResult>, index: usize) -> Abortable<CloneProof, H> {
        let failure = Failure {
            order: self.order,
            on_the_work: &checks[index],
            usual_base: self.usual_base(index)?.map(|trial| trial.result),
            base_in_a_clone: self.base(index)?,
        };
        let tree = self.order.tree.clone();
        Ok(match failure.lack(self.host)? {
            Some((lack, shown_by)) => {
                CloneProof::new(tree, CloneVerdict::NotSetUp(lack), vec![shown_by])
            }
            None => CloneProof::new(tree, CloneVerdict::Failed, checks),
        })
    }

    /// The result of check number `index` in a clone of the work, marked if it does worse than in the
    /// workspace.
    fn weigh(&mut self, trial: &Trial, index: usize) -> CheckResult {
        let workspace = &self.order.checks[index];
        let mut lost = rules::lost_tests(trial, workspace);
        if self.supplies.is_like_ci {
            self.has_skipped_tests |=
                !lost.is_empty() || rules::fewer_tests(&trial.result, workspace) > 0;
            lost = Names::default();
        }
        if lost.is_empty() && !rules::fails_anew(&trial.result, workspace) {
            return trial.result.clone();
        }
        rules::as_a_failure(trial.result.clone(), workspace, &lost)
    }

    fn key(&self, tree: &TreeId, index: usize) -> Key {
        Key::in_a_clone(&self.order.settings, tree, index, self.supplies.is_like_ci)
    }

    /// What the checks came to in an earlier clone of the same tree, if that still proves it.
    fn earlier_proof(&mut self) -> Abortable<Option<Vec<CheckResult>>, H> {
        let order = self.order;
        if order.settings.fresh {
            return Ok(None);
        }
        let mut checks = Vec::new();
        for index in 0..order.checks.len() {
            let Some(earlier) = self.key(&order.tree, index).current(self.host)? else {
                return Ok(None);
            };
            let base = self.base(index)?;
            let trial = judge(earlier.into_ran(), base.as_ref()).ok_or(Abort::Interrupted)?;
            let result = self.weigh(&trial, index);
            if result.fails_only_in_a_clone {
                return Ok(None);
            }
            checks.push(result);
        }
        Ok(Some(checks))
    }

    /// Runs the checks in a clone of the work, up to the first that does worse than in the workspace.
    fn clone_the_work(&mut self) -> Abortable<Vec<CheckResult>, H> {
        let order = self.order;
        let (purpose, logs) = match self.failures.len() {
            0 => ("fresh clone", order.logs.clone()),
            tries => ("fresh clone again", order.logs.of(&format!("again-{tries}"))),
        };
        self.in_a_clone(&order.tree, purpose, &logs, |prover, command, index, clone| {
            // A large suite's results take much memory, so the base's are not held while it runs.
            let watch = watch_all(prover.base(index)?.as_ref(), Pace::AsIs);
            let ran = command.run_in(prover.host, clone, &watch)?;
            let base = prover.base(index)?;
            let trial = judge(ran, base.as_ref()).ok_or(Abort::Interrupted)?;
            let result = prover.weigh(&trial, index);
            // A pass after a failure is not kept, or the next run would not hear of the flake.
            if !result.fails_only_in_a_clone && prover.failures.is_empty() {
                prover.key(&order.tree, index).store(prover.host, &trial)?;
            }
            Ok(result)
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
                prover.key(&order.base, index).store(prover.host, &trial)?;
                Ok(trial.result)
            },
        )?;
        Ok(())
    }

    fn knows_the_base(&mut self) -> Abortable<bool, H> {
        let CloneOrder { settings, base, .. } = self.order;
        for index in 0..settings.checks.len() {
            let known = self.key(base, index).current(self.host)?;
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
        Ok(self.key(&self.order.base, index).latest(self.host)?)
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
        let mut purpose = purpose.to_owned();
        let mut logs = logs.clone();
        if !self.supplies.is_like_ci {
            purpose += " without CI=true";
            logs = logs.of("without-ci");
        }
        let purpose = purpose.as_str();
        let mut links = 0;
        loop {
            if self.host.now().cancelled {
                return Err(Abort::Interrupted);
            }
            let mut clone =
                FreshClone::open(self.host, tree, settings, &self.supplies, purpose, &logs)?;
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
