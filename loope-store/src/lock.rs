//! Locks that the system releases when their process dies, however it dies.

use std::fs::{File, TryLockError};
use std::time::Duration;

use crate::dir::Dir;
use crate::error::Result;

/// How often `Lock::claim` tries, since a look from `is_held` holds the lock for an instant.
const TRIES: u32 = 10;

#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Waits for a lock that is only ever held briefly.
    pub fn wait(dir: &Dir, name: &str) -> Result<Self> {
        let file = dir.append(name)?;
        file.lock().map_err(|error| dir.failed(name, error))?;
        Ok(Self(file))
    }

    /// Holds the lock together with others who share it. Meanwhile nobody can take it.
    pub fn share(dir: &Dir, name: &str) -> Result<Self> {
        let file = dir.append(name)?;
        file.lock_shared().map_err(|error| dir.failed(name, error))?;
        Ok(Self(file))
    }

    /// The lock, if nobody has it.
    pub fn try_take(dir: &Dir, name: &str) -> Result<Option<Self>> {
        let file = dir.append(name)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(dir.failed(name, error)),
        }
    }

    /// Like `try_take`, for a lock that others look at with `is_held`.
    pub fn claim(dir: &Dir, name: &str) -> Result<Option<Self>> {
        for _ in 1..TRIES {
            if let Some(lock) = Self::try_take(dir, name)? {
                return Ok(Some(lock));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Self::try_take(dir, name)
    }

    pub fn is_held(dir: &Dir, name: &str) -> bool {
        let Ok(Some(file)) = dir.open_file(name) else { return false };
        let held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        drop(Self(file));
        held
    }
}

impl Drop for Lock {
    /// Closing is not enough: a child that another thread is starting shares the file until exec.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
