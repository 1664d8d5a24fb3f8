//! How the crate's properties are run.

use proptest::test_runner::{Config, RngSeed};

/// The same `cases` every time, so that a failure can be repeated with no file to remember it.
pub(crate) fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
