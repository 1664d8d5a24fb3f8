//! Turns SIGINT, SIGTERM and SIGHUP into a clean stop.

use std::mem::MaybeUninit;
use std::time::Duration;
use std::{ptr, thread};

use loope_invoke::process::Cancel;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::failure::{Failure, Result};

/// Time for the kills that the second signal asked for.
const LAST_MOMENT: Duration = Duration::from_secs(1);

/// From now on a signal cancels the returned handle, and a second skips the grace period. A third
/// ends the program, which may be stuck on output that nobody reads.
pub(crate) fn watch() -> Result<Cancel> {
    let failed = |error| Failure::new(format!("cannot listen for signals: {error}"));
    // `nohup` asks for the run to outlive its terminal.
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup)).map_err(failed)?;
    let cancel = Cancel::new();
    let handle = cancel.clone();
    let listen = move || {
        signals.forever().take(3).for_each(|_| handle.cancel());
        thread::sleep(LAST_MOMENT);
        signal_hook::low_level::exit(130);
    };
    thread::Builder::new().name("signals".into()).spawn(listen).map_err(failed)?;
    Ok(cancel)
}

#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: without a new action the call only fills in `action`, which is valid when zeroed.
    unsafe {
        libc::sigaction(signal, ptr::null(), action.as_mut_ptr()) == 0
            && action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
