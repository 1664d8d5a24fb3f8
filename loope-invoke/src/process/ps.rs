//! The table of processes on systems without `/proc`, as `ps` prints it.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use rustix::process::{Signal, kill_process};

use super::launch::Launch;
use super::pipes::{self, Tap};
use super::table::{Entry, Identity};
use super::{direct, marker, sys};

const PATIENCE: Duration = Duration::from_secs(2);
/// Every process, at full width, with its environment after its arguments.
const EVERYTHING: &str = if cfg!(target_os = "macos") { "-axwwE" } else { "axwwe" };

/// The live processes, marked if their environment holds `id`.
pub(super) fn table(id: u64) -> Option<Vec<Entry>> {
    let listing = listing().ok()?;
    let entries: Vec<_> =
        String::from_utf8_lossy(&listing).lines().filter_map(|line| parse(line, id)).collect();
    (!entries.is_empty()).then_some(entries)
}

fn listing() -> io::Result<Vec<u8>> {
    let mut launch =
        Launch::helper("/bin/ps", &["ps", EVERYTHING, "-o", "pid=,ppid=,state=,lstart=,command="]);
    launch.env = [("LC_ALL".into(), "C".into())].into();
    let null = File::options().read(true).write(true).open("/dev/null")?;
    let (mut output, writer) = Tap::open()?;
    let pid = sys::spawn(&launch, &[null.as_fd(), writer.as_fd(), null.as_fd()])?;
    drop(writer);
    let (began, mut buffer, mut listing) = (Instant::now(), vec![0; pipes::CHUNK], Vec::new());
    while let Some(fd) = output.fd() {
        let Some(left) = PATIENCE.checked_sub(began.elapsed()) else {
            let _ = kill_process(pid, Signal::KILL);
            listing.clear();
            break;
        };
        pipes::wait([fd], [], Some(left));
        listing.extend_from_slice(output.read(&mut buffer));
    }
    direct::reap(pid);
    Ok(listing)
}

fn parse(line: &str, id: u64) -> Option<Entry> {
    let mut words = line.split_ascii_whitespace();
    let pid = words.next()?.parse().ok().filter(|&pid: &i32| pid > 0)?;
    let parent = words.next()?.parse().ok()?;
    if words.next()?.starts_with('Z') {
        return None;
    }
    // The five words of the start time only have to tell two holders of one id apart.
    let mut started = DefaultHasher::new();
    words.take(5).for_each(|word| word.hash(&mut started));
    let session = sys::session_of(pid)?;
    let marked = marker::is_in(line.as_bytes(), id);
    Some(Entry { identity: Identity { pid, started: started.finish() }, parent, session, marked })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_gives_parent_and_mark_and_zombies_are_left_out() {
        let own = std::process::id();
        let line = |state| {
            format!(
                r#" {own}  17 {state} Mon Jan  5 09:00:00 2026 sleep 9 LOOPE_JOBS=[{{"id":42}}]"#
            )
        };
        let entry = parse(&line("Ss"), 42).unwrap();
        assert_eq!((entry.parent, entry.marked), (17, true));
        assert!(!parse(&line("Ss"), 43).unwrap().marked);
        assert!(parse(&line("Z+"), 42).is_none());
    }

    #[test]
    #[cfg_attr(not(target_os = "macos"), ignore = "needs /bin/ps")]
    fn ps_shows_a_marked_child() {
        let mark = marker::Mark::new(None);
        let mut child = std::process::Command::new("sleep")
            .arg("60")
            .env(marker::VARIABLE, mark.chain())
            .spawn()
            .unwrap();
        let table = table(mark.id);
        child.kill().unwrap();
        child.wait().unwrap();
        let entry = table
            .unwrap()
            .into_iter()
            .find(|entry| entry.identity.pid as u32 == child.id())
            .unwrap();
        assert_eq!(entry.parent as u32, std::process::id());
        // macOS hides the environment of its own programs.
        assert!(entry.marked || cfg!(target_os = "macos"));
    }
}
