//! What a person can do with a loop. None of it starts a runner.

use super::config::LoopConfig;
use super::error::LoopError;
use super::state::LoopStore;
use crate::naming::is_plain_word;

/// Refuses a new loop called `name` in a project that has git or not.
pub fn admit(name: &str, has_git: bool) -> Result<(), LoopError> {
    if !is_plain_word(name) {
        return Err(LoopError::BadName { name: name.into() });
    }
    if !has_git {
        return Err(LoopError::NoGit);
    }
    Ok(())
}

pub fn pause<S: LoopStore>(store: &mut S) -> Result<(), S::Error> {
    store.update(|state| state.paused = true)?;
    store.log("paused")
}

pub fn resume<S: LoopStore>(store: &mut S, config: &LoopConfig) -> Result<(), S::Error> {
    store.update(|state| state.resume(config))?;
    store.log("resumed")
}

/// Answers the question of the loop called `name`.
pub fn approve<S>(store: &mut S, name: &str, message: Option<&str>) -> Result<(), S::Error>
where
    S: LoopStore<Error: From<LoopError>>,
{
    let mut approved = Ok(());
    store.update(|state| approved = state.approve(name, message))?;
    approved?;
    store.log("approved")
}
