//! From an agent's output, as it arrives, to events and an outcome, in bounded memory.

mod acp;
mod buffers;
mod claude;
mod codex;
mod gemini;
mod json;
mod opencode;
mod speech;
mod transcript;
mod trouble;
mod turn;

use acp::Conversation;
pub use acp::Errand;
use buffers::{Lines, Tail};
use claude::Claude;
pub(crate) use codex::{SANDBOX_SAYS, sandbox_problem};
use gemini::Gemini;
use json::Json;
pub use transcript::Transcript;
use trouble::{LONG_WAIT_SECS, classify};
use turn::{Emit, TEXT, TurnState, other, say};

use super::{AgentEvent, Dialect, Failure, FailureKind};
use crate::Usage;
use crate::text::secrets::Secrets;
use crate::text::strip_colours;

/// The longest event that is decoded.
const EVENT_LIMIT: usize = 8 << 20;
/// How much of the end of stderr a failure quotes.
const QUOTED_STDERR: usize = 1000;
/// How many lines of a plain command's output become events.
const PLAIN_LINES: u32 = 2000;

/// An agent's answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reply {
    /// The last 1 MiB of the final message.
    pub text: String,
    /// The answer as JSON, if the CLI was given a schema, as with claude's `--json-schema`.
    pub structured: Option<String>,
}

impl Reply {
    /// An answer that is only text.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), structured: None }
    }
}

/// How one call of an agent ended, according to its output.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decoded {
    /// The answer, or why there is none.
    pub result: Result<Reply, Failure>,
    /// What was spent, whatever the result.
    pub usage: Usage,
    /// The tool calls that the CLI refused, such as `Bash: cargo test`.
    pub denials: Vec<String>,
    /// The shell commands that the stream shows to have exited with 0.
    pub succeeded_commands: Vec<String>,
    /// Whether the call failed because the CLI's own sandbox let no command run.
    pub failed_for_its_sandbox: bool,
    /// Whether the call failed because the agent does not offer the model of its [`Errand`].
    pub failed_for_its_model: bool,
}

impl Decoded {
    /// For an agent that has no stream.
    pub(crate) fn new(result: Result<Reply, Failure>, usage: Usage) -> Self {
        Self {
            result,
            usage,
            denials: Vec::new(),
            succeeded_commands: Vec::new(),
            failed_for_its_sandbox: false,
            failed_for_its_model: false,
        }
    }
}

#[derive(Debug)]
enum Format {
    Claude(Claude),
    Codex,
    OpenCode,
    Gemini(Gemini),
    Acp(Box<Conversation>),
    Plain { lines_shown: u32 },
}

/// Decodes the output of one call of an agent.
///
/// Give it [`stdout`](Self::stdout) and [`stderr`](Self::stderr) as they arrive, then call
/// [`finish`](Self::finish). It takes any bytes, and how they are cut into chunks makes no
/// difference. Lines and events that it does not know are skipped.
#[derive(Debug)]
pub struct Decoder {
    stdout: Lines,
    stderr: Lines,
    stdout_start: Vec<u8>,
    stderr_start: Vec<u8>,
    stderr_end: Tail,
    reader: Reader,
}

#[derive(Debug)]
struct Reader {
    format: Format,
    turn: TurnState,
    skipped_an_event: bool,
}

impl Decoder {
    /// A decoder for a call that starts now. It needs the time to turn "retry in 60s" into
    /// [`Failure::resets_at`].
    ///
    /// For a dialect of the Agent Client Protocol, it reads the transcript of a conversation that is
    /// over. [`conversing`](Self::conversing) holds one.
    pub fn new(dialect: Dialect, now_unix_secs: u64) -> Self {
        let format = match dialect {
            Dialect::Claude => Format::Claude(Claude::default()),
            Dialect::Codex => Format::Codex,
            Dialect::OpenCode => Format::OpenCode,
            Dialect::Gemini => Format::Gemini(Gemini::default()),
            Dialect::Copilot | Dialect::Qwen | Dialect::Acp => {
                return Self::conversing(Errand::work("/", "", false), now_unix_secs);
            }
            Dialect::Plain => Format::Plain { lines_shown: 0 },
        };
        Self::of(format, now_unix_secs)
    }

