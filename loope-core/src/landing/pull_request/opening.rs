//! Pushing a result, and opening or updating its pull request.

use super::deciding::Decision;
use super::ports::Remotes;
use super::publishing::enter;
use super::work::Work;
use crate::landing::destination::rechecked_run;
use crate::landing::error::HandoverFailure;
use crate::record::Record;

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
    // If the recheck changed the work, by a fix or by a formatter among its checks, it has a branch of
    // its own. That is what is proven, so it is pushed instead.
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
