//! An agent that is a program.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use loope_core::agent::{
    Decoded, Decoder, Dialect, Failure, FailureKind, Request, check_read_only, invocation,
};
use loope_core::secrets::MaskStream;

use super::recording::Events;
use super::{Call, Program, failed, interrupted, text_of};
use crate::error::Result;
use crate::process::{Ending, Flow, ProcessError, Watcher};
use crate::session::{Files, Session};
use crate::shell::ending_text;
use crate::world::now_ms;

const TRANSCRIPT: &str = "transcript.jsonl";

impl Session<'_> {
    pub(super) fn call_program(&self, program: &Program, call: &Call) -> Result<Decoded> {
        let home = self.settings.isolate_home.then(|| call.scratch.make("home")).transpose()?;
        let home = home.map(|home| text_of(home.path()));
        let request = Request {
            dialect: program.dialect,
            model: call.agent.model(),
            read_only: !call.role.writes(),
            wants_verdict: call.wants_verdict,
            workdir: &text_of(&call.dir),
            scratch_dir: &text_of(call.scratch.path()),
            home: home.as_deref(),
            cost_cap_usd: call.cost_cap,
            extra_args: &program.settings.args,
            prompt: &call.prompt,
        };
        let invocation = match read_only(program.dialect, call).and_then(|()| invocation(&request))
        {
            Ok(invocation) => invocation,
            Err(failure) => return self.keep_prompt(call, &call.prompt).map(|()| failed(failure)),
        };
        self.keep_prompt(call, &invocation.stdin)?;
        for (path, content) in &invocation.files {
            let path = Path::new(path);
            call.scratch
                .write(path.strip_prefix(text_of(call.scratch.path())).unwrap_or(path), content)?;
        }

        let timeout = self.settings.agent_timeout();
        let job = (self.job(&program.path, &call.dir).args(&program.leading).args(invocation.args))
            .envs(&program.settings.env)
            .envs(invocation.env)
            .env("LOOPE_ROLE", call.role.as_str())
            .stdin(invocation.stdin.into_bytes())
            .timeout(timeout);
        let stream = |name: &str| -> Result<Stream> {
            let file = call.files.dir.create(call.files.name(name))?;
            Ok(Stream { file, mask: self.project.secrets.stream() })
        };
        let mut watcher = Watching {
            decoder: Decoder::new(program.dialect, now_ms() / 1000),
            stdout: stream(TRANSCRIPT)?,
            stderr: stream("stderr.log")?,
            events: Events::create(self, call)?,
        };
        let finished = match self.project.world.supervisor.run(job, &mut watcher) {
            Ok(finished) => finished,
            Err(error @ ProcessError::CannotStart { .. }) => {
                return Ok(failed(Failure::new(FailureKind::Other, error.to_string())));
            }
            Err(error) => return Err(error.into()),
        };
        let answered_in_time = watcher.decoder.answered();
        let decoded = watcher.finish(finished.code());
        let mut decoded = decoded.map_err(|error| call.files.dir.failed(TRANSCRIPT, error))?;

        // An answer that is complete stands, however its process ended afterwards.
        let how = || ending_text(finished.ending, timeout, self.settings.silence_timeout());
        let cut_short = match finished.ending {
            Ending::TimedOut => Some(Failure::new(FailureKind::TimedOut, how())),
            Ending::Idle => Some(Failure::new(FailureKind::Idle, how())),
            Ending::OutputLimit => Some(Failure::new(FailureKind::OutputLimit, how())),
            Ending::Cancelled => Some(interrupted()),
            _ => None,
        };
        if let Some(failure) = cut_short.filter(|_| decoded.result.is_err() || !answered_in_time) {
            decoded.result = Err(failure);
        }
        Ok(decoded)
    }
}

/// Refuses a read-only step where the project could make this CLI write all the same.
fn read_only(dialect: Dialect, call: &Call) -> std::result::Result<(), Failure> {
    for dir in call.dir.ancestors().filter(|_| !call.role.writes()) {
        check_read_only(dialect, &|name| match dir.join(name) {
            path if path.is_file() => Some(crate::project::read_file(&path).unwrap_or_default()),
            path => path.is_dir().then(String::new),
        })?;
        if dir.join(".git").exists() || dir.join(loope_store::store::FOLDER).exists() {
            break;
        }
    }
    Ok(())
}

/// Decodes a transcript from disk.
pub(crate) fn replay(dialect: Dialect, files: &Files) -> Result<Decoded> {
    let (mut decoder, mut buffer) = (Decoder::new(dialect, now_ms() / 1000), vec![0; 64 << 10]);
    let name = files.name(TRANSCRIPT);
    if let Some(mut file) = files.dir.open_file(&name)? {
        while let read @ 1.. =
            file.read(&mut buffer).map_err(|error| files.dir.failed(&name, error))?
        {
            decoder.stdout(&buffer[..read], &mut drop);
        }
    }
    Ok(decoder.finish(None, &mut drop))
}

struct Stream {
    file: File,
    mask: MaskStream,
}

struct Watching<'a> {
    decoder: Decoder,
    stdout: Stream,
    stderr: Stream,
    events: Events<'a>,
}

impl Watching<'_> {
    fn flow(&mut self) -> io::Result<Flow> {
        self.events.flush()?;
        Ok(match () {
            () if self.decoder.fatal() => Flow::Stop,
            () if self.decoder.answered() => Flow::Answered,
            () => Flow::Continue,
        })
    }

    fn finish(self, exit_code: Option<i32>) -> io::Result<Decoded> {
        let Self { mut decoder, mut stdout, mut stderr, mut events } = self;
        let (out, err) = (stdout.mask.finish(), stderr.mask.finish());
        stdout.file.write_all(&out)?;
        stderr.file.write_all(&err)?;
        decoder.stdout(&out, &mut |event| events.add(event));
        decoder.stderr(&err, &mut |event| events.add(event));
        let decoded = decoder.finish(exit_code, &mut |event| events.add(event));
        events.flush().map(|()| decoded)
    }
}

impl Watcher for Watching<'_> {
    fn stdout(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        let bytes = self.stdout.mask.push(bytes);
        self.stdout.file.write_all(bytes)?;
        self.decoder.stdout(bytes, &mut |event| self.events.add(event));
        self.flow()
    }

    fn stderr(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        let bytes = self.stderr.mask.push(bytes);
        self.stderr.file.write_all(bytes)?;
        self.decoder.stderr(bytes, &mut |event| self.events.add(event));
        self.flow()
    }
}
