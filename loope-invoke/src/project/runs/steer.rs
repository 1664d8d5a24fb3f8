//! Changing a run's course: a message for it, or other checks.

use loope_core::Progress;
use loope_core::record::Record;
use loope_core::run::{self, State};
use loope_core::settings::{Layer, Settings};
use loope_core::text::bytes_text;
use loope_store::inbox::LARGEST_MESSAGE;

use crate::error::{Error, Result};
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
    /// before a turn of the implementer's has seen it.
    pub fn tell(&self, id: &str, message: &str) -> Result<()> {
        self.repo.refuse_inside_a_step()?;
        let (folder, message) = (self.folder(id)?, self.message_from(message)?);
        let inbox = folder.inbox()?;
        let state = self.state(id)?;
        run::may_be_told(&state, true).map_err(Error::not_now)?;
        if !folder.is_live() {
            let remedy = format!("`loope resume {id} --message \"…\"` goes on");
            return Err(Error::refused(format!("run {id} was cut off"), remedy));
        }
        Ok(inbox.add(state.told, &message)?)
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
        self.heeding(controls).take_up(id, controls, |state, folder| {
            let (settings, inbox) =
                (self.settings_to_go_on(state, steering, controls)?, folder.inbox()?);
            if let Some(message) = &message {
                run::may_be_told(state, false).map_err(Error::not_now)?;
                inbox.add(state.told, message)?;
            }
            Ok(run::resumption_with(state, settings, inbox.get(state.told)?.is_some()))
        })
    }

    fn settings_to_go_on(
        &self,
        state: &State,
        steering: &Steering,
        controls: &Controls,
    ) -> Result<Settings> {
        let settings = steering.limits.change_limits(state.settings())?;
        let reloaded = self.settings(&Layer::default()).map(|mut configured| {
            configured.mask(&self.repo.secrets);
            run::reloaded(&settings, &configured)
        });
        if steering.reload {
            return Ok(reloaded?.unwrap_or(settings));
        }
        if reloaded.is_ok_and(|new| new.is_some_and(|new| run::resumption(state, new).is_some())) {
            controls.tell(&Progress::Warning(format!(
                "the checks or setup in your settings differ from this run's, which it keeps; \
                 `loope resume {} --reload` takes yours",
                state.start.id
            )));
        }
        Ok(settings)
    }

    fn message_from(&self, text: &str) -> Result<String> {
        let message = self.mask(text.trim());
        match message.len() {
            0 => Err(Error::usage("the message is empty", "say what should be different")),
            1..=LARGEST_MESSAGE => Ok(message),
            _ => Err(Error::usage(
                format!("the message is over {}", bytes_text(LARGEST_MESSAGE as u64)),
                "shorten it",
            )),
        }
    }
}
