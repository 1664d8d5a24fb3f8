//! Pushing what was decided on, telling GitHub of it, and entering that in the runs.

use super::announcing::{Announcement, announce};
use super::deciding::Push;
use super::ports::Remotes;
use super::pushes::{insert_by_age, is_the_same, own_push, pushers, supersedes};
use super::text::Contents;
use super::work::Work;
use crate::git::Base;
use crate::landing::error::HandoverFailure;
use crate::record::{Landed, PullRequest, Record};
use crate::run::Event;

impl Work {
    pub(super) fn publish<H: Remotes>(
        &self,
        host: &H,
        push: Push,
    ) -> Result<Record, HandoverFailure<H::Error>> {
        let mut claim = host.claim(&self.run.start.id)?;
        let is_replayed = push.tip.commit != self.top.commit;
        let mut request = PullRequest {
            remote: push.branch.remote.clone(),
            branch: push.branch.name.clone(),
            commit: push.tip.commit.to_string(),
            run: Some(self.run.start.id.clone()),
            replays: is_replayed.then(|| self.top.commit.to_string()),
            merged: false,
            ..push.continues.unwrap_or_default()
        };
        let landing = if is_replayed { self.landing_of(host, &push.tip)? } else { None };
        let mut runs = self.runs_in(host, &request)?;
        runs.extend(self.recheck.clone());
        let announcement = Announcement {
            contents: Contents::of(&runs, landing.as_ref(), &|text| host.mask(text)),
            is_proven: self.is_proven(),
            floor: self.run.start.floor().to_string(),
            base: push.base,
        };
        push.branch.move_to(host, &request.commit)?;

        let announced = announce(host, &mut request, &announcement);
        // The push is entered even if GitHub has failed, so that a later push may replace it.
        let entered = enter(host, &mut claim, request.clone());
        match entered.and(announced).and_then(|()| note(host, landing, &request)) {
            Ok(()) => Ok(claim.as_ref().record()),
            Err(cause) => {
                let PullRequest { remote, branch, .. } = request;
                Err(HandoverFailure::AfterPush { remote, branch, cause })
            }
        }
    }

    /// The landing that has proven the work as it is in `tip`.
    fn landing_of<H: Remotes>(&self, host: &H, tip: &Base) -> Result<Option<Record>, H::Error> {
        let id = &self.run.start.id;
        let is_it = |other: &Record| {
            let is_for_it = other.lands.as_ref().is_some_and(|it| it.on_a_remote && it.run == *id);
            is_for_it && other.converged && other.tree == *tip.tree
        };
        Ok(host.runs_after(Some(id))?.into_iter().find(is_it))
    }

    /// The runs whose work `request` brings, oldest first.
    fn runs_in<H: Remotes>(
        &self,
        host: &H,
        request: &PullRequest,
    ) -> Result<Vec<Record>, H::Error> {
        let Some((own, below)) = self.runs.split_last() else { return Ok(Vec::new()) };
        let went_elsewhere =
            |run: &Record| own_push(run).is_some_and(|it| !is_the_same(it, request));
        let mut runs = below.rsplit(went_elsewhere).next().unwrap_or_default().to_vec();
        // A colleague's rebase can hide a run from the chain, and so can a replay.
        let earlier = self.run.start.kind.earlier();
        for other in pushers(host, request)? {
            let is_known = runs.iter().chain([own]).any(|run| run.id == other.id);
            let is_built_on = other.converged && earlier.iter().any(|it| it.run == other.id);
            let commit = own_push(&other).map_or("", |it| &it.commit);
            if !is_known && (is_built_on || host.is_ancestor(commit, &request.commit)?) {
                insert_by_age(&mut runs, other);
            }
        }
        runs.push(own.clone());
        let is_current = |run: &&Record| {
            run.summary.is_some() || !runs.iter().any(|later| supersedes(later, run))
        };
        Ok(runs.iter().filter(is_current).cloned().collect())
    }
}

pub(super) fn enter<H: Remotes>(
    host: &H,
    run: &mut H::Claim,
    request: PullRequest,
) -> Result<(), H::Error> {
    if run.as_ref().pull_request.as_ref() == Some(&request) {
        return Ok(());
    }
    host.enter(run, Event::Pushed(request))
}

/// Enters in the `landing` that its work is done.
fn note<H: Remotes>(
    host: &H,
    landing: Option<Record>,
    request: &PullRequest,
) -> Result<(), H::Error> {
    let Some(landing) = landing.filter(|landing| landing.landed.is_none()) else { return Ok(()) };
    let branch = format!("{}/{}", request.remote, request.branch);
    let landed = Landed { branch, commit: request.commit.clone() };
    host.enter(&mut host.claim(&landing.id)?, Event::Landed(landed))
}
