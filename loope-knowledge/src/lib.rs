#![doc = include_str!("../README.md")]
#![deny(clippy::print_stdout, clippy::print_stderr)]
#![warn(missing_docs)]

mod budget;
mod colours;
mod day;
mod diff;
mod facts;
mod lessons;
mod stored;
mod text;
mod words;

pub use budget::{automatic_budget, tokens};
pub use colours::{ColourFilter, strip_colours};
pub use day::{Day, DayError};
pub use diff::{DiffLine, DiffReader};
#[doc(hidden)]
pub use facts::{Adding, Census};
pub use facts::{
    Admissible, Check, Content, Fact, FactRefusal, FactState, Facts, Proposal, Spread, Survey,
};
pub use lessons::{Advice, ErrorLesson, Lesson, LessonRefusal, Lessons, Patch, Rule, Trigger};
pub use stored::{FormatError, Stored};
#[doc(hidden)]
pub use text::is_key;
