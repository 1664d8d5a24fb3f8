//! Cancelling from another thread.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use super::pipes;

/// Ends the jobs that were given it. Its clones are the same handle.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    calls: u8,
    bells: Vec<Weak<Bell>>,
    children: Vec<Weak<Shared>>,
}

impl Cancel {
    /// Does `work` with `beside` on another thread, and then cancels this, which must end that.
    pub(crate) fn until<T>(&self, beside: impl FnOnce() + Send, work: impl FnOnce() -> T) -> T {
        struct Finished<'a>(&'a Cancel);
        impl Drop for Finished<'_> {
            fn drop(&mut self) {
                self.0.cancel();
            }
        }
        std::thread::scope(|scope| {
            let _also_on_a_panic = Finished(self);
            scope.spawn(beside);
            work()
        })
    }

    /// A handle that has not been used.
    pub fn new() -> Self {
        Self::default()
    }

    /// The first call stops running jobs with their grace period; a second skips what is left of
    /// it. Call it from any thread, but not from a signal handler: it takes a lock.
    pub fn cancel(&self) {
        let mut state = self.state();
        state.calls = state.calls.saturating_add(1);
        for bell in state.bells.iter().filter_map(Weak::upgrade) {
            // A full pipe is already ringing.
            let _ = (&bell.writer).write(&[0]);
        }
        state.children.iter().filter_map(Weak::upgrade).for_each(|child| Self(child).cancel());
        self.0.changed.notify_all();
    }

    /// A handle that this one cancels too, and that can be cancelled without this one.
    pub(crate) fn child(&self) -> Self {
        let (mut state, child) = (self.state(), Self::new());
        child.state().calls = state.calls;
        state.children.retain(|child| child.strong_count() > 0);
        state.children.push(Arc::downgrade(&child.0));
        child
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.state().calls > 0
    }

    /// Blocks until cancelled or until `time` is up, and returns whether it was cancelled.
    pub fn wait(&self, time: Duration) -> bool {
        let waited =
            self.0.changed.wait_timeout_while(self.state(), time, |state| state.calls == 0);
        waited.unwrap_or_else(PoisonError::into_inner).0.calls > 0
    }

    pub(super) fn is_urgent(&self) -> bool {
        self.state().calls > 1
    }

    /// A descriptor that becomes readable at each later call of `cancel`.
    pub(super) fn bell(&self) -> io::Result<Arc<Bell>> {
        let (reader, writer) = io::pipe()?;
        let bell =
            Bell { reader: pipes::nonblocking(reader)?, writer: pipes::nonblocking(writer)? };
        let bell = Arc::new(bell);
        let mut state = self.state();
        state.bells.retain(|bell| bell.strong_count() > 0);
        state.bells.push(Arc::downgrade(&bell));
        Ok(bell)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug)]
pub(super) struct Bell {
    reader: PipeReader,
    writer: PipeWriter,
}

impl Bell {
    pub(super) fn fd(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }

    pub(super) fn silence(&self) {
        let _ = (&self.reader).read(&mut [0; 64]);
    }
}
