use std::cmp::Reverse;
use std::fmt;
use std::fs::File;
use std::path::Path;

use loope_core::Progress;
use loope_core::ledger::Ledger;
use loope_core::loops::{self, Definition, LoopConfig, LoopError, LoopRecord, LoopState};
use loope_core::only_copy::{KeptFile, Shelved, shelf_in};
use loope_core::retention::tick_index;
use loope_core::settings::Layer;
use loope_store::Collected;
use loope_store::loops::{DEFINITION, LOG, LoopFolder, OUTPUTS};

use super::store::OnDisk;
use crate::config::Config;
use crate::error::Result;
use crate::project::Project;
use crate::secrets::read_copies;
use crate::session::Controls;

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
        loops::admit(name, self.repo.is_git)?;
        let mut definition = Definition::create(flags)?;
        let settings = self.settings(&definition.settings)?;
        definition.folder = self.working_folder(&settings)?;
        read_copies(&self.repo, &settings);
        self.repo.learn_secrets();
        let mut config = LoopConfig::new(name, definition, settings, &self.repo.secrets)?;
        let mut notes = config.cast(&|name| self.agents(controls).is_usable(name));
        if config.settings.base.is_some() {
            self.base(&config.settings, &mut notes)?;
        }
        config.outline().check(&self.session(controls, config.settings.clone()))?;

        let exists = || LoopError::Exists { name: name.into() };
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
        let missing = || LoopError::NoSuchLoop { name: name.into() };
        let folder = self.repo.store.find_loop(name)?.ok_or_else(missing)?;
        Ok(Loop { project: self.clone(), folder })
    }
}

impl Loop {
    /// Its folder, which has `loop.json`.
    pub fn dir(&self) -> &Path {
        self.folder.dir.path()
    }

    /// Where it stands.
    pub fn status(&self) -> Result<LoopRecord> {
        let config = self.config()?;
        let is_live = self.folder.is_live();
        Ok(self.state(&config, is_live)?.record(&config, is_live))
    }

    /// Lets the tick in flight finish and no other begin. It returns at once.
    pub fn pause(&self) -> Result<()> {
        loops::pause(&mut self.store())
    }

    /// Lifts a pause, or a halt on `done`, `plateau` or `failures`. It starts no runner.
    pub fn resume(&self) -> Result<()> {
        self.project.repo.refuse_inside_a_step()?;
        loops::resume(&mut self.store(), &self.config()?)
    }

    /// Answers the loop's question; later ticks are given `message`. It starts no runner.
    pub fn approve(&self, message: Option<&str>) -> Result<()> {
        self.project.repo.refuse_inside_a_step()?;
        let message = message.map(|text| self.project.mask(text));
        loops::approve(&mut self.store(), &self.folder.name, message.as_deref())
    }

    /// Deletes the outputs that retention no longer keeps, as every tick does.
    pub fn collect(&self, dry_run: bool) -> Result<Collected> {
        let definition = self.parse()?;
        let mut collected = self.folder.collect(definition.retention, dry_run);
        collected.warnings.splice(0..0, definition.warnings);
        Ok(collected)
    }

    /// Deletes all the only copies that ticks have left: the kept files among the outputs, and the
    /// stashes and unjudged work in git. No runner may be at work.
    pub fn discard(&self, dry_run: bool) -> Result<Collected> {
        self.project.repo.refuse_inside_a_step()?;
        let running = || LoopError::AlreadyRunning { name: self.folder.name.clone() };
        let _lock = self.folder.claim()?.ok_or_else(running)?;
        let state = self.folder.state()?;
        let git = self.project.repo.git();
        let shelf =
            if state.base.is_some() { shelf_in(&git.pins(&state.key)?) } else { Vec::new() };
        let mut files = self.outputs()?;
        files.retain(|name| KeptFile::of(name).is_some());
        if !dry_run {
            git.unpin(&state.key, &shelf.iter().map(Shelved::pin).collect::<Vec<_>>())?;
            for name in &files {
                self.folder.dir.remove_file(Path::new(OUTPUTS).join(name))?;
            }
        }
        let mut collected = Collected::default();
        collected.removed.extend(files.into_iter().chain(shelf.iter().map(ToString::to_string)));
        Ok(collected)
    }

    /// `.state.log`, if there is one yet. When it is full, a new file takes its name.
    pub fn open_log(&self) -> Result<Option<File>> {
        Ok(self.folder.dir.open_file(LOG)?)
    }

    /// The names of the retained `tick<N>-…` files, newest tick first.
    pub fn outputs(&self) -> Result<Vec<String>> {
        let mut names = self.folder.dir.sub(OUTPUTS)?.map_or(Ok(Vec::new()), |dir| dir.names())?;
        names.retain(|name| tick_index(name).is_some());
        names.sort_by_cached_key(|name| (Reverse(tick_index(name)), name.clone()));
        Ok(names)
    }

    /// One of those files. No path or link leads out of `outputs/`.
    pub fn open_output(&self, name: &str) -> Result<Option<File>> {
        Ok(self.folder.dir.sub(OUTPUTS)?.map_or(Ok(None), |dir| dir.open_file(name))?)
    }

    pub(in crate::project) fn ledger(&self) -> Result<Ledger> {
        Ok(self.state(&self.config_or_default(), self.folder.is_live())?.ledger)
    }

    /// If its runner was killed, the state includes what the call in flight had spent.
    fn state(&self, config: &LoopConfig, is_live: bool) -> Result<LoopState> {
        let mut state = self.folder.state()?;
        if !is_live {
            loops::settle(&self.store(), &mut state, config)?;
        }
        Ok(state)
    }

    fn parse(&self) -> Result<Definition> {
        let file = self.project.repo.relative(&self.dir().join(DEFINITION));
        Ok(Definition::parse(&file, &self.folder.definition()?)?)
    }

    /// `loop.json` as it reads now, over the project's settings.
    pub(super) fn config(&self) -> Result<LoopConfig> {
        let Project { repo, config, .. } = &self.project;
        let definition = self.parse()?;
        // The same `loope.toml` holds wherever the runner is started.
        let there = Config { start: repo.root.join(&definition.folder), ..config.clone() };
        let settings = there.settings(&[&definition.settings])?;
        read_copies(repo, &settings);
        repo.spare_words();
        Ok(LoopConfig::new(&self.folder.name, definition, settings, &repo.secrets)?)
    }

    /// For what must be reported even while `loop.json` cannot be read.
    pub(super) fn config_or_default(&self) -> LoopConfig {
        let name = self.folder.name.clone();
        self.config().unwrap_or(LoopConfig { name, ..LoopConfig::default() })
    }

    pub(super) fn store(&self) -> OnDisk<'_> {
        let Project { repo, config, .. } = &self.project;
        OnDisk { folder: &self.folder, secrets: &repo.secrets, user: &config.user.settings }
    }
}
