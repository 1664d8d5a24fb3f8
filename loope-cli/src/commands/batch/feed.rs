//! Shows a batch on stderr. The runs only update a board, and a thread of the feed's own prints,
//! so a slow or stopped terminal holds up none of them.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use loope_invoke::process::Cancel;
use loope_invoke::{Controls, Project};

use super::board::{Board, Style};
use crate::failure::{Failure, Result};
use crate::terminal::{Page, StatusArea, Stream};

const FRAME: Duration = Duration::from_millis(100);

/// Does `work` with controls that report here, and returns once everything is printed.
pub(super) fn watch<T>(
    project: &Project,
    cancel: &Cancel,
    quiet: bool,
    work: impl FnOnce(&Controls) -> T,
) -> Result<T> {
    let style = match Stream::Err.is_live() {
        _ if quiet => Style::Quiet,
        true => Style::Live,
        false => Style::Lines,
    };
    let board = Arc::new(Mutex::new(Board::new(style)));
    let (shared, project) = (Arc::clone(&board), project.clone());
    let controls = Controls::default()
        .cancel(cancel)
        .observe(move |progress| lock(&shared).note(progress, &|text| project.mask(text)));
    thread::scope(|scope| {
        // Nothing is sent: its end is the signal.
        let (_working, ended) = mpsc::channel();
        thread::Builder::new()
            .name("feed".into())
            .spawn_scoped(scope, || print(&board, style, cancel, ended))
            .map_err(|error| Failure::new(format!("cannot start a thread: {error}")))?;
        Ok(work(&controls))
    })
}

fn print(board: &Mutex<Board>, style: Style, cancel: &Cancel, ended: Receiver<()>) {
    let (mut area, began) = (StatusArea::default(), Instant::now());
    let mut is_last = false;
    while !is_last {
        is_last = ended.recv_timeout(FRAME) != Err(RecvTimeoutError::Timeout);
        let mut page = Page::new(Stream::Err);
        lock(board).hand_over(&mut page);
        if style == Style::Live {
            let frame = lock(board).frame(began, room(), cancel.is_cancelled());
            area.draw(page, frame);
        } else {
            page.print();
        }
    }
}

/// The lines that the live area may take. One that is taller than the screen cannot be redrawn.
fn room() -> usize {
    let rows = rustix::termios::tcgetwinsize(io::stderr()).map_or(0, |size| size.ws_row);
    usize::from(if rows == 0 { 24 } else { rows }).saturating_sub(3).max(1)
}

fn lock(board: &Mutex<Board>) -> MutexGuard<'_, Board> {
    board.lock().unwrap_or_else(PoisonError::into_inner)
}
