//! A standing loop's work is handed over as a run's: a recheck of its branch stands for it.

use super::error::HandoverError;
use super::ports::{History, Runs};
use super::recheck::stands;
use crate::Progress;
use crate::git::{Base, Branch};
use crate::loops::LoopState;
use crate::record::{Rechecks, Record};
use crate::run::{Draft, Feedback, Recheck, Start};

/// The run that proves the branch of the loop `name` as it is now. It is started from `draft`, unless
/// one for that very tip has been paid for.
pub fn prove_a_loop<H: History + Runs>(
    host: &H,
    name: &str,
    state: &LoopState,
    draft: Draft,
) -> Result<Record, H::Error> {
    let nothing = || HandoverError::LoopHasNoWork { name: name.into() };
    let (floor, branch) = state.base.as_ref().zip(state.branch.as_ref()).ok_or_else(nothing)?;
    let last_kept = host.resolve(&state.commit)?;
    let work = host.tip(branch)?.or(last_kept).ok_or_else(nothing)?;
    name_earlier_branches(host, name, branch, &work)?;

    let mut earlier = host.all_runs()?;
    earlier
        .retain(|run| run.rechecks.as_ref().and_then(|it| it.loop_name.as_deref()) == Some(name));
    if let Some(begun) = earlier.iter().find(|run| tip_in(run) == Some(&work.commit)) {
        if stands(begun) {
            return Ok(begun.clone());
        }
        if begun.can_go_on() {
            return host.resume(&begun.id);
        }
    }
    // The loop may have been deleted and made anew, and then these have nothing of its work.
    let mut below = Vec::new();
    for run in earlier {
        if let Some(tip) = tip_in(&run)
            && host.is_ancestor(tip, &work.commit)?
            && !host.is_ancestor(tip, &floor.commit)?
        {
            below.push(run);
        }
    }

    let landed = below.iter().find(|run| run.landed.is_some()).and_then(tip_in);
    let base = landed.map(|tip| host.resolve(tip)).transpose()?.flatten();
    let mut accepted = Vec::new();
    for run in below.iter().rev().filter(|run| run.converged) {
        accepted.extend(host.state(&run.id)?.accepted());
    }
    let pull_request = below.iter().find_map(|run| run.pull_request.clone());
    let commit = work.commit.to_string();
    let recheck = Recheck {
        of: Rechecks { run: None, loop_name: Some(name.into()), commit },
        // The verifier has passed each kept tick, and an amended one is not what it saw.
        is_reviewed: host.is_ancestor(&state.commit, &work.commit)?,
        work,
        floor: floor.commit.clone(),
        context: String::new(),
        accepted,
        feedback: pull_request.map(Feedback::none),
    };
    let start = Start::recheck_of_a_loop(draft, base.unwrap_or_else(|| floor.clone()), recheck);
    host.prove(start.also_told(state.guidance.clone()), Vec::new())
}

fn tip_in(recheck: &Record) -> Option<&str> {
    recheck.rechecks.as_ref().map(|rechecks| &*rechecks.commit)
}

/// Once a person commits to a loop's branch, the loop goes on under another name, without that commit.
fn name_earlier_branches<H: History + Runs>(
    host: &H,
    name: &str,
    current: &Branch,
    work: &Base,
) -> Result<(), H::Error> {
    // Each new name is the one before it, with a number added.
    let own = format!("loop-{name}");
    let mut earlier = &**current;
    while let Some((shorter, _)) = earlier.rsplit_once('-').filter(|(it, _)| it.contains(&own)) {
        earlier = shorter;
        if let Some(tip) = host.tip(earlier)?
            && !host.is_ancestor(&tip.commit, &work.commit)?
        {
            host.tell(Progress::Warning(format!(
                "{earlier} has commits that loop {name} went on without, up to {:.12}; they do not \
                 come along",
                tip.commit
            )));
        }
    }
    Ok(())
}
