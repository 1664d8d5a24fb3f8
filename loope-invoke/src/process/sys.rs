//! The system calls that have no safe wrapper.
//!
//! `std::process::Command` can only start a session through `fork`, which is slow in a large host,
//! and then panics on a failed `exec` if the host ignores SIGCHLD. So this calls `posix_spawn`.
#![allow(unsafe_code)]

use std::ffi::{CString, OsStr, c_char, c_int};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use rustix::process::Pid;

use super::launch::Launch;

#[cfg(target_os = "macos")]
const ISOLATION: c_int = 0x0400 /* POSIX_SPAWN_SETSID */ | libc::POSIX_SPAWN_CLOEXEC_DEFAULT;
#[cfg(not(target_os = "macos"))]
const ISOLATION: c_int = libc::POSIX_SPAWN_SETSID as c_int;

unsafe extern "C" {
    // In glibc, musl and macOS alike; the `libc` crate does not declare it for all of them.
    fn posix_spawn_file_actions_addchdir_np(
        actions: *mut libc::posix_spawn_file_actions_t,
        path: *const c_char,
    ) -> c_int;
}

/// Starts `launch` in a new session, with default signal handling, and with `fds` as its
/// descriptors 0, 1, 2 and so on, and no others.
pub(super) fn spawn(launch: &Launch, fds: &[BorrowedFd<'_>]) -> io::Result<Pid> {
    let path = c_string(&[launch.path.as_os_str()])?;
    let dir = launch.dir.as_ref().map(|dir| c_string(&[dir.as_os_str()])).transpose()?;
    let args = launch.args.iter().map(|arg| c_string(&[arg])).collect::<io::Result<Vec<_>>>()?;
    let env = launch.env.iter().map(|(name, value)| c_string(&[name, "=".as_ref(), value]));
    let env = env.collect::<io::Result<Vec<_>>>()?;
    let (argv, envp) = (pointers(&args), pointers(&env));
    // Copies above the targets, so that placing one cannot overwrite the next.
    let first_unused = fds.len() as RawFd;
    let sources = fds.iter().map(|fd| rustix::io::fcntl_dupfd_cloexec(fd, first_unused));
    let sources = sources.collect::<Result<Vec<_>, _>>()?;
    let flags = ISOLATION | libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETSIGMASK;

    let (mut actions, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
    let mut signals = MaybeUninit::uninit();
    let mut pid = 0;
    // SAFETY: each structure is initialised before use, stays in place, and is destroyed once.
    // The strings and their NULL-terminated arrays outlive the calls.
    unsafe {
        check(libc::posix_spawn_file_actions_init(actions))?;
        let spawned = check(libc::posix_spawnattr_init(attributes)).and_then(|()| {
            libc::sigfillset(signals.as_mut_ptr());
            libc::posix_spawnattr_setsigdefault(attributes, signals.as_ptr());
            libc::sigemptyset(signals.as_mut_ptr());
            libc::posix_spawnattr_setsigmask(attributes, signals.as_ptr());
            let mut codes = vec![libc::posix_spawnattr_setflags(attributes, flags as _)];
            codes.extend(sources.iter().zip(0..).map(|(source, target)| {
                libc::posix_spawn_file_actions_adddup2(actions, source.as_raw_fd(), target)
            }));
            codes.extend(
                dir.iter().map(|dir| posix_spawn_file_actions_addchdir_np(actions, dir.as_ptr())),
            );
            for fd in open_descriptors().filter(|&fd| fd >= first_unused) {
                libc::posix_spawn_file_actions_addclose(actions, fd);
            }
            let spawned = codes.into_iter().try_for_each(check).and_then(|()| {
                check(libc::posix_spawn(
                    &mut pid,
                    path.as_ptr(),
                    actions,
                    attributes,
                    argv.as_ptr(),
                    envp.as_ptr(),
                ))
            });
            libc::posix_spawnattr_destroy(attributes);
            spawned
        });
        libc::posix_spawn_file_actions_destroy(actions);
        spawned?;
    }
    Pid::from_raw(pid).ok_or_else(|| io::Error::other("the system gave no process id"))
}

fn action_for(signal: c_int) -> libc::sigaction {
    // SAFETY: all zeroes are a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

/// Whether the system throws away the exit status of this process's children.
pub(super) fn discards_exit_statuses() -> bool {
    let action = action_for(libc::SIGCHLD);
    action.sa_sigaction == libc::SIG_IGN || action.sa_flags & libc::SA_NOCLDWAIT != 0
}

/// Whether this process ignores SIGHUP, as under `nohup`. A host that turns signals into a
/// [`Cancel`](super::Cancel) should then leave that one alone.
pub fn ignores_hangups() -> bool {
    action_for(libc::SIGHUP).sa_sigaction == libc::SIG_IGN
}

/// The session of another process; 0 for one that began outside this PID namespace.
pub(super) fn session_of(pid: i32) -> Option<i32> {
    // SAFETY: the call takes and returns plain numbers.
    Some(unsafe { libc::getsid(pid) }).filter(|&session| session >= 0)
}

/// Takes a descriptor that a keeper was started with, and hides it from the keeper's child.
pub(super) fn take_inherited(fd: RawFd) -> Option<OwnedFd> {
    // SAFETY: `fcntl` shows that it is open. A keeper takes each once, before it opens any file.
    unsafe {
        (libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) == 0).then(|| OwnedFd::from_raw_fd(fd))
    }
}

/// Empty on macOS, which has a flag that closes them all.
fn open_descriptors() -> impl Iterator<Item = RawFd> {
    let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn c_string(parts: &[&OsStr]) -> io::Result<CString> {
    Ok(CString::new(parts.iter().map(|part| part.as_bytes()).collect::<Vec<_>>().concat())?)
}

fn pointers(strings: &[CString]) -> Vec<*mut c_char> {
    strings.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
}

fn check(code: c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}
