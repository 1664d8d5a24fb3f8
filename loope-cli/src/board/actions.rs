//! What the buttons do. Each returns a few words to show.

use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use loope_invoke::loops::LoopStatus;
use loope_invoke::settings;

use super::{Board, Fields, Problem, Result};

/// A message travels as an argument, and those are limited.
const LONGEST_MESSAGE: usize = 64 << 10;
const TIME_TO_BEGIN: Duration = Duration::from_secs(15);

impl Board {
    pub(super) fn act_on_run(&self, id: &str, action: &str, form: &Fields) -> Result<&'static str> {
        let before = self.project.record(id)?;
        if action == "stop" {
            return Ok(if self.project.stop(id)? { "Stopped." } else { "It had stopped already." });
        }
        if form.number("seen") != Some(before.updated_at_ms) {
            return Err(Problem("the run has moved on since you began; look at it again".into()));
        }
        if form
            .get("message")
            .is_some_and(|text| text.len() > LONGEST_MESSAGE || text.contains('\0'))
        {
            return Err(Problem("a message is text of at most 64 KiB".into()));
        }
        let mut args = vec![action.to_owned(), id.to_owned(), "--quiet".into()];
        let said = match action {
            "contract" if form.get("version").is_some() => {
                return self.save_contract(id, form).map(|()| "The contract is saved.");
            }
            "approve" => self.save_contract(id, form).map(|()| "Approved.")?,
            "reject" if form.get("message").is_some() => "Sent back.",
            "reject" => "Rejected.",
            "resume" if before.stop_reason.is_some_and(|reason| reason.is_resumable()) => {
                "Resumed."
            }
            _ => return Err(Problem("that cannot be done to this run now".into())),
        };
        let limits = settings::flags().filter(|key| key.is_limit && key.value.is_some());
        let flags = match action {
            "resume" => limits.map(|key| key.flag()).collect(),
            _ => vec!["message".into()],
        };
        for (flag, value) in flags.iter().filter_map(|flag| Some((flag, form.get(flag)?))) {
            args.push(format!("--{flag}={}", value.replace("\r\n", "\n")));
        }
        let moved =
            || self.project.record(id).is_ok_and(|now| now.updated_at_ms != before.updated_at_ms);
        self.hand_over(&args, moved).map(|()| said)
    }

    fn save_contract(&self, id: &str, form: &Fields) -> Result<()> {
        let Some(version) = form.get("version") else { return Ok(()) };
        let text = form.0.get("contract").map_or("", String::as_str);
        Ok(self.project.set_contract(id, text, version)?)
    }

    pub(super) fn act_on_loop(
        &self,
        name: &str,
        action: &str,
        form: &Fields,
    ) -> Result<&'static str> {
        let found = self.project.find_loop(name)?;
        match action {
            "pause" => {
                return Ok(found.pause().map(|()| "It pauses after the tick in flight.")?);
            }
            "resume" => found.resume()?,
            "approve" if form.number("seen") == Some(found.status()?.iteration_count) => {
                found.approve(form.get("message"))?;
            }
            _ => {
                return Err(Problem(
                    "that cannot be done to this loop now; look at it again".into(),
                ));
            }
        }
        let before = found.status()?;
        if before.status == LoopStatus::Idle {
            let began = || found.status().is_ok_and(|now| now != before);
            self.hand_over(&["loop", "run", name, "--quiet"].map(String::from), began)?;
        }
        Ok(if before.halt_reason.is_some() {
            "It is at a limit; raise that in loop.json."
        } else {
            "It goes on."
        })
    }

    pub(super) fn forget(&self, id: &str) -> Result<&'static str> {
        Ok(if self.project.knowledge()?.remove(id)? { "Removed." } else { "It was gone already." })
    }

    /// Has another `loope` process do the work, so that it goes on if the board stops. Returns
    /// once the work has `begun`, or with what that process said if it refused.
    fn hand_over(&self, args: &[String], begun: impl Fn() -> bool) -> Result<()> {
        let mut said = tempfile::tempfile()?;
        let mut child = Command::new(std::env::current_exe()?)
            .args(["--color=never", "--workdir"])
            .arg(self.project.root())
            .args(args)
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(said.try_clone()?)
            .process_group(0)
            .spawn()?;
        let started = Instant::now();
        while child.try_wait()?.is_none() {
            if begun() || started.elapsed() > TIME_TO_BEGIN {
                std::thread::spawn(move || child.wait());
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(25));
        }
        if begun() || child.wait()?.success() {
            return Ok(());
        }
        let mut bytes = Vec::new();
        said.rewind()?;
        said.take(4096).read_to_end(&mut bytes)?;
        Err(Problem(String::from_utf8_lossy(&bytes).trim().trim_start_matches("error: ").into()))
    }
}
