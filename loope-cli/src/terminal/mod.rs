//! Everything that reaches stdout or stderr. Nothing here panics when a stream is closed, and no
//! text can carry an escape sequence through it.

mod ask;
mod copy;
mod json;
mod line;
mod page;
mod status;
mod stream;

use self::stream::in_background;
pub(crate) use self::stream::{
    ATTENTION, BAD, BOLD, COMMAND, DIM, GOOD, PLAIN, Stream, check_stdout, set_colour,
};
pub(crate) use ask::{ask, can_ask};
pub(crate) use copy::{Syntax, copy, page_diff};
pub(crate) use json::{print_json, print_listing};
pub(crate) use line::Line;
pub(crate) use page::Page;
pub(crate) use status::StatusArea;

pub(crate) fn warn(text: &str) {
    let mut page = Page::new(Stream::Err);
    page.warning(text);
    page.print();
}