    /// A decoder that also plays the client's part in the Agent Client Protocol, version 1.
    ///
    /// Write [`take_input`](Self::take_input) to the agent at the start, and after each chunk of
    /// its stdout. Stop the agent once the turn [has ended](Self::has_ended): it waits for more.
    ///
    /// ```
    /// use loope_core::agent::{Decoder, Errand};
    ///
    /// let mut decoder = Decoder::conversing(Errand::handshake("/work"), 1_800_000_000);
    /// for answer in [
    ///     r#"{"id":1,"result":{"protocolVersion":1,"agentInfo":{"name":"pilot","version":"2.0"}}}"#,
    ///     r#"{"id":2,"result":{"sessionId":"s"}}"#,
    /// ] {
    ///     assert!(decoder.take_input().ends_with(b"\n"));
    ///     decoder.stdout(format!("{answer}\n").as_bytes(), drop);
    /// }
    /// assert!(decoder.has_ended());
    /// assert_eq!(decoder.finish(None, drop).result?.text, "pilot 2.0 speaks ACP 1");
    /// # Ok::<(), loope_core::agent::Failure>(())
    /// ```
    pub fn conversing(errand: Errand, now_unix_secs: u64) -> Self {
        Self::of(Format::Acp(Box::new(Conversation::new(errand))), now_unix_secs)
    }

    fn of(format: Format, now_unix_secs: u64) -> Self {
        let is_plain = matches!(format, Format::Plain { .. });
        Self {
            stdout: Lines::new(if is_plain { TEXT } else { EVENT_LIMIT }),
            stderr: Lines::new(4 * TEXT),
            stdout_start: Vec::new(),
            stderr_start: Vec::new(),
            stderr_end: Tail::new(QUOTED_STDERR),
            reader: Reader { format, turn: TurnState::new(now_unix_secs), skipped_an_event: false },
        }
    }

    /// Masks `secrets` in a message that arrives in pieces, where a mask on the stream misses them.
    #[doc(hidden)]
    #[must_use]
    pub fn masking(mut self, secrets: &Secrets) -> Self {
        self.reader.turn.secrets = secrets.clone();
        self
    }

    /// The bytes that are now due on the agent's stdin. Only a conversation has any.
    pub fn take_input(&mut self) -> Vec<u8> {
        match &mut self.reader.format {
            Format::Acp(conversation) => conversation.take_input(),
            _ => Vec::new(),
        }
    }

    /// Whether the agent waits for input after its turn, and so has to be stopped.
    pub fn is_a_conversation(&self) -> bool {
        matches!(self.reader.format, Format::Acp(_))
    }

    /// Updates the time. Call it before each chunk of a call that may last long.
    pub fn set_time(&mut self, now_unix_secs: u64) {
        self.reader.turn.now = self.reader.turn.now.max(now_unix_secs);
    }

    /// Takes the next bytes of stdout, and calls `emit` with each event that they complete.
    pub fn stdout(&mut self, chunk: &[u8], mut emit: impl FnMut(AgentEvent)) {
        if let Format::Plain { .. } = self.reader.format {
            self.reader.turn.answer.push(chunk);
        }
        self.stdout_start.extend(chunk.iter().take(QUOTED_STDERR - self.stdout_start.len()));
        self.stdout.feed(chunk, |line| self.reader.stdout_line(line, &mut emit));
    }

    /// Takes the next bytes of stderr, where a CLI reports retries and why it could not start.
    pub fn stderr(&mut self, chunk: &[u8], mut emit: impl FnMut(AgentEvent)) {
        self.stderr_start.extend(chunk.iter().take(QUOTED_STDERR - self.stderr_start.len()));
        self.stderr_end.push(chunk);
        self.stderr.feed(chunk, |line| self.reader.stderr_line(line, &mut emit));
    }

    /// Whether the agent has ended its turn, well or badly. The process may still be running.
    pub fn has_ended(&self) -> bool {
        self.reader.turn.ending.is_some()
    }

    /// Whether the CLI is retrying in vain, as with a refused key or a limit that lasts for hours.
    /// Stop the process then, and [`finish`](Self::finish) gives the cause.
    pub fn is_stuck(&self) -> bool {
        let turn = &self.reader.turn;
        let Some((cause, times)) = &turn.retrying else { return false };
        let hopeless = match cause.kind {
            // The first retry is how a CLI renews an expired token.
            FailureKind::Login => *times > 1,
            _ => cause.resets_at.is_some_and(|at| at.saturating_sub(turn.now) > LONG_WAIT_SECS),
        };
        hopeless && !self.has_ended()
    }

