//! The one process that works on a set: what its runs share, and the moment at which it is cut off.

use std::cell::{Cell, RefCell};

use loope_core::host::Now;
use loope_core::run::{Event, Shared};

use crate::runs::sim::Moment;

pub(super) const KILLED: &str = "killed";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Blow {
    Kill,
    CtrlC,
}

#[derive(Default)]
pub(super) struct Process {
    /// Strikes at the moment with this number. There is one before each entry, and one after it.
    pub blow: Cell<Option<(usize, Blow)>>,
    pub moments: Cell<usize>,
    pub is_dead: Cell<bool>,
    pub is_cancelled: Cell<bool>,
    pub shared: RefCell<Shared>,
    /// While runs act at once: their entries, which the others cannot know of yet.
    unseen: RefCell<Option<Vec<Event>>>,
}

impl Process {
    /// Makes way for the next process.
    pub(super) fn end(&self) {
        self.blow.set(None);
        self.is_dead.set(false);
        self.is_cancelled.set(false);
        self.shared.take();
    }

    pub(super) fn shown_in(&self, now: Now) -> Now {
        let cancelled = now.cancelled || self.is_cancelled.get();
        self.shared.borrow().shown_in(Now { cancelled, ..now })
    }

    /// No run that acts within `work` sees what another has spent in it.
    pub(super) fn at_once(&self, work: impl FnOnce()) {
        self.unseen.replace(Some(Vec::new()));
        work();
        for event in self.unseen.take().unwrap() {
            self.shared.borrow_mut().see(&event);
        }
    }

    pub(super) fn witness(&self, event: &Event, moment: Moment) -> Result<(), String> {
        if self.is_dead.get() {
            // The other runs act at the same time, so the kill finds their steps in flight.
            let is_a_launch = matches!(event, Event::AttemptStarted { .. });
            return if is_a_launch { Ok(()) } else { Err(KILLED.into()) };
        }
        if moment == Moment::AfterItIsWritten {
            match &mut *self.unseen.borrow_mut() {
                Some(unseen) => unseen.push(event.clone()),
                None => self.shared.borrow_mut().see(event),
            }
        }
        self.moments.set(self.moments.get() + 1);
        match self.blow.get().filter(|(at, _)| *at == self.moments.get()) {
            Some((_, Blow::Kill)) => {
                self.is_dead.set(true);
                return Err(KILLED.into());
            }
            Some((_, Blow::CtrlC)) => self.is_cancelled.set(true),
            None => {}
        }
        Ok(())
    }
}
