//! Calling an agent that is a program.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use loope_core::Progress;
use loope_core::agent::launch::{Request, invocation};
use loope_core::agent::{Decoded, Decoder, Dialect, Failure, FailureKind, Transcript};
use loope_core::host::{Called, Files};
use loope_core::sandbox::Occupant;
use loope_core::text::secrets::{MaskStream, Secrets};
use loope_store::dir::Dir;
use loope_store::steps::{StepFiles, TRANSCRIPT};

use super::around::{project_settings, stays_read_only};
use super::calling::{Calling, Events};
use super::installed::Program;
use crate::error::Result;
use crate::process::{Flow, ProcessError, Watcher};
use crate::system::now_ms;

/// More than this is not searched for a denied path.
const LARGEST_STDERR: u64 = 1 << 20;

impl Program {
    pub(super) fn call(&self, calling: &Calling) -> Result<Called> {
        let Calling { call, repo, site, files, scratch, settings, .. } = calling;
        let text_of = |path: &Path| path.to_string_lossy().into_owned();
        let home = settings.isolate_home.then(|| scratch.make("home")).transpose()?;
        let occupant = if call.read_only { Occupant::Reader } else { Occupant::Implementer };
        let cell = calling.sandbox.map(|sandbox| {
            sandbox.cell(
                occupant(self.login),
                (site, calling.seat),
                &self.settings.env,
                home.as_ref().map(Dir::path),
            )
        });
        let (cell, home) = (cell.transpose()?, home.map(|home| text_of(home.path())));
        let opencode_config = self.variable(&repo.env, "OPENCODE_CONFIG_CONTENT");
        let needs_grants = self.dialect == Dialect::Codex && !call.read_only && cell.is_none();
        let request = Request {
            dialect: self.dialect,
            named_after: self.login,
            model: call.agent.model(),
            read_only: call.read_only,
            is_confined: cell.is_some(),
            wants_verdict: call.wants_verdict,
            workdir: &text_of(&calling.site.dir),
            scratch_dir: &text_of(scratch.path()),
            home: home.as_deref(),
            cost_cap_usd: call.cost_cap,
            extra_args: &self.settings.args,
            project: &project_settings(self.dialect, &site.dir),
            writable: &if needs_grants { self.writable(calling) } else { Vec::new() },
            is_trusted: self.dialect == Dialect::Gemini && self.trusts(&repo.env, &repo.root),
            opencode_config: opencode_config.as_deref(),
            prompt: &call.prompt,
        };
        let allowed = match cell.is_none().then(|| self.lacks_its_sandbox(&repo.env)).flatten() {
            Some(unready) => Err(Failure::new(FailureKind::Other, unready.in_full())),
            None if call.read_only => stays_read_only(self.dialect, &site.dir),
            None => Ok(()),
        };
        let invocation = match allowed.and_then(|()| invocation(&request)) {
            Ok(invocation) => invocation,
            Err(why) => return calling.keep_prompt(&call.prompt).map(|()| Called::refused(why)),
        };
        calling.keep_prompt(invocation.prompt())?;
        for (path, content) in &invocation.files {
            let path = Path::new(path);
            scratch.write(path.strip_prefix(request.scratch_dir).unwrap_or(path), content)?;
        }

        let job = cell.iter().fold((calling.job)(&self.path), |job, cell| cell.house(job));
        let job = (job.args(&self.leading).args(invocation.args))
            .envs(&self.settings.env)
            .envs(invocation.env)
            .env("LOOPE_ROLE", call.role.as_str())
            .timeout(settings.agent_timeout());
        let now = now_ms() / 1000;
        let (job, decoder) = match invocation.errand {
            Some(errand) => {
                let mut decoder = Decoder::conversing(errand, now);
                (job.converse(decoder.take_input()), decoder)
            }
            None => (job.stdin(invocation.stdin.into_bytes()), Decoder::new(self.dialect, now)),
        };
        let stream = |name: &str| -> Result<Stream> {
            Ok(Stream { file: files.create(name)?, mask: calling.repo.secrets.stream() })
        };
        let mut watcher = Watching {
            decoder: decoder.masking(&repo.secrets),
            transcript: Transcript::new(self.dialect, &repo.secrets),
            stdout: stream(TRANSCRIPT)?,
            stderr: stream("stderr.log")?,
            events: Events::create(calling)?,
        };
        let (finished, logins) = match &cell {
            Some(cell) => {
                cell.keeping_logins(|| repo.env.supervisor.run(cell.confine(job), &mut watcher))
            }
            None => (repo.env.supervisor.run(job, &mut watcher), Ok(())),
        };
        if let Err(error) = logins {
            let text = format!(
                "{} may have to log in again, since its renewed login was not kept: {error}",
                call.agent.name()
            );
            (calling.tell)(Progress::Warning(text));
        }
        let finished = match finished {
            Ok(finished) => finished,
            Err(error @ ProcessError::CannotStart { .. }) => {
                return Ok(Called::refused(Failure::new(FailureKind::Other, error.to_string())));
            }
            Err(error) => return Err(error.into()),
        };
        let answered_in_time = watcher.decoder.has_ended();
        let decoded = watcher.finish(finished.code());
        let mut decoded = decoded.map_err(|error| files.dir.failed(TRANSCRIPT, error))?;
        if let (Some(cell), Err(failure)) = (&cell, &mut decoded.result) {
            let said = files.dir.read_text(files.name("stderr.log"), LARGEST_STDERR).ok().flatten();
            let advice = cell.advice(&format!("{}\n{}", failure.message, said.unwrap_or_default()));
            advice.into_iter().for_each(|advice| (calling.tell)(Progress::Warning(advice)));
        }
        let exit = finished.ending.exit();
        Ok(Called { decoded, exit, answered_in_time, named_the_checkout: false })
    }
}

