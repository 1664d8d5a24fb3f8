use std::fmt;
use std::fs::File;
use std::path::Path;

use loope_core::Progress;
use loope_core::ledger::Ledger;
use loope_core::loops::{Definition, LoopConfig, LoopRecord, LoopState, LoopStore};
use loope_core::naming::is_plain_word;
use loope_core::settings::Layer;
use loope_core::text::one_line;
use loope_store::Collected;
use loope_store::loops::{DEFINITION, LOG, LoopFolder, OUTPUTS};

use super::store::OnDisk;
use crate::agents::left_by;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::session::Controls;
use crate::system::day_of;

/// One of a project's standing loops.
#[derive(Clone)]
pub struct Loop {
    pub(super) project: Project,
    pub(super) folder: LoopFolder,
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
        if !self.repo.is_git {
            return Err(Error::usage(
                "a loop keeps its work on a git branch, and this folder has no git",
                "run `git init`",
            ));
        }
        let mut definition = Definition::create(flags)?;
        let settings = self.settings(&definition.settings)?;
        definition.folder = self.working_folder(&settings)?;
        let mut config = LoopConfig::new(name, definition, settings, &self.repo.secrets)?;
        let mut notes = config.cast(&|name| self.agents(controls).is_usable(name));
        if config.settings.base.is_some() {
            self.base(&config.settings, &mut notes)?;
        }
        config.outline().check(&self.session(controls, config.settings.clone()))?;

        let exists =
            || Error::refused(format!("there is a loop {name} already"), "choose another name");
        let folder = self.repo.store.create_loop(name, &config.to_json())?.ok_or_else(exists)?;
        notes.into_iter().for_each(|note| controls.tell(&Progress::Warning(note)));
        Ok(Loop { project: self.clone(), folder })
    }

    /// The names of the project's loops.
    pub fn loops(&self) -> Result<Vec<String>> {
        Ok(self.repo.store.loop_names()?)
    }

    /// The loop called `name`.
    pub fn find_loop(&self, name: &str) -> Result<Loop> {
        let missing = || {
            Error::refused(
                format!("there is no loop {}", one_line(name, 80)),
                "`loope loop list` lists them",
            )
        };
        Ok(Loop {
            project: self.clone(),
            folder: self.repo.store.find_loop(name)?.ok_or_else(missing)?,
        })
    }
}

impl Loop {
    /// Its folder, which has `loop.json`.
    pub fn dir(&self) -> &Path {
        self.folder.dir.path()
    }

    /// Where it stands.
    pub fn status(&self) -> Result<LoopRecord> {
        let (config, live) = (self.config()?, self.folder.is_live());
        let state = if live { self.folder.state()? } else { self.settled_state(&config)? };
        Ok(state.record(&config, live))
    }

    /// Lets the tick in flight finish and no other begin. It returns at once.
    pub fn pause(&self) -> Result<()> {
        self.store().update(|state| state.paused = true)?;
        self.store().log("paused")
    }

    /// Lifts a pause, or a halt on `done`, `plateau` or `failures`. It starts no runner.
    pub fn resume(&self) -> Result<()> {
        self.project.repo.refuse_inside_a_step()?;
        let config = self.config()?;
        self.store().update(|state| state.resume(&config))?;
        self.store().log("resumed")
    }

    /// Answers the loop's question; later ticks are given `message`. It starts no runner.
    pub fn approve(&self, message: Option<&str>) -> Result<()> {
        self.project.repo.refuse_inside_a_step()?;
        let (message, mut had_asked) = (message.map(|text| self.project.mask(text)), false);
        self.store().update(|state| had_asked = state.approve(message.as_deref()))?;
        if !had_asked {
            let problem = format!("loop {} is not waiting for approval", self.folder.name);
            return Err(Error::refused(problem, ""));
        }
        self.store().log("approved")
    }

    /// Deletes the outputs that retention no longer keeps, as every tick does.
    pub fn collect(&self, dry_run: bool) -> Result<Collected> {
        let definition = self.parse()?;
        let mut collected = self.folder.collect(definition.retention, dry_run);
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

    pub(in crate::project) fn ledger(&self) -> Result<Ledger> {
        match self.folder.is_live() {
            true => Ok(self.folder.state()?.ledger),
            false => Ok(self.settled_state(&self.config_or_default())?.ledger),
        }
    }

    /// The state of a loop whose last runner is gone, with what the call in flight had spent.
    fn settled_state(&self, config: &LoopConfig) -> Result<LoopState> {
        let mut state = self.folder.state()?;
        self.settle(&mut state, config).map(|()| state)
    }

    pub(super) fn settle(&self, state: &mut LoopState, config: &LoopConfig) -> Result<()> {
        if let Some(call) = state.in_flight.take()
            && let Some(said) =
                left_by(&call.agent, &self.folder.dir, &call.files(state), call.attempt)?
        {
            state.charge(&config.name, &day_of(call.at_ms), &call.charge(said, config));
        }
        Ok(())
    }

    fn parse(&self) -> Result<Definition> {
        let file = self.project.repo.relative(&self.dir().join(DEFINITION));
        Ok(Definition::parse(&file, &self.folder.definition()?)?)
    }

    /// `loop.json` as it reads now, over the project's settings.
    pub(super) fn config(&self) -> Result<LoopConfig> {
        let (Project { repo, config, .. }, definition) = (&self.project, self.parse()?);
        // The same `loope.toml` holds wherever the runner is started.
        let there = Config { start: repo.root.join(&definition.folder), ..config.clone() };
        let settings = there.settings(&[&definition.settings])?;
        Ok(LoopConfig::new(&self.folder.name, definition, settings, &repo.secrets)?)
    }

    /// For what must be reported even while `loop.json` cannot be read.
    pub(super) fn config_or_default(&self) -> LoopConfig {
        let name = self.folder.name.clone();
        self.config().unwrap_or(LoopConfig { name, ..LoopConfig::default() })
    }

    pub(super) fn store(&self) -> OnDisk<'_> {
        OnDisk { folder: &self.folder, secrets: &self.project.repo.secrets }
    }
}
