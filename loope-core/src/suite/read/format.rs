use std::io::BufRead;

use super::error::ReadError;
use super::run::Run;
use super::{cargo, go, junit, nextest};
use crate::suite::results::JUNIT;

/// A way in which a test runner reports its results. Colour codes are ignored in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// What `cargo test --no-fail-fast 2>&1` prints. Cargo names each test binary on stderr.
    CargoTest,
    /// What `cargo nextest run --no-fail-fast 2>&1` prints.
    Nextest,
    /// What `go test -v` or `go test -json` prints on stdout.
    GoTest,
    /// A JUnit XML report, as pytest, Jest, Maven, Gradle and most other runners can write.
    Junit,
}

impl Format {
    pub(super) fn runner(self) -> &'static str {
        match self {
            Self::CargoTest => "cargo test",
            Self::Nextest => "nextest",
            Self::GoTest => "go test",
            Self::Junit => JUNIT,
        }
    }

    pub(super) fn parse(self, input: &mut dyn BufRead, run: &mut Run) -> Result<(), ReadError> {
        match self {
            Self::CargoTest => cargo::read(input, run),
            Self::Nextest => nextest::read(input, run),
            Self::GoTest => go::read(input, run),
            Self::Junit => junit::read(input, run),
        }
    }
}
