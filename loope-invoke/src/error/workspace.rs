use std::path::PathBuf;

/// Why a workspace, or the checkout, cannot be worked in.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WorkspaceError {
    /// Another run that works in place has the checkout.
    #[error("another run is working in this checkout")]
    CheckoutBusy,
    /// A reference repository was to be cloned to a path that exists.
    #[error("cannot clone into {dest}, which exists")]
    #[non_exhaustive]
    CloneInTheWay {
        /// The path, relative to the project's top.
        dest: String,
    },
    /// The `setup` command fails even on the base.
    #[error("{detail}")]
    #[non_exhaustive]
    SetupFailed {
        /// The command, how it ended, and the end of its output.
        detail: String,
    },
    /// Another process holds the workspace in which a killed turn left its edits.
    #[error("another process has the workspace with its last turn")]
    TurnHeld,
    /// A killed turn left its edits in a workspace, and they cannot be saved from there.
    #[error("its last turn is in {}, and cannot be saved: {source}", root.display())]
    #[non_exhaustive]
    TurnNotSaved {
        /// Where the edits are.
        root: PathBuf,
        /// The folder that holds that workspace and Loope's notes on it.
        slot: PathBuf,
        /// What went wrong.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
}
