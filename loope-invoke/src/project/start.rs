//! Where and from what a run or loop starts.

use std::path::Path;

use loope_core::git::Base;
use loope_core::naming::stable_hash;
use loope_core::project::{Commands, StartError, detect, first_commands, working_folder};
use loope_core::settings::{self, Settings};
use loope_store::dir::Dir;

use super::open::Project;
use crate::agents::Agents;
use crate::error::Result;
use crate::session::{Controls, enclosure};
use crate::system::{now_ms, read_file};
use crate::workspace::Checkout;

impl Project {
    pub(super) fn agents<'a>(&'a self, controls: &'a Controls) -> Agents<'a> {
        self.session(controls, Settings::default()).agents()
    }

    /// For work that writes before its preflight, or has none: refuses it inside a step, and where a
    /// sandbox forbids it to write in the project.
    pub(super) fn refuse_if_enclosed(&self) -> Result<()> {
        let needs_workspaces = false;
        let needs_the_network = false;
        Ok(enclosure(&self.repo, &self.config, needs_workspaces).check(needs_the_network)?)
    }

    /// Where agents and checks work, relative to the project's top.
    pub(super) fn working_folder(&self, settings: &Settings) -> Result<String> {
        let repo = &self.repo;
        if self.config.start == repo.root {
            return Ok(String::new());
        }
        // Checks that come from a `loope.toml` were written for the folder of that file.
        let configured = self.config.project_file()?.filter(|(_, layer)| {
            let checks = settings::resolve(&[layer]).unwrap_or_default().settings.checks;
            !checks.is_empty() && checks == settings.checks
        });
        let configured = configured.map(|(dir, _)| repo.relative(dir));
        let start = repo.relative(&self.config.start);
        Ok(working_folder(&start, &settings.checks, configured.as_deref(), &|dir| {
            repo.names_in(dir)
        }))
    }

    /// The test command that the files in `folder` suggest.
    pub(super) fn detect_check(&self, folder: &str) -> Option<String> {
        let read = |name: &str| read_file(&self.root().join(folder).join(name)).ok();
        detect::test_command(&self.repo.names_in(folder), &read)
    }

    /// What `init` would write for `folder`.
    pub(super) fn first_commands(&self, folder: &str) -> Commands {
        let read = |name: &str| read_file(&self.root().join(folder).join(name)).ok();
        first_commands(
            &|below| self.repo.names_in(&Path::new(folder).join(below).to_string_lossy()),
            &read,
        )
    }

    /// The commit to start from, and for work in place the checkout. What the user may not expect
    /// of that commit is added to `notes`.
    pub(super) fn base(
        &self,
        settings: &Settings,
        notes: &mut Vec<String>,
    ) -> Result<(Base, Option<Checkout>)> {
        let Some(revision) = &settings.base else {
            let snapshot = if settings.in_place { Checkout::to_write } else { Checkout::to_read };
            let checkout = snapshot(&self.repo)?;
            notes.extend(checkout.surprises(&self.repo));
            return Ok((checkout.base()?, settings.in_place.then_some(checkout)));
        };
        let found = if self.repo.is_git { self.repo.git().base(revision)? } else { None };
        Ok((found.ok_or_else(|| StartError::NoSuchBase { name: revision.clone() })?, None))
    }

    /// Keeps `base` for the work whose folder is `home`, and returns the key that names its refs.
    /// If a `git gc` has pruned the commit of the uncommitted work meanwhile, that is made anew.
    pub(super) fn pin_base(&self, label: &str, home: &Dir, base: &mut Base) -> Result<String> {
        let unique = format!("{} {}", home.path().display(), now_ms());
        let key = format!("{label}-{:08x}", stable_hash(unique.as_bytes()) as u32);
        let git = self.repo.git();
        if !base.uncommitted {
            return git.pin(&key, "base", &base.commit).map(|()| key);
        }
        let mut first = Some(base.commit.clone());
        let mut make = || {
            if let Some(commit) = first.take() {
                return Ok(commit);
            }
            let again = Checkout::to_read(&self.repo)?.base()?;
            Ok(if again.tree == base.tree { again.commit } else { base.commit.clone() })
        };
        let committed = git.base("HEAD")?.map(|head| head.tree);
        base.commit = git.pin_new_commit(&key, "base", committed.as_ref(), &mut make)?;
        Ok(key)
    }
}
