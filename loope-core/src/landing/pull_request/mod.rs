//! Pushing a result, opening its pull request, and following up on what is said there.

mod access;
mod addressing;
mod feedback;
mod opening;
mod ports;
mod rate_limit;
mod response;
mod text;
mod urls;

pub use access::{Permission, Standing, has_write_access};
pub use addressing::address;
pub use opening::open;
pub use ports::{CiCheck, Comment, GitHub, NewRequest, OpenRequest, Remotes, Thread};
pub use rate_limit::RateLimitWaits;
pub use response::Response;
pub use text::Description;
pub use urls::RequestUrl;
