//! Shows progress on stderr while agents work.
//!
//! The run only leaves notes in an inbox, and a thread of the feed's own prints them. So a slow or
//! stopped terminal holds up no deadline, and a flood of events costs one redraw per frame.

mod inbox;
mod live;
mod log;

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use loope_invoke::process::Cancel;
use loope_invoke::{Controls, Project};

use self::inbox::Inbox;
use self::live::Live;
use self::log::Log;
use crate::failure::{Failure, Result};
use crate::terminal::Stream;

const FRAME: Duration = Duration::from_millis(100);

/// Dropping it prints what is left and clears the status line.
pub(crate) struct Feed {
    inbox: Arc<Inbox>,
    cancel: Cancel,
    printer: Option<JoinHandle<()>>,
}

impl Feed {
    pub(crate) fn start(project: &Project, cancel: &Cancel, quiet: bool) -> Result<Self> {
        let is_live = !quiet && Stream::Err.is_live();
        let inbox = Arc::new(Inbox::new(is_live));
        let log = Log::new(project.clone(), quiet);
        let live = is_live.then(|| Live::new(project.clone(), cancel.clone()));
        let shared = Arc::clone(&inbox);
        let printer = thread::Builder::new()
            .name("feed".into())
            .spawn(move || print(&shared, log, live))
            .map_err(|error| Failure::new(format!("cannot start a thread: {error}")))?;
        Ok(Self { inbox, cancel: cancel.clone(), printer: Some(printer) })
    }

    /// Controls that report here, and stop at a signal.
    pub(crate) fn controls(&self) -> Controls {
        let inbox = Arc::clone(&self.inbox);
        Controls::default().cancel(&self.cancel).observe(move |progress| inbox.put(progress))
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.inbox.close();
        let _ = self.printer.take().map(JoinHandle::join);
    }
}

fn print(inbox: &Inbox, mut log: Log, mut live: Option<Live>) {
    loop {
        let mail = inbox.take(live.is_some().then_some(FRAME));
        let page = log.page(&mail, live.is_some());
        match &mut live {
            Some(live) => live.update(&mail, page),
            None => page.print(),
        }
        if mail.closed {
            return;
        }
    }
}
