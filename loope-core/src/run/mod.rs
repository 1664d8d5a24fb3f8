//! The run machine: which step comes next, until the work is proven.
//!
//! ```text
//! journal ──fold──▶ State ──next──▶ decision, or an action that a Host performs ──▶ journal
//! ```

pub mod cleaning;
mod doubts;
mod driver;
mod event;
mod judge;
mod next;
mod origins;
mod person;
pub mod plan;
mod prompt;
mod result;
mod sequels;
mod stages;
mod state;
mod summary;
mod view;

pub use driver::{Journal, advance, record};
pub use event::{Custom, Delivery, Entry, Event, FORMAT, Halt, Start};
pub use origins::{Earlier, Merge};
pub use person::{
    approval, edited, may_be_told, rejection, reloaded, result_to_apply, resumption,
    resumption_with,
};
pub use result::TASK;
pub(crate) use result::{OUTCOME, RUN};
pub use state::State;
pub use view::files_of;
