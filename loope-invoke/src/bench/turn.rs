//! An implementer's turn: what it changed, and what of that is kept.

use loope_core::paths::{PathSet, listed};
use loope_core::run::Report;
use loope_store::dir::Dir;

use super::{Bench, Cleared, Place};
use crate::agents::Call;
use crate::error::Result;
use crate::session::Files;

const MOST_DROPPED: usize = 100;

impl Bench<'_> {
    /// Lets `call` write in `place`. The report has the tree that it left, which is pinned as `pin`.
    /// `began` is the tree that the step's diff starts from.
    pub(crate) fn write(
        &mut self,
        place: Place,
        call: &Call,
        began: &str,
        pin: &str,
    ) -> Result<Report> {
        let files = self.files(place)?;
        let (before, ignored_before) = (files.tree().to_owned(), files.ignored.clone());
        let key = self.key.clone();
        if place == Place::Workspace {
            self.workspace()?.insure(Some((&key, pin)))?;
        }
        let stashes = self.git.stashes()?;
        let mut report = self.session.call(call)?;
        report.notes.extend(self.save_dropped(stashes)?);
        if place == Place::Workspace {
            self.workspace()?.mend_link()?;
        }

        let files = self.files(place)?;
        let after = files.snapshot()?;
        let ignored: Vec<_> = files.ignored.difference(&ignored_before).cloned().collect();
        let left = match self.checkout_holds().filter(|_| place == Place::Checkout) {
            Some(held) if held != before => {
                let (held, changed) = (held.to_owned(), self.git.changed_paths(&before, &after)?);
                self.overlay(&held, &after, &changed)?
            }
            _ => after,
        };
        match place {
            Place::Checkout => self.name_what_git_cannot_hold(ignored, &mut report)?,
            Place::Workspace => self.drop_what_git_cannot_hold(&call.files, &mut report)?,
        }
        self.keep(&left, began, pin, &call.files, &mut report)?;
        if place == Place::Workspace {
            self.workspace()?.insure(None)?;
        }
        Ok(report)
    }

    /// `git stash; …; git stash pop` with nothing to stash takes the user's own entry. They may
    /// also have taken it themselves, so it is kept and named, but not put back.
    fn save_dropped(&self, mut stashes: Vec<String>) -> Result<Vec<String>> {
        if !stashes.is_empty() {
            let left = self.git.stashes()?;
            stashes.retain(|stash| !left.contains(stash));
        }
        let save = |stash: &String| {
            self.git.pin(&self.key, &format!("stash-{stash}"), stash)?;
            Ok(format!(
                "an entry left your stash during this turn; if the agent took it, its changes may \
                 be in the result, and `git stash store {stash}` puts it back"
            ))
        };
        stashes.iter().map(save).collect()
    }

    /// Makes `left`, less its edits to protected paths, the result of a turn.
    pub(crate) fn keep(
        &mut self,
        left: &str,
        began: &str,
        pin: &str,
        files: &Files,
        report: &mut Report,
    ) -> Result<()> {
        let protected = PathSet::new(&self.session.settings.protect).unwrap_or_default();
        let mut touched =
            if protected.is_empty() { Vec::new() } else { self.git.changed_paths(began, left)? };
        touched.retain(|path| protected.contains(path));
        let tree = self.overlay(left, began, &touched)?;
        self.git.pin(&self.key, pin, &tree)?;
        if !touched.is_empty() {
            report.notes.push(format!("protected paths were put back: {}", listed(&touched)));
        }
        if let Some(actual) =
            self.in_place.as_ref().map(|in_place| in_place.checkout.files.tree().to_owned())
        {
            let restored = self.overlay(&actual, began, &touched)?;
            if restored != actual {
                self.files(Place::Checkout)?.restore(&restored)?;
            }
        }
        if let Some(in_place) = &mut self.in_place {
            in_place.holds = tree.clone();
        }
        report.notes.extend(self.write_diff(
            (began, &tree),
            &files.dir,
            &files.name("changes.diff"),
        )?);
        report.tree = Some(tree);
        Ok(())
    }

    /// Writes a diff. A secret in it cannot be masked, so the warning that is returned names it.
    pub(crate) fn write_diff(
        &self,
        trees: (&str, &str),
        dir: &Dir,
        name: &str,
    ) -> Result<Option<String>> {
        let secrets = self.git.write_patch(trees, dir, name, &self.session.project.secrets)?;
        let warning =
            format!("a diff holds the secret value of {}; look before you push", listed(&secrets));
        Ok(secrets.first().map(|_| warning))
    }

    fn name_what_git_cannot_hold(
        &mut self,
        mut ignored: Vec<String>,
        report: &mut Report,
    ) -> Result<()> {
        let caches = PathSet::new(&self.session.settings.workspace.cache).unwrap_or_default();
        ignored.retain(|path| !caches.contains(path));
        if !ignored.is_empty() {
            report.notes.push(format!(
                "the implementer made ignored files, which the checks see but the result will not have: {}",
                listed(&ignored)
            ));
        }
        let submodules = &self.files(Place::Checkout)?.edited_submodules;
        if !submodules.is_empty() {
            report.notes.push(format!(
                "the checks see edits in the submodule {}, which the result will not have",
                listed(submodules)
            ));
        }
        Ok(())
    }

    /// The checks must pass on what is delivered, and no judge could weigh what is in no diff.
    fn drop_what_git_cannot_hold(&mut self, files: &Files, report: &mut Report) -> Result<()> {
        let Cleared { removed, restored, kept } = self.clear(Place::Workspace)?;
        // Where steps share a folder, only plain files are collected.
        let slash = if files.prefix.is_empty() { "/" } else { "-" };
        let folder = files.name(&format!("ignored{slash}"));
        let mut any_kept = false;
        for (path, bytes) in kept {
            // Under its own name, a test runner or an agent in the checkout might pick it up.
            let name = format!("{folder}{}.kept", path.to_string_lossy().replace('/', slash));
            let mut mask = self.session.project.secrets.stream();
            let masked = [mask.push(&bytes).to_vec(), mask.finish()].concat();
            any_kept |= files.dir.write(name, masked).is_ok();
        }
        if !removed.is_empty() {
            let kept = format!(" (small ones are kept with the step, as {folder}*.kept)");
            report.notes.push(format!(
                "the implementer made ignored files, which the result will not have: {}. They were \
                 moved out before the checks{}. To let a folder such as vendor/ stay, add it to \
                 workspace.cache in loope.toml",
                listed(&removed),
                if any_kept { &kept } else { "" }
            ));
        }
        if !restored.is_empty() {
            report.notes.push(format!(
                "the implementer changed {}, which workspace.copy brought in and the result will \
                 not have; that was undone before the checks",
                listed(&restored)
            ));
        }
        report.dropped = removed.into_iter().chain(restored).take(MOST_DROPPED).collect();
        let workspace = self.workspace()?;
        let name = files.name("submodules.diff");
        let submodules = workspace.reset_submodules(Some((&files.dir, &name)))?;
        if !submodules.is_empty() {
            report.notes.push(format!(
                "edits in the submodule {} cannot be part of the result; they were undone, and are kept in {}",
                listed(&submodules),
                files.dir.path().join(name).display()
            ));
        }
        Ok(())
    }
}
