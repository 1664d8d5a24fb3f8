//! Confining a step: what has to be set up for its grants, and whether this machine can do it.

mod cell;
mod description;
mod logins;
mod trial;

pub(crate) use cell::Sandbox;
pub(crate) use trial::try_it;
