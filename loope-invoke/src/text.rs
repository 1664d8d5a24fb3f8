//! For front ends: showing what agents and files say, and reading what people type.

#[doc(inline)]
pub use loope_core::agent::launch::SANDBOX_REMEDY;
#[doc(inline)]
pub use loope_core::record::report::{headline, title};
#[doc(inline)]
pub use loope_core::text::paths::listed;
#[doc(inline)]
pub use loope_core::text::{
    DurationError, FileKind, TextError, bytes_text, decode, decode_lossy, duration_text, head,
    one_line, parse_duration, printable, shell_quote, start_of, strip_colours,
};
#[doc(inline)]
pub use loope_knowledge::{DiffLine, DiffReader};
