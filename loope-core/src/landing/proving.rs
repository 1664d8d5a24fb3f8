//! Proving a change again, merged into a branch that has moved. Each such proof is a run of the
//! kind `landing`.

use std::borrow::Cow;

use super::branch_settings::BranchSettings;
use super::commit::Commit;
use super::destination::{LandingOrder, OnARemote};
use super::error::HandoverError;
use super::link::Link;
use super::ports::{Merged, Target};
use super::recheck::confinement;
use crate::Progress;
use crate::git::Base;
use crate::record::{Lands, Record};
use crate::run::{Merge, Sides, Start, State};
use crate::text::paths::listed;

/// How far below a change its fork from the branch is looked for.
const MOST_COMMITS_TO_THE_FORK: usize = 100;

/// All landings of `commit` on `branch`, newest first. They are newer than `run`.
pub(super) fn landings_of<H: Target>(
    host: &H,
    run: &str,
    commit: &Commit,
    branch: &str,
) -> Result<Vec<Record>, H::Error> {
    let is_for_it = |lands: &Lands| lands.commit == *commit.id && lands.branch == branch;
    let mut runs = host.runs_after(Some(run))?;
    runs.retain(|run| run.lands.as_ref().is_some_and(is_for_it));
    Ok(runs)
}

/// One link, on its way to the branch as that is now.
pub(super) struct Replay<'a> {
    order: &'a LandingOrder,
    link: &'a Link,
    tip: &'a Base,
    /// The landings of `link` that started at or below `tip`, newest first.
    earlier: Vec<Record>,
    /// The latest proven form of the change. If an earlier landing resolved a conflict, this has the
    /// resolution, so that it is not paid for again.
    pub change: Commit,
    /// The landing that proved that form, if one did.
    proven_by: Option<String>,
    /// Whether `change` was proven on top of the very tree that the branch has now, and by every
    /// check that the branch asks for.
    pub is_proven: bool,
}

impl<'a> Replay<'a> {
    pub(super) fn new<H: Target>(
        host: &H,
        order: &'a LandingOrder,
        link: &'a Link,
        tip: &'a Base,
    ) -> Result<Self, H::Error> {
        let mut earlier = Vec::new();
        for landing in landings_of(host, &link.run, &link.change, &order.branch)? {
            if host.is_ancestor(&landing.base, &tip.commit)? {
                earlier.push(landing);
            }
        }
        let mut change = link.change.clone();
        let mut proven_by = None;
        if let Some(landing) = earlier.iter().find(|it| it.converged && it.commit.is_some()) {
            let id = landing.commit.clone().unwrap_or_default();
            let proven = host.commit(&id)?.ok_or(HandoverError::CommitGone { commit: id })?;
            let gave_all_up = proven.tree == proven.parent.tree;
            if !gave_all_up {
                change = proven;
                proven_by = Some(landing.id.clone());
            }
        }
        let mut replay = Self { order, link, tip, earlier, change, proven_by, is_proven: false };
        replay.is_proven = !replay.has_moved() && !replay.lacks_a_check(host)?;
        Ok(replay)
    }

    fn has_moved(&self) -> bool {
        self.change.parent.tree != self.tip.tree
    }

    /// A run may have had other checks than the branch's, as with `--verify-cmd`. What has been
    /// through a landing on this tree has passed the branch's there.
    fn lacks_a_check<H: Target>(&self, host: &H) -> Result<bool, H::Error> {
        if self.proven_by.is_some() || self.link.is_from_a_plan() {
            return Ok(false);
        }
        let run = self.run(host)?;
        let folder = &run.start.folder;
        let branch = host.settings_in(self.tip, folder)?;
        Ok(branch.is_some_and(|branch| !branch.checks_beyond(run.settings(), folder).is_empty()))
    }

