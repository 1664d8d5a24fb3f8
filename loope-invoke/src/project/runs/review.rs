//! Putting work that exists through the gates and the review.

use loope_core::git::Base;
use loope_core::record::{Record, RunKind};
use loope_core::run::{self, Start};
use loope_core::settings::Settings;

use crate::error::{Error, Result};
use crate::project::Project;
use crate::session::Controls;
use crate::workspace::Checkout;

const UNDESCRIBED: &str = "The uncommitted work in the checkout\n\n\
    Its author has not described it. Take its purpose from the change itself.";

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
        self.repo.needs_git("`review`")?;
        let (project, mut notes) = (self.heeding(controls), Vec::new());
        let work = match &what.branch {
            Some(branch) => project.commit_named(branch)?,
            None => {
                let checkout = Checkout::to_read(&project.repo)?;
                notes = checkout.surprises(&project.repo);
                checkout.base()?
            }
        };
        let base = project.merge_base(&work, settings.base.clone())?;
        let commits =
            format!("{}..{}{}", base.commit, work.commit, if work.uncommitted { "^" } else { "" });
        let told = project.repo.git().messages(&["--reverse", "--no-merges", &commits])?;
        let requirement =
            what.message.as_deref().unwrap_or(if told.is_empty() { UNDESCRIBED } else { &told });
        let (draft, more) = self.draft(RunKind::Review, requirement, settings, controls)?;
        let local = project.repo.git().refs()?.local;
        let branch = what.branch.clone().filter(|name| local.iter().any(|(it, _)| **it == **name));
        let start = Start::review(draft, base, run::Review { work, branch, mends: what.fix });
        project.begin(start, [notes, more].concat(), controls)
    }

    pub(in crate::project) fn commit_named(&self, name: &str) -> Result<Base> {
        let missing = || {
            Error::usage(format!("{name}: there is no such commit"), "name a branch, tag or commit")
        };
        self.repo.git().base(name)?.ok_or_else(missing)
    }

    fn merge_base(&self, work: &Base, against: Option<String>) -> Result<Base> {
        let git = self.repo.git();
        let refuse =
            |problem: &str| Error::usage(problem, "name what to compare it with, by --base");
        let against = match against {
            Some(name) => self.commit_named(&name)?.commit,
            None => git
                .refs()?
                .default_tip()
                .cloned()
                .ok_or_else(|| refuse("no branch stands out as the default"))?,
        };
        let shared = git.run(&["merge-base", &against, &work.commit]).optional()?;
        let base = self.commit_named(
            &shared.ok_or_else(|| refuse("the work shares no history with its base"))?,
        )?;
        match base.tree == work.tree {
            true => {
                Err(refuse("there is nothing to review: the work does not differ from its base"))
            }
            false => Ok(base),
        }
    }
}
