//! Putting results on a branch, each proven on the tree that the branch will really have.

use std::slice;

use serde::Serialize;

use super::branch::Delivered;
use super::copies::copy;
use super::destination::LandingOrder;
use super::error::{HandoverError, HandoverFailure};
use super::link::Link;
use super::notes::Notes;
use super::omissions::{
    branches_ahead, landed_rival, left_behind, pushed_by_others, refuse_reverted, reverted_below,
};
use super::ports::{Merged, MovedFolders, Target};
use super::presence::landed_as;
use super::proving::Replay;
use super::recheck::{recheck, refuse_a_failed_foundation};
use super::survey::Survey;
use crate::Progress;
use crate::git::{Base, CommitId, TreeId};
use crate::record::{Record, StopReason};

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
    /// The recheck or the landing that did not converge, if that is why it has not landed.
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
        let mut run = self.order.run.clone();
        for round in 0..MOST_ROUNDS {
            let tip = self.tip()?;
            self.host.check_identity()?;
            let survey = Survey::of(self.host, &run, Some(&tip.commit))?;
            if round == 0 {
                self.order.check_the_fit(self.host, &survey, &tip.commit)?;
                self.name_what_is_left_out(&survey, &tip)?;
            }
            if survey.cancels_itself() {
                return self.report(None);
            }
            if survey.is_proven(&run) {
                let links = Link::joined_on(&tip, survey.links(self.host, &run)?);
                return self.land_links(&survey, &links);
            }
            refuse_a_failed_foundation(self.host, &run, &survey)?;
            let proof = recheck(self.host, &run, &survey)?;
            if !proof.converged {
                return self.report(Some(proof));
            }
            // It has mended the work, or a check has formatted it, so its own result is what lands.
            if proof.tree != *survey.top().tree {
                run = self.host.state(&proof.id)?;
            }
        }
        let branch = Delivered::of(self.host, &run)?.branch.unwrap_or_default();
        Err(HandoverError::BranchKeepsMoving { branch }.into())
    }

    fn name_what_is_left_out(&self, survey: &Survey, tip: &Base) -> Result<(), H::Error> {
        let LandingOrder { run, branch, .. } = self.order;
        let mut warnings = branches_ahead(self.host, run, survey, &tip.commit)?;
        if survey.rest().is_empty() {
            refuse_reverted(self.host, run, survey, (branch, tip))?;
        } else {
            warnings.extend(pushed_by_others(self.host, run, survey, &tip.commit)?);
            warnings.extend(landed_rival(self.host, run, &tip.commit)?);
            warnings.extend(reverted_below(self.host, run, survey, tip)?);
            if !self.order.is_a_task_for_its_plan() {
                warnings.extend(left_behind(self.host, run, survey, &tip.commit)?);
            }
        }
        warnings.into_iter().for_each(|warning| self.host.tell(Progress::Warning(warning)));
        Ok(())
    }

    fn land_links(&mut self, survey: &Survey, links: &[Link]) -> Result<Landing, H::Error> {
        let _lock = self.host.wait_for_other_landings()?;
        let notes = Notes { host: self.host, survey, branch: &self.order.branch };
        // An earlier call may have been killed before it could note these.
        let mut last = None;
        for (commit, mark) in survey.chain.commits.iter().zip(&survey.marks) {
            let Some(landed) = &mark.landed else { break };
            notes.of_commits(
                slice::from_ref(commit),
                commit.run().unwrap_or(&self.order.id),
                landed,
            )?;
            last = Some(landed.clone());
        }
        for link in links {
            let landed = match self.land_link(survey, link)? {
                Reached::Branch(commit) => commit,
                Reached::FailedProof(proof) => return self.report(Some(*proof)),
            };
            notes.of_commits(&link.commits, &link.run, &landed)?;
            last = Some(landed);
        }
        let top = survey.top();
        let was_merged_by_hand = last.is_none() && top.tree != self.order.run.start.base.tree;
        if was_merged_by_hand && self.host.is_ancestor(&top.commit, &self.tip()?.commit)? {
            last = Some(top.commit.clone());
        }
        if let Some(landed) = last {
            notes.of_run(&self.order.id, &landed)?;
        }
        self.name_late_commits(survey)?;
        self.report(None)
    }

    /// A proof can take long, and people go on working meanwhile.
    fn name_late_commits(&self, survey: &Survey) -> Result<(), H::Error> {
        let branch = survey.chain.delivered.branch.as_ref();
        let Some(branch) = branch.filter(|name| **name != self.order.branch) else { return Ok(()) };
        if let Some(tip) = self.host.tip(branch)?.filter(|tip| tip != survey.top()) {
            self.host.tell(Progress::Warning(format!(
                "{branch} has moved to {:.12} meanwhile; land again to bring that too",
                tip.commit
            )));
        }
        Ok(())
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

    fn land_link(&mut self, survey: &Survey, link: &Link) -> Result<Reached, H::Error> {
        let index = survey.chain.commits.iter().position(|commit| commit.id == link.change.id);
        if link.landed.len() == link.commits.len()
            && let Some(landed) = index.and_then(|index| survey.marks[index].landed.clone())
        {
            return Ok(Reached::Branch(landed));
        }
        let mut searched_tip = None;
        for _ in 0..MOST_ROUNDS {
            let tip = self.tip()?;
            // Another process may have landed it while this one waited.
            if searched_tip.as_ref() != Some(&tip)
                && let [only] = &link.commits[..]
                && only.is_a_result()
                && only.parent == link.change.parent
                && let Some(commit) = landed_as(self.host, only, &tip.commit)?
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
            self.host.merge(&tip.tree, &change.parent.tree, &change.tree, MovedFolders::Follow)?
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
        if proof.stop_reason == Some(StopReason::NoChange) && proof.tree == *tip.tree {
            let id = self.order.id.clone();
            let branch = self.order.branch.clone();
            return Err(HandoverError::NothingLeft { id, branch, landing: proof.id }.into());
        }
        Ok((!proof.converged).then(|| Reached::FailedProof(Box::new(proof))))
    }

    /// Puts the link's commits on the branch, which then has `tree`. `None` if the branch is no
    /// longer at `tip`.
    fn commit(
        &mut self,
        link: &Link,
        tip: &Base,
        tree: TreeId,
    ) -> Result<Option<CommitId>, H::Error> {
        let commits = copy(self.host, link, tip, &tree)?;
        let Some(commit) = commits.last().cloned() else { return Ok(None) };
        let new_tip = Base { commit, tree, uncommitted: false };
        if !self.host.move_branch(&self.order.branch, tip, &new_tip, &self.order.id)? {
            return Ok(None);
        }
        self.commits.extend(commits.iter().map(CommitId::to_string));
        Ok(Some(new_tip.commit))
    }
}
