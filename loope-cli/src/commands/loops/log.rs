//! `loop log`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::WhichLoop;
use crate::app::App;
use crate::failure::{Failure, Result};
use crate::terminal::{ATTENTION, Line, PLAIN, Stream};

const BETWEEN_LOOKS: Duration = Duration::from_millis(200);
const LONGEST_LINE: u64 = 64 << 10;

#[derive(Args, Debug)]
pub(crate) struct Log {
    #[command(flatten)]
    which: WhichLoop,
    /// Keep printing lines as they are written, until Ctrl-C
    #[arg(long, short)]
    follow: bool,
}

impl Log {
    pub(super) fn execute(self, app: &App) -> Result {
        let found = self.which.find(app)?;
        let failed = |error| Failure::new(format!("cannot read the log: {error}"));
        let mut reading: Option<BufReader<File>> = None;
        loop {
            // Opened first, so that a log that was rotated meanwhile is still read to its end.
            let latest = found.open_log()?;
            let newer = latest.filter(|latest| {
                reading.as_ref().is_none_or(|old| identity(old.get_ref()) != identity(latest))
            });
            let mut newer = newer.map(BufReader::new);
            for log in reading.iter_mut().chain(&mut newer) {
                if !print_rest(app, log).map_err(failed)? {
                    return Ok(ExitCode::SUCCESS);
                }
            }
            reading = newer.or(reading);
            if !self.follow {
                return Ok(ExitCode::SUCCESS);
            }
            std::thread::sleep(BETWEEN_LOOKS);
        }
    }
}

fn identity(file: &File) -> Option<u64> {
    file.metadata().ok().map(|metadata| metadata.ino())
}

/// Returns whether anyone is still reading.
fn print_rest(app: &App, log: &mut impl BufRead) -> io::Result<bool> {
    let mut bytes = Vec::new();
    while log.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes)? > 0 {
        let text = app.mask(String::from_utf8_lossy(&bytes).trim_end());
        let style = if text.split(' ').nth(1) == Some("WARNING") { ATTENTION } else { PLAIN };
        let line = Line::new().styled(style, text).render(Stream::Out.has_colour());
        if !Stream::Out.write(&(line + "\n")) {
            return Ok(false);
        }
        bytes.clear();
    }
    Ok(true)
}
