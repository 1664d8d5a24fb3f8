//! Putting work that exists through the gates and the review.

use std::path::{Path, PathBuf};

use loope_core::git::Base;
use loope_core::project::StartError;
use loope_core::record::{Record, RunKind};
use loope_core::run::{self, Draft, Start};
use loope_core::settings::{Layer, Settings, resolve};
use loope_core::text::{one_line, shell_quote};

use crate::config::{Config, ProjectFile, SETTINGS_FILE};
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
    /// Like [`settings`](Self::settings), for a [`review`](Self::review). The work must not choose
    /// its own judge, so `loope.toml` is that of the branch which the work is compared with.
    /// Work that is checked out keeps its own `setup`, and its checks if that branch has none.
    pub fn review_settings(&self, what: &Review, flags: &Layer) -> Result<Settings> {
        self.repo.needs_git("a review")?;
        let user = &self.config.user;
        let mut against = resolve(&[&user.variables, flags])?.settings.base;
        if against.is_none() {
            // The default branch may name another one, and so may the user's config.
            against = match self.repo.git().refs()?.default_tip() {
                Some(tip) => {
                    self.under_the_rules_of(&self.commit_named(tip)?)?.settings(flags)?.base
                }
                None => user.for_any_run.base.clone(),
            };
        }
        let base = self.compared_with(against.as_deref())?;
        let mut settings = self.for_a_review(&base, self.is_checked_out(what)?)?.settings(flags)?;
        settings.base = against;
        Ok(settings)
    }

    /// Checks and reviews someone's work against its merge base with the `base` of `settings`, or
    /// with the default branch. Get the `settings` from [`review_settings`](Self::review_settings).
    pub fn review(&self, what: &Review, settings: Settings, controls: &Controls) -> Result<Record> {
        self.repo.needs_git("a review")?;
        self.refuse_if_enclosed()?;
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
        let against = settings.base.clone();
        let other = project.compared_with(against.as_deref())?;
        let base =
            git.merge_base(&other.commit, &work.commit)?.ok_or(StartError::NoSharedHistory)?;
        // The commit that Loope makes of uncommitted work says nothing about that work.
        let below = if work.uncommitted { "^" } else { "" };
        let range = format!("{}..{}{below}", base.commit, work.commit);
        let commits = git.messages(&["--reverse", "--no-merges", &range])?;
        let requirement = run::review_requirement(&work, &base, what.message.as_deref(), &commits)?;
        let is_checked_out = project.is_checked_out(what)?;
        let ruled = project.for_a_review(&other, is_checked_out)?;
        let name = against.as_deref().unwrap_or("the default branch");
        if ruled.settings(&Layer::default()).ok() != self.settings(&Layer::default()).ok() {
            notes.push(format!("the review goes by the settings of {name}, and not by this checkout's {SETTINGS_FILE}"));
        }
        let of_the_base = project.under_the_rules_of(&other)?;
        if is_checked_out {
            notes.extend(of_the_base.what_the_checkout_adds(&ruled, &settings, name)?);
        } else {
            notes.extend(of_the_base.what_a_checkout_would_add(what, &work, &settings)?);
        }
        let sources = ruled.sources(controls)?.for_a_review(&other, &work);
        let (draft, stand_ins) = Draft::new(RunKind::Review, requirement, settings, &sources)?;
        notes.extend(stand_ins);
        let local = git.refs()?.local;
        let branch = what.branch.clone().filter(|name| local.iter().any(|(it, _)| **it == **name));
        let review = run::Review { work, branch, against, mends: what.fix };
        project.begin(Start::review(draft, base, review), notes, controls)
    }

    pub(in crate::project) fn commit_named(&self, name: &str) -> Result<Base> {
        let found = self.repo.git().base(name)?;
        Ok(found.ok_or_else(|| StartError::NoSuchCommit { name: name.into() })?)
    }

    /// The commit that `against` names, or else the tip of the default branch.
    pub(super) fn compared_with(&self, against: Option<&str>) -> Result<Base> {
        match against {
            Some(name) => self.commit_named(name),
            None => {
                let refs = self.repo.git().refs()?;
                self.commit_named(refs.default_tip().ok_or(StartError::NoDefaultBranch)?)
            }
        }
    }

    fn is_checked_out(&self, what: &Review) -> Result<bool> {
        let Some(branch) = &what.branch else { return Ok(true) };
        let work = self.commit_named(branch)?;
        Ok(self.repo.git().base("HEAD")?.is_some_and(|head| head.commit == work.commit))
    }

    /// The same project, with the settings for a review against `base`.
    pub(super) fn for_a_review(&self, base: &Base, is_checked_out: bool) -> Result<Self> {
        let ruled = self.under_the_rules_of(base)?;
        // A fault in the work's file must not keep the work from being reviewed.
        match self.config.project_file() {
            Ok(Some((folder, file))) if is_checked_out => ruled.with_the_needs_of(folder, &file),
            _ => Ok(ruled),
        }
    }

    /// These settings of a base, with what they take from the work's `file` in `folder`.
    fn with_the_needs_of(&self, folder: &Path, file: &Layer) -> Result<Self> {
        let Ok(work) = resolve(&[file]) else { return Ok(self.clone()) };
        let has_checks = !self.config.settings(&[])?.checks.is_empty();
        let (own_folder, own) = self.config.project_file()?.unwrap_or((folder, Layer::default()));
        // A `setup` that was written for one folder does not serve the checks of another.
        if has_checks && own_folder != folder {
            return Ok(self.clone());
        }
        let file = (folder.into(), own.with_the_needs_of(&work.settings, has_checks));
        let config = Config { project: ProjectFile::Frozen(Some(file)), ..self.config.clone() };
        Ok(Self { config, ..self.clone() })
    }

    /// Says what `ruled`, and so the review's `settings`, have beyond those of the base called `name`.
    fn what_the_checkout_adds(
        &self,
        ruled: &Self,
        settings: &Settings,
        name: &str,
    ) -> Result<Vec<String>> {
        let base = self.config.settings(&[])?;
        let ruled = ruled.config.settings(&[])?;
        let mut notes = Vec::new();
        if ruled.checks != base.checks && ruled.checks == settings.checks {
            notes.push(format!(
                "{name} has no checks, so the review runs those in this checkout's {SETTINGS_FILE}"
            ));
        }
        if ruled.workspace.setup != base.workspace.setup {
            notes.push(format!(
                "the review runs the `setup` in this checkout's {SETTINGS_FILE}, which differs from \
                 that of {name}"
            ));
        }
        Ok(notes)
    }

    /// Says how to review `work` that is not checked out, if it needs what these settings lack.
    fn what_a_checkout_would_add(
        &self,
        what: &Review,
        work: &Base,
        settings: &Settings,
    ) -> Result<Option<String>> {
        let start = self.repo.relative(&self.config.start);
        let Ok(Some((folder, file))) = self.committed_file(work, &start) else { return Ok(None) };
        let wanted = self.with_the_needs_of(&self.root().join(folder), &file)?;
        let wanted = wanted.config.settings(&[])?;
        let unused = match &wanted.workspace.setup {
            _ if settings.checks.is_empty() && !wanted.checks.is_empty() => "checks".into(),
            Some(setup) if wanted.workspace.setup != settings.workspace.setup => {
                format!("`setup` (`{}`)", one_line(&self.mask(setup), 200))
            }
            _ => return Ok(None),
        };
        let branch = shell_quote(what.branch.as_deref().unwrap_or_default());
        let base = settings.base.as_deref().map(|it| format!(" --base {}", shell_quote(it)));
        Ok(Some(format!(
            "a review runs the work's own {unused} only if the work is checked out: \
             `git checkout {branch} && loope review{}`",
            base.unwrap_or_default()
        )))
    }

    /// The same project, with the `loope.toml` of `base` in place of the checkout's.
    fn under_the_rules_of(&self, base: &Base) -> Result<Self> {
        let committed = self.committed_file(base, &self.repo.relative(&self.config.start))?;
        let mut file = match committed {
            Some((folder, layer)) => Some((self.root().join(folder), layer)),
            None => self.untracked_file()?,
        };
        // Any file may turn the sandbox on, and the user may have done that in the checkout.
        if self.config.asks_for_the_sandbox() {
            let (folder, layer) = file.unwrap_or_else(|| (self.root().into(), Layer::default()));
            file = Some((folder, layer.with("sandbox", true)));
        }
        let config = Config { project: ProjectFile::Frozen(file), ..self.config.clone() };
        Ok(Self { config, ..self.clone() })
    }

    /// The checkout's `loope.toml`, if it is the user's own and no branch's, as after `loope init`.
    fn untracked_file(&self) -> Result<Option<(PathBuf, Layer)>> {
        let Some(folder) = self.config.folder_of_the_file() else { return Ok(None) };
        let path = self.repo.relative(&folder.join(SETTINGS_FILE));
        let tracked = self.repo.git().files(["--cached", "--", &format!(":(literal){path}")])?;
        if !tracked.is_empty() {
            return Ok(None);
        }
        Ok(self.config.project_file()?.map(|(folder, layer)| (folder.into(), layer)))
    }
}
