//! A tick's proof in a fresh clone, which is made while its verifier reads.

use super::objection::subject;
use super::steps::{Cut, Done, Tick};
use crate::Role;
use crate::host::{Host, SecondThread};
use crate::loops::state::LoopStore;
use crate::proof::{CloneOrder, CloneVerdict};
use crate::record::Cause;
use crate::step::times_of_turns;

/// What the work has earned, or why it is dropped.
pub(super) type OrDropped<T> = Result<T, String>;

impl<H: Host, S: LoopStore<Error = H::Error>> Tick<'_, H, S> {
    /// What `review` comes to, unless the work then fails in a fresh clone.
    pub(super) fn beside_a_clone<T>(
        &mut self,
        review: fn(&mut Self) -> Done<OrDropped<T>, H>,
    ) -> Done<OrDropped<T>, H> {
        if !self.config.settings.proves_in_a_clone() {
            return review(self);
        }
        let turns = times_of_turns(&self.ticked.steps);
        let subject = subject(self.config, self.state, &self.ticked, &turns);
        let order = CloneOrder::new(&subject, &self.places, self.files(Role::Check).of("clone"));

        let mut reviewed = Err(Cut::Interrupted);
        let cloned = self.host.second_thread().beside(order, &mut || {
            reviewed = review(self);
            matches!(reviewed, Ok(Ok(_)))
        });
        let earned = match reviewed? {
            Ok(earned) => earned,
            dropped => return Ok(dropped),
        };
        let proof = cloned?.proof.ok_or(Cut::Interrupted)?;
        if proof.verdict != CloneVerdict::Passed {
            self.places.start_afresh()?;
        }
        if let Some(why) = proof.why_not_set_up() {
            return Err(Cut::Stopped(Cause::Setup.because(why)));
        }
        self.ticked.notes.extend(proof.warning());
        self.ticked.untested_in_a_clone = proof.untested();
        Ok(self.objection_to(proof.checks).map_or(Ok(earned), Err))
    }
}