    /// Ends the stream. `exit_code` is `None` if the CLI was stopped or died of a signal; any other
    /// code than 0 is a failure, unless the stream shows an error that the CLI got over.
    pub fn finish(mut self, exit_code: Option<i32>, mut emit: impl FnMut(AgentEvent)) -> Decoded {
        self.stdout.flush(|line| self.reader.stdout_line(line, &mut emit));
        self.stderr.flush(|line| self.reader.stderr_line(line, &mut emit));
        match &mut self.reader.format {
            Format::Gemini(gemini) => gemini.flush(&self.reader.turn, &mut emit),
            Format::Acp(conversation) => conversation.flush(&self.reader.turn, &mut emit),
            _ => {}
        }
        // A CLI that refuses a flag says why, and then prints pages of help.
        let start = String::from_utf8_lossy(&self.stderr_start);
        let speaks_no_protocol = self.is_a_conversation() && !self.reader.turn.started;
        let stderr = match start.split_once("\nUsage:") {
            Some((cause, _)) if !self.reader.turn.started => cause.into(),
            _ if speaks_no_protocol && start.trim().is_empty() => {
                String::from_utf8_lossy(&self.stdout_start).into()
            }
            _ => self.stderr_end.into_text(),
        };
        let ending = self.reader.ending(exit_code, strip_colours(&stderr).trim());
        let turn = self.reader.turn;
        let mut usage = turn.usage;
        usage.undercounted_calls = turn.has_sub_agents.into();
        Decoded {
            failed_for_its_sandbox: ending.is_err() && turn.failed_for_its_sandbox,
            failed_for_its_model: turn.failed_for_its_model,
            result: ending.map(|()| Reply {
                text: turn.secrets.mask(&turn.answer.into_text()).into(),
                structured: turn.structured,
            }),
            usage,
            denials: turn.denials,
            succeeded_commands: turn.succeeded_commands.into(),
        }
    }
}

impl Reader {
    fn stdout_line(&mut self, line: Option<&[u8]>, emit: Emit<'_>) {
        let turn = &mut self.turn;
        match (&mut self.format, line) {
            (Format::Claude(claude), Some(line)) => claude.event(Json::new(line), turn, emit),
            (Format::Codex, Some(line)) => codex::event(Json::new(line), turn, emit),
            (Format::OpenCode, Some(line)) => opencode::event(Json::new(line), turn, emit),
            (Format::Gemini(gemini), Some(line)) => gemini.event(Json::new(line), turn, emit),
            (Format::Acp(conversation), Some(line)) => {
                conversation.line(Json::new(line), turn, emit)
            }
            (Format::Plain { lines_shown: shown @ ..PLAIN_LINES }, Some(line)) => {
                *shown += 1;
                let text = String::from_utf8_lossy(line).trim_end().to_owned();
                say(buffers::shorten(text, TEXT), false, emit);
            }
            (Format::Plain { .. }, _) => {}
            (format, None) => {
                if let Format::Acp(conversation) = format {
                    conversation.missed_a_line();
                }
                self.skipped_an_event = true;
                if turn.ending.is_none() {
                    // It may have been the answer, for which an earlier message must not pass.
                    turn.answer.clear();
                }
                emit(AgentEvent::Error { message: "an event over 8 MiB was skipped".into() });
            }
        }
    }

    fn stderr_line(&mut self, line: Option<&[u8]>, emit: Emit<'_>) {
        if let (Format::Gemini(gemini), Some(line)) = (&mut self.format, line) {
            gemini.stderr_line(line, &mut self.turn, emit);
        }
    }

    fn ending(&mut self, exit_code: Option<i32>, stderr: &str) -> Result<(), Failure> {
        let plain = matches!(self.format, Format::Plain { .. });
        // How a server exits after its answer says nothing of that answer.
        self.turn.has_recovered |= matches!(self.format, Format::Acp(_));
        let exit = match exit_code {
            Some(code) => format!("the agent exited with code {code}"),
            None => "the agent was stopped".into(),
        };
        let unexplained = |what: &str| {
            let skipped =
                if self.skipped_an_event { " (an event over 8 MiB was skipped)" } else { "" };
            let colon = if stderr.is_empty() { "" } else { ": " };
            other(format!("{what}{skipped}{colon}{stderr}"))
        };
        let turn = &mut self.turn;
        // A plain command has no closing event: its turn ends when it exits.
        let ending = if plain && exit_code.is_some() { Some(Ok(())) } else { turn.ending.take() };
        let limit = match &mut self.format {
            Format::Claude(claude) => claude.limit.take(),
            _ => None,
        };
        let failure = match ending {
            Some(Err(failure)) => failure,
            Some(Ok(())) if exit_code.is_some_and(|code| code != 0) && !turn.has_recovered => {
                unexplained(&exit)
            }
            Some(Ok(())) if turn.answer.is_blank() && turn.structured.is_none() => {
                unexplained("the agent gave an empty answer")
            }
            Some(Ok(())) => return Ok(()),
            None => {
                let failure = unexplained(&format!("{exit} before it gave a result"));
                match limit.or(turn.retrying.take().map(|(cause, _)| cause)) {
                    Some(cause) => cause,
                    // Once the model is at work, stderr can echo it and its tools.
                    None if plain || turn.started => failure,
                    None => classify(failure.message, "", None, turn.now),
                }
            }
        };
        Err(match &self.format {
            Format::Gemini(gemini) => gemini.explain(failure, exit_code, turn.now),
            _ => failure,
        })
    }
}
