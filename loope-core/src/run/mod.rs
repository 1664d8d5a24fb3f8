//! The run machine: which step comes next, until the work is proven.
//!
//! ```text
//! journal ──fold──▶ State ──next──▶ decision, or an action that a Host performs ──▶ journal
//! ```
//!
//! `kind` and `start` say what a run is given, `event` what its journal holds, and `fold` what that
//! adds up to. `rules/` decides what happens next, and `person` what a person's word does.

mod by_tree;
mod candidacy;
pub mod cleaning;
pub(crate) mod comparison;
mod confinement;
mod contract;
mod doubts;
mod draft;
mod driver;
mod error;
mod event;
mod evidence;
mod flat_start;
mod fold;
mod judge;
mod kind;
mod old_events;
mod orders;
mod person;
pub mod plan;
mod prompt;
mod questions;
mod restart;
mod result;
mod resume;
mod rules;
mod sequels;
mod shared;
mod stages;
mod start;
mod state;
mod summary;
mod told;
mod view;

pub use crate::place::Places;
pub use crate::proof::{Accepted, Sides};
pub use candidacy::{Candidacy, Standing};
pub use confinement::{Confinement, Later};
pub use contract::{LARGEST_CONTRACT, contract_to_store};
pub use draft::{Custom, Draft, DraftSources, review_requirement};
pub use driver::{Journal, advance, learn, places, record};
pub use error::RunError;
pub use event::{Delivery, Entry, Event, Halt};
pub use kind::{
    BatchTask, Earlier, Feedback, FollowUp, Kind, LandingStart, Merge, PlanReview, Recheck, Review,
};
pub(crate) use orders::{scope, subject};
pub use person::{approval, may_be_told, message_to_send, refuse_without_room, rejection};
pub(crate) use result::mark_in_a_list;
pub(crate) use result::result_to_apply;
pub use result::{FINISHED, RUN, TASK};
pub use resume::{TakingUp, reloaded, resumption, resumption_with, would_gain_by_reloading};
pub use sequels::Foundation;
pub use shared::Shared;
pub use start::{FORMAT, Start};
pub use state::State;
pub use view::files_of;