    /// The link's own run. If that has been cleaned away, the run that builds on it stands in.
    fn run<H: Target>(&self, host: &H) -> Result<Cow<'a, State>, H::Error> {
        if self.link.run != self.order.id && host.record(&self.link.run).is_ok() {
            return Ok(Cow::Owned(host.state(&self.link.run)?));
        }
        Ok(Cow::Borrowed(&self.order.run))
    }

    /// Goes on with the landing that was begun on this tip, or else starts one on `merged`.
    pub(super) fn prove<H: Target>(&self, host: &H, merged: Merged) -> Result<Record, H::Error> {
        match self.earlier.iter().find(|landing| landing.base == *self.tip.commit) {
            Some(begun) if begun.can_go_on() => host.resume(&begun.id),
            _ => self.start_a_landing(host, merged),
        }
    }

    fn start_a_landing<H: Target>(&self, host: &H, merged: Merged) -> Result<Record, H::Error> {
        let run = &*self.run(host)?;
        let merged_tree = Base { tree: merged.tree.clone(), ..self.tip.clone() };
        let merge = self.describe(host, merged)?;
        let spent = self.earlier.iter().map(|landing| landing.usage).sum();
        let confinement = confinement(host, run, self.order.is_of_a_plan(), "landing");
        let mut start = Start::landing(run, self.tip, merged_tree, merge, spent, confinement);
        if let Some(earlier) = &self.proven_by {
            start = start.after_the_landing(&host.state(earlier)?);
        }
        if let Some(latest) = self.earlier.first() {
            start = start.also_told(host.state(&latest.id)?.all_it_was_told());
        }
        if self.has_moved() {
            host.tell(Progress::Notice(format!(
                "{} differs from what run {} started from, so the merged tree is proven",
                self.order.branch, self.link.run
            )));
        }
        self.follow_the_branchs_settings(host, &mut start)?;
        let notes = self.other_checks(host, &start).into_iter().collect();
        host.prove(start, notes)
    }

    fn follow_the_branchs_settings<H: Target>(
        &self,
        host: &H,
        start: &mut Start,
    ) -> Result<(), H::Error> {
        let Some(branch) = host.settings_in(self.tip, &start.folder)? else { return Ok(()) };
        let checks = branch.checks_beyond(&start.settings, &start.folder);
        if !checks.is_empty() {
            host.tell(Progress::Notice(format!(
                "{} has checks that run {} did not have, so the landing runs them too: {}",
                self.order.branch,
                self.link.run,
                listed(&checks)
            )));
        }
        branch.tighten(&mut start.settings, &start.folder);
        // Agents wrote what is on a plan's branch or in a pull request, and nobody has accepted it yet.
        if self.order.is_for_its_plans_branch() || self.order.remote == Some(OnARemote::Request) {
            return Ok(());
        }
        // A fault in that older file is no reason to refuse the landing.
        let before = host.settings_in(&self.link.change.parent, &start.folder).ok().flatten();
        branch.supply(&mut start.settings, &start.folder, before.as_ref());
        match before {
            Some(before) => self.drop_what_was_removed(host, start, &branch, &before),
            None => Ok(()),
        }
    }

    /// Once the `branch` has renamed the script of a check, the run's own check can never pass.
    fn drop_what_was_removed<H: Target>(
        &self,
        host: &H,
        start: &mut Start,
        branch: &BranchSettings,
        before: &BranchSettings,
    ) -> Result<(), H::Error> {
        let mut removed = branch.removed_since(before, &start.settings, &start.folder);
        if removed.is_empty() {
            return Ok(());
        }
        // The run may have started from uncommitted work or another branch. A check that was added
        // there is one that this branch never had.
        let Some(fork) = self.fork(host)? else { return Ok(()) };
        let Ok(Some(at_the_fork)) = host.settings_in(&fork, &start.folder) else { return Ok(()) };
        let since_the_fork = branch.removed_since(&at_the_fork, &start.settings, &start.folder);
        removed.retain(|command| since_the_fork.contains(command));
        if removed.is_empty() {
            return Ok(());
        }
        start.settings.checks.retain(|check| !removed.contains(check));
        start.settings.workspace.setup.take_if(|setup| removed.contains(setup));
        host.tell(Progress::Notice(format!(
            "{} has taken commands of run {} out of its loope.toml, so the landing leaves them \
             out: {}",
            self.order.branch,
            self.link.run,
            listed(&removed)
        )));
        Ok(())
    }

    /// The newest commit below the change that the branch has too.
    fn fork<H: Target>(&self, host: &H) -> Result<Option<Base>, H::Error> {
        let mut below = self.link.change.parent.clone();
        for _ in 0..MOST_COMMITS_TO_THE_FORK {
            if host.is_ancestor(&below.commit, &self.tip.commit)? {
                return Ok(Some(below));
            }
            let Some(commit) = host.commit(&below.commit)? else { break };
            below = commit.parent;
        }
        Ok(None)
    }

    /// What the landing's agents are told of the merge.
    fn describe<H: Target>(&self, host: &H, merged: Merged) -> Result<Merge, H::Error> {
        let gained = host.messages(&self.change.parent.commit, &self.tip.commit)?;
        Ok(Merge {
            lands: Lands {
                run: self.order.id.clone(),
                commit: self.link.change.id.to_string(),
                branch: self.order.branch.clone(),
                on_a_remote: self.order.remote.is_some(),
            },
            own_message: self.link.change.message.clone(),
            other_messages: host.mask(&gained),
            proven: self.link.change.tree.clone(),
            sides: Some(Sides {
                fork: self.change.parent.tree.clone(),
                change: self.change.tree.clone(),
            }),
            conflicts: merged.conflicts,
            reasons: host.mask(&merged.reasons),
        })
    }

    /// A warning, if the checkout's settings have a check that neither the run nor the branch has.
    /// A plan resolved its settings when it began, and the user may have switched branches since.
    fn other_checks(&self, host: &impl Target, start: &Start) -> Option<String> {
        if self.order.is_of_a_plan() || start.settings.dry_run {
            return None;
        }
        let mut checks = host.current_settings()?.checks;
        checks.retain(|check| !start.settings.checks.iter().any(|own| own.ends_with(check)));
        if checks.is_empty() {
            return None;
        }
        Some(format!(
            "your settings have checks that neither run {} nor {} has, and the landing does not run \
             them: {}",
            self.link.run,
            self.order.branch,
            listed(&checks)
        ))
    }
}
