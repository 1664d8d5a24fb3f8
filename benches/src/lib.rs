//! What Loope's benchmarks share: choosing cases, timing them, and a throwaway project.
//!
//! | Command | Measures |
//! |---|---|
//! | `cargo bench -p loope-benches --bench pure` | decoders, journal replay, retention, facts, lessons |
//! | `cargo bench -p loope-benches --bench program` | overhead, flood, runs, batch |
//!
//! Each case runs at its usual size (`1x`) and at ten times it (`10x`). Words after `--` pick the
//! cases whose name has them all, as in `-- facts 10x`.
//!
//! | Variable | Effect |
//! |---|---|
//! | `LOOPE_BENCH_HUGE=1` | Also runs `overhead 10x` (500,000 files) and `flood 10x` (5 GB). |
//! | `LOOPE_BENCH_SCALE=0.01` | Multiplies every size, to try the benchmarks out. |
//! | `LOOPE_BENCH_BINARY=PATH` | Measures this `loope`, and builds none. |
//! | `LOOPE_BENCH_OTHER=PATH` | Times another orchestrator beside Loope, in `overhead`. |
//! | `LOOPE_BENCH_OTHER_ARGS` | Its arguments, if it is not `ralph`, with `{agent}` and `{task}`. |

mod lab;
mod suite;

pub use lab::Lab;
pub use suite::{Size, Suite, median, sample, seconds};

/// A benchmark that goes wrong has no figure to give.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Fails with `problem` unless the measured work had the outcome that it should.
pub fn ensure(holds: bool, problem: impl Into<String>) -> Result {
    if holds { Ok(()) } else { Err(problem.into().into()) }
}
