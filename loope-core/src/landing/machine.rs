//! Putting results on a branch, each proven on the tree that the branch will really have.

use serde::Serialize;

use super::chain::{chain_of, landed_as, run_of};
use super::destination::LandingOrder;
use super::error::{HandoverError, HandoverFailure};
use super::link::Link;
use super::ports::{Merged, MovedFolders, Target};
use super::proving::{Replay, landings_of};
use crate::git::{Base, CommitId, TreeId};
use crate::record::{Landed, Record};
use crate::run::Event;

/// For each link. A proof takes one round, and moving the branch another.
const MOST_ROUNDS: usize = 20;

/// What `Project::land` did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Landing {
    /// The run that was to land, as it is now.
    #[serde(flatten)]
    pub run: Record,
    /// The commits that this call put on the branch, oldest first.
    pub commits: Vec<String>,
    /// The proof on the merged tree that did not converge, if that is why it has not landed.
    pub unproven: Option<Record>,
}

impl Landing {
    /// The exit code of `loope land`.
    pub fn exit_code(&self) -> u8 {
        self.unproven.as_ref().map_or(0, Record::exit_code)
    }
}

/// Lands the run `id`, after the runs that it builds on, on the branch `into` or on its own
/// destination.
pub fn land<H: Target>(
    host: &H,
    id: &str,
    into: Option<&str>,
) -> Result<Landing, HandoverFailure<H::Error>> {
    let order = LandingOrder::new(host, id, into)?;
    let mut lander = Lander { host, order: &order, commits: Vec::new() };
    let landing = lander.land();
    let commits = lander.commits;
    match landing {
        Ok(landing) => Ok(landing),
        Err(cause) if commits.is_empty() => Err(HandoverFailure::Early(cause)),
        Err(cause) => Err(HandoverFailure::AfterLanding { branch: order.branch, commits, cause }),
    }
}

struct Lander<'a, H> {
    host: &'a H,
    order: &'a LandingOrder,
    /// What has been put on the branch so far.
    commits: Vec<String>,
}

/// How far one link got.
enum Reached {
    /// This commit on the branch has its change.
    Branch(CommitId),
    /// This landing did not converge.
    FailedProof(Box<Record>),
}

