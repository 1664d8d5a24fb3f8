//! Taking a requirement from an issue on GitHub.

mod address;
mod error;
mod ports;
mod reader;
mod text;

pub use address::Repository;
pub use error::IssueError;
pub use ports::{Issues, Post, PostedIssue};
pub use reader::{FromIssue, Reader};
