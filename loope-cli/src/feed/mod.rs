//! Shows the progress of a run, loop or batch on stderr.
//!
//! The work only updates what is to be shown, and a thread of the feed's own prints it. So a slow or
//! stopped terminal holds up no deadline, and a flood of events costs one redraw per frame.

mod log;
mod status;

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use loope_invoke::process::Cancel;
use loope_invoke::{Controls, Project};

use self::log::{Log, Style};
use self::status::Status;
use crate::app::App;
use crate::failure::{Failure, Result};
use crate::terminal::{StatusArea, Stream};

const FRAME: Duration = Duration::from_millis(100);

/// Dropping it prints what is left and clears the status lines.
pub(crate) struct Feed {
    controls: Controls,
    shown: Arc<Mutex<Shown>>,
    /// Nothing is sent: to drop the sender is the signal.
    printer: Option<(Sender<()>, JoinHandle<()>)>,
}

struct Shown {
    log: Log,
    status: Status,
}

impl Feed {
    pub(crate) fn start(project: &Project, cancel: &Cancel, quiet: bool) -> Result<Self> {
        let style = match Stream::Err.is_live() {
            _ if quiet => Style::Quiet,
            true => Style::Live,
            false => Style::Lines,
        };
        Self::in_style(project, cancel, style)
    }

    /// The same for a command that may be a worker's, which parts from its starter once the work
    /// has begun.
    pub(crate) fn of_work(app: &App, cancel: &Cancel, quiet: bool) -> Result<Self> {
        let project = app.project()?;
        let Some(starter) = app.starter_to_part_from() else {
            return Self::start(project, cancel, quiet);
        };
        let style = if quiet { Style::Quiet } else { Style::Lines };
        let mut feed = Self::in_style(project, cancel, style)?;
        let shown = Arc::clone(&feed.shown);
        let project = project.clone();
        let cancel = cancel.clone();
        feed.controls = feed.controls().once_begun(move |id| {
            // The warnings so far, such as that no check is set, are for whoever started it.
            print_lines(&shown);
            starter.part_from(&project, id, &cancel);
        });
        Ok(feed)
    }

    fn in_style(project: &Project, cancel: &Cancel, style: Style) -> Result<Self> {
        let (log, status) = (Log::new(project.clone(), style), Status::new(cancel.clone()));
        let shown = Arc::new(Mutex::new(Shown { log, status }));
        let (observed, project) = (Arc::clone(&shown), project.clone());
        let controls = Controls::default().cancel(cancel).observe(move |progress| {
            if style == Style::Live || !progress.is_an_agents_event() {
                let Shown { log, status } = &mut *lock(&observed);
                status.note(progress);
                log.note(progress, status);
            }
        });
        let (working, ended) = mpsc::channel();
        let printed = Arc::clone(&shown);
        let printer = thread::Builder::new()
            .name("feed".into())
            .spawn(move || print(&printed, &project, style, &ended))
            .map_err(|error| Failure::new(format!("cannot start a thread: {error}")))?;
        Ok(Self { controls, shown, printer: Some((working, printer)) })
    }

    /// Controls that report here, and stop at a signal.
    pub(crate) fn controls(&self) -> Controls {
        self.controls.clone()
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        if let Some((working, printer)) = self.printer.take() {
            drop(working);
            let _ = printer.join();
        }
    }
}

fn print(shown: &Mutex<Shown>, project: &Project, style: Style, ended: &Receiver<()>) {
    let (mut area, mut is_last) = (StatusArea::default(), false);
    while !is_last {
        is_last = ended.recv_timeout(FRAME) != Err(RecvTimeoutError::Timeout);
        if style == Style::Live {
            let page = lock(shown).log.take();
            let frame = lock(shown).status.frame(project);
            area.draw(page, frame);
        } else {
            print_lines(shown);
        }
    }
}

/// When this returns, all lines so far are out, also those that another thread had taken.
fn print_lines(shown: &Mutex<Shown>) {
    let _one_at_a_time = io::stderr().lock();
    let page = lock(shown).log.take();
    page.print();
}

fn lock(shown: &Mutex<Shown>) -> MutexGuard<'_, Shown> {
    shown.lock().unwrap_or_else(PoisonError::into_inner)
}
