//! Putting work that exists through the gates and the review.

use loope_core::git::Base;
use loope_core::project::StartError;
use loope_core::record::{Record, RunKind};
use loope_core::run::{self, Start};
use loope_core::settings::Settings;

use crate::error::Result;
use crate::project::Project;
use crate::session::Controls;
use crate::workspace::Checkout;

/// What [`Project::review`] looks at.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Review {
    /// A branch or commit. `None` is the checkout as it is.
    pub branch: Option<String>,
    /// What the work is meant to do. `None` is what its commit messages say.
    pub message: Option<String>,
    /// Whether the implementer mends what is found, on a branch of its own.
    pub fix: bool,
}

impl Project {
    /// Checks and reviews someone's work against its merge base with the `base` of `settings`, or
    /// with the default branch.
    pub fn review(&self, what: &Review, settings: Settings, controls: &Controls) -> Result<Record> {
        self.repo.needs_git("a review")?;
        let project = self.heeding(controls);
        let git = project.repo.git();
        let mut notes = Vec::new();
        let work = match &what.branch {
            Some(branch) => project.commit_named(branch)?,
            None => {
                let checkout = Checkout::to_read(&project.repo)?;
                notes = checkout.surprises(&project.repo);
                checkout.base()?
            }
        };
        let base = project.merge_base(&work, settings.base.as_deref())?;
        // The commit that Loope makes of uncommitted work says nothing about that work.
        let below = if work.uncommitted { "^" } else { "" };
        let range = format!("{}..{}{below}", base.commit, work.commit);
        let commits = git.messages(&["--reverse", "--no-merges", &range])?;
        let requirement = run::review_requirement(&work, &base, what.message.as_deref(), &commits)?;
        let (draft, stand_ins) = self.draft(RunKind::Review, requirement, settings, controls)?;
        notes.extend(stand_ins);
        let local = git.refs()?.local;
        let branch = what.branch.clone().filter(|name| local.iter().any(|(it, _)| **it == **name));
        let review = run::Review { work, branch, mends: what.fix };
        project.begin(Start::review(draft, base, review), notes, controls)
    }

    pub(in crate::project) fn commit_named(&self, name: &str) -> Result<Base> {
        let found = self.repo.git().base(name)?;
        Ok(found.ok_or_else(|| StartError::NoSuchCommit { name: name.into() })?)
    }

    /// Where `work` left the history of `against`, or else that of the default branch.
    fn merge_base(&self, work: &Base, against: Option<&str>) -> Result<Base> {
        let git = self.repo.git();
        let against = match against {
            Some(name) => self.commit_named(name)?.commit,
            None => git.refs()?.default_tip().cloned().ok_or(StartError::NoDefaultBranch)?,
        };
        let shared = git.run(&["merge-base", &against, &work.commit]).optional()?;
        self.commit_named(&shared.ok_or(StartError::NoSharedHistory)?)
    }
}
