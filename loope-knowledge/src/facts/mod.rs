//! Facts: claims that carry the means to establish them again.

mod adding;
mod admission;
mod block;
mod census;
mod check;
mod fact;
mod format;
mod survey;
mod upkeep;

use self::fact::new_id;
pub use self::fact::{Fact, Facts};
pub use self::survey::Survey;
pub use adding::Adding;
pub use admission::{Admissible, FactRefusal, Proposal, Spread};
pub use census::Census;
pub use check::{Check, Content, FactState};