impl<H: Target> Lander<'_, H> {
    fn land(&mut self) -> Result<Landing, H::Error> {
        let tip = self.tip()?.commit;
        self.host.check_identity()?;
        let chain = chain_of(self.host, &self.order.run, Some(&tip))?;
        self.order.check_the_foundation(self.host, &chain, &tip)?;

        let _lock = self.host.wait_for_other_landings()?;
        let tip = self.fast_forward_along_the_plan(&chain)?.unwrap_or(tip);
        self.order.refuse_unproven_links(self.host, &chain, &tip)?;
        for link in &chain {
            match self.land_link(link)? {
                Reached::Branch(commit) => self.note_link(link, &commit)?,
                Reached::FailedProof(proof) => return self.report(Some(*proof)),
            }
        }
        // The review of a plan may have made no commit, and then no link has noted it.
        if self.order.run.record().is_whole_plan()
            && let Some(top) = chain.last()
        {
            let commit = landed_as(self.host, top, &self.tip()?.commit)?.unwrap_or(tip);
            self.note(&self.order.id, &self.landed(&commit))?;
        }
        self.report(None)
    }

    fn report(&self, unproven: Option<Record>) -> Result<Landing, H::Error> {
        let run = self.host.record(&self.order.id)?;
        Ok(Landing { run, commits: self.commits.clone(), unproven })
    }

    fn tip(&self) -> Result<Base, H::Error> {
        let branch = &self.order.branch;
        let missing = || HandoverError::NoSuchBranch { branch: branch.clone() }.into();
        self.host.tip(branch)?.ok_or_else(missing)
    }

    /// False if the branch is no longer at `from`.
    fn move_branch(&self, from: &Base, to: &Base) -> Result<bool, H::Error> {
        self.host.move_branch(&self.order.branch, from, to, &self.order.id)
    }

    /// If the branch has gained nothing but commits of the plan since that began, it moves straight
    /// to the plan's last proven commit, which is returned. So the plan's commits keep their ids.
    fn fast_forward_along_the_plan(
        &mut self,
        chain: &[Link],
    ) -> Result<Option<CommitId>, H::Error> {
        let Some(plan_base) = self.order.run.start.kind.plan_base() else { return Ok(None) };
        let Some(last) = chain.iter().rposition(|link| link.is_on_a_plan && link.converged) else {
            return Ok(None);
        };
        let goal = chain[last].commit.as_base();
        let tip = self.tip()?;
        let is_on_the_way = tip.commit != goal.commit
            && self.host.is_ancestor(plan_base, &tip.commit)?
            && self.host.is_ancestor(&tip.commit, &goal.commit)?;
        if !is_on_the_way || !self.move_branch(&tip, &goal)? {
            return Ok(None);
        }
        self.commits.extend(chain[..=last].iter().map(|link| link.commit.id.to_string()));
        Ok(Some(goal.commit))
    }

    fn land_link(&mut self, link: &Link) -> Result<Reached, H::Error> {
        let mut searched_tip = None;
        for _ in 0..MOST_ROUNDS {
            let tip = self.tip()?;
            if searched_tip.as_ref() != Some(&tip)
                && let Some(commit) = landed_as(self.host, link, &tip.commit)?
            {
                return Ok(Reached::Branch(commit));
            }
            if let Some(reached) = self.take_a_round(link, &tip)? {
                return Ok(reached);
            }
            searched_tip = Some(tip);
        }
        Err(HandoverError::BranchKeepsMoving { branch: self.order.branch.clone() }.into())
    }

    /// Commits the change if it is proven on `tip`, and otherwise proves it there. `None` asks for
    /// another round: the proof has converged, or someone has moved the branch.
    fn take_a_round(&mut self, link: &Link, tip: &Base) -> Result<Option<Reached>, H::Error> {
        let replay = Replay::new(self.host, self.order, link, tip)?;
        let change = &replay.change;
        let merged = if replay.is_proven {
            Merged { tree: change.tree.clone(), ..Merged::default() }
        } else {
            self.host.merge(&tip.tree, &change.parent.commit, &change.id, MovedFolders::Follow)?
        };
        if merged.adds_nothing_to(&tip.tree) {
            return Ok(Some(Reached::Branch(tip.commit.clone())));
        }
        if replay.is_proven {
            return Ok(self.commit(link, tip, merged.tree)?.map(Reached::Branch));
        }
        // Local edits would stop the landing anyway, so they are looked for before a proof is paid.
        self.host.check_the_way(&self.order.branch, tip, &merged.tree)?;
        let proof = replay.prove(self.host, merged)?;
        if !proof.converged {
            return Ok(Some(Reached::FailedProof(Box::new(proof))));
        }
        if proof.tree == *tip.tree {
            let id = self.order.id.clone();
            let branch = self.order.branch.clone();
            return Err(HandoverError::NothingLeft { id, branch, landing: proof.id }.into());
        }
        Ok(None)
    }

    /// Puts `tree` on the branch. `None` if the branch is no longer at `tip`.
    fn commit(
        &mut self,
        link: &Link,
        tip: &Base,
        tree: TreeId,
    ) -> Result<Option<CommitId>, H::Error> {
        let commit = self.host.commit_as_user(&tree, tip, &link.landed_message())?;
        let new_tip = Base { commit, tree, uncommitted: false };
        if !self.move_branch(tip, &new_tip)? {
            return Ok(None);
        }
        self.commits.push(new_tip.commit.to_string());
        Ok(Some(new_tip.commit))
    }

    fn landed(&self, commit: &CommitId) -> Landed {
        Landed { branch: self.order.branch.clone(), commit: commit.to_string() }
    }

    /// Enters that `link` has landed as `commit`: in its run, and in the landings that proved it.
    fn note_link(&self, link: &Link, commit: &CommitId) -> Result<(), H::Error> {
        let landed = self.landed(commit);
        let mut runs = landings_of(self.host, link, &self.order.branch)?;
        runs.retain(|landing| landing.converged);
        runs.extend(run_of(self.host, link));
        for run in runs {
            if run.landed.as_ref() != Some(&landed) {
                self.note(&run.id, &landed)?;
            }
        }
        Ok(())
    }

    fn note(&self, id: &str, landed: &Landed) -> Result<(), H::Error> {
        let mut claim = self.host.claim(id)?;
        if claim.as_ref().landed.as_ref() == Some(landed) {
            self.host.mend_views(&claim)
        } else {
            self.host.enter(&mut claim, Event::Landed(landed.clone()))
        }
    }
}
