//! What the cases run where `sh` cannot do the job.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use loope_invoke::process::{Flow, enclosing_labels};

use crate::support::{Host, sh};

pub(crate) fn run(args: &[&str], hosts: &[Host]) -> ExitCode {
    match *args {
        // Leaves an orphan in a session of its own, and prints its id once it is there.
        ["daemon", ref options @ ..] => {
            let mut command = Command::new(std::env::current_exe().unwrap());
            command
                .args(["program", "detach"])
                .args(options)
                .stdout(Stdio::piped())
                .stderr(Stdio::null());
            if options.contains(&"no-env") {
                command.env_clear();
            }
            let output = command.spawn().map(|child| child.stdout).unwrap().unwrap();
            println!("{}", BufReader::new(output).lines().next().unwrap().unwrap());
        }
        ["detach", ref options @ ..] => {
            rustix::process::setsid().unwrap();
            if options.contains(&"stubborn") {
                set_action(libc::SIGTERM, libc::SIG_IGN);
            }
            println!("{}", std::process::id());
            std::thread::sleep(Duration::from_secs(600));
        }
        ["labels"] => println!("{:?}", enclosing_labels()),
        ["surroundings"] => {
            let open = std::fs::read_dir("/dev/fd").unwrap().count();
            let terminal = std::fs::File::open("/dev/tty").is_ok();
            // One of the descriptors is the listing's own.
            println!("descriptors: {}, terminal: {terminal}", open - 1);
        }
        // Supervises a script, passing its output on as it comes.
        ["host", name, seconds, script] => {
            let host = hosts.iter().find(|host| host.name == name).unwrap();
            let job = sh(script)
                .label("inner")
                .timeout(Some(Duration::from_secs(seconds.parse().unwrap())));
            let mut shown = 0;
            let (result, _) = host.watch(job, |text| {
                io::stdout()
                    .write_all(&text.as_bytes()[std::mem::replace(&mut shown, text.len())..])?;
                Ok(Flow::Continue)
            });
            println!("{:?}", result.unwrap().ending);
        }
        _ => panic!("no such program: {args:?}"),
    }
    ExitCode::SUCCESS
}

/// Gives this process the settings that trip supervisors up. Call it before starting threads.
#[allow(unsafe_code)]
pub(crate) fn make_awkward() {
    set_action(libc::SIGCHLD, libc::SIG_IGN);
    set_action(libc::SIGINT, libc::SIG_IGN);
    set_action(libc::SIGPIPE, libc::SIG_DFL);
    // SAFETY: the set is initialised before use. `dup` makes a descriptor that children inherit.
    unsafe {
        let mut blocked = std::mem::zeroed();
        libc::sigemptyset(&mut blocked);
        libc::sigaddset(&mut blocked, libc::SIGTERM);
        libc::sigprocmask(libc::SIG_BLOCK, &blocked, std::ptr::null_mut());
        libc::dup2(2, 40);
    }
}

#[allow(unsafe_code)]
fn set_action(signal: i32, action: libc::sighandler_t) {
    // SAFETY: the callers pass no handler, only "ignore" and "default".
    unsafe { libc::signal(signal, action) };
}
