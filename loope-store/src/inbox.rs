//! `inbox/`: what people have told a run, a file for each message, numbered from 0.

use loope_core::text::messages::LARGEST_MESSAGE;

use crate::dir::Dir;
use crate::error::Result;
use crate::lock::Lock;
use crate::runs::RunFolder;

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

    /// The messages after the first `taken`.
    pub fn waiting(&self, taken: usize) -> Result<Vec<String>> {
        (taken..).map_while(|number| self.get(number).transpose()).collect()
    }

    /// Adds `message` after the first `taken`, unless it is waiting there already.
    pub fn add(&self, taken: usize, message: &str) -> Result<()> {
        let waiting = self.waiting(taken)?;
        if waiting.iter().any(|other| other == message) {
            return Ok(());
        }
        let number = taken + waiting.len();
        self.run.make("inbox")?.replace_durably(&number.to_string(), message)
    }
}
