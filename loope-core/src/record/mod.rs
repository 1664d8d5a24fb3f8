//! Runs as `run.json`, `loope runs --json` and embedders see them.

pub(crate) mod batch;
pub(crate) mod candidate;
pub(crate) mod caveat;
mod command;
pub(crate) mod commit_message;
mod evidence;
mod finding;
mod handover;
mod issue;
pub mod loops;
mod mutants;
mod named;
mod named_tests;
mod next;
pub(crate) mod progress;
mod purpose;
#[doc(hidden)]
pub mod report;
mod request;
mod run;
mod secret;
mod set;
mod step;
mod stop;

pub use candidate::{Candidate, Disagreement, InSet, SetOutcome};
pub use caveat::Caveat;
pub use command::CommandRecord;
pub use evidence::{Evidence, Proof, ProofKind};
pub use finding::Finding;
pub use handover::{Discarded, InPlan, Landed, Lands, PullRequest, Rechecks};
pub use issue::{EarlierWork, Issue};
pub use mutants::{MissedMutant, Mutants};
pub use named_tests::Tests;
pub use next::{NextStep, Raise};
pub use purpose::{NoWinner, Purpose};
pub use request::{Point, Request};
pub use run::{DiffStat, Phase, Record, RunKind};
pub use secret::{AddedSecret, Spot};
#[doc(hidden)]
pub use set::Set;
pub use step::{StepRecord, StepStatus};
pub use stop::{Cause, Stop, StopReason};

pub use crate::agent::answer::{FindingState, Severity};
