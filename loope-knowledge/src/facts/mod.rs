//! Facts: claims that carry the means to establish them again.

mod admission;
mod block;
mod check;
mod fact;
mod format;
mod survey;
mod upkeep;

pub use self::fact::{Fact, Facts};
use self::fact::{gist, new_id};
pub use self::survey::Survey;
pub use admission::{Admissible, FactRefusal, Proposal, Spread};
pub use check::{Check, Content, FactState};
