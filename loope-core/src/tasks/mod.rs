//! Reads plans: the lists of tasks that people and planning tools write for coding agents.
//!
//! [`from_file`] takes any of these, and gives the same [`TaskFile`]:
//!
//! | Shape | Order |
//! |---|---|
//! | Markdown with `- [ ] task` lines | None |
//! | Markdown with `### Task 1: …` headings | Each after the one before, or as its `After:` line says |
//! | Spec Kit's `tasks.md` | In order; neighbours marked `[P]` side by side |
//! | Ralph's `prd.json` | By `dependsOn`, or else by `priority` |
//! | Task Master's `tasks.json` | By `dependencies` |
//! | JSON Lines with a `requirement` | By `after` |
//!
//! ```
//! use loope_core::tasks::{self, Problem};
//!
//! let plan = "## Task 1: Add the table\n- [x] Migrate\n\n\
//!             ### Notes\nKeep it small.\n\n\
//!             ## Task 2: Add the route\n\n\
//!             ## Task 3: Add the form\nAfter: 1, 2\n";
//! let file = tasks::from_file("plan.md", plan, None)?;
//! assert_eq!(file.done[0].id, "1");
//! assert_eq!(file.tasks[1].requirement, "Add the form");
//! assert_eq!(file.tasks[1].after, ["2"]);
//!
//! let error = tasks::from_file("plan.md", "## Task 1: Ship\nAfter: 7", None).unwrap_err();
//! assert_eq!(error.place, "plan.md, line 1");
//! assert!(matches!(error.problem, Problem::UnknownTask { after, .. } if after == "7"));
//! # Ok::<(), tasks::TaskFileError>(())
//! ```

mod boxes;
mod documents;
mod error;
mod headings;
mod json_lines;
mod order;
mod outline;
mod read;
mod split;
mod task;

pub use error::{Problem, TaskFileError};
pub(crate) use order::chains;
pub use order::positions;
pub use read::{from_file, from_folder, is_task_file};
pub(crate) use split::plan_text;
pub use task::{Task, TaskFile};

#[doc(inline)]
pub use crate::record::batch::LeftOut;
