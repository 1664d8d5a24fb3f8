//! The candidates machine: several tries at one requirement, and the choice among them.
//!
//! ```text
//!        ┌──── all are stuck, and a try is left ────┐
//!        ▼                                          │
//! start a try: `best_of` runs side by side ──▶ they stop ──▶ compare those that converged ──▶ settle
//! ```
//!
//! Each candidate is an ordinary run, and the set has no journal of its own. The runs' journals show
//! what is done, so after a kill the machine reads them and goes on.
//!
//! `members` says what follows from the runs as they are, and `sequence` acts on that. `comparing` runs
//! the candidates' tests on each other and asks a reviewer, `votes` says who wins, and `ending` how the
//! set has ended.

mod comparing;
mod ending;
mod members;
mod ports;
mod prompt;
mod sequence;
mod steering;
pub mod votes;

pub use comparing::compare;
pub use members::latest_settings;
pub use ports::CandidateRuns;
pub use sequence::{answer, begin, resume};
pub use steering::{reader_of_a_message, to_answer};
