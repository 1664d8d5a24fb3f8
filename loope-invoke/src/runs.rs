//! Runs that exist: reading them, and taking them up again.

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use loope_core::Progress;
use loope_core::agent::Dialect;
use loope_core::ledger::{Ledger, price_for, priced};
use loope_core::naming::find_run;
use loope_core::record::{Record, RunKind, StepStatus, StopReason};
use loope_core::run::{self, Entry, Event, Outcome, Report, State};
use loope_core::settings::Layer;
use loope_store::lock::Lock;
use loope_store::runs::RunFolder;
use loope_store::{Listing, journal};

use crate::agents;
use crate::bench::Checkout;
use crate::controls::Controls;
use crate::error::{Error, Result};
use crate::host::{RunHost, RunJournal};
use crate::project::Project;
use crate::session::{Files, Session};
use crate::world::day_of;

pub(crate) const CONTRACT: &str = "design-contract.md";
pub(crate) const LARGEST_CONTRACT: u64 = 2 << 20;
/// The grace of a step's processes, and time to hand over the result.
const STOP_WAIT: Duration = Duration::from_secs(60);

impl Project {
    /// The id that `name` stands for: a run's number, or any unique prefix. `None` is the latest.
    pub fn find_run(&self, name: Option<&str>) -> Result<String> {
        let ids = self.store.run_ids()?;
        let Some(name) = name else {
            let none = || {
                Error::refused("this project has no runs yet", "start one with `loope run \"…\"`")
            };
            return ids.into_iter().next().ok_or_else(none);
        };
        let found = find_run(name, &ids).map(Into::into);
        found.map_err(|error| Error::refused(error.to_string(), "`loope runs` lists them"))
    }

    /// Every run, newest first.
    pub fn runs(&self) -> Result<Listing> {
        self.latest_runs(usize::MAX)
    }

    /// The newest `most` runs, without reading the others.
    pub fn latest_runs(&self, most: usize) -> Result<Listing> {
        Ok(self.store.runs(most)?)
    }

    /// For listing the runs again and again.
    pub fn watch_runs(&self) -> loope_store::RunWatch {
        loope_store::RunWatch::new(self.store.clone())
    }

    /// One run, with its steps.
    pub fn record(&self, id: &str) -> Result<Record> {
        self.folder(id)?.record()?.ok_or_else(|| never_began(id))
    }

    /// The folder of a run.
    pub fn run_dir(&self, id: &str) -> PathBuf {
        self.store.path().join("runs").join(id)
    }

    /// A file in a run's folder, if it is there. No path or link leads out of that folder.
    pub fn open_run_file(&self, id: &str, path: &str) -> Result<Option<File>> {
        Ok(self.folder(id)?.dir.open_file(path)?)
    }

    /// What all runs on record have spent.
    pub fn ledger(&self) -> Result<Ledger> {
        let mut ledger = Ledger::default();
        let problems = self.store.each_run(|mut record| {
            if record.steps.iter().any(|step| step.status == StepStatus::Interrupted)
                && let Ok(Some(fuller)) = self.with_killed_attempts(&record.id)
            {
                record = fuller;
            }
            for charge in
                record.steps.iter().flat_map(|step| &step.attempts).filter(|_| !record.dry_run)
            {
                ledger.enter(&record.id, &day_of(charge.at_ms), charge);
            }
        })?;
        ledger.problems = problems;
        for name in self.loops()? {
            match self.find_loop(&name)?.ledger() {
                Ok(more) => ledger.absorb(&more),
                Err(error) => ledger.problems.push(error.to_string()),
            }
        }
        Ok(ledger)
    }

    /// A run's record, with what its attempts had spent when its process died. Only `resume` puts
    /// that in the journal.
    fn with_killed_attempts(&self, id: &str) -> Result<Option<Record>> {
        let folder = self.folder(id)?;
        let Some((mut state, _)) = journal::replay(&folder.dir)? else { return Ok(None) };
        let mut endings = Vec::new();
        for step in &state.steps {
            if step.attempts.last().is_some_and(|attempt| attempt.report.is_none())
                && let Some(agent) = step.agent()
                && let Some(dir) = folder.begun_attempt(&step.plan.folder, step.attempts.len())?
            {
                let dialect = Dialect::named(agent.name()).unwrap_or(Dialect::Plain);
                let decoded = agents::replay(dialect, &Files::new(dir))?;
                let price = price_for(agent, &state.settings().prices);
                let usage = priced(decoded.usage, decoded.result.is_ok(), price);
                let report =
                    Report { usage, ..Report::new(Outcome::Failed(agents::interrupted())) };
                endings.push(Event::AttemptEnded { step: step.plan.id, report: Box::new(report) });
            }
        }
        let at_ms = state.updated_at_ms;
        endings.into_iter().for_each(|event| state.fold(&Entry { at_ms, event }));
        Ok(Some(state.record()))
    }

    /// Goes on from the last finished step, and tries a failed one again. `limits` may change
    /// caps and timeouts. A run that cannot get any further is returned as it is.
    pub fn resume(&self, id: &str, limits: &Layer, controls: &Controls) -> Result<Record> {
        self.take_up(id, controls, |state, _| {
            Ok(run::resumption(state, limits.change_limits(state.settings())?))
        })
    }

