//! The types that all ports of one host share.

/// What every port builds on.
pub trait Port {
    /// Why an act failed. The core only passes it on.
    type Error: std::fmt::Display;
}

/// A port that starts processes, or looks at the files where they work.
pub trait Sited: Port {
    /// Where a process starts: its folder, its variables and what it may write. Only an open place
    /// hands one out.
    type Site;
}
