//! Shows what a coding agent does as it works, then its answer and its spend. Uses `loope-core` alone.
//!
//! Without arguments it decodes a sample. To watch a real agent, name it and pipe its output in:
//!
//! ```sh
//! claude -p --output-format stream-json --verbose "Explain this project" |
//!     cargo run -p loope-examples --example agent_stream -- claude
//! ```

use std::error::Error;
use std::io::{self, Read};
use std::time::{SystemTime, UNIX_EPOCH};

use loope_core::agent::{AgentEvent, Decoded, Decoder, Dialect, FailureKind};

/// From `codex exec --json`.
const SAMPLE: &str = r#"{"type":"turn.started"}
{"type":"item.started","item":{"id":"1","type":"command_execution","command":"cargo test"}}
{"type":"item.completed","item":{"id":"1","type":"command_execution","command":"cargo test","exit_code":0,"aggregated_output":"ok"}}
{"type":"item.completed","item":{"id":"2","type":"agent_message","text":"The tests pass."}}
{"type":"turn.completed","usage":{"input_tokens":1200,"output_tokens":30}}
"#;

fn main() -> Result<(), Box<dyn Error>> {
    let decoded = match std::env::args().nth(1) {
        Some(name) => {
            let dialect = Dialect::named(&name).ok_or("name a built-in agent, such as claude")?;
            watch(dialect, io::stdin())?
        }
        None => watch(Dialect::Codex, SAMPLE.as_bytes())?,
    };

    println!(
        "{} tokens; commands that passed: {:?}",
        decoded.usage.total_tokens(),
        decoded.succeeded_commands
    );
    match decoded.result {
        // An agent's text may hold escape sequences, so it is not printed as it is.
        Ok(reply) => println!("answer: {:?}", reply.text),
        Err(failure) if failure.kind == FailureKind::UsageLimit => {
            println!("at the usage limit, until Unix time {:?}", failure.resets_at);
        }
        Err(failure) => return Err(failure.into()),
    }
    Ok(())
}

fn watch(dialect: Dialect, mut stdout: impl Read) -> Result<Decoded, Box<dyn Error>> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH)?;
    let mut decoder = Decoder::new(dialect, now.as_secs());
    let mut buffer = [0; 8192];
    loop {
        let count = stdout.read(&mut buffer)?;
        if count == 0 {
            // A pipe does not tell the exit code. Pass it if you started the agent yourself.
            return Ok(decoder.finish(None, show));
        }
        decoder.stdout(&buffer[..count], show);
    }
}

fn show(event: AgentEvent) {
    if let Some(line) = event.activity() {
        println!("  {line}");
    }
}
