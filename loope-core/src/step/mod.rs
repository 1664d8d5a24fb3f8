//! One agent call or command, the same for a run and a tick.
//!
//! A [`Step`] is its attempts. `ready` says whether the next may begin. `write` makes one for the
//! implementer, `read` for the other agents, and `Command` for a check. `Step::judge` then says what
//! it came to: an answer, a retry or a stop.

mod attempts;
mod caps;
mod command;
mod ending;
mod order;
mod prepare;
pub(crate) mod prompt;
mod read;
mod ready;
mod report;
mod retry;
mod shown;
mod turn;
mod turn_notes;

pub use attempts::{Attempt, Step, StepPlan};
pub(crate) use attempts::{Judged, Owed, learning, times_of_turns};
pub(crate) use caps::Caps;
pub(crate) use command::{Command, MOST_LINKS, Ran};
pub(crate) use ending::interrupted;
pub use ending::{check_result, in_process_reply, killed};
pub(crate) use order::{Order, Scope};
pub(crate) use prepare::prepare;
pub(crate) use read::{View, read};
pub(crate) use ready::{Budget, Ready, ready, wait};
pub use report::{Answered, CheckResult, Excuse, Outcome, Report};
pub use retry::Retry;
pub(crate) use shown::Shown;
pub(crate) use turn::{recover, write};
