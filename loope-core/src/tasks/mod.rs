//! Reading a batch's tasks from the files that people have, and writing a plan for them.

mod boxes;
mod documents;
mod headings;
mod json_lines;
mod order;
mod outline;
mod read;
mod split;
mod task;

pub use order::{chains, positions};
pub use read::{NOTHING_OPEN, from_file, from_folder, is_task_file};
pub(crate) use split::plan_text;
pub use task::{Standing, Task, TaskFile};