/// What attempt number `attempt` had said when its process was killed, if it had begun.
pub(crate) fn left_by(
    dialect: Dialect,
    secrets: &Secrets,
    home: &Dir,
    files: &Files,
    attempt: usize,
) -> Result<Option<Decoded>> {
    let files = StepFiles::of_attempt(home, files, attempt)?;
    files.map(|files| replay(dialect, secrets, &files)).transpose()
}

/// Decodes a transcript from disk.
pub(crate) fn replay(dialect: Dialect, secrets: &Secrets, files: &StepFiles) -> Result<Decoded> {
    let mut decoder = Decoder::new(dialect, now_ms() / 1000).masking(secrets);
    let mut buffer = vec![0; 64 << 10];
    let name = files.name(TRANSCRIPT);
    if let Some(mut file) = files.dir.open_file(&name)? {
        while let read @ 1.. =
            file.read(&mut buffer).map_err(|error| files.dir.failed(&name, error))?
        {
            decoder.stdout(&buffer[..read], drop);
        }
    }
    Ok(decoder.finish(None, drop))
}

struct Stream {
    file: File,
    mask: MaskStream,
}

struct Watching<'a> {
    decoder: Decoder,
    transcript: Option<Transcript>,
    stdout: Stream,
    stderr: Stream,
    events: Events<'a>,
}

impl Watching<'_> {
    fn flow(&mut self) -> io::Result<Flow> {
        self.events.flush()?;
        let has_ended = self.decoder.has_ended();
        if self.decoder.is_stuck() || has_ended && self.decoder.is_a_conversation() {
            return Ok(Flow::Stop);
        }
        Ok(if has_ended { Flow::Answered } else { Flow::Continue })
    }

    fn finish(self, exit_code: Option<i32>) -> io::Result<Decoded> {
        let Self { mut decoder, mut transcript, mut stdout, mut stderr, mut events } = self;
        let (out, err) = (stdout.mask.finish(), stderr.mask.finish());
        record(&mut stdout.file, transcript.as_mut(), &out)?;
        stdout.file.write_all(&transcript.map(Transcript::finish).unwrap_or_default())?;
        stderr.file.write_all(&err)?;
        decoder.stdout(&out, |event| events.add(event));
        decoder.stderr(&err, |event| events.add(event));
        let decoded = decoder.finish(exit_code, |event| events.add(event));
        events.flush().map(|()| decoded)
    }
}

fn record(file: &mut File, transcript: Option<&mut Transcript>, stdout: &[u8]) -> io::Result<()> {
    match transcript {
        Some(transcript) => file.write_all(&transcript.push(stdout)),
        None => file.write_all(stdout),
    }
}

impl Watcher for Watching<'_> {
    fn stdout(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        let bytes = self.stdout.mask.push(bytes);
        record(&mut self.stdout.file, self.transcript.as_mut(), bytes)?;
        self.decoder.set_time(now_ms() / 1000);
        self.decoder.stdout(bytes, |event| self.events.add(event));
        self.flow()
    }

    fn stderr(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        let bytes = self.stderr.mask.push(bytes);
        self.stderr.file.write_all(bytes)?;
        self.decoder.set_time(now_ms() / 1000);
        self.decoder.stderr(bytes, |event| self.events.add(event));
        self.flow()
    }

    fn reply(&mut self) -> Vec<u8> {
        self.decoder.take_input()
    }
}
