//! Loope's examples.
