//! Chooses small faults to put into a change, to see whether its tests notice them.
//!
//! A mutant is the changed file with one fault in it, on a line that the change added or edited.
//! If the tests still pass with it, they do not hold that line.
//!
//! ```
//! use loope_core::mutants::{ChangedFile, choose};
//!
//! let before = "def is_free(order):\n    return order.total > 50\n";
//! let after = "def is_free(order):\n    return order.total > 50 or order.is_gift\n";
//!
//! let mutants = choose(&[ChangedFile::new("shipping.py", after, [before])], 8);
//!
//! // The best fault takes out only what is new, so the old tests cannot catch it.
//! assert_eq!(mutants[0].line, 2);
//! assert_eq!(mutants[0].to, "return order.total > 50");
//! assert_eq!(mutants[0].function.as_deref(), Some("is_free"));
//! assert_eq!(mutants[0].apply(after).as_deref(), Some(before));
//! ```
//!
//! It knows Python, JavaScript, TypeScript, Rust, Go, Java, C, C++, Ruby and shell. It reads their
//! tokens and not their types, so now and then a mutant does not build. Then try its
//! [`Mutant::fallback`].
//!
//! No fault goes into comments, types, imports, logging, messages or inline tests. Code that deletes
//! files or kills processes is only made to fail. That rule goes by names within one file, so run the
//! tests of a mutant as you would run any code that may be wrong: in a copy, and confined.

// From the top down: a module imports only those that are listed after it.

mod choice;

mod rank;

mod faults;

mod change;
mod spared;

mod source;

mod outline;

mod code;

mod blocks;
mod lex;

mod language;
mod lines;
mod mutant;
mod token;
mod words;

#[cfg(test)]
mod tests;

pub use choice::{choose, has_code_changes};
pub use mutant::{ChangedFile, Mutant};
