//! The one wait that serves a job's input, output, deadlines and cancellation.

use std::any::Any;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::cancel::Bell;
use super::deadlines::{Clock, Deadlines, TICK};
use super::launch::Launch;
use super::marker::Mark;
use super::pipes::{self, Feed, Tap};
use super::report::Report;
use super::running::Running;
use super::{Cancel, Ending, Finished, Flow, Job, ProcessError, Watcher};

pub(super) fn run(
    job: Job,
    with_keeper: bool,
    watcher: &mut dyn Watcher,
) -> Result<Finished, ProcessError> {
    let program = job.name();
    let mark = Mark::new(job.label.clone());
    let chain = mark.chain();
    let launch = Launch::of(&job, &chain)?;
    let mut watch = match Watch::start(job, launch, mark.id, &chain, with_keeper, watcher) {
        Ok(watch) => watch,
        Err(source) => return Err(ProcessError::CannotStart { program, source }),
    };
    while !watch.running.is_over() {
        watch.turn();
    }
    watch.drain();
    watch.finish(program)
}

#[derive(Clone, Copy)]
enum Stream {
    Stdout,
    Stderr,
}

const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

enum Failure {
    Error(io::Error),
    Panic(Box<dyn Any + Send>),
}

struct Watch<'a> {
    running: Running,
    input: Option<Feed>,
    converses: bool,
    outputs: [Tap; 2],
    buffer: Vec<u8>,
    /// How much more output may be delivered.
    allowance: u64,
    watcher: &'a mut dyn Watcher,
    failure: Option<Failure>,
    cancel: Cancel,
    interrupt: Option<Cancel>,
    bell: Arc<Bell>,
    deadlines: Deadlines,
    /// Why the supervisor ended the job, if it did.
    reason: Option<Ending>,
    began: Instant,
    clock: Clock,
    nudged: Instant,
}

impl<'a> Watch<'a> {
    fn start(
        job: Job,
        launch: Launch,
        id: u64,
        chain: &str,
        with_keeper: bool,
        watcher: &'a mut dyn Watcher,
    ) -> io::Result<Self> {
        let began = Instant::now();
        let bell = job.cancel.bell()?;
        let input = job.stdin.map(Feed::new).transpose()?;
        // Not an empty pipe, which programs such as `rg` would search in place of the folder.
        let null = File::open("/dev/null")?;
        let (stdout, stdout_writer) = Tap::open()?;
        let (stderr, stderr_writer) = Tap::open()?;
        let stdin = input.as_ref().map_or(null.as_fd(), Feed::reader);
        let stdio = [stdin, stdout_writer.as_fd(), stderr_writer.as_fd()];
        let mut watch = Self {
            running: Running::start(launch, id, chain, stdio, with_keeper)?,
            input,
            converses: job.converses,
            outputs: [stdout, stderr],
            buffer: vec![0; pipes::CHUNK],
            allowance: job.output_limit,
            watcher,
            failure: None,
            cancel: job.cancel,
            interrupt: job.interrupt,
            bell,
            deadlines: Deadlines::new(job.timeout, job.idle_timeout),
            reason: None,
            began,
            clock: Clock::new(began),
            nudged: began,
        };
        watch.write_input();
        watch.obey_cancel();
        watch.running.advance();
        Ok(watch)
    }

    fn turn(&mut self) {
        self.wait();
        // Taken before looking, so that a job is only late if it was still running at this time.
        let now = self.clock.read(Instant::now());
        self.running.listen();
        for stream in STREAMS {
            self.read(stream);
        }
        self.write_input();
        self.obey_cancel();
        if self.interrupt.take_if(|interrupt| interrupt.is_cancelled()).is_some() {
            self.deadlines.interrupted(now);
        }
        if let Some((due, ending)) = self.deadlines.next()
            && due <= now
        {
            self.end_if_running(ending);
        }
        if self.nudged.elapsed() >= TICK {
            self.nudged = Instant::now();
            self.running.nudge();
        }
        self.running.advance();
    }

