//! A file as statements and functions.

mod function;
mod statement;
mod tree;

pub(super) use function::Function;
pub(super) use statement::{ASSIGNS, Statement};
pub(super) use tree::Outline;