    /// Lets a waiting run go on, with `design-contract.md` as it is now. `message` answers an
    /// agent's question, or guides the steps to come.
    pub fn approve(&self, id: &str, message: Option<&str>, controls: &Controls) -> Result<Record> {
        self.take_up(id, controls, |state, folder| {
            let contract =
                folder.dir.read_text(CONTRACT, LARGEST_CONTRACT)?.map(|text| self.mask(&text));
            let message = message.map(|text| self.mask(text));
            run::approval(state, message.as_deref(), contract.as_deref())
                .map(Some)
                .map_err(|_| not_waiting(id))
        })
    }

    /// Ends a waiting run, or with a `message` sends that back as a finding.
    pub fn reject(&self, id: &str, message: Option<&str>, controls: &Controls) -> Result<Record> {
        self.take_up(id, controls, |state, _| {
            let message = message.map(|text| self.mask(text));
            run::rejection(state, message.as_deref()).map(Some).map_err(|_| not_waiting(id))
        })
    }

    /// Stops a run that any process is working on, and returns once it has. False if none was.
    pub fn stop(&self, id: &str) -> Result<bool> {
        let (folder, began) = (self.folder(id)?, Instant::now());
        if !folder.is_live() {
            return Ok(false);
        }
        folder.ask_to_stop()?;
        while folder.is_live() {
            if began.elapsed() > STOP_WAIT {
                return Err(Error::refused(
                    format!("run {id} has not stopped yet"),
                    "its process may be suspended",
                ));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(true)
    }

    pub(crate) fn folder(&self, id: &str) -> Result<RunFolder> {
        let missing = || Error::refused(format!("there is no run {id}"), "`loope runs` lists them");
        self.store.run(id)?.ok_or_else(missing)
    }

    /// Locks a run and replays its journal.
    pub(crate) fn claim(&self, id: &str) -> Result<(RunFolder, Lock, State, u64)> {
        let folder = self.folder(id)?;
        let live = || {
            Error::refused(
                format!("run {id} is still running"),
                format!("wait for it, or `loope stop {id}`"),
            )
        };
        let lock = folder.claim()?.ok_or_else(live)?;
        let (state, length) = journal::replay(&folder.dir)?.ok_or_else(|| never_began(id))?;
        Ok((folder, lock, state, length))
    }

    fn take_up(
        &self,
        id: &str,
        controls: &Controls,
        first: impl FnOnce(&State, &RunFolder) -> Result<Option<Event>>,
    ) -> Result<Record> {
        self.refuse_inside_a_step()?;
        self.user_file()?;
        let (folder, lock, state, length) = self.claim(id)?;
        self.adopt_private_run(&state.start.key)?;
        let Some(event) = first(&state, &folder)? else {
            // A crash may have come between the journal's last line and its views.
            let session = Session::new(self, controls, state.settings().clone());
            run::Journal::commit(
                &mut RunJournal::open(&session, &folder, &state, length)?,
                &state,
            )?;
            let record = state.record();
            if record.waiting.is_none() {
                session.warn(format!("run {id} has ended, so there is nothing to resume"));
            }
            return Ok(record);
        };
        let settings = match &event {
            Event::Resumed { settings, .. } => settings,
            _ => state.settings(),
        };
        let session = Session::new(self, controls, settings.clone());
        let works = event != Event::Rejected;
        let checkout =
            (settings.in_place && works).then(|| Checkout::snapshot(self, true)).transpose()?;
        session.tell(Progress::started(id));
        if works {
            let design_only = state.start.kind == RunKind::Design;
            session.announce_commands(design_only);
            session.announce_billing(&settings.agents(design_only));
        }
        session.drive((&folder, lock), (state, length), event, checkout)
    }
}

impl Session<'_> {
    /// Journals `first`, and drives the run until it stops.
    pub(crate) fn drive(
        &self,
        (folder, lock): (&RunFolder, Lock),
        (mut state, length): (State, u64),
        first: Event,
        checkout: Option<Checkout>,
    ) -> Result<Record> {
        let driven = self.stoppable(
            || folder.is_asked_to_stop(),
            || {
                let mut journal = RunJournal::open(self, folder, &state, length)?;
                run::record(&mut state, &mut journal, first)?;
                let mut host = RunHost::new(self, folder, &state, checkout);
                run::drive(&mut state, &mut host, &mut journal)
            },
        );
        drop(lock);
        let mut record = state.record();
        if let Err(error) = &driven {
            record.mark_dead();
            record.detail = self.project.mask(&error.to_string());
        }
        let waits = record.stop_reason == Some(StopReason::AwaitingApproval);
        self.notify(&serde_json::json!({
            "event": if waits { "run_waiting" } else { "run_ended" },
            "project": self.project.root().to_string_lossy(),
            "id": folder.id,
            "title": loope_core::report::title(&record.requirement),
            "stop_reason": record.stop_reason,
            "converged": record.converged,
            "detail": record.detail,
            "branch": record.branch,
            "usage": record.usage,
        }));
        driven.map(|()| record).map_err(|error| match state.start.id.is_empty() {
            // Without a first entry there is nothing to resume.
            true => error,
            false => Error::Halted { id: folder.id.clone(), source: Box::new(error) },
        })
    }
}

fn never_began(id: &str) -> Error {
    Error::refused(
        format!("run {id} ended before it began, and has spent nothing"),
        "start it again with `loope run`",
    )
}

fn not_waiting(id: &str) -> Error {
    Error::refused(
        format!("run {id} is not waiting for approval"),
        format!("`loope show {id}` says where it is"),
    )
}
