//! The languages whose source files Loope can find tests in.

use crate::text::files::extension;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Language {
    Rust,
    Python,
}

impl Language {
    pub(super) fn of(path: &str) -> Option<Self> {
        match extension(path).as_str() {
            "rs" => Some(Self::Rust),
            "py" => Some(Self::Python),
            _ => None,
        }
    }

    /// A quick search, which saves parsing a file that cannot have a test.
    pub(super) fn may_hold_tests(self, text: &str) -> bool {
        let sign = match self {
            Self::Rust => "test",
            Self::Python => ">>>",
        };
        text.contains(sign) || text.contains("```")
    }
}
