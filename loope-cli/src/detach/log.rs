//! Where a worker prints once nobody reads its output.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::thread;
use std::time::Duration;

/// A log that passes this size is cut down to its latter half.
const LARGEST: u64 = 1 << 20;
const LOOK_EVERY: Duration = Duration::from_secs(5);

/// Makes `log`, which is open to read and to append, this process's stdout and stderr.
pub(super) fn print_to(log: Option<File>) -> io::Result<()> {
    let log = log.map_or_else(|| File::options().append(true).open("/dev/null"), Ok)?;
    rustix::stdio::dup2_stdout(&log)?;
    rustix::stdio::dup2_stderr(&log)?;
    let keep_it_short = move || {
        loop {
            thread::sleep(LOOK_EVERY);
            let _nobody_prints = (io::stdout().lock(), io::stderr().lock());
            let _ = shorten(&log);
        }
    };
    thread::Builder::new().name("log".into()).spawn(keep_it_short).map(drop)
}

fn shorten(mut log: &File) -> io::Result<()> {
    let length = log.metadata()?.len();
    if length <= LARGEST {
        return Ok(());
    }
    let mut end = vec![0; LARGEST as usize / 2];
    log.read_exact_at(&mut end, length - LARGEST / 2)?;
    let first_whole_line = end.iter().position(|&byte| byte == b'\n').map_or(0, |at| at + 1);
    log.set_len(0)?;
    log.write_all(b"(earlier lines were dropped)\n")?;
    log.write_all(&end[first_whole_line..])
}

#[test]
fn a_long_log_keeps_its_latest_lines_and_goes_on_after_them() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let mut log = File::options().create(true).read(true).append(true).open(&path).unwrap();
    log.write_all((0..200_000).map(|n| format!("line {n}\n")).collect::<String>().as_bytes())
        .unwrap();
    shorten(&log).unwrap();
    log.write_all(b"the end\n").unwrap();
    shorten(&log).unwrap();
    let text = std::fs::read_to_string(path).unwrap();
    assert!(text.starts_with("(earlier lines were dropped)\nline 15"), "{}", &text[..60]);
    assert!(text.ends_with("line 199999\nthe end\n") && text.len() < LARGEST as usize);
}
