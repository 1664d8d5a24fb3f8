//! The batch machine: all that a batch decides, from its tasks to its report.
//!
//! ```text
//! admit ──▶ claim ──▶ each task: run, land, publish ──▶ review the plan ──▶ publish it ──▶ report
//! ```
//!
//! Admission reads all that the batch needs from the checkout, and changes nothing. Once the first
//! task has started, a failure is a row in the report and never an error.
//!
//! The machine keeps no journal. The runs and the plan's branch show what is done, so after a kill
//! it starts from the top. For issues, so do the remote and GitHub.

mod admission;
mod assignment;
mod branch;
mod course;
mod earlier;
mod history;
mod job;
mod labelled;
mod names;
mod news;
mod plan;
mod ports;
mod publish;
mod push;
mod request;
mod review;
mod schedule;
mod sequence;
mod trace;

pub use assignment::Assignment;
pub use course::Course;
pub use history::PlanHistory;
pub use names::{Register, TaskPath};
pub use news::{News, status_from};
pub use plan::PlanBranch;
pub use ports::{
    BatchPort, BatchRecords, Branches, Drafted, Remote, Requests, Snapshot, StoredRuns, TaskRuns,
    UserFiles,
};
pub use push::Push;
pub use request::BatchRequest;
pub use schedule::{Schedule, Scheduled};

pub use crate::settings::open_files::files_for;
pub use sequence::{Workers, run};
