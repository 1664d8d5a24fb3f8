//! Several tries at one requirement, each a simulated run.

mod kills;
mod one_after_another;
mod port;
mod process;
mod side_by_side;
mod sim;
mod votes;
