//! Taking up a run that no process is working on: resuming it, or answering it.

use loope_core::Progress;
use loope_core::candidates;
use loope_core::record::Record;
use loope_core::run::{self, Event, LARGEST_CONTRACT, RunError, State, TakingUp};
use loope_core::settings::{Layer, Settings};
use loope_store::runs::RunFolder;

use super::candidates::RealSet;
use super::drive::CONTRACT;
use crate::config::UserConfig;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::sandbox;
use crate::session::Controls;
use crate::workspace::Checkout;

/// Makes the event of a person's answer from their message and the contract's file.
type Answer = fn(&State, Option<&str>, Option<&str>) -> std::result::Result<Event, RunError>;

impl Project {
    /// Goes on from the last finished step, and tries a failed one again. `limits` may change
    /// caps and timeouts, or allow more `tries`. A run that cannot get any further is returned as it
    /// is. For a candidate, its whole set goes on.
    pub fn resume(&self, id: &str, limits: &Layer, controls: &Controls) -> Result<Record> {
        if let Some(record) = self
            .resume_a_set(id, None, controls, &|_, settings| Ok(limits.change_limits(settings)?))?
        {
            return Ok(record);
        }
        self.heeding(controls).take_up(id, controls, |state, folder| {
            resumption(state, folder, limits.change_limits(state.settings())?, &self.config.user)
        })
    }

    /// Resumes the set that the run `id` is in, or that it opens with the settings that `change` makes
    /// of its own. `None` for a run that stays on its own.
    pub(super) fn resume_a_set(
        &self,
        id: &str,
        message: Option<&str>,
        controls: &Controls,
        change: &dyn Fn(&State, &Settings) -> Result<Settings>,
    ) -> Result<Option<Record>> {
        self.refuse_to_go_on()?;
        let run = &self.state(id)?;
        if run.start.candidate.is_none() && !run.opens_a_set_with(&change(run, run.settings())?) {
            return Ok(None);
        }
        let resume = |set: &RealSet| {
            let stored = candidates::latest_settings(&set.hold(run)?);
            let mut settings = change(run, &stored)?;
            settings.allow_what_is_allowed_in(&self.config.user.for_any_run);
            if settings.agents(false) != stored.agents(false) {
                // The first run may hold the branch by now.
                let mut for_others = settings.clone();
                for_others.branch = None;
                self.preflight(&run.start.outline_with(&for_others), controls)?;
            }
            candidates::resume(set, id, &settings, message)
        };
        self.work_on_a_set(controls, resume).map(Some)
    }

    fn refuse_to_go_on(&self) -> Result<()> {
        self.repo.refuse_inside_a_step()?;
        self.refuse_if_enclosed()?;
        self.config.user.file().map(drop)
    }

    /// Lets a waiting run go on, with `design-contract.md` as it is now. `message` answers an
    /// agent's question, or guides the steps to come.
    pub fn approve(&self, id: &str, message: Option<&str>, controls: &Controls) -> Result<Record> {
        self.answer(id, message, controls, run::approval)
    }

    /// Ends a waiting run, or with a `message` sends that back, with the contract as it is now.
    pub fn reject(&self, id: &str, message: Option<&str>, controls: &Controls) -> Result<Record> {
        self.answer(id, message, controls, run::rejection)
    }

    fn answer(
        &self,
        id: &str,
        message: Option<&str>,
        controls: &Controls,
        answer: Answer,
    ) -> Result<Record> {
        let event = |state: &State, folder: &RunFolder| {
            let contract = folder.dir.read_text(CONTRACT, LARGEST_CONTRACT)?;
            let contract = contract.map(|text| self.mask(&text));
            let message = message.map(|text| self.mask(text));
            Ok::<_, Error>(answer(state, message.as_deref(), contract.as_deref())?)
        };
        self.refuse_to_go_on()?;
        let run = self.state(id)?;
        if run.start.candidate.is_none() {
            let first = |state: &State, folder: &RunFolder| event(state, folder).map(Some);
            return self.heeding(controls).take_up(id, controls, first);
        }
        self.work_on_a_set(controls, |set| {
            let id = &candidates::to_answer(&set.hold(&run)?, id);
            candidates::answer(set, id, event(&self.state(id)?, &self.folder(id)?)?)
        })
    }

    /// Locks the run, and drives it on from the event that `first` gives. Without one, the run is
    /// returned as it is.
    pub(super) fn take_up(
        &self,
        id: &str,
        controls: &Controls,
        first: impl FnOnce(&State, &RunFolder) -> Result<Option<Event>>,
    ) -> Result<Record> {
        self.repo.store.unarchive_run(id)?;
        let claimed = self.claim(id)?;
        let state = &claimed.state;
        state.refuse_if_discarded()?;
        self.repo.adopt_private_run(&state.start.key)?;
        let Some(event) = first(state, &claimed.folder)? else {
            let session = self.session(controls, state.settings().clone());
            claimed.mend_views(&session)?;
            if state.asking.is_none() {
                session.warn(format!("run {id} has ended, so there is nothing to resume"));
            }
            return Ok(state.record());
        };

        let taking_up = self.get_ready(&event, state, controls)?;
        let session = self.session(controls, taking_up.settings.clone());
        let checkout =
            if taking_up.needs_the_checkout { Some(Checkout::to_write(&self.repo)?) } else { None };
        session.tell(Progress::started(id));
        if taking_up.works {
            session.announce(&state.start.outline_with(&taking_up.settings));
        }
        claimed.drive(&session, self.pool()?, Some(event), checkout)
    }

    /// Fails if the run could not go on from `event` on this machine.
    pub(super) fn get_ready(
        &self,
        event: &Event,
        state: &State,
        controls: &Controls,
    ) -> Result<TakingUp> {
        let taking_up = TakingUp::with(event, state, self.config.asks_for_the_sandbox());
        if taking_up.needs_the_sandbox {
            sandbox::try_it(&self.repo.env)?;
        }
        taking_up.warning.iter().for_each(|it| controls.tell(&Progress::Warning(it.clone())));
        Ok(taking_up)
    }
}

/// The event that resumes the run in `folder` with `settings`, if anything could come of that.
pub(super) fn resumption(
    state: &State,
    folder: &RunFolder,
    mut settings: Settings,
    user: &UserConfig,
) -> Result<Option<Event>> {
    settings.allow_what_is_allowed_in(&user.for_any_run);
    let has_a_message = folder.inbox()?.get(state.told)?.is_some();
    Ok(run::resumption_with(state, settings, has_a_message, folder.last_sign_of_life()))
}
