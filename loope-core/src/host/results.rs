//! The results of checks on a base, which the runs and loops of one project share.

use std::io::{self, BufRead, Write};

use super::port::Port;

pub trait ResultCache: Port {
    /// A hash of what a check depends on besides the tree, such as the environment. Stored results
    /// count only while it is the same.
    fn surroundings(&self) -> u64;

    /// What was last stored under `key`, by any run or loop that works in the same folder.
    fn stored_results(&mut self, key: u64) -> Result<Option<Box<dyn BufRead>>, Self::Error>;

    fn store_results(
        &mut self,
        key: u64,
        write: &dyn Fn(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Self::Error>;

    /// When ten runs start from one base, only the first should check it. This waits until no other
    /// run has reserved `key`, and then makes the others wait until [`release_results`].
    ///
    /// [`release_results`]: Self::release_results
    fn reserve_results(&mut self, key: u64) -> Result<(), Self::Error>;

    fn release_results(&mut self);
}
