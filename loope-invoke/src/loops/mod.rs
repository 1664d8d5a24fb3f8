//! Standing loops: making them, looking at them and steering them.

mod host;
mod runner;

use std::fmt;
use std::fs::File;
use std::path::Path;

use loope_core::agent::Dialect;
use loope_core::ledger::{Charge, Ledger, price_for, priced};
use loope_core::naming::is_plain_word;
use loope_core::settings::{self, Layer, Settings};
use loope_core::standing::{Definition, LoopRecord, LoopState, stem};
use loope_core::text::one_line;
use loope_store::Collected;
use loope_store::loops::{DEFINITION, LOG, Locked, LoopFolder, OUTPUTS};

use crate::agents;
use crate::controls::Controls;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::session::Files;
use crate::world::{day_of, now_ms};

/// One of a project's standing loops.
#[derive(Clone)]
pub struct Loop {
    project: Project,
    folder: LoopFolder,
}

impl fmt::Debug for Loop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loop").field("dir", &self.dir()).finish_non_exhaustive()
    }
}

impl Project {
    /// Writes a new loop's `loop.json`. `flags` has that file's keys, and may also have `template`
    /// and `outputs_retention`.
    pub fn create_loop(&self, name: &str, flags: &Layer, controls: &Controls) -> Result<Loop> {
        if !is_plain_word(name) {
            let problem = format!("`{}` cannot name a loop", one_line(name, 80));
            return Err(Error::usage(problem, "use letters, digits, - and _"));
        }
        if !self.is_git() {
            return Err(Error::usage(
                "a loop keeps its work on a git branch, and this folder has no git",
                "run `git init`",
            ));
        }
        let mut definition = Definition::create(flags)?;
        let mut settings = self.settings(&definition.settings)?;
        definition.folder = self.working_folder(&settings)?;
        if settings.base.is_some() {
            self.base(&settings)?;
        }
        let mut casting = settings.clone();
        casting.reviewers.extend(settings.verifier.clone());
        let notes = settings::cast(&mut casting, false, &|name| self.is_usable(name, controls));
        (settings.implementer, settings.reviewers) = (casting.implementer, casting.reviewers);
        self.ready(&mut definition, &mut settings)?;
        definition
            .agents(&settings)
            .iter()
            .try_for_each(|agent| self.callee(agent.name(), controls).map(drop))?;

        let exists =
            || Error::refused(format!("there is a loop {name} already"), "choose another name");
        let folder =
            self.store.create_loop(name, &definition.to_json(&settings))?.ok_or_else(exists)?;
        notes.into_iter().for_each(|note| controls.tell(&loope_core::Progress::Warning(note)));
        Ok(Loop { project: self.clone(), folder })
    }

    /// The names of the project's loops.
    pub fn loops(&self) -> Result<Vec<String>> {
        Ok(self.store.loop_names()?)
    }

    /// The loop called `name`.
    pub fn find_loop(&self, name: &str) -> Result<Loop> {
        let missing = || {
            Error::refused(
                format!("there is no loop {}", one_line(name, 80)),
                "`loope loop list` lists them",
            )
        };
        Ok(Loop { project: self.clone(), folder: self.store.find_loop(name)?.ok_or_else(missing)? })
    }

    /// Drops the project's settings that are for runs alone, and masks what may be stored.
    fn ready(&self, definition: &mut Definition, settings: &mut Settings) -> Result<()> {
        (settings.in_place, settings.dry_run, settings.approve) = (false, false, Vec::new());
        settings.validate()?;
        self.mask_commands(settings);
        definition.score_cmd = definition.score_cmd.as_ref().map(|command| self.mask(command));
        definition.goal = self.mask(&definition.goal);
        Ok(())
    }
}

impl Loop {
    /// Its folder, which has `loop.json`.
    pub fn dir(&self) -> &Path {
        self.folder.dir.path()
    }

    /// Where it stands.
    pub fn status(&self) -> Result<LoopRecord> {
        let ((definition, settings), live) = (self.definition()?, self.folder.is_live());
        let state = if live { self.folder.state()? } else { self.settled_state(&settings)? };
        Ok(state.record(&self.folder.name, &definition, &settings, live))
    }

    /// Lets the tick in flight finish and no other begin. It returns at once.
    pub fn pause(&self) -> Result<()> {
        self.steer("paused", |state| {
            state.paused = true;
            Ok(())
        })
    }

    /// Lifts a pause, or a halt on `done`, `plateau` or `failures`. It starts no runner.
    pub fn resume(&self) -> Result<()> {
        self.project.refuse_inside_a_step()?;
        let (definition, _) = self.definition()?;
        self.steer("resumed", |state| {
            state.resume(&definition);
            Ok(())
        })
    }

