//! The home that confined steps get in place of the user's.
//!
//! It is a folder of Loope's own that steps can write, and that is kept between runs. So any tool can
//! keep its cache, and nothing that a step leaves there is used outside the sandbox. It shows the user's
//! toolchains and settings by copies and links, since Landlock cannot lay one folder over another.

mod changes;
mod survey;
#[cfg(test)]
mod tests;
mod variables;
mod view;

pub use changes::{Change, Contents, changes};
pub use survey::{Sources, survey};
pub use variables::{search_path, variables};
pub use view::{Item, Tenants, View, git_settings};
