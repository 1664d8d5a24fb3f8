//! Uses the supervisor alone: runs a script that leaves a daemon behind and hangs, and stops both.
//!
//! `cargo run -p loope-examples --example supervise`

use std::error::Error;
use std::io::{self, Write};
use std::time::Duration;

use loope_invoke::process::{Ending, Flow, Job, Supervisor, Watcher};

struct Echo;

impl Watcher for Echo {
    fn stdout(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        io::stdout().write_all(bytes).map(|()| Flow::Continue)
    }

    fn stderr(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        io::stderr().write_all(bytes).map(|()| Flow::Continue)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    // First thing in `main`: each job's keeper is a copy of this program, and stops at this line.
    let supervisor = Supervisor::with_keeper();

    let job = Job::new("sh")
        .args(["-c", "(sleep 600 & echo started daemon $!); echo hanging; sleep 600"])
        .timeout(Some(Duration::from_secs(1)));
    let finished = supervisor.run(job, &mut Echo)?;

    assert_eq!(finished.ending, Ending::TimedOut);
    println!("timed out after {:.1?}; the script and its daemon are gone", finished.elapsed);
    Ok(())
}
