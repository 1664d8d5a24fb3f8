//! `inbox/`: what people have told a run, a file for each message, numbered from 0.

use crate::dir::Dir;
use crate::error::Result;
use crate::lock::Lock;
use crate::runs::RunFolder;

pub const LARGEST_MESSAGE: usize = 64 << 10;

/// A run's inbox, locked. Whoever holds it sees the journal as the run last left it.
#[derive(Debug)]
pub struct Inbox {
    run: Dir,
    _lock: Lock,
}

impl RunFolder {
    pub fn inbox(&self) -> Result<Inbox> {
        Ok(Inbox { run: self.dir.clone(), _lock: Lock::wait(&self.dir, ".inbox.lock")? })
    }
}

impl Inbox {
    pub fn get(&self, number: usize) -> Result<Option<String>> {
        self.run.read_text(format!("inbox/{number}"), LARGEST_MESSAGE as u64)
    }

    /// Adds `message` after the first `taken`, unless it is waiting there already.
    pub fn add(&self, taken: usize, message: &str) -> Result<()> {
        let mut number = taken;
        while let Some(waiting) = self.get(number)? {
            if waiting == message {
                return Ok(());
            }
            number += 1;
        }
        self.run.make("inbox")?.replace_durably(&number.to_string(), message)
    }
}
