//! An agent that is a program.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use loope_core::agent::{
    AgentRef, Decoded, Decoder, Dialect, Failure, FailureKind, Request, check_read_only, invocation,
};
use loope_core::host::{Called, Files};
use loope_core::settings::AgentSettings;
use loope_core::text::secrets::MaskStream;
use loope_store::dir::Dir;
use loope_store::steps::{StepFiles, TRANSCRIPT};

use super::calling::{Calling, Events};
use crate::error::Result;
use crate::process::{Flow, ProcessError, Watcher};
use crate::system::{now_ms, read_file};

pub(crate) struct Program {
    pub(crate) dialect: Dialect,
    pub(crate) path: PathBuf,
    /// The rest of a configured command, which comes before the dialect's arguments.
    pub(crate) leading: Vec<String>,
    pub(super) settings: AgentSettings,
}

impl Program {
    pub(super) fn call(&self, calling: &Calling) -> Result<Called> {
        let Calling { call, files, scratch, settings, .. } = calling;
        let text_of = |path: &Path| path.to_string_lossy().into_owned();
        let home = settings.isolate_home.then(|| scratch.make("home")).transpose()?;
        let home = home.map(|home| text_of(home.path()));
        let request = Request {
            dialect: self.dialect,
            model: call.agent.model(),
            read_only: call.read_only,
            wants_verdict: call.wants_verdict,
            workdir: &text_of(calling.dir),
            scratch_dir: &text_of(scratch.path()),
            home: home.as_deref(),
            cost_cap_usd: call.cost_cap,
            extra_args: &self.settings.args,
            prompt: &call.prompt,
        };
        let allowed =
            if call.read_only { stays_read_only(self.dialect, calling.dir) } else { Ok(()) };
        let invocation = match allowed.and_then(|()| invocation(&request)) {
            Ok(invocation) => invocation,
            Err(why) => return calling.keep_prompt(&call.prompt).map(|()| Called::refused(why)),
        };
        calling.keep_prompt(&invocation.stdin)?;
        for (path, content) in &invocation.files {
            let path = Path::new(path);
            scratch.write(path.strip_prefix(request.scratch_dir).unwrap_or(path), content)?;
        }

        let job = ((calling.job)(&self.path).args(&self.leading).args(invocation.args))
            .envs(&self.settings.env)
            .envs(invocation.env)
            .env("LOOPE_ROLE", call.role.as_str())
            .stdin(invocation.stdin.into_bytes())
            .timeout(settings.agent_timeout());
        let stream = |name: &str| -> Result<Stream> {
            Ok(Stream { file: files.create(name)?, mask: calling.secrets.stream() })
        };
        let mut watcher = Watching {
            decoder: Decoder::new(self.dialect, now_ms() / 1000),
            stdout: stream(TRANSCRIPT)?,
            stderr: stream("stderr.log")?,
            events: Events::create(calling)?,
        };
        let finished = match calling.supervisor.run(job, &mut watcher) {
            Ok(finished) => finished,
            Err(error @ ProcessError::CannotStart { .. }) => {
                return Ok(Called::refused(Failure::new(FailureKind::Other, error.to_string())));
            }
            Err(error) => return Err(error.into()),
        };
        let answered_in_time = watcher.decoder.answered();
        let decoded = watcher.finish(finished.code());
        let decoded = decoded.map_err(|error| files.dir.failed(TRANSCRIPT, error))?;
        Ok(Called { decoded, exit: finished.ending.exit(), answered_in_time })
    }
}

/// Refuses a read-only step where the project could make this CLI write all the same.
fn stays_read_only(dialect: Dialect, dir: &Path) -> std::result::Result<(), Failure> {
    for dir in dir.ancestors() {
        check_read_only(dialect, &|name| match dir.join(name) {
            path if path.is_file() => Some(read_file(&path).unwrap_or_default()),
            path => path.is_dir().then(String::new),
        })?;
        if dir.join(".git").exists() || dir.join(loope_store::store::FOLDER).exists() {
            break;
        }
    }
    Ok(())
}

/// What attempt number `attempt` had said when its process was killed, if it had begun.
pub(crate) fn left_by(
    agent: &AgentRef,
    home: &Dir,
    files: &Files,
    attempt: usize,
) -> Result<Option<Decoded>> {
    let dialect = Dialect::named(agent.name()).unwrap_or(Dialect::Plain);
    StepFiles::of_attempt(home, files, attempt)?.map(|files| replay(dialect, &files)).transpose()
}

/// Decodes a transcript from disk.
pub(crate) fn replay(dialect: Dialect, files: &StepFiles) -> Result<Decoded> {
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
