//! What the system enforces on one step.

use std::path::{Path, PathBuf};

/// All may be read that is not hidden, and every socket is open that is not closed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Access {
    pub write: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Exceptions within what is hidden.
    pub read: Vec<PathBuf>,
    /// Sockets, and folders of them. One that is itself in `write` is open all the same.
    pub closed: Vec<PathBuf>,
    /// Also closes the sockets that have no path. Linux can only close all of those, or none.
    pub closes_abstract_sockets: bool,
    /// Paths that start so may be written too. Only macOS can grant that.
    pub write_prefixes: Vec<PathBuf>,
}

pub(super) fn is_in(path: &Path, places: &[PathBuf]) -> bool {
    places.iter().any(|place| path.starts_with(place))
}

impl Access {
    pub(crate) fn may_write(&self, path: &Path) -> bool {
        is_in(path, &self.write)
    }

    pub(crate) fn may_read(&self, path: &Path) -> bool {
        !is_in(path, &self.hidden) || is_in(path, &self.read)
    }

    pub(crate) fn may_connect(&self, socket: &Path) -> bool {
        !is_in(socket, &self.closed) || is_in(socket, &self.reopened())
    }

    /// Whether `path` is open, or has something in it that is.
    pub(super) fn may_connect_below(&self, path: &Path) -> bool {
        self.may_connect(path) || self.reopened().iter().any(|open| open.starts_with(path))
    }

    /// The exceptions within what is closed. To write `/tmp` does not open `/tmp/tmux-1000`.
    pub fn reopened(&self) -> Vec<PathBuf> {
        self.write.iter().filter(|path| is_in(path, &self.closed)).cloned().collect()
    }
}
