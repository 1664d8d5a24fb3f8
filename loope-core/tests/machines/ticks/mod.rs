mod properties;
mod rules;
mod runners;
pub(crate) mod sim;
