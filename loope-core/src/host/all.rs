//! All of the ports together, and work that needs a second set of them on a thread of its own.

use super::agents::Agents;
use super::clock::Clock;
use super::memory::Memory;
use super::port::Port;
use super::records::Records;
use super::results::ResultCache;
use super::secrets::SecretFinder;
use super::trees::{Diffs, RefWriter, Trees};
use super::workspace::Workspaces;

/// Everything that a run or a tick needs. Code that needs less names only the ports that it uses.
pub trait Host:
    Agents
    + Clock
    + Diffs
    + Memory
    + Records
    + RefWriter
    + ResultCache
    + SecretFinder
    + Threads
    + Trees
    + Workspaces
{
}

impl<H> Host for H where
    H: Agents
        + Clock
        + Diffs
        + Memory
        + Records
        + RefWriter
        + ResultCache
        + SecretFinder
        + Threads
        + Trees
        + Workspaces
{
}

pub trait Threads: Port {
    type Second: SecondThread<Error = Self::Error>;

    /// It does not borrow this host, which stays free for other work.
    fn second_thread(&self) -> Self::Second;
}

pub trait SecondThread: Port {
    /// Does `work` with a host of its own while `meanwhile` runs, and returns when both have ended.
    /// If `meanwhile` returns false, the work is no longer wanted, and its host is cancelled.
    fn beside<W: SideWork>(
        self,
        work: W,
        meanwhile: &mut dyn FnMut() -> bool,
    ) -> Result<W::Output, Self::Error>;
}

/// Work for a [`SecondThread`], such as the proof in a fresh clone while a reviewer reads.
pub trait SideWork: Send {
    type Output: Send;

    /// `wait` returns once the first thread has done what it does meanwhile.
    fn run<H: Host>(self, host: &mut H, wait: &dyn Fn()) -> Result<Self::Output, H::Error>;
}
