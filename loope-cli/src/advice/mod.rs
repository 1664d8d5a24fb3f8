//! What to try after an error of the libraries. They name the cause; only the program knows its
//! own flags and commands.

use loope_invoke::Error;

/// What the user can do about `error`.
pub(crate) fn remedy(error: &Error) -> Option<String> {
    error.remedy()
}
