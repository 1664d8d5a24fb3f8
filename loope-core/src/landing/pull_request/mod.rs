//! Pushing a result, opening its pull request, and following up on what is said there.

mod access;
mod addressing;
mod announcing;
mod carrying;
mod deciding;
mod feedback;
mod following;
mod lookup;
mod opening;
mod ports;
mod publishing;
mod pushes;
mod rate_limit;
mod remote_branch;
mod response;
mod section;
mod site;
mod template;
mod text;
mod urls;
mod without_a_run;
mod work;

pub use access::{Permission, Standing, has_write_access};
pub use addressing::address;
pub use following::{Sequel, sequel};
pub(super) use lookup::look_up_if_possible;
pub use opening::open;
pub use ports::{
    CiCheck, Comment, GitHub, HostedRepository, NewRequest, Remotes, Request, RequestState, Thread,
};
pub use rate_limit::RateLimitWaits;
pub use remote_branch::choose_remote;
pub use response::Response;
pub use urls::{RequestUrl, percent_encoded};
pub use without_a_run::{open_draft, requests_from};
