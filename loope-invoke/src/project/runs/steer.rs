//! Changing a run's course: a message for it, or other checks.

use loope_core::Progress;
use loope_core::candidates;
use loope_core::record::Record;
use loope_core::run::{self, Kind, RunError, State};
use loope_core::settings::{Layer, Settings};
use loope_store::runs::RunFolder;

use super::take_up::resumption;
use crate::error::Result;
use crate::project::Project;
use crate::session::Controls;

/// What [`Project::resume_with`] changes about a run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Steering {
    /// New caps and timeouts.
    pub limits: Layer,
    /// Words for every later prompt. They grant the implementer a turn.
    pub message: Option<String>,
    /// Whether to take `checks` and `setup` as they are configured now.
    pub reload: bool,
}

impl Project {
    /// Gives a working run a message. Every later prompt carries it, and the run does not converge
    /// before a turn of the implementer's has seen it. All candidates of a set get it.
    pub fn tell(&self, id: &str, message: &str) -> Result<()> {
        self.repo.refuse_inside_a_step()?;
        let folder = self.folder(id)?;
        let message = self.message_from(message)?;
        if let Some(set) = self.set_of(&self.own_record(id)?)?.filter(|it| it.home.is_set_live()) {
            return self.tell_a_set(&set.home, &message);
        }
        // While this holds the inbox, the run cannot halt, and so miss the message.
        let inbox = folder.inbox()?;
        let state = self.state(id)?;
        run::may_be_told(&state, false)?;
        if !folder.is_live() {
            return Err(RunError::NotWorking { id: id.into() }.into());
        }
        run::refuse_without_room(&state, &inbox.waiting(state.told)?, &message)?;
        Ok(inbox.add(state.told, &message)?)
    }

    /// `home` is the folder with the set's inbox.
    fn tell_a_set(&self, home: &RunFolder, message: &str) -> Result<()> {
        let inbox = home.inbox()?;
        let members = self.states_in_set(self.state(&home.id)?.start.set_id())?;
        let reader = candidates::reader_of_a_message(members)?;
        run::refuse_without_room(&reader, &inbox.waiting(reader.told)?, message)?;
        Ok(inbox.add(reader.told, message)?)
    }

    /// Like [`resume`](Self::resume), with more that can change. It warns if the checks or `setup`
    /// that are configured differ from the run's.
    pub fn resume_with(
        &self,
        id: &str,
        steering: &Steering,
        controls: &Controls,
    ) -> Result<Record> {
        let message =
            steering.message.as_deref().map(|text| self.message_from(text)).transpose()?;
        let change = |state: &State, settings: &Settings| self.steered(state, settings, steering);
        if !steering.reload {
            let state = &self.state(id)?;
            self.suggest_reloading(state, &change(state, state.settings())?, controls);
        }
        if let Some(record) = self.resume_a_set(id, message.as_deref(), controls, &change)? {
            return Ok(record);
        }
        self.heeding(controls).take_up(id, controls, |state, folder| {
            let settings = change(state, state.settings())?;
            if let Some(message) = &message {
                run::may_be_told(state, true)?;
                let inbox = folder.inbox()?;
                run::refuse_without_room(state, &inbox.waiting(state.told)?, message)?;
                inbox.add(state.told, message)?;
            }
            resumption(state, folder, settings, &self.config.user)
        })
    }

    fn steered(&self, state: &State, settings: &Settings, steering: &Steering) -> Result<Settings> {
        let limits = &steering.limits;
        let mut settings = limits.change_limits(settings)?;
        if limits.get("implementers").is_some() && limits.get("tries").is_none() {
            let earlier = self.states_in_set(state.start.set_id())?;
            let earlier: Vec<_> = earlier.iter().map(|run| run.settings().implementer()).collect();
            settings = settings.with_implementers_after(&earlier);
        }
        if steering.reload {
            return Ok(run::reloaded(&settings, &self.configured_for(state)?).unwrap_or(settings));
        }
        Ok(settings)
    }

    fn suggest_reloading(&self, state: &State, settings: &Settings, controls: &Controls) {
        // A fault in the settings' files must not stop a run that does not need them.
        if let Ok(configured) = self.configured_for(state)
            && run::would_gain_by_reloading(state, settings, &configured)
        {
            controls.tell(&Progress::Warning(format!(
                "the checks or setup in your settings differ from this run's, which it keeps; \
                 `loope resume {} --reload` takes yours",
                state.start.id
            )));
        }
    }

    /// A review must not reload the settings of the work that it judges.
    fn configured_for(&self, state: &State) -> Result<Settings> {
        let Kind::Review(review) = &state.start.kind else { return self.configured() };
        let work = &review.work;
        let is_checked_out =
            work.uncommitted || self.repo.git().is_ancestor(&work.commit, "HEAD")?;
        let base = self.compared_with(review.against.as_deref())?;
        self.for_a_review(&base, is_checked_out)?.configured()
    }

    /// The settings that a new run would store.
    pub(in crate::project) fn configured(&self) -> Result<Settings> {
        let mut settings = self.settings(&Layer::default())?;
        settings.mask(&self.repo.secrets);
        Ok(settings)
    }

    fn message_from(&self, text: &str) -> Result<String> {
        Ok(run::message_to_send(&self.mask(text))?)
    }
}
