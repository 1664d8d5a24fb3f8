//! The documentation of one item, in either language.

use std::ops::Range;

/// A Rust doc comment or a Python docstring.
pub(super) struct Doc {
    /// The item that it documents, as [`item_name`] gives it. For a module's own docs, this is
    /// [`RUST_MODULE`] or [`PYTHON_MODULE`].
    pub item: String,
    /// Which lines of the file it takes up, counted from 0.
    pub lines: Range<usize>,
    /// The lines of its examples, trimmed.
    pub examples: Vec<String>,
}

pub(super) const RUST_MODULE: &str = "//!";
pub(super) const PYTHON_MODULE: &str = "";

impl Doc {
    pub(super) fn is_about_the_module(&self) -> bool {
        self.item == RUST_MODULE || self.item == PYTHON_MODULE
    }

    /// Whether every example line of `old` is still here, in the same order. Lines may be added.
    pub(super) fn keeps_the_examples_of(&self, old: &Self) -> bool {
        let mut remaining = self.examples.iter();
        old.examples.iter().all(|old_line| remaining.any(|line| line == old_line))
    }
}

/// `pub fn double` for the line `pub fn double(n: i32) -> i32 {`. The signature is left out, so an
/// item is recognised after its parameters have changed.
pub(super) fn item_name(line: &str) -> String {
    line.split(['(', '<', '{', ':', '=', ';']).next().unwrap_or_default().trim().into()
}
