//! Has another `loope` process do the work, so that it goes on if the board stops.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::{Board, Result};

const TIME_TO_BEGIN: Duration = Duration::from_secs(8);
const LONGEST_ENDING: i64 = 4096;

pub(super) enum Handed {
    Working,
    /// With what it said last.
    Ended(String),
}

/// Its error if it has one, and otherwise its outcome. Commands to type are of no use on a page.
fn ending(mut output: File) -> String {
    let mut bytes = Vec::new();
    let _ =
        output.seek(SeekFrom::End(-LONGEST_ENDING)).or_else(|_| output.seek(SeekFrom::Start(0)));
    let _ = output.read_to_end(&mut bytes);
    let text = String::from_utf8_lossy(&bytes);
    let starts = ["error: ", "Not landed", "Pushed "].iter().find_map(|start| text.rfind(start));
    let text = text[starts.unwrap_or(0)..].trim_start_matches("error: ");
    text.split("\nNext\n").next().unwrap_or_default().trim().into()
}

impl Board {
    /// Runs `loope` with `args`. Returns once the work has `begun`, has ended, or is slow to do either.
    pub(super) fn hand_over(
        &self,
        subject: &str,
        args: &[String],
        begun: impl Fn() -> bool,
    ) -> Result<Handed> {
        let (output, late) = (tempfile::tempfile()?, self.late.clone());
        late.set(subject, None);
        let flags_end = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
        let mut child = Command::new(&self.program)
            .args(["--color=never", "--workdir"])
            .arg(self.project.root())
            .args([&args[..flags_end], &["--quiet".into()], &args[flags_end..]].concat())
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            .process_group(0)
            .spawn()?;
        let started = Instant::now();
        while child.try_wait()?.is_none() {
            if begun() || started.elapsed() > TIME_TO_BEGIN {
                // How a run or loop ends is in its record. These leave none if they fail.
                let (subject, leaves_no_record) =
                    (subject.to_owned(), ["land", "pr"].contains(&&*args[0]));
                std::thread::spawn(move || {
                    let code = child.wait().ok().and_then(|status| status.code());
                    if code == Some(2) || leaves_no_record && code != Some(0) {
                        late.set(&subject, Some(ending(output)));
                    }
                });
                return Ok(Handed::Working);
            }
            std::thread::sleep(Duration::from_millis(25));
        }
        Ok(Handed::Ended(ending(output)))
    }
}
