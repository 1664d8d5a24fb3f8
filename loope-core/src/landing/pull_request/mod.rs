//! Pushing a result, opening its pull request, and following up on what is said there.

mod addressing;
mod feedback;
mod opening;
mod ports;
mod text;
mod urls;

pub use addressing::address;
pub use opening::open;
pub use ports::{CiCheck, Comment, GitHub, NewRequest, OpenRequest, Remotes, Thread};
pub use text::Description;
pub use urls::RequestUrl;
