//! What a run is told to do, and how flags, environment and files add up to that.

mod cast;
pub(crate) mod declare;
mod identity;
mod keys;
mod layer;
pub(crate) mod open_files;
mod policies;
mod preset;
mod rules;
pub(crate) mod seconds;
mod tables;
pub(crate) mod value;

pub use cast::cast;
pub use declare::Key;
#[doc(hidden)]
pub use identity::{dialect_of, login_of};
pub use keys::{Settings, UserSettings};
pub use layer::{Layer, Resolved, flags, resolve};
pub use policies::{KnownFailures, TestChanges};
pub use preset::PRESETS;
pub use tables::{AgentSettings, PromptFiles, Reference, Stage, WorkspaceSettings};
pub use value::{SettingsCause, SettingsError};
