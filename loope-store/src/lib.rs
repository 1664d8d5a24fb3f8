//! Loope's files.
