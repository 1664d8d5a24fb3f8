//! A project's memory: facts that carry their own check, and lessons.

mod exchange;
mod facts;
mod hook;
mod lessons;
mod open;
mod source;

pub use exchange::{Entry, Imported};
pub use facts::ListedFact;
pub use loope_knowledge::{
    Advice, Check, Day, DayError, ErrorLesson, Fact, FactRefusal, FactState, FormatError, Lesson,
    LessonRefusal, Rule, Trigger,
};
pub use open::Knowledge;
