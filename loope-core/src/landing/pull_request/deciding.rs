//! What to push, and to which branch, given what has become of the work's pull request.

use super::carrying::{Destination, carry, merge};
use super::lookup::{MergedInto, look_up_if_possible};
use super::ports::{Remotes, Request, RequestState};
use super::pushes::{addresses_feedback, is_bound, latest_push, own_push, was_cut_back};
use super::remote_branch::{RemoteBranch, choose_remote};
use super::work::Work;
use crate::Progress;
use crate::git::Base;
use crate::landing::branch::Delivered;
use crate::landing::commit::Commit;
use crate::landing::destination::OnARemote;
use crate::landing::error::HandoverError;
use crate::landing::presence::run_of;
use crate::record::{PullRequest, Record};

/// What was pushed last of the work or of what it builds on, and its request as GitHub has it.
pub(super) type EarlierPush = (PullRequest, Option<Request>);

pub(super) enum Decision {
    Push(Box<Push>),
    /// This request has all of the work, or has been merged with it.
    IsThere(Box<PullRequest>),
}

pub(super) struct Push {
    pub branch: RemoteBranch,
    /// The run's result, or what has been made of that on another commit.
    pub tip: Base,
    /// The request that it continues.
    pub continues: Option<PullRequest>,
    /// Where the request that it follows was merged.
    pub base: Option<String>,
}

impl Work {
    /// Fails if the work continues a request that has been closed.
    pub(super) fn earlier_push<H: Remotes>(
        &self,
        host: &H,
    ) -> Result<Option<EarlierPush>, H::Error> {
        let Some(mut request) = latest_push(&self.runs) else { return Ok(None) };
        let found = look_up_if_possible(host, &request)?;
        if let Some(found) = &found {
            request.url = Some(found.url.clone());
            if found.state == RequestState::Closed && is_bound(&self.runs) {
                found.refuse_unless_open()?;
            }
        }
        Ok(Some((request, found)))
    }

    pub(super) fn decide<H: Remotes>(
        &self,
        host: &H,
        earlier: Option<EarlierPush>,
    ) -> Result<Decision, H::Error> {
        let Some((request, found)) = earlier else {
            return self.on_a_new_branch(host, choose_remote(host)?, self.top.clone(), None);
        };
        match found {
            Some(found) if found.state == RequestState::Merged => {
                self.after_the_merge(host, request, &found)
            }
            Some(found) if found.state == RequestState::Closed => {
                self.on_a_new_branch(host, request.remote, self.top.clone(), None)
            }
            _ => self.on_its_branch(host, request, found.is_some()),
        }
    }

    fn on_a_new_branch<H: Remotes>(
        &self,
        host: &H,
        remote: String,
        tip: Base,
        base: Option<String>,
    ) -> Result<Decision, H::Error> {
        // The branch of an earlier request is that request's, although its commit is among ours.
        let unpushed: Vec<_> =
            self.runs.iter().filter(|run| self.is_unpushed(run)).cloned().collect();
        let branch = RemoteBranch::choose(host, remote, &unpushed, &tip)?;
        Ok(Decision::Push(Box::new(Push { branch, tip, continues: None, base })))
    }

    fn is_unpushed(&self, run: &Record) -> bool {
        run.id == self.run.start.id || own_push(run).is_none()
    }

    /// After a squash or a rebase, the base lacks the commits that the work rests on, and a request
    /// with those would conflict with their own change.
    fn after_the_merge<H: Remotes>(
        &self,
        host: &H,
        request: PullRequest,
        merged: &Request,
    ) -> Result<Decision, H::Error> {
        let base = MergedInto::fetch(host, &request, merged)?;
        let commits = base.lacks(host, &self.top)?;
        let mut tip = self.top.clone();
        if !merges_cleanly(host, &commits, &base.tip)? {
            let name = format!("{}/{}", base.source, base.branch);
            let to = Destination { name, kind: OnARemote::Base, tip: &base.tip };
            tip = carry(host, &self.run, self.is_proven(), &commits, &to)?;
        }
        if commits.is_empty() || tip == base.tip {
            return Ok(Decision::IsThere(Box::new(PullRequest { merged: true, ..request })));
        }
        let notice = format!("{} is merged, so this is a new pull request", merged.url);
        host.tell(Progress::Notice(notice));
        self.on_a_new_branch(host, request.remote, tip, Some(base.branch))
    }

    /// Replaces nothing on the remote but the result that Loope itself pushed last.
    fn on_its_branch<H: Remotes>(
        &self,
        host: &H,
        request: PullRequest,
        is_open: bool,
    ) -> Result<Decision, H::Error> {
        let mut branch = RemoteBranch::of(host, &request)?;
        let tip = match &branch.tip {
            None => self.top.clone(),
            Some(there) if self.would_restore(host, &request, there)? => {
                self.without_what_was_cut(host, &request, &branch, there)?
            }
            Some(there) if host.is_ancestor(there, &self.top.commit)? => self.top.clone(),
            Some(there) if self.may_replace(host, &request, there)? => self.top.clone(),
            Some(_) => {
                let there = host.fetch(&branch.remote, &branch.name)?;
                let there = there.ok_or_else(|| branch.has_moved())?;
                branch.tip = Some(there.commit.clone());
                // While the request is open the branch is its own, also after a rebase.
                if !is_open && !host.is_ancestor(&request.commit, &there.commit)? {
                    return Err(branch.has_moved().into());
                }
                // A plan's new review has nothing to add to a follow-up that was pushed on its work.
                if self.run.record().is_whole_plan()
                    && request.url.is_some()
                    && request.run.as_ref() != Some(&self.run.start.id)
                    && host.is_ancestor(&self.top.commit, &there.commit)?
                {
                    return Ok(Decision::IsThere(Box::new(request)));
                }
                self.on_top_of(host, &request, &branch, &there)?
            }
        };
        Ok(Decision::Push(Box::new(Push { branch, tip, continues: Some(request), base: None })))
    }

