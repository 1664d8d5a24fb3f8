//! The worker, as the process that starts it sees it.

use std::ffi::OsString;
use std::io::{self, BufReader};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use loope_invoke::process::Detached;
use signal_hook::consts::SIGCHLD;

use super::message::{Leave, Report, receive, send};
use crate::failure::Failure;

/// The first argument of a worker.
pub(crate) const WORKER_FLAG: &str = "--worker";

pub(crate) struct Worker {
    socket: UnixStream,
    news: Receiver<News>,
}

pub(crate) enum News {
    /// The run or the batch with this id can be watched and stopped.
    Begun(String),
    /// The process is gone. It has printed its `failure` too.
    Ended {
        status: io::Result<ExitStatus>,
        #[cfg_attr(not(feature = "board"), expect(dead_code))]
        failure: Option<Failure>,
    },
}

impl Worker {
    /// Has `program`, which is `loope`, run the command in `args`. `input` stands for the requirement
    /// or the tasks, which the worker cannot read from this process's stdin or descriptors.
    pub(crate) fn start(
        program: &Path,
        args: impl IntoIterator<Item = OsString>,
        variables: &[(String, OsString)],
        input: Option<&str>,
        [stdout, stderr]: [BorrowedFd<'_>; 2],
    ) -> io::Result<Self> {
        // Where the caller left SIGCHLD ignored, the system would throw the exit code away.
        // An empty handler stays in place after this.
        let handler = signal_hook::flag::register(SIGCHLD, Arc::default())?;
        signal_hook::low_level::unregister(handler);

        let args: Vec<_> = [WORKER_FLAG.into()].into_iter().chain(args).collect();
        let (socket, its_end) = UnixStream::pair()?;
        let mut reports = BufReader::new(socket.try_clone()?);
        let process =
            Detached::start(program, &args, variables, [its_end.as_fd(), stdout, stderr])?;
        drop(its_end);
        send(&socket, &input);

        let (sender, news) = mpsc::channel();
        let listen = move || {
            let mut failure = None;
            while let Some(report) = receive(&mut reports) {
                match report {
                    Report::Begun(id) => drop(sender.send(News::Begun(id))),
                    Report::Failed(why) => failure = Some(why),
                }
            }
            let _ = sender.send(News::Ended { status: process.wait(), failure });
        };
        thread::Builder::new().name("worker".into()).spawn(listen)?;
        Ok(Self { socket, news })
    }

    /// `None` if nothing happens for that long, or if it has ended before.
    pub(crate) fn news_within(&self, time: Duration) -> Option<News> {
        self.news.recv_timeout(time).ok()
    }

    /// From now on it works whether or not this process lives.
    pub(crate) fn let_go(&self) {
        send(&self.socket, &Leave);
    }

    /// Stops it as Ctrl-C would, unless it has been let go.
    pub(crate) fn call_off(&self) {
        let _ = self.socket.shutdown(Shutdown::Write);
    }
}
