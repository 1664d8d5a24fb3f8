//! What the user is told of the things that a turn wrote, and that the result will not have.

use crate::host::Edits;
use crate::only_copy::Shelved;
use crate::place::{PlaceKind, TurnEnd};
use crate::settings::Settings;
use crate::text::paths::{PathSet, listed};
use crate::workspace::build_folders;

/// For a turn in a place of this `kind`.
pub(super) fn all(end: &TurnEnd, kind: PlaceKind, settings: &Settings) -> Vec<String> {
    let mut notes = Notes::default();
    notes.outside_the_place(end);
    notes.0.extend(build_folders::warning(&end.edits.build_folders));
    notes.about(&end.edits.untracked.unclear, |paths| {
        format!(
            "the implementer took {paths} out of git's index, but may only have unstaged or \
             rewritten that, so it is still in the work. To take it out, have it deleted or ignored"
        )
    });
    match kind {
        PlaceKind::Checkout => notes.left_in_the_checkout(&end.edits, settings),
        PlaceKind::Workspace => notes.taken_out_of_the_workspace(&end.edits),
    }
    notes.0
}

/// For an entry that the turn has added to the shelf.
pub(super) fn shelved(entry: &Shelved) -> String {
    format!(
        "the implementer left {entry}, with work that its files did not have. Loope has saved it \
         for the implementer's next attempt, and `{}` brings it to you",
        entry.command()
    )
}

#[derive(Default)]
struct Notes(Vec<String>);

impl Notes {
    /// Adds a sentence about `paths`, if there are any.
    fn about(&mut self, paths: &[String], sentence: impl FnOnce(String) -> String) {
        if !paths.is_empty() {
            self.0.push(sentence(listed(paths)));
        }
    }

    fn outside_the_place(&mut self, end: &TurnEnd) {
        self.about(&end.beside, |paths| {
            format!(
                "{paths} changed during this turn. That is outside the project, so it stays, and \
                 is not in the result"
            )
        });
        self.about(&end.in_checkout, |paths| {
            format!(
                "the implementer used the path of your checkout, where {paths} changed during its \
                 turn. That is not in the result, and was left as it is"
            )
        });
        for stash in &end.users_stash.new {
            self.0.push(format!(
                "your stash gained an entry during this turn; if the agent made it, the result may \
                 lack that work, and `git stash apply {stash:.12}` brings it back"
            ));
        }
        for stash in &end.users_stash.gone {
            self.0.push(format!(
                "an entry left your stash during this turn; if the agent took it, its changes may \
                 be in the result, and `git stash store {stash}` puts it back"
            ));
        }
    }

    /// Loope removes nothing from the checkout, so it only names what no tree can hold.
    fn left_in_the_checkout(&mut self, edits: &Edits, settings: &Settings) {
        self.about(&edits.refused, |files| {
            format!(
                "git cannot store {files}, so the result does not have it. That stays in the \
                 checkout, where the checks see it"
            )
        });
        let caches = PathSet::new(&settings.workspace.cache).unwrap_or_default();
        let mut made = edits.made_and_ignored();
        made.retain(|path| !caches.contains(path));
        self.about(&made, |paths| {
            format!(
                "the implementer made ignored files, which the checks see but the result will not \
                 have: {paths}"
            )
        });
        self.about(&edits.submodules, |paths| {
            format!("the checks see edits in the submodule {paths}, which the result will not have")
        });
    }

    /// The checks must pass on what is delivered, so a workspace is rid of everything else.
    fn taken_out_of_the_workspace(&mut self, edits: &Edits) {
        if let Some(commit) = &edits.moved_back_from {
            self.0.push(format!(
                "the implementer had your commit {commit:.12} checked out when its call ended. \
                 Loope moved its edits back onto the base, so that they undo none of your commits"
            ));
        }
        self.about(&edits.refused, |files| {
            format!(
                "git cannot store {files}, so the result does not have it. What could be copied \
                 is kept as {}",
                edits.refused_kept_as
            )
        });
        let kept = match &edits.ignored_kept_as {
            Some(names) => format!(" (small ones are kept with the step, as {names})"),
            None => String::new(),
        };
        self.about(&edits.made_and_ignored(), |paths| {
            format!(
                "the implementer made ignored files, which the result will not have: {paths}. \
                 They were moved out before the checks{kept}. If the checks need a folder \
                 such as vendor/, have workspace.setup in loope.toml make it"
            )
        });
        self.about(&edits.untracked.edited, |paths| {
            format!(
                "the implementer edited {paths} and took that out of git, so the result does not \
                 have it{kept}"
            )
        });
        self.about(&edits.ignored.restored, |paths| {
            format!(
                "the implementer changed {paths}, which workspace.copy brought in and the result \
                 will not have; that was undone before the checks"
            )
        });
        self.about(&edits.submodules, |paths| {
            format!(
                "edits in the submodule {paths} cannot be part of the result; they were undone, \
                 and are kept in {}",
                edits.submodules_kept_in
            )
        });
    }
}