    /// Whether the work has commits that were pushed, and that someone has taken off the branch.
    fn would_restore<H: Remotes>(
        &self,
        host: &H,
        request: &PullRequest,
        there: &str,
    ) -> Result<bool, H::Error> {
        Ok(was_cut_back(host, request, there)?
            && host.is_ancestor(request.pushed_result(), &self.top.commit)?)
    }

    /// What is new in the work, on the branch that someone has cut back to `there`.
    fn without_what_was_cut<H: Remotes>(
        &self,
        host: &H,
        request: &PullRequest,
        branch: &RemoteBranch,
        there: &str,
    ) -> Result<Base, H::Error> {
        let has_more = request.pushed_result() != &*self.top.commit;
        match host.resolve(there)? {
            Some(there) if has_more && request.url.is_some() => {
                self.on_top_of(host, request, branch, &there)
            }
            _ => {
                let PullRequest { remote, branch, commit, .. } = request.clone();
                Err(HandoverError::RemoteWasCutBack { remote, branch, commit }.into())
            }
        }
    }

    /// Whether `there` is the result that Loope pushed last, and has nothing of a person's that the
    /// work lacks.
    fn may_replace<H: Remotes>(
        &self,
        host: &H,
        request: &PullRequest,
        there: &str,
    ) -> Result<bool, H::Error> {
        if there != request.commit || request.replays.is_some() {
            return Ok(false);
        }
        // The user has rewritten the very branch that was pushed, and so has chosen what stays.
        let record = self.run.record();
        let is_rewritten =
            record.commit.as_deref() != Some(&self.top.commit) && self.left.is_none();
        if own_push(&record).is_some() && is_rewritten {
            return Ok(true);
        }
        // A follow-up of landed work starts from copies of their commits.
        let start = self.run.start.parent();
        for commit in host.line(there, &[&self.top.commit])? {
            let is_amended = commit.run().is_some() && run_of(host, &commit).is_none();
            if (is_amended || !commit.has_an_agents_work())
                && !merge(host, &commit, start)?.adds_nothing_to(&start.tree)
                && !merge(host, &commit, &self.top)?.adds_nothing_to(&self.top.tree)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// What is new in the work, on top of what someone else has pushed `there`.
    fn on_top_of<H: Remotes>(
        &self,
        host: &H,
        request: &PullRequest,
        branch: &RemoteBranch,
        there: &Base,
    ) -> Result<Base, H::Error> {
        let mut pushed = vec![&*request.commit];
        pushed.extend(request.replays.as_deref());
        if self.began_on_the_remote(host, there)? {
            pushed.push(&self.run.start.parent().commit);
        }
        let mut bounds = vec![&*there.commit];
        for commit in pushed {
            if host.is_ancestor(commit, &self.top.commit)? {
                bounds.push(commit);
            }
        }
        let commits = host.line(&self.top.commit, &bounds)?;
        // Work that takes the place of what was pushed cannot go on top of that.
        let replaces_it = bounds.len() == 1;
        if replaces_it || (commits.is_empty() && *there.commit != request.commit) {
            return Err(branch.has_moved().into());
        }
        let name = format!("{}/{}", branch.remote, branch.name);
        let to = Destination { name, kind: OnARemote::Request, tip: there };
        carry(host, &self.run, self.is_proven(), &commits, &to)
    }

    /// Whether the run is a follow-up from a commit that the request's branch has, or had before
    /// someone rewrote it. The user's own commits on the earlier run's branch have yet to get there.
    fn began_on_the_remote<H: Remotes>(&self, host: &H, there: &Base) -> Result<bool, H::Error> {
        let start = &self.run.start;
        let Some(earlier) = start.kind.earlier().last() else { return Ok(false) };
        let began_at = &start.parent().commit;
        if host.is_ancestor(began_at, &there.commit)? {
            let is_on_earlier_work = start.kind.given().is_none() && start.floor() != began_at;
            return Ok(is_on_earlier_work || addresses_feedback(&self.run));
        }
        let Ok(earlier) = host.state(&earlier.run) else { return Ok(false) };
        let local = Delivered::of(host, &earlier)?.top;
        Ok(addresses_feedback(&self.run) && !host.is_ancestor(began_at, &local.commit)?)
    }
}

/// Whether `commits` start from a commit that `base` has, and have no conflict with it.
fn merges_cleanly<H: Remotes>(host: &H, commits: &[Commit], base: &Base) -> Result<bool, H::Error> {
    let Some((first, last)) = commits.first().zip(commits.last()) else { return Ok(true) };
    let change = Commit { parent: first.parent.clone(), ..last.clone() };
    Ok(host.is_ancestor(&first.parent.commit, &base.commit)?
        && merge(host, &change, base)?.conflicts.is_empty())
}
