//! Decodes what coding agents print: Claude Code, Codex, OpenCode, Gemini CLI, and any that speaks
//! the Agent Client Protocol. With those it also [holds the conversation](Decoder::conversing).
//!
//! Each CLI streams its own kind of JSON. A [`Decoder`] turns any of them into the same
//! [`AgentEvent`]s as the bytes arrive, and at the end gives the answer or a classified
//! [`Failure`], with the tokens spent. It starts no process, and its memory is bounded.
//!
//! ```
//! use loope_core::agent::{AgentEvent, Decoder, Dialect};
//!
//! // From `codex exec --json`.
//! let stdout = br#"{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}
//! {"type":"turn.completed","usage":{"input_tokens":1200,"output_tokens":30}}
//! "#;
//!
//! let now_unix_secs = 1_800_000_000;
//! let mut decoder = Decoder::new(Dialect::Codex, now_unix_secs);
//! let mut events = Vec::new();
//! for chunk in stdout.chunks(16) {
//!     decoder.stdout(chunk, |event| events.push(event));
//! }
//! let decoded = decoder.finish(Some(0), |event| events.push(event));
//!
//! assert!(matches!(&events[0], AgentEvent::Message { text, .. } if text == "Done."));
//! assert_eq!(decoded.usage.total_tokens(), 1230);
//! assert_eq!(decoded.result?.text, "Done.");
//! # Ok::<(), loope_core::agent::Failure>(())
//! ```

pub(crate) mod answer;
mod decode;
mod dialect;
mod event;
mod failure;
#[doc(hidden)]
pub mod launch;
mod reference;
pub(crate) mod role;
pub(crate) mod usage;

pub use decode::{Decoded, Decoder, Errand, Reply, Transcript};
pub use dialect::Dialect;
pub use event::AgentEvent;
pub use failure::{Failure, FailureKind};
pub use reference::{AgentRef, AgentRefError};
