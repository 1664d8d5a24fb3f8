//! Lines at the foot of a terminal that are drawn over and over.
//!
//! The cursor rests above them and each frame erases everything below it, so an echoed `^C` or a
//! resized window leaves nothing behind.

use std::io;

use super::{Line, Page, Stream, in_background};

const ERASE_BELOW: &str = "\r\x1b[J";

/// Dropping it erases its lines.
#[derive(Default)]
pub(crate) struct StatusArea {
    is_drawn: bool,
}

impl StatusArea {
    /// Prints `page` for good, and `lines` under it until the next call.
    pub(crate) fn draw(&mut self, page: Page, mut lines: Vec<Line>) {
        if in_background(io::stderr()) {
            self.is_drawn = false;
            return page.print();
        }
        // An area that is taller than the screen cannot be redrawn.
        let rows = rustix::termios::tcgetwinsize(io::stderr()).map_or(0, |size| size.ws_row);
        lines.truncate(usize::from(if rows == 0 { 24 } else { rows }).saturating_sub(3).max(1));
        let (colour, width) = (Stream::Err.has_colour(), Stream::Err.width().unwrap_or(80));
        let mut frame = format!("{ERASE_BELOW}{}", page.render(colour));
        let back_up = "\x1b[A".repeat(lines.len());
        frame.extend(
            lines.into_iter().map(|l| format!("\n{}", l.clipped(width - 1).render(colour))),
        );
        self.is_drawn = Stream::Err.write(&format!("{frame}\r{back_up}"));
    }
}

impl Drop for StatusArea {
    fn drop(&mut self) {
        if self.is_drawn {
            Stream::Err.write(ERASE_BELOW);
        }
    }
}
