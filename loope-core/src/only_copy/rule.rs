//! When a copy of some work may be deleted.
//!
//! Work is what an implementer wrote: a result, a later revision, a stash, a file that git cannot
//! store. Prompts, answers, logs and caches are not work, and neither is a draft that the implementer
//! has itself replaced.

/// Why nobody needs a piece of work any more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LetGo {
    /// A person rejected the run, or the loop judged the tick and dropped it.
    Rejected,
    /// A person said `--discard`.
    Discarded,
    /// A loop has so many newer only copies that the oldest has to make room, or a run has landed so
    /// long ago that the files beside its result have expired.
    OverTheBound,
}

/// What becomes of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It may go without a word.
    Delete,
    /// It may go, and the user is told what was lost.
    DeleteAndName,
    /// It stays, or is saved before its place is reset. The user is told where it is.
    Keep,
}

/// The rule. `is_elsewhere` says whether something that outlasts this deletion has the same work:
/// a branch, the checkout, or the files that a turn left.
pub fn fate(is_elsewhere: bool, let_go: Option<LetGo>) -> Fate {
    if is_elsewhere {
        return Fate::Delete;
    }
    match let_go {
        None => Fate::Keep,
        // The user has been told of that already.
        Some(LetGo::Rejected) => Fate::Delete,
        Some(LetGo::Discarded | LetGo::OverTheBound) => Fate::DeleteAndName,
    }
}
