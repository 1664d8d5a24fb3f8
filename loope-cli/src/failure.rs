//! Why a command did not do its work, and what to try.

use std::process::ExitCode;

use serde::{Deserialize, Serialize};

/// The exit code of a command that was given wrongly.
pub(crate) const USAGE: u8 = 2;
pub(crate) const INTERRUPTED: u8 = 130;

pub(crate) type Result<T = ExitCode> = std::result::Result<T, Failure>;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) cause: String,
    pub(crate) remedy: Option<String>,
    pub(crate) is_usage: bool,
    #[serde(skip)]
    pub(crate) is_interrupted: bool,
}

impl Failure {
    /// The command was refused or failed: exit code 1.
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: None, is_usage: false, is_interrupted: false }
    }

    /// The command was given wrongly: exit code 2.
    pub(crate) fn usage(cause: impl Into<String>) -> Self {
        Self { is_usage: true, ..Self::new(cause) }
    }

    pub(crate) fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub(crate) fn exit_code(&self) -> ExitCode {
        ExitCode::from(match self {
            Self { is_interrupted: true, .. } => INTERRUPTED,
            Self { is_usage: true, .. } => USAGE,
            _ => 1,
        })
    }

    #[cfg(feature = "board")]
    pub(crate) fn in_one_sentence(&self) -> String {
        match &self.remedy {
            Some(remedy) => format!("{}; {remedy}", self.cause),
            None => self.cause.clone(),
        }
    }
}

impl From<loope_invoke::Error> for Failure {
    fn from(error: loope_invoke::Error) -> Self {
        let remedy = crate::advice::remedy(&error);
        Self {
            cause: error.to_string(),
            remedy,
            is_usage: error.is_usage(),
            is_interrupted: error.is_interrupted(),
        }
    }
}
