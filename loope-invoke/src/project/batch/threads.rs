//! A thread for each task that is being worked on.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};

use loope_core::batch::TaskRecord;
use loope_core::batch::machine::{Assignment, Workers};

use super::real::RealBatch;

type Done = (usize, thread::Result<TaskRecord>);

pub(super) struct Threads<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    port: &'env RealBatch,
    sender: Sender<Done>,
    done: Receiver<Done>,
}

impl<'scope, 'env> Threads<'scope, 'env> {
    pub(super) fn new(scope: &'scope Scope<'scope, 'env>, port: &'env RealBatch) -> Self {
        let (sender, done) = mpsc::channel();
        Self { scope, port, sender, done }
    }
}

impl Workers for Threads<'_, '_> {
    fn assign(&mut self, number: usize, assignment: Assignment) {
        let port = self.port;
        let sender = self.sender.clone();
        let work = move || {
            // A panic, as of an observer, must not leave the batch waiting.
            let record = catch_unwind(AssertUnwindSafe(|| assignment.carry_out(port)));
            let _ = sender.send((number, record));
        };
        // If the system has no thread to spare, the work is done on this one.
        if thread::Builder::new().spawn_scoped(self.scope, work.clone()).is_err() {
            work();
        }
    }

    fn wait(&mut self) -> Option<(usize, TaskRecord)> {
        let (number, record) = self.done.recv().ok()?;
        Some((number, record.unwrap_or_else(|panic| resume_unwind(panic))))
    }
}
