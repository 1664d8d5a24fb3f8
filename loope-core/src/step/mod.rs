//! One agent call or command, the same for a run and a tick.
//!
//! A [`Step`] is its attempts. `ready` says whether the next may begin, `write` and `read`
//! have a host make it, and `Step::judge` says what it came to: an answer, a retry or a stop.

mod attempts;
mod call;
mod caps;
mod command;
mod ending;
pub(crate) mod prompt;
mod ready;
mod report;
mod retry;
mod shown;
mod turn;
mod workspace;

pub use attempts::{Attempt, Plan, Step};
pub(crate) use attempts::{Judged, Owed, learning};
pub(crate) use call::{Order, Scope, View, read};
pub(crate) use caps::Caps;
pub(crate) use command::{Command, Ran};
pub(crate) use ending::interrupted;
pub use ending::{check_result, exit_text, in_process_reply, killed, setup_failure};
pub(crate) use ready::{Budget, Ready, ready, wait};
pub use report::{Answered, CheckResult, Excuse, Outcome, Report};
pub use retry::Retry;
pub(crate) use shown::Shown;
pub(crate) use turn::{recover, write, write_patch};
pub(crate) use workspace::{Written, place_for, prepare};
pub use workspace::{linked_note, links_into_the_checkout};
