mod properties;
mod rules;
pub(crate) mod sim;
