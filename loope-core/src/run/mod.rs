//! The run machine: which step comes next, until the work is proven.
//!
//! ```text
//! journal ──fold──▶ State ──next──▶ decision, or an action that a Host performs ──▶ journal
//! ```

pub mod cleaning;
mod confinement;
mod doubts;
mod draft;
mod driver;
mod event;
mod judge;
mod kind;
mod migration;
mod next;
mod person;
pub mod plan;
mod prompt;
mod result;
mod sequels;
mod stages;
mod start;
mod state;
mod summary;
mod view;

pub use confinement::{Confinement, Later};
pub use draft::{Custom, Draft, settings_for};
pub use driver::{Journal, advance, record};
pub use event::{Delivery, Entry, Event, Halt};
pub use kind::{BatchTask, Earlier, Feedback, FollowUp, Kind, Landing, Merge, PlanReview, Review};
pub use person::{
    approval, edited, may_be_told, rejection, reloaded, result_to_apply, resumption,
    resumption_with,
};
pub use result::TASK;
pub(crate) use result::{OUTCOME, RUN};
pub use sequels::Foundation;
pub use start::{FORMAT, Start};
pub use state::State;
pub use view::files_of;
