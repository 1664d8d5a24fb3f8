//! Taking ticks.

use std::time::{Duration, Instant};

use loope_core::naming::stable_hash;
use loope_core::standing::{self, Definition, LoopRecord, LoopState, TickOutcome, Ticked};
use loope_core::{Progress, report};
use loope_store::loops::OUTPUTS;

use super::host::LoopHost;
use super::{Loop, log};
use crate::bench::Bench;
use crate::controls::Controls;
use crate::error::{Error, Result};
use crate::knowledge::Accepted;
use crate::session::{Files, Session};
use crate::world::{day_of, now_ms, wait_until};

/// Dropped ticks leave objects behind, and no other git command here would collect them.
const TICKS_BETWEEN_GC: u64 = 100;

impl Loop {
    /// Takes ticks until the loop halts, asks, is paused or is cancelled.
    pub fn run(&self, controls: &Controls) -> Result<LoopRecord> {
        self.take_ticks(controls, u64::MAX)
    }

    /// Takes one tick, if the loop may.
    pub fn tick(&self, controls: &Controls) -> Result<LoopRecord> {
        self.take_ticks(controls, 1)
    }

    fn take_ticks(&self, controls: &Controls, most: u64) -> Result<LoopRecord> {
        let name = &self.folder.name;
        let held = || {
            Error::refused(
                format!("loop {name} is already running"),
                format!("`loope loop pause {name}` stops it"),
            )
        };
        let runner = self.folder.claim()?.ok_or_else(held)?;
        let (mut taken, mut rested, mut announced) = (0, true, None);
        let session = loop {
            let (definition, settings) = self.definition()?;
            let session = Session::new(&self.project, controls, settings);
            let state = self.recover(&session)?;
            if taken == 0 && state.base.is_some() {
                self.publish(&session, &state)?;
            }
            if taken == most
                || session.cancel.is_cancelled()
                || !state.may_tick(&definition, &session.settings)
            {
                break session;
            }
            if !rested && !definition.interval.is_zero() {
                self.rest(&session, definition.interval);
                rested = true;
                continue;
            }
            let commands = Some((session.settings.clone(), definition.score_cmd.clone()));
            if announced != commands {
                self.announce(&session, &definition)?;
                announced = commands;
            }
            self.take_tick(&session, &definition, state)?;
            (taken, rested) = (taken + 1, false);
        };
        drop(runner);
        let record = self.status()?;
        if taken > 0 && (record.halt_reason.is_some() || record.question.is_some()) {
            session.notify(&serde_json::json!({
                "event": if record.question.is_some() { "loop_waiting" } else { "loop_ended" },
                "project": self.project.root().to_string_lossy(),
                "name": name,
                "title": report::title(&record.goal),
                "halt_reason": record.halt_reason,
                "question": record.question,
                "branch": record.branch,
                "best_score": record.best_score,
                "usage": record.usage,
            }));
        }
        Ok(record)
    }

    fn announce(&self, session: &Session, definition: &Definition) -> Result<()> {
        let agents = definition.agents(&session.settings);
        agents
            .iter()
            .try_for_each(|agent| self.project.callee(agent.name(), session.controls).map(drop))?;
        session.tell(Progress::started(format!("loop {}", self.folder.name)));
        session.announce_commands(false);
        definition.score_cmd.iter().for_each(|command| session.notice(format!("score: {command}")));
        session.announce_billing(&agents);
        Ok(())
    }

    fn rest(&self, session: &Session, interval: Duration) {
        let until_ms = now_ms().saturating_add(interval.as_millis().try_into().unwrap_or(u64::MAX));
        session.tell(Progress::waiting(until_ms, "between ticks"));
        let paused = || self.folder.state().is_ok_and(|state| state.paused);
        session.stoppable(paused, || wait_until(until_ms, &session.cancel));
    }

    fn files(&self, tick: u64) -> Result<Files> {
        Ok(Files::new(self.folder.dir.make(OUTPUTS)?).with_prefix(&format!("tick{tick}-")))
    }

    /// Enters what a call had spent when its runner was killed.
    fn recover(&self, session: &Session) -> Result<LoopState> {
        let state = self.folder.state()?;
        let Some(charge) = self.lost_call(&state, &session.settings)? else { return Ok(state) };
        self.update(|state| state.charge(&self.folder.name, &day_of(charge.at_ms), &charge))
    }

    /// Fixes the base at the first tick.
    fn begin(&self, session: &Session) -> Result<LoopState> {
        let (base, checkout) = self.project.base(&session.settings)?;
        let surprises = checkout.iter().flat_map(|checkout| checkout.surprises(&self.project));
        surprises.for_each(|surprise| session.warn(surprise));
        if base.uncommitted {
            session.notice("your uncommitted work is the first commit on the loop's branch");
        }
        let unique = format!("{} {}", self.dir().display(), now_ms());
        let key =
            format!("loop-{}-{:08x}", self.folder.name, stable_hash(unique.as_bytes()) as u32);
        self.project.git().pin(&key, "base", &base.commit)?;
        let state = self.update(|state| {
            (state.key, state.commit, state.tree) = (key, base.commit.clone(), base.tree.clone());
            state.base = Some(base);
        })?;
        self.publish(session, &state).map(|()| state)
    }

