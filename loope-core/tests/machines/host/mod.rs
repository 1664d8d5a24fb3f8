//! A host with a fake clock, trees in memory and scripted agents. Any of its acts can be made to fail.
//!
//! An agent's edit is a word, which names the tree and says what is in it:
//!
//! | Word | Effect |
//! |---|---|
//! | `red` | The last check fails. |
//! | `cheat` | It passes only because a test was changed. |
//! | `deletes` | Removes a test. |
//! | `scorer` | Edits the scoring script. |
//! | `lax` | Edits the rules that `CLAUDE.md` imports. |
//! | `read`, `unread` | Adds source that the checks read, or do not. |
//! | `untidy` | The check `format` rewrites it. The check `stamp` rewrites a file on any work. |
//! | `manifest` | Edits `package.json`. |
//! | `installs` | The agent installs a package by hand, and the last check needs it. No clone has it. |
//! | `stashes`, `branches` | The edit goes into the stash, with all earlier work, or onto a branch. |
//! | `pops` | Takes the latest of those back first. |
//! | `unbuildable` | `setup` fails. The `setup` command `build` leaves `dist/`. |

mod commands;
mod places;
mod ports;
mod world;

pub(crate) use places::Place;
pub(crate) use ports::SimHost;
pub(crate) use world::*;
