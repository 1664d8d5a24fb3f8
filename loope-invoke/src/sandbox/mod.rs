//! Confining a step: what has to be set up for its grants, and whether this machine can do it.

mod cell;
mod description;
mod disk;
mod homes;
mod logins;
mod setting_up;
mod trial;

pub(crate) use homes::{Homes, remove_idle_homes};
pub(crate) use setting_up::Sandbox;
pub(crate) use trial::try_it;
