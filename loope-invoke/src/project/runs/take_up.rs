//! Taking up a run that no process is working on: resuming it, or answering it.

use loope_core::Progress;
use loope_core::record::Record;
use loope_core::run::{self, Event, LARGEST_CONTRACT, RunError, State, TakingUp};
use loope_core::settings::{Layer, Settings};
use loope_store::runs::RunFolder;

use super::drive::CONTRACT;
use crate::config::UserConfig;
use crate::error::Result;
use crate::project::Project;
use crate::sandbox;
use crate::session::Controls;
use crate::workspace::Checkout;

/// Makes the event of a person's answer from their message and the contract's file.
type Answer = fn(&State, Option<&str>, Option<&str>) -> std::result::Result<Event, RunError>;

impl Project {
    /// Goes on from the last finished step, and tries a failed one again. `limits` may change
    /// caps and timeouts. A run that cannot get any further is returned as it is.
    pub fn resume(&self, id: &str, limits: &Layer, controls: &Controls) -> Result<Record> {
        self.heeding(controls).take_up(id, controls, |state, folder| {
            resumption(state, folder, limits.change_limits(state.settings())?, &self.config.user)
        })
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
        self.heeding(controls).take_up(id, controls, |state, folder| {
            let contract = folder.dir.read_text(CONTRACT, LARGEST_CONTRACT)?;
            let contract = contract.map(|text| self.mask(&text));
            let message = message.map(|text| self.mask(text));
            Ok(Some(answer(state, message.as_deref(), contract.as_deref())?))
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
        self.repo.refuse_inside_a_step()?;
        self.config.user.file()?;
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

        let taking_up = TakingUp::with(&event, state, self.config.asks_for_the_sandbox());
        let session = self.session(controls, taking_up.settings.clone());
        if taking_up.needs_the_sandbox {
            sandbox::try_it(&self.repo.env)?;
        }
        if let Some(warning) = taking_up.warning {
            session.warn(warning);
        }
        let checkout =
            if taking_up.needs_the_checkout { Some(Checkout::to_write(&self.repo)?) } else { None };
        session.tell(Progress::started(id));
        if taking_up.works {
            session.announce(&state.start.outline_with(&taking_up.settings));
        }
        claimed.drive(&session, self.pool()?, event, checkout)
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