    /// Brings the branch to the last kept commit. The state is written first, so a crash between
    /// the two is mended by the next runner, even if the loop has halted.
    fn publish(&self, session: &Session, state: &LoopState) -> Result<()> {
        let wanted = state.branch.clone().unwrap_or(format!("loope/loop-{}", self.folder.name));
        let git = self.project.git();
        if state.branch.is_some()
            && git.resolve(&format!("refs/heads/{wanted}"))?.as_ref() == Some(&state.commit)
        {
            return Ok(());
        }
        let branch = git.publish(&state.key, &wanted, &state.commit)?;
        if branch != wanted {
            session.warn(format!(
                "the branch {wanted} is in use or was moved, so the loop goes on on {branch}"
            ));
        }
        if state.branch.as_ref() != Some(&branch) {
            self.update(|state| state.branch = Some(branch))?;
        }
        Ok(())
    }

    fn take_tick(
        &self,
        session: &Session,
        definition: &Definition,
        state: LoopState,
    ) -> Result<()> {
        let began = Instant::now();
        let state = if state.base.is_none() { self.begin(session)? } else { state };
        let number = state.iteration_count + 1;
        let files = self.files(number)?;
        // What a killed try at this tick left would pass for this one's.
        for name in files.dir.names()?.iter().filter(|name| name.starts_with(&files.prefix)) {
            let _ = files.dir.remove_file(name);
        }
        let bench = Bench::new(
            session,
            &state.key,
            &state.commit,
            &definition.folder,
            files.with_prefix("setup-"),
        );
        let mut host = LoopHost {
            of: self,
            session,
            definition,
            state: &state,
            bench,
            files,
            notes: Vec::new(),
        };
        let ticked = standing::tick(&mut host, definition, &session.settings, &state);
        let notes = std::mem::take(&mut host.notes);
        drop(host);
        let spent_ms = began.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        match ticked {
            Ok(Some(mut ticked)) => {
                ticked.notes.extend(notes);
                self.finish_tick(session, definition, &state, &ticked, spent_ms)
            }
            Err(error) if !session.cancel.is_cancelled() => Err(error),
            _ => self
                .update(|state| state.active_ms = state.active_ms.saturating_add(spent_ms))
                .map(drop),
        }
    }

    fn finish_tick(
        &self,
        session: &Session,
        definition: &Definition,
        before: &LoopState,
        ticked: &Ticked,
        spent_ms: u64,
    ) -> Result<()> {
        let (git, record, name) = (self.project.git(), &ticked.record, &self.folder.name);
        let commit = (record.outcome == TickOutcome::Kept).then(|| {
            let subject =
                Some(report::title(&record.summary)).filter(|subject| !subject.is_empty());
            let subject = subject.unwrap_or(format!("Tick {} of {name}", record.tick));
            let message = format!(
                "{subject}\n\nLoope-Loop: {name}\nLoope-Tick: {} ({})\n",
                record.tick, record.reason
            );
            let commit = git.commit(&ticked.tree, Some(&before.commit), &message)?;
            git.pin(&before.key, "kept", &commit).map(|()| commit)
        });
        let commit = commit.transpose()?;

        let mut locked = self.folder.lock()?;
        locked.state.enter(ticked, commit.clone());
        locked.state.active_ms = locked.state.active_ms.saturating_add(spent_ms);
        locked.save(now_ms())?;
        let collected = locked.collect(definition.retention, false);
        let mut warnings = [&definition.warnings[..], &ticked.notes, &collected.warnings].concat();
        let mut lines: Vec<_> = warnings.iter().map(|text| format!("WARNING {text}")).collect();
        lines.push(format!("tick {} {}: {}", record.tick, record.outcome, record.reason));
        lines.extend(locked.state.question.as_ref().map(|question| format!("asks: {question}")));
        let halt = locked.state.halt(definition, &session.settings);
        lines.extend(halt.map(|reason| format!("halted: {reason}")));
        // The tick stands even if the log cannot be written.
        let logged = lines.iter().try_for_each(|line| log(&locked, &self.project.mask(line)));
        warnings.extend(logged.err().map(|error| error.to_string()));
        let state = std::mem::take(&mut locked.state);
        drop(locked);

        warnings.iter().for_each(|warning| session.warn(warning));
        if commit.is_some() {
            self.publish(session, &state)?;
            self.learn(session, definition, &before.commit, ticked)
                .into_iter()
                .for_each(|told| session.notice(told));
        }
        session.tell(Progress::Ticked(record.clone()));
        if record.tick % TICKS_BETWEEN_GC == 0 {
            let _ = git
                .run(&["-c", "gc.cruftPacks=true", "gc", "--auto", "--quiet"])
                .cancel(&session.cancel)
                .done();
        }
        Ok(())
    }

    fn learn(
        &self,
        session: &Session,
        definition: &Definition,
        base: &str,
        ticked: &Ticked,
    ) -> Vec<String> {
        let proposed: Vec<_> = ticked.answers.iter().flat_map(|answer| &answer.facts).collect();
        let succeeded: Vec<_> = ticked.succeeded.iter().map(String::as_str).collect();
        let facts = session.with_memory(|knowledge| {
            knowledge.learn_facts(&proposed, &ticked.tree, &definition.folder, &succeeded)
        });
        let work = Accepted { base, tree: &ticked.tree, rejected: &[] };
        let lessons =
            session.with_memory(|knowledge| knowledge.learn_lessons(&ticked.lessons(), work));
        [facts, lessons].concat()
    }
}
