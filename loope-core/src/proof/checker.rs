//! Running checks for a proof, which an interrupt may cut short at any point.

use super::trial::{Trial, judge};
use crate::host::{Host, Listen, Port};
use crate::place::{Places, StrayWrites};
use crate::step::Command;
use crate::suite::Watch;

/// Why a proof ends early.
pub(super) enum Abort<E> {
    Interrupted,
    Host(E),
}

impl<E> From<E> for Abort<E> {
    fn from(error: E) -> Self {
        Self::Host(error)
    }
}

/// A result that `?` can cut short on an interrupt, as well as on an error of the host `H`.
pub(super) type Abortable<T, H> = Result<T, Abort<<H as Port>::Error>>;

/// `None` if it was interrupted.
pub(super) fn unless_interrupted<T, E>(result: Result<T, Abort<E>>) -> Result<Option<T>, E> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Abort::Interrupted) => Ok(None),
        Err(Abort::Host(error)) => Err(error),
    }
}

/// Runs checks on any tree, and gathers what they wrote although they should not have.
pub(super) struct Checker<'a, H: Host> {
    pub host: &'a mut H,
    pub places: &'a mut Places<H>,
    pub written: StrayWrites,
}

impl<'a, H: Host> Checker<'a, H> {
    pub(super) fn new(host: &'a mut H, places: &'a mut Places<H>) -> Self {
        Self { host, places, written: StrayWrites::default() }
    }

    /// Runs the tests that `watch` picks, and holds their results against those of `base`.
    pub(super) fn run(
        &mut self,
        command: Command,
        watch: &Watch,
        base: Option<&Trial>,
    ) -> Abortable<Trial, H> {
        let ran = command.run(self.host, self.places, Listen::Tests(watch), &mut self.written)?;
        judge(ran, base).ok_or(Abort::Interrupted)
    }
}
