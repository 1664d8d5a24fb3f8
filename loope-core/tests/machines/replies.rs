//! What a scripted agent says, and the edit that it leaves.

use loope_core::agent::{self, Failure, FailureKind};

/// What an agent does with one call.
#[derive(Clone, Debug)]
pub(crate) struct Reply {
    pub edit: Option<String>,
    pub said: Result<agent::Reply, Failure>,
}

pub(crate) fn say(text: &str) -> Reply {
    Reply { edit: None, said: Ok(agent::Reply::new(text)) }
}

/// A message, and an object that came through the CLI's schema channel.
pub(crate) fn structured(text: &str, json: &str) -> Reply {
    let mut reply = agent::Reply::new(text);
    reply.structured = Some(json.into());
    Reply { edit: None, said: Ok(reply) }
}

pub(crate) fn fail(kind: FailureKind) -> Reply {
    Reply { edit: None, said: Err(Failure::new(kind, format!("{kind:?}"))) }
}

pub(crate) fn limited_until(seconds: u64) -> Reply {
    let failure = Failure::new(FailureKind::UsageLimit, "limit").resetting_at(seconds);
    Reply { edit: None, said: Err(failure) }
}

impl Reply {
    pub(crate) fn leaving(self, edit: &str) -> Self {
        Self { edit: Some(edit.into()), ..self }
    }
}
