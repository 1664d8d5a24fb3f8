//! Where no fault goes, and where one goes only if the file has no better place.

mod calls;
mod conditions;
mod danger;
mod inert;
mod marks;
mod parts;
mod standings;
mod statements;

pub(super) use inert::differs_in_code;
pub(super) use marks::Standing;
pub(super) use parts::is_prose;
pub(super) use standings::{is_off_limits, standings};
