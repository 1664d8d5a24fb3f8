//! Pushing a result, and opening or updating its pull request.

use super::announcing::{Announcement, announce};
use super::carrying::{Destination, carry, merge};
use super::lookup::{MergedInto, look_up_if_possible};
use super::ports::{Remotes, Request, RequestState};
use super::pushes::{
    addresses_feedback, insert_by_age, is_bound, is_the_same, latest_push, own_push, pushers,
    supersedes, was_cut_back,
};
use super::remote_branch::{RemoteBranch, choose_remote};
use super::text::Contents;
use super::work::Work;
use crate::Progress;
use crate::git::Base;
use crate::landing::branch::Delivered;
use crate::landing::commit::Commit;
use crate::landing::destination::{OnARemote, rechecked_run};
use crate::landing::error::{HandoverError, HandoverFailure};
use crate::landing::presence::run_of;
use crate::record::{Landed, PullRequest, Record};
use crate::run::Event;

/// Pushes the branch of the run `id`, as it is now. If GitHub can be reached, it opens a pull request,
/// or updates the one that is open for that run or for a run that it builds on.
pub fn open<H: Remotes>(host: &H, id: &str) -> Result<Record, HandoverFailure<H::Error>> {
    // The claim is not kept, since a proof can take long.
    let run = host.claim(id)?.as_ref().clone();
    if let Some(merge) = run.start.kind.merge().filter(|merge| merge.lands.on_a_remote) {
        return open(host, &merge.lands.run);
    }
    if let Some(rechecked) = rechecked_run(&run) {
        return open(host, rechecked);
    }
    let mut work = Work::of(host, run)?;
    let earlier = work.earlier_push(host)?;
    work.prove(host)?;
    // A recheck that has mended the work, or whose checks have formatted it, has the result to push.
    if let Some(mended) = work.recheck.as_ref().filter(|it| it.converged && it.branch.is_some()) {
        return open(host, &mended.id);
    }
    match work.decide(host, earlier)? {
        Decision::Push(push) => work.publish(host, *push),
        Decision::IsThere(request) => {
            let mut claim = host.claim(id)?;
            enter(host, &mut claim, *request)?;
            Ok(claim.as_ref().record())
        }
    }
}

/// What was pushed last of the work or of what it builds on, and its request as GitHub has it.
type EarlierPush = (PullRequest, Option<Request>);

enum Decision {
    Push(Box<Push>),
    /// This request has all of the work, or has been merged with it.
    IsThere(Box<PullRequest>),
}

struct Push {
    branch: RemoteBranch,
    /// The run's result, or what has been made of that on another commit.
    tip: Base,
    /// The request that it continues.
    continues: Option<PullRequest>,
    /// Where the request that it follows was merged.
    base: Option<String>,
}

impl Work {
    /// Fails if the work continues a request that has been closed.
    fn earlier_push<H: Remotes>(&self, host: &H) -> Result<Option<EarlierPush>, H::Error> {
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

    fn decide<H: Remotes>(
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

    fn publish<H: Remotes>(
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

/// Whether `commits` start from a commit that `base` has, and have no conflict with it.
fn merges_cleanly<H: Remotes>(host: &H, commits: &[Commit], base: &Base) -> Result<bool, H::Error> {
    let Some((first, last)) = commits.first().zip(commits.last()) else { return Ok(true) };
    let change = Commit { parent: first.parent.clone(), ..last.clone() };
    Ok(host.is_ancestor(&first.parent.commit, &base.commit)?
        && merge(host, &change, base)?.conflicts.is_empty())
}

fn enter<H: Remotes>(host: &H, run: &mut H::Claim, request: PullRequest) -> Result<(), H::Error> {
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
