//! The board: a view of runs, loops and memory in the browser.
//!
//! Pages are rendered here, with every value escaped. The one script fetches the page again and
//! patches what has changed.

mod actions;
mod guard;
mod http;
mod late;
mod pages;
mod routes;
mod window;
mod work;

pub(crate) use self::http::Server;
pub(crate) use self::routes::Board;
use self::routes::{Fields, Problem, Reply, Result, Said};
