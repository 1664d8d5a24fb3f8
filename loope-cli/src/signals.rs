//! Turns SIGINT, SIGTERM and SIGHUP into a clean stop.

use std::thread;
use std::time::Duration;

use loope_invoke::process::{Cancel, ignores_hangups};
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
    let hangup = (!ignores_hangups()).then_some(SIGHUP);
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
