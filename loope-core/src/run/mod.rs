//! The run machine: events in, actions out.
//!
//! ```text
//! journal ──fold──▶ State ──next──▶ decision, or an action that a Host performs ──▶ journal
//! ```

mod driver;
mod event;
mod judge;
mod next;
mod person;
mod state;
mod view;

pub use driver::{Host, Journal, drive, record};
pub use event::{
    Answered, Base, Baseline, CheckResult, Delivery, Entry, Event, FORMAT, Halt, Outcome, Plan,
    Prepared, Report, Start,
};
pub use next::{Action, Next, Now, next};
pub use person::{Refusal, approval, rejection, resumption};
pub use state::{Attempt, State, Step};
