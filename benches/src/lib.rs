//! Loope's benches.
