mod advice;
mod faults;
mod named;
mod people;
mod prompts;
mod properties;
mod reviews;
pub(crate) mod sim;
mod steering;
