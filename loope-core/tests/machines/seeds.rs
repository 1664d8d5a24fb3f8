//! Chance that is the same in every run of the tests.

use loope_core::naming::stable_hash;
use proptest::test_runner::{Config, RngSeed};

pub(crate) fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub(crate) fn mix(numbers: &[u64]) -> u64 {
    let bytes: Vec<_> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
    stable_hash(&bytes) >> 24
}
