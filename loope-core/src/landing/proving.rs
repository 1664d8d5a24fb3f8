//! Proving a change again, merged into a branch that has moved. Each such proof is a run of the
//! kind `landing`.

use super::chain::run_of;
use super::destination::LandingOrder;
use super::error::HandoverError;
use super::link::{Commit, Link};
use super::ports::{Merged, Target};
use crate::Progress;
use crate::git::Base;
use crate::record::{Lands, Record};
use crate::run::{Confinement, Later, Merge, Start, State, reloaded};

/// All landings of `link` on `branch`, newest first.
pub(super) fn landings_of<H: Target>(
    host: &H,
    link: &Link,
    branch: &str,
) -> Result<Vec<Record>, H::Error> {
    let is_for_it = |lands: &Lands| lands.commit == *link.commit.id && lands.branch == branch;
    let mut runs = host.runs_after(Some(&link.run))?;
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
}

impl<'a> Replay<'a> {
    pub(super) fn new<H: Target>(
        host: &H,
        order: &'a LandingOrder,
        link: &'a Link,
        tip: &'a Base,
    ) -> Result<Self, H::Error> {
        let mut earlier = Vec::new();
        for landing in landings_of(host, link, &order.branch)? {
            if host.is_ancestor(&landing.base, &tip.commit)? {
                earlier.push(landing);
            }
        }
        let mut change = link.commit.clone();
        if let Some(id) = earlier.iter().filter(|it| it.converged).find_map(|it| it.commit.clone())
        {
            let proven = host.commit(&id)?.ok_or(HandoverError::CommitGone { commit: id })?;
            let gave_all_up = proven.tree == proven.parent.tree;
            if !gave_all_up {
                change = proven;
            }
        }
        Ok(Self { order, link, tip, earlier, change })
    }

    /// Whether the change was proven on top of the very tree that the branch has now.
    pub(super) fn is_proven(&self) -> bool {
        self.change.parent.tree == self.tip.tree
    }

    /// Goes on with the landing that was begun on this tip, or else starts one on `merged`.
    pub(super) fn prove<H: Target>(&self, host: &H, merged: Merged) -> Result<Record, H::Error> {
        match self.earlier.iter().find(|landing| landing.base == *self.tip.commit) {
            Some(begun) if begun.can_go_on() => host.resume(&begun.id),
            _ => self.start_a_landing(host, merged),
        }
    }

    fn start_a_landing<H: Target>(&self, host: &H, merged: Merged) -> Result<Record, H::Error> {
        let own_run = run_of(host, self.link).map(|run| host.state(&run.id)).transpose()?;
        // If the link's own run has been cleaned away, the run that builds on it gives the checks.
        let run = own_run.as_ref().unwrap_or(&self.order.run);
        let merged_tree = Base { tree: merged.tree.clone(), ..self.tip.clone() };
        let merge = self.describe(host, merged)?;
        let spent = self.earlier.iter().map(|landing| landing.usage).sum();
        let confinement = self.confinement(host, run);
        let start = Start::landing(run, self.tip, merged_tree, merge, spent, confinement);
        if confinement == Confinement::Added {
            let notice = "your settings ask for the sandbox, so the landing is confined; \
                          LOOPE_SANDBOX=false lands without";
            host.tell(Progress::Notice(notice.into()));
        }
        host.tell(Progress::Notice(format!(
            "{} differs from what run {} started from, so the merged tree is proven",
            self.order.branch, self.link.run
        )));
        let notes = self.other_checks(host, &start).into_iter().collect();
        host.prove(start, notes)
    }

    /// What the landing's agents are told of the merge.
    fn describe<H: Target>(&self, host: &H, merged: Merged) -> Result<Merge, H::Error> {
        let gained = host.messages(&self.change.parent.commit, &self.tip.commit)?;
        Ok(Merge {
            lands: Lands {
                run: self.order.id.clone(),
                commit: self.link.commit.id.to_string(),
                branch: self.order.branch.clone(),
            },
            own_message: self.link.commit.message.clone(),
            other_messages: host.mask(&gained),
            proven: self.link.commit.tree.clone(),
            conflicts: merged.conflicts,
            reasons: host.mask(&merged.reasons),
        })
    }

    /// A plan resolved its settings when it began, and the user may have switched branches since.
    /// So for a plan, neither this nor `other_checks` reads the checkout's settings.
    fn confinement(&self, host: &impl Target, run: &State) -> Confinement {
        if self.order.is_of_a_plan() {
            return Confinement::of(Later::LandingInAPlan, run.settings(), false);
        }
        Confinement::of(Later::Landing, run.settings(), host.asks_for_the_sandbox())
    }

    /// A warning, if the user's settings now have other checks or another `setup` than `start`.
    fn other_checks(&self, host: &impl Target, start: &Start) -> Option<String> {
        if self.order.is_of_a_plan() {
            return None;
        }
        reloaded(&start.settings, &host.current_settings()?)?;
        Some(format!(
            "the checks or setup in your settings differ from those of run {}, which its landing \
             keeps",
            self.link.run
        ))
    }
}
