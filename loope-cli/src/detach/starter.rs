//! The process that has started a worker, as that worker sees it.

use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use loope_invoke::Project;
use loope_invoke::process::Cancel;
use rustix::process::{Signal, getpid, kill_process};

use super::log;
use super::message::{Leave, Report, receive, send};
use crate::failure::Failure;
use crate::terminal;

pub(crate) struct Starter {
    socket: UnixStream,
    input: Option<String>,
    /// Ends with whether the starter has given its leave. The first run to begin takes it.
    leave: Mutex<Option<JoinHandle<bool>>>,
}

impl Starter {
    /// The one at the other end of stdin.
    pub(crate) fn on_stdin() -> io::Result<Self> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let mut messages = BufReader::new(socket.try_clone()?);
        let input = receive(&mut messages).ok_or(io::ErrorKind::UnexpectedEof)?;
        let await_leave = move || {
            let has_leave = receive::<Leave>(&mut messages).is_some();
            if !has_leave {
                // Ctrl-C does not reach this session. The signal does what it would have done.
                let _ = kill_process(getpid(), Signal::INT);
            }
            has_leave
        };
        let leave = thread::Builder::new().name("starter".into()).spawn(await_leave)?;
        Ok(Self { socket, input, leave: Mutex::new(Some(leave)) })
    }

    /// The requirement or the tasks, if the starter has read them.
    pub(crate) fn input(&self) -> Option<&str> {
        self.input.as_deref()
    }

    pub(crate) fn tell_of(&self, failure: Failure) {
        send(&self.socket, &Report::Failed(failure));
    }

    /// Says that the work `id` has begun, and lets go of the starter's stdout and stderr. If the
    /// starter has been interrupted, it cancels the work instead. Only the first call does anything,
    /// and the others wait for it, so that no run takes a step meanwhile.
    pub(crate) fn part_from(&self, project: &Project, id: &str, cancel: &Cancel) {
        let mut leave = self.leave.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(waiting) = leave.take() else { return };
        let file = project.create_log(id);
        if let Err(error) = &file {
            terminal::warn(&format!("what it prints from now on is not kept: {error}"));
        }
        send(&self.socket, &Report::Begun(id.into()));
        let has_leave = waiting.join().unwrap_or(false);
        if !has_leave || log::print_to(file.ok()).is_err() {
            cancel.cancel();
        }
    }
}
