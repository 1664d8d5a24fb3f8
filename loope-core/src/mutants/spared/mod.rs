//! Where no fault goes, and where one goes only if the file has no better place.

mod calls;
mod conditions;
mod danger;
mod hints;
mod inert;
mod logging;
mod marks;
mod parts;
mod program;
mod shell_danger;
mod standings;
mod statements;
mod units;

pub(super) use marks::Standing;
pub(super) use parts::is_prose;
pub(super) use program::differs_in_code;
pub(super) use standings::{Standings, is_off_limits, only_declares_types};
