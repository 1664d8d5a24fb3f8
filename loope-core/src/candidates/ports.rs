//! All that a set asks of the world. Each method observes or acts, and none decides.

use std::fmt::Display;

use crate::Progress;
use crate::git::Branch;
use crate::host::Now;
use crate::run::{Event, RunError, Shared, Start, State};
use crate::settings::{Settings, SettingsError};

/// The runs of one set, for the one process that may work on it.
pub trait CandidateRuns {
    type Error: Display + From<RunError> + From<SettingsError>;
    /// A run that this process has locked.
    type Claim: AsRef<State>;

    /// With the shared caps and waits in it.
    fn now(&self) -> Now;
    fn tell(&self, progress: Progress);
    /// Has all further work see these caps, and count toward them.
    fn share(&self, shared: Shared);

    /// What the candidates' journals add up to now, oldest first.
    fn members(&self) -> Result<Vec<State>, Self::Error>;
    /// The messages in the set's inbox after the first `taken`.
    fn messages(&self, taken: usize) -> Result<Vec<String>, Self::Error>;
    fn add_message(&self, taken: usize, message: &str) -> Result<(), Self::Error>;
    /// When a process was last seen to work on the run.
    fn last_seen_ms(&self, run: &str) -> Option<u64>;

    /// Gives a new run its folder and its first entry, which is durable by the time this returns.
    fn create(&self, start: Start) -> Result<Self::Claim, Self::Error>;
    fn claim(&self, run: &str) -> Result<Self::Claim, Self::Error>;
    fn enter(&self, run: &mut Self::Claim, event: Event) -> Result<(), Self::Error>;
    /// Drives the `runs` side by side until all have stopped. Returns the errors that cut any off.
    fn work(&self, runs: Vec<Self::Claim>) -> Vec<Self::Error>;

    /// Calls [`compare`](super::compare) with a host and the journal of `keeper`.
    fn compare(
        &self,
        keeper: &mut Self::Claim,
        rivals: &[State],
        settings: &Settings,
    ) -> Result<(), Self::Error>;
    /// Calls [`learn`](crate::run::learn) with the project's memory.
    fn learn(&self, run: &Self::Claim) -> Result<Event, Self::Error>;
    /// Puts the run's result on the branch `wanted`, or on a similar name if that is taken, and deletes
    /// the run's own. `None`, with nothing done, if a person has moved that one or checked it out.
    fn rename_branch(
        &self,
        run: &Self::Claim,
        wanted: &Branch,
    ) -> Result<Option<Branch>, Self::Error>;
}
