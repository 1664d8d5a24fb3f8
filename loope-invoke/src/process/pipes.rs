//! Pipes that never block the supervisor.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// The size of one read, and of a busy pipe where the system lets it grow.
pub(super) const CHUNK: usize = 256 * 1024;
/// A read of this size shows that a pipe is busy.
const BUSY: usize = 32 * 1024;

pub(super) fn nonblocking<Fd: AsFd>(fd: Fd) -> io::Result<Fd> {
    rustix::io::ioctl_fionbio(&fd, true)?;
    Ok(fd)
}

/// Waits until a descriptor is ready, a signal arrives or `time` is up. The caller then tries all
/// of them, so an early return is harmless.
pub(super) fn wait<'fd>(
    readable: impl IntoIterator<Item = BorrowedFd<'fd>>,
    writable: impl IntoIterator<Item = BorrowedFd<'fd>>,
    time: Option<Duration>,
) {
    let readable = readable.into_iter().map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
    let writable = writable.into_iter().map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::OUT));
    let time = time.and_then(|time| Timespec::try_from(time).ok());
    let _ = poll(&mut readable.chain(writable).collect::<Vec<_>>(), time.as_ref());
}

/// The writing end of a pipe, with the bytes that have not fitted yet.
pub(super) struct Feed {
    writer: PipeWriter,
    /// While this is open, no write can raise SIGPIPE, whatever becomes of the real reader.
    reader: PipeReader,
    bytes: Vec<u8>,
    written: usize,
}

impl Feed {
    pub(super) fn new(bytes: Vec<u8>) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        Ok(Self { writer: nonblocking(writer)?, reader, bytes, written: 0 })
    }

    pub(super) fn reader(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }

    /// The descriptor to wait on, while there is more to write.
    pub(super) fn pending(&self) -> Option<BorrowedFd<'_>> {
        (self.written < self.bytes.len()).then(|| self.writer.as_fd())
    }

    pub(super) fn send(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.advance();
    }

    pub(super) fn advance(&mut self) {
        if self.pending().is_some() {
            self.written += self.writer.write(&self.bytes[self.written..]).unwrap_or(0);
        }
    }
}

/// The reading end of a pipe.
pub(super) struct Tap {
    reader: Option<PipeReader>,
    grown: bool,
}

impl Tap {
    pub(super) fn open() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self::new(reader)?, writer))
    }

    pub(super) fn new(reader: PipeReader) -> io::Result<Self> {
        Ok(Self { reader: Some(nonblocking(reader)?), grown: false })
    }

    /// The descriptor to wait on, until every writer has gone.
    pub(super) fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.reader.as_ref().map(AsFd::as_fd)
    }

    /// Whether every writer has gone. Nothing is read.
    pub(super) fn is_abandoned(&self) -> bool {
        let Some(fd) = self.fd() else { return true };
        let mut asked = [PollFd::from_borrowed_fd(fd, PollFlags::IN)];
        let _ = poll(&mut asked, Some(&Timespec::default()));
        asked[0].revents().contains(PollFlags::HUP)
    }

    /// How many bytes can be read now.
    pub(super) fn waiting(&self) -> u64 {
        self.fd().and_then(|fd| rustix::io::ioctl_fionread(fd).ok()).unwrap_or(0)
    }

    /// Reads once; the result is empty if there is nothing now.
    pub(super) fn read<'buffer>(&mut self, buffer: &'buffer mut [u8]) -> &'buffer [u8] {
        let Some(reader) = &mut self.reader else { return &[] };
        match reader.read(buffer) {
            Ok(count @ 1..) => {
                // Only busy pipes grow: each user has a quota of pipe memory.
                if count >= BUSY && !std::mem::replace(&mut self.grown, true) {
                    #[cfg(target_os = "linux")]
                    let _ = rustix::pipe::fcntl_setpipe_size(reader, CHUNK);
                }
                return &buffer[..count];
            }
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
                ) => {}
            Ok(0) | Err(_) => self.reader = None,
        }
        &[]
    }
}
