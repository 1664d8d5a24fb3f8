//! What an agent is asked, in the protocol's terms and in words.

const CLOSING_OBJECT: &str = "Even where that is called optional above, your final message has to end with \
    one JSON object. If you have nothing to put in it, write `{\"question\": null}`.";
const ONLY_READ: &str = "You may only read and search files. A command or an edit is refused, and \
    that may end your turn.";
const REMINDER: &str = "Your turn ended without the closing JSON object. If the work is not \
    finished, finish it. Then give your whole final message again, since only the next one is read.";

/// What a [`Decoder`](crate::agent::Decoder) asks of an agent that speaks the Agent Client Protocol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Errand {
    pub(super) folder: String,
    /// `None` for a handshake, and once it has been sent.
    pub(super) prompt: Option<String>,
    pub(super) model: Option<String>,
    pub(super) read_only: bool,
}

impl Errand {
    /// Opens a session in `folder`, an absolute path, and calls no model. The answer is how the
    /// agent introduces itself.
    pub fn handshake(folder: &str) -> Self {
        Self { folder: folder.into(), prompt: None, model: None, read_only: true }
    }

    /// Gives the agent `prompt`, to work on in `folder`, an absolute path. It is allowed whatever it
    /// asks for, or if it is `read_only`, to read and search.
    pub fn work(folder: &str, prompt: &str, read_only: bool) -> Self {
        let mut errand = Self { read_only, ..Self::handshake(folder) };
        errand.prompt = Some(format!("{}\n\n{}\n", prompt.trim_end(), errand.rules()));
        errand
    }

    /// The same on this model, which has to be among those that the agent offers.
    #[must_use]
    pub fn on_model(self, model: Option<&str>) -> Self {
        Self { model: model.map(Into::into), ..self }
    }

    /// The prompt as it is sent, with the rules for the answer. A handshake has none.
    pub fn prompt(&self) -> Option<&str> {
        self.prompt.as_deref()
    }

    pub(super) fn reminder(&self) -> String {
        format!("{REMINDER} {}\n", self.rules())
    }

    fn rules(&self) -> String {
        if self.read_only { format!("{ONLY_READ} {CLOSING_OBJECT}") } else { CLOSING_OBJECT.into() }
    }
}
