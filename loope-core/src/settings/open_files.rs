//! How many open files it takes to work on several runs at once.

/// What a run may have open at once, with three reviewers, and what the process has besides.
const FILES_OF_A_RUN: u64 = 56;
const FILES_OF_THE_PROCESS: u64 = 32;

/// The open files that a process may need to work on this many `runs` at once.
pub fn files_for(runs: usize) -> u64 {
    FILES_OF_A_RUN.saturating_mul(runs as u64).saturating_add(FILES_OF_THE_PROCESS)
}

/// How many runs can work at once within a `limit` on open files.
pub(crate) fn runs_within(limit: u64) -> usize {
    usize::try_from(limit.saturating_sub(FILES_OF_THE_PROCESS) / FILES_OF_A_RUN)
        .unwrap_or(usize::MAX)
}