    fn wait(&mut self) {
        let now = self.clock.read(Instant::now());
        let running = &self.running;
        let deadline = self.deadlines.next().filter(|_| !running.is_stopping());
        let until_deadline = deadline.map(|(due, _)| due.saturating_sub(now));
        let time = until_deadline.into_iter().chain(running.pause()).fold(TICK, Duration::min);
        let readable =
            self.outputs.iter().map(Tap::fd).chain([running.readable(), Some(self.bell.fd())]);
        let writable = [self.input.as_ref().and_then(Feed::pending), running.writable()];
        pipes::wait(readable.flatten(), writable.into_iter().flatten(), Some(time));
    }

    fn write_input(&mut self) {
        if let Some(input) = &mut self.input {
            input.advance();
        }
        let is_last = !self.converses || self.running.is_stopping();
        self.input.take_if(|input| is_last && input.pending().is_none());
    }

    fn obey_cancel(&mut self) {
        self.bell.silence();
        if self.cancel.is_cancelled() {
            self.end_if_running(Ending::Cancelled);
        }
        if self.cancel.is_urgent() {
            self.end_if_running(Ending::Cancelled);
            self.running.kill();
        }
    }

    fn end_if_running(&mut self, reason: Ending) {
        if !self.running.is_stopping() {
            self.end(reason);
        }
    }

    /// Holds even if the program has exited meanwhile: what its output decides must not depend on
    /// which was noticed first.
    fn end(&mut self, reason: Ending) {
        self.reason.get_or_insert(reason);
        self.running.stop();
    }

    /// Reads once, and returns how much there was.
    fn read(&mut self, stream: Stream) -> u64 {
        let bytes = self.outputs[stream as usize].read(&mut self.buffer);
        let count = bytes.len() as u64;
        let allowed = count.min(self.allowance);
        self.allowance -= allowed;
        if allowed > 0 && self.failure.is_none() {
            let bytes = &bytes[..allowed as usize];
            let verdict = catch_unwind(AssertUnwindSafe(|| {
                let flow = match stream {
                    Stream::Stdout => self.watcher.stdout(bytes),
                    Stream::Stderr => self.watcher.stderr(bytes),
                };
                if let Some(input) = self.input.as_mut().filter(|_| self.converses) {
                    input.send(&self.watcher.reply());
                }
                flow
            }));
            match verdict {
                Ok(Ok(Flow::Stop)) => self.end(Ending::Stopped),
                Ok(Ok(flow)) => self.deadlines.heard(flow, self.clock.read(Instant::now())),
                Ok(Err(error)) => self.fail(Failure::Error(error)),
                Err(panic) => self.fail(Failure::Panic(panic)),
            }
        }
        if allowed < count {
            self.end(Ending::OutputLimit);
        }
        count
    }

    fn fail(&mut self, failure: Failure) {
        self.failure = Some(failure);
        self.running.stop();
    }

    /// Delivers what is in the pipes now, and no more: a stranger may hold them open.
    fn drain(&mut self) {
        for stream in STREAMS {
            let mut left = self.outputs[stream as usize].waiting();
            while left > 0 {
                left = match self.read(stream) {
                    0 => 0,
                    count => left.saturating_sub(count),
                };
            }
        }
    }

    fn finish(self, program: String) -> Result<Finished, ProcessError> {
        let status = match (self.running.finish(), self.failure) {
            (_, Some(Failure::Panic(panic))) => resume_unwind(panic),
            (_, Some(Failure::Error(error))) => return Err(ProcessError::Output(error)),
            (Err(pids), None) => return Err(ProcessError::Unkillable { program, pids }),
            (Ok(status), None) => status,
        };
        if let Some(Report::Refused(errno)) = status {
            return Err(ProcessError::CannotStart {
                program,
                source: io::Error::from_raw_os_error(errno),
            });
        }
        match self.reason.or(status.and_then(Report::ending)) {
            Some(ending) => Ok(Finished { ending, elapsed: self.began.elapsed() }),
            None => Err(ProcessError::StatusLost { program }),
        }
    }
}