    /// Answers the loop's question; later ticks are given `message`. It starts no runner.
    pub fn approve(&self, message: Option<&str>) -> Result<()> {
        self.project.refuse_inside_a_step()?;
        let message = message.map(|text| self.project.mask(text));
        self.steer("approved", |state| match state.approve(message.as_deref()) {
            true => Ok(()),
            false => Err(Error::refused(
                format!("loop {} is not waiting for approval", self.folder.name),
                "",
            )),
        })
    }

    /// Deletes the outputs that retention no longer keeps, as every tick does.
    pub fn collect(&self, dry_run: bool) -> Result<Collected> {
        let definition = self.parse()?;
        let mut collected = self.folder.lock()?.collect(definition.retention, dry_run);
        collected.warnings.splice(0..0, definition.warnings);
        Ok(collected)
    }

    /// `.state.log`, if there is one yet. When it is full, a new file takes its name.
    pub fn open_log(&self) -> Result<Option<File>> {
        Ok(self.folder.dir.open_file(LOG)?)
    }

    /// The names of the retained `tick<N>-…` files, newest tick first.
    pub fn outputs(&self) -> Result<Vec<String>> {
        let mut names = self.folder.dir.sub(OUTPUTS)?.map_or(Ok(Vec::new()), |dir| dir.names())?;
        names.retain(|name| loope_core::retention::tick_index(name).is_some());
        names.sort_by_cached_key(|name| {
            (std::cmp::Reverse(loope_core::retention::tick_index(name)), name.clone())
        });
        Ok(names)
    }

    /// One of those files. No path or link leads out of `outputs/`.
    pub fn open_output(&self, name: &str) -> Result<Option<File>> {
        Ok(self.folder.dir.sub(OUTPUTS)?.map_or(Ok(None), |dir| dir.open_file(name))?)
    }

    pub(crate) fn ledger(&self) -> Result<Ledger> {
        if self.folder.is_live() {
            return Ok(self.folder.state()?.ledger);
        }
        // Spend is still reported while `loop.json` cannot be read.
        let settings = self.definition().map(|(_, settings)| settings).unwrap_or_default();
        Ok(self.settled_state(&settings)?.ledger)
    }

    /// The state of a loop that nothing runs, as its next runner will find it.
    fn settled_state(&self, settings: &Settings) -> Result<LoopState> {
        let mut state = self.folder.state()?;
        if let Some(charge) = self.lost_call(&state, settings)? {
            state.charge(&self.folder.name, &day_of(charge.at_ms), &charge);
        }
        Ok(state)
    }

    /// What the call in flight had spent when its runner was killed, by its transcript.
    fn lost_call(&self, state: &LoopState, settings: &Settings) -> Result<Option<Charge>> {
        let Some(call) = state.in_flight.clone() else { return Ok(None) };
        let Some(outputs) = self.folder.dir.sub(OUTPUTS)? else { return Ok(None) };
        let prefix = format!("tick{}-{}-", state.iteration_count + 1, stem(call.role));
        let dialect = Dialect::named(call.agent.name()).unwrap_or(Dialect::Plain);
        let decoded = agents::replay(dialect, &Files::new(outputs).with_prefix(&prefix))?;
        let price = price_for(&call.agent, &settings.prices);
        Ok(Some(Charge::of_lost_call(call, priced(decoded.usage, decoded.result.is_ok(), price))))
    }

    fn parse(&self) -> Result<Definition> {
        let file = self.project.relative(&self.dir().join(DEFINITION));
        Ok(Definition::parse(&file, &self.folder.definition()?)?)
    }

    /// `loop.json` as it reads now, over the project's settings.
    fn definition(&self) -> Result<(Definition, Settings)> {
        let mut definition = self.parse()?;
        // The same `loope.toml` holds wherever the runner is started.
        let mut there = self.project.clone();
        there.start = self.project.root().join(&definition.folder);
        let mut settings = there.settings(&definition.settings)?;
        self.project.ready(&mut definition, &mut settings)?;
        Ok((definition, settings))
    }

    fn steer(&self, what: &str, change: impl FnOnce(&mut LoopState) -> Result<()>) -> Result<()> {
        let mut locked = self.folder.lock()?;
        change(&mut locked.state)?;
        locked.save(now_ms())?;
        log(&locked, what)
    }

    /// Changes the state as it is on disk now, which `pause` may have changed during a tick.
    fn update(&self, change: impl FnOnce(&mut LoopState)) -> Result<LoopState> {
        let mut locked = self.folder.lock()?;
        change(&mut locked.state);
        locked.save(now_ms())?;
        Ok(locked.state)
    }
}

fn log(locked: &Locked, line: &str) -> Result<()> {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ");
    Ok(locked.log(&format!("{now} {}", one_line(line, 1_000)))?)
}
