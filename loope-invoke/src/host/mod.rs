//! Carries out what the run machine decides.

mod attempt;
mod journal;
mod lessons;

use loope_core::gates::{self, Gate, Subject};
use loope_core::record::{RunKind, StopReason};
use loope_core::run::{Baseline, Delivery, Host, Now, Prepared, Report, State};
use loope_core::{Progress, report};
use loope_store::StoreError;
use loope_store::runs::RunFolder;

pub(crate) use journal::RunJournal;

use crate::bench::{Bench, Checkout, Examined};
use crate::error::{Error, Result};
use crate::session::{Files, Session};
use crate::world::wait_until;

pub(crate) struct RunHost<'a> {
    session: &'a Session<'a>,
    folder: &'a RunFolder,
    bench: Bench<'a>,
    /// For an in-place run, until the bench has it.
    checkout: Option<Checkout>,
}

impl<'a> RunHost<'a> {
    pub(crate) fn new(
        session: &'a Session,
        folder: &'a RunFolder,
        state: &State,
        checkout: Option<Checkout>,
    ) -> Self {
        let (start, setup_log) =
            (&state.start, Files::new(folder.dir.clone()).with_prefix("setup-"));
        let bench = Bench::new(session, &start.key, &start.base.commit, &start.folder, setup_log);
        Self { session, folder, bench, checkout }
    }

    fn adopt_checkout(&mut self, state: &State) -> Result<()> {
        self.checkout
            .take()
            .map_or(Ok(()), |checkout| self.bench.adopt(checkout, &state.tree, &state.strays))
    }

    /// A failure that an interrupt caused is only the interrupt.
    fn unless_interrupted<T>(&self, result: Result<Option<T>>) -> Result<Option<T>> {
        if result.is_err() && self.session.cancel.is_cancelled() { Ok(None) } else { result }
    }

    fn commit_message(state: &State) -> String {
        let start = &state.start;
        let outcome = state.halt.as_ref().map_or(StopReason::Interrupted, |halt| halt.reason);
        let title = report::title(&start.requirement);
        let whole = loope_core::text::head(start.requirement.trim(), 8 * 1024);
        let body = if whole == title {
            String::new()
        } else {
            format!("{}\n\n", loope_core::text::printable(whole))
        };
        format!("{title}\n\n{body}Loope-Run: {}\nLoope-Outcome: {outcome}\n", start.id)
    }
}

impl Host for RunHost<'_> {
    type Error = Error;

    fn now(&mut self, _: &State) -> Now {
        self.session.now()
    }

    fn prepare(&mut self, state: &State) -> Result<Option<Prepared>> {
        self.adopt_checkout(state)?;
        let prepared = self.bench.prepare(&state.tree).map(Some);
        match self.unless_interrupted(prepared) {
            Err(
                error @ (Error::Refused { .. }
                | Error::Git { .. }
                | Error::Store(StoreError::Link(_))),
            ) if !error.is_disk_full() => {
                let failure = Some(self.session.project.mask(&error.to_string()));
                Ok(Some(Prepared { failure, ..Prepared::default() }))
            }
            other => other,
        }
    }

    fn baseline(&mut self, state: &State) -> Result<Option<Baseline>> {
        self.session.notice("running the checks on the base");
        let logs = Files::new(self.folder.dir.make("baseline")?);
        let (checks, written) = self.bench.check_all(&state.tree, &logs)?;
        Ok(checks.map(|checks| Baseline { checks, strays: written.strays, notes: written.notes }))
    }

    fn attempt(
        &mut self,
        state: &State,
        steps: &[u32],
        ended: &mut dyn FnMut(u32, Report) -> Result<()>,
    ) -> Result<()> {
        self.make_attempts(state, steps, ended)
    }

    fn recover(&mut self, state: &State, step: u32) -> Result<Report> {
        self.adopt_checkout(state)?;
        self.recover_attempt(state, step)
    }

    fn wait(&mut self, until_ms: u64, reason: &str) {
        self.session.tell(Progress::waiting(until_ms, reason));
        wait_until(until_ms, &self.session.cancel);
    }

    fn gate(&mut self, state: &State) -> Result<Option<Gate>> {
        let subject = Subject {
            base: &state.start.base.tree,
            tree: &state.tree,
            folder: &state.start.folder,
            settings: state.settings(),
            base_passes: state
                .baseline
                .as_ref()
                .map(|checks| checks.iter().all(|check| check.passed)),
        };
        let logs =
            || Ok(Files::new(self.folder.dir.make(format!("gates/{}", state.iterations()))?));
        let gate = gates::examine(&mut Examined { bench: &mut self.bench, logs: &logs }, &subject);
        self.unless_interrupted(gate)
    }

    fn deliver(&mut self, state: &State, tree: &str) -> Result<Delivery> {
        let (start, git) = (&state.start, &self.bench.git);
        let base = &start.base;
        let mut delivery = Delivery { tree: tree.into(), ..Delivery::default() };
        delivery.notes.extend(self.bench.write_diff(
            (&base.tree, tree),
            &self.folder.dir,
            "changes.diff",
        )?);
        delivery.stat = git.stat(&base.tree, tree)?;
        if start.settings.dry_run || start.kind == RunKind::Design || state.turns().next().is_none()
        {
            return Ok(delivery);
        }
        let commit = match tree == base.tree {
            true => base.commit.clone(),
            false => git.commit(tree, Some(&base.commit), &Self::commit_message(state))?,
        };
        if self.session.project.is_git() {
            let earlier = state.delivery.as_ref().and_then(|delivery| delivery.branch.clone());
            let named = earlier.or(start.settings.branch.clone());
            let branch = git.publish(
                &start.key,
                &named.clone().unwrap_or(format!("loope/{}", start.id)),
                &commit,
            )?;
            if let Some(named) = named.filter(|named| *named != branch) {
                delivery.notes.push(format!(
                    "the branch {named} is in use or was moved, so the result is on {branch}"
                ));
            }
            delivery.branch = Some(branch);
        } else {
            git.pin(&start.key, "result", &commit)?;
        }
        Ok(Delivery { commit: Some(commit), ..delivery })
    }

    fn learn(&mut self, state: &State) -> Vec<String> {
        let (proposed, succeeded) = (state.proposed_facts(), state.succeeded_commands());
        let facts = self.session.with_memory(|knowledge| {
            knowledge.learn_facts(&proposed, &state.tree, &state.start.folder, &succeeded)
        });
        [facts, self.learn_lessons(state)].concat()
    }
}
