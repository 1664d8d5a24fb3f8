//! Processes as the system lists them.

/// One process. The id alone would not do: the system hands it on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    pub(super) pid: i32,
    pub(super) started: u64,
}

/// A live process in the system's table.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub(super) identity: Identity,
    pub(super) parent: i32,
    pub(super) session: i32,
    /// Whether it carries the job's mark.
    pub(super) marked: bool,
}
