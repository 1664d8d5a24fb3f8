//! Reading text that people wrote, and showing text that nobody has vetted.

mod cut;
mod decode;
pub mod excerpt;
pub(crate) mod files;
mod inert;
pub mod messages;
pub mod paths;
mod plain;
mod quantity;
mod quote;
pub mod secrets;
#[cfg(test)]
mod tests;

pub use loope_knowledge::strip_colours;

pub(crate) use self::cut::first_of;
pub use self::cut::{end_of, start_of};
pub use self::decode::{TextError, decode, decode_lossy};
pub use self::files::{FileKind, is_code};
pub(crate) use self::inert::{code_in, inert_markdown, inert_message, stated_closings};
pub use self::plain::{head, nearest, one_line, printable, tail};
pub use self::quantity::{DurationError, bytes_text, duration_text, parse_duration};
pub use self::quote::shell_quote;
pub(crate) use self::quote::{code_span, fenced, markdown_inline};
