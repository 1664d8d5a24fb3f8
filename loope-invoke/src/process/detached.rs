//! A process that no supervisor watches, and that outlives the one that starts it.

use std::ffi::OsString;
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use loope_core::project::StartError;
use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions, waitpid};

use super::launch::Launch;
use super::{procfs, sys};

/// For the `loope` program, which leaves work to a copy of itself.
#[doc(hidden)]
#[derive(Debug)]
pub struct Detached(Pid);

impl Detached {
    /// Fails where such a process would be killed as soon as this one has ended.
    pub fn check_that_it_would_live() -> Result<(), StartError> {
        procfs::first_process().unwrap_or_default().check_that_work_can_outlive_the_command()
    }

    /// Starts `program` in a session of its own, with `stdio` and no other descriptor. It has this
    /// process's environment, and `variables`.
    pub fn start(
        program: &Path,
        args: &[OsString],
        variables: &[(String, OsString)],
        stdio: [BorrowedFd<'_>; 3],
    ) -> io::Result<Self> {
        let added = variables.iter().map(|(name, value)| (name.into(), value.clone()));
        let launch = Launch {
            path: program.into(),
            dir: None,
            args: [program.into()].into_iter().chain(args.iter().cloned()).collect(),
            env: std::env::vars_os().chain(added).collect(),
            access: None,
        };
        sys::spawn(&launch, &stdio).map(Self)
    }

    pub fn wait(self) -> io::Result<ExitStatus> {
        let ended = retry_on_intr(|| waitpid(Some(self.0), WaitOptions::empty()))?;
        let (_, status) = ended.ok_or(io::ErrorKind::WouldBlock)?;
        Ok(ExitStatus::from_raw(status.as_raw()))
    }
}
