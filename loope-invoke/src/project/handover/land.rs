//! Landing a result on a real branch.

use std::time::Duration;

use loope_core::git::{Base, CommitId, TreeId};
use loope_core::landing::{self, Commit, Ending, Link, Merged, Target};
use loope_core::record::{Landed, Lands, Record};
use loope_core::run::{Event, Merge, State};
use loope_core::settings::Layer;
use loope_store::dir::Dir;
use loope_store::lock::Lock;
use serde::Serialize;

use super::checked_out::CheckedOut;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::session::{Controls, Session};

/// In the git folder, which all worktrees share.
const TURN: &str = "loope-landings";

/// What [`Project::land`] did.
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

impl Project {
    /// Puts a converged run's change, and those that it builds on, on the branch `into`, or on the
    /// current one. Where the branch has moved, each is proven again on the merged tree.
    pub fn land(&self, id: &str, into: Option<&str>, controls: &Controls) -> Result<Landing> {
        self.repo.refuse_inside_a_step()?;
        self.repo.needs_git("`land`")?;
        let state = self.state(id)?;
        if let Some(Merge { lands, .. }) = &state.start.merge {
            return self.land(&lands.run, into.or(Some(&lands.branch)), controls);
        }
        let (project, record) = (&self.heeding(controls), state.record());
        if !record.converged {
            let why = if state.stopped {
                format!("did not converge: {}", record.detail)
            } else {
                "has not ended".into()
            };
            return Err(Error::refused(
                format!("only proven work lands, and run {id} {why}"),
                format!("`loope show {id}` says how to go on"),
            ));
        }
        let detached = || Error::usage("no branch is checked out", "name one with --into");
        let branch =
            into.map(Into::into).or(project.repo.git().current_branch()?).ok_or_else(detached)?;
        let session = &project.session(controls, state.settings().clone());
        let mut target =
            RealTarget { project, session, asked: &state, id, branch, commits: Vec::new() };
        target.tip()?;
        project.repo.git().identity()?;

        let _turn = target.wait_for_the_turn()?;
        let tip = target.tip()?.commit;
        let chain = project.chain_of(&state, Some(&tip))?;
        for link in chain.iter().filter(|link| !link.converged) {
            if project.landed_as(link, &tip)?.is_none() {
                let problem =
                    format!("run {id} builds on run {}, which did not converge", link.run);
                return Err(Error::refused(
                    problem,
                    format!(
                        "`loope review {}` proves both together",
                        chain.last().map_or("", |top| &top.commit.id)
                    ),
                ));
            }
        }
        project.left_behind(&chain, &tip)?.into_iter().for_each(|note| session.warn(note));
        let unproven = match landing::land(&mut target, &chain)? {
            Ending::Landed => None,
            Ending::Unproven(landing) => Some(*landing),
            Ending::Restless => {
                return Err(Error::refused(
                    format!("{} moved during every proof", target.branch),
                    "land again when it is quieter",
                ));
            }
        };
        Ok(Landing { run: self.record(id)?, commits: target.commits, unproven })
    }
}

struct RealTarget<'a> {
    project: &'a Project,
    session: &'a Session<'a>,
    /// The run that was asked to land, and its id.
    asked: &'a State,
    id: &'a str,
    branch: String,
    commits: Vec<String>,
}

impl RealTarget<'_> {
    fn wait_for_the_turn(&self) -> Result<Lock> {
        let dir = Dir::open(&self.project.repo.common_dir)?;
        loop {
            if let Some(turn) = Lock::try_take(&dir, TURN)? {
                return Ok(turn);
            }
            self.session.warn_once("waiting for another landing".into());
            if self.session.cancel.wait(Duration::from_millis(50)) {
                return Err(Error::refused("interrupted before anything landed", ""));
            }
        }
    }

    fn all_landings(&self, link: &Link) -> Result<Vec<Record>> {
        let is_its = |lands: &Lands| lands.commit == *link.commit.id && lands.branch == self.branch;
        let mut runs = self.project.runs()?.records;
        runs.retain(|run| run.lands.as_ref().is_some_and(is_its));
        Ok(runs)
    }
}

impl Target for RealTarget<'_> {
    type Error = Error;

    fn name(&self) -> &str {
        &self.branch
    }

    fn tip(&mut self) -> Result<Base> {
        let (git, name) = (self.project.repo.git(), format!("refs/heads/{}", self.branch));
        let commit = git.run(&["show-ref", "--verify", "--hash", &name]).optional()?;
        let missing = || {
            Error::usage(
                format!("there is no branch {}", self.branch),
                "name a local branch that has a commit",
            )
        };
        commit.map_or(Ok(None), |commit| git.base(&commit))?.ok_or_else(missing)
    }

    fn landed_as(&mut self, link: &Link, tip: &Base) -> Result<Option<CommitId>> {
        self.project.landed_as(link, &tip.commit)
    }

    fn landings(&mut self, link: &Link, tip: &Base) -> Result<Vec<Record>> {
        let mut below = Vec::new();
        for landing in self.all_landings(link)? {
            below.extend(
                self.project.repo.git().is_ancestor(&landing.base, &tip.commit)?.then_some(landing),
            );
        }
        Ok(below)
    }

    fn commit(&mut self, id: &str) -> Result<Commit> {
        let gone = || Error::refused(format!("the commit {id} is gone"), "");
        self.project.repo.git().read_commit(id)?.ok_or_else(gone)
    }

    fn merge(&mut self, tip: &Base, change: &Commit) -> Result<Merged> {
        let (tree, conflicts) =
            self.project.repo.git().replay(&tip.tree, &change.parent.commit, &change.id)?;
        Ok(Merged { tree, conflicts })
    }

    fn check_the_way(&mut self, tip: &Base, tree: &TreeId) -> Result<()> {
        let checkout = CheckedOut::find(&self.project.repo, &self.branch)?;
        checkout.map_or(Ok(()), |checkout| checkout.clear_way(tip, tree).map(drop))
    }

    fn prove(
        &mut self,
        (link, change): (&Link, &Commit),
        (tip, merged): (&Base, Merged),
        earlier: &[Record],
    ) -> Result<Record> {
        let mut lands = Lands::default();
        (lands.run, lands.commit, lands.branch) =
            (self.id.into(), link.commit.id.to_string(), self.branch.clone());
        let gained = format!("{}..{}", change.parent.commit, tip.commit);
        let merge = Merge {
            lands,
            own_message: link.commit.message.clone(),
            other_messages: self
                .project
                .mask(&self.project.repo.git().messages(&["--no-merges", &gained])?),
            proven: link.commit.tree.clone(),
            conflicts: merged.conflicts,
            ..Merge::default()
        };
        // A run that has been cleaned away is proven as the one that builds on it was.
        let own = self.project.run_of(link).map(|run| self.project.state(&run.id)).transpose()?;
        let spent = earlier.iter().map(|landing| landing.usage).sum();
        let merged = Base { tree: merged.tree, ..tip.clone() };
        let start = own.as_ref().unwrap_or(self.asked).landing(tip, merged, merge, spent);
        self.session.notice(format!(
            "{} differs from what run {} started from, so the merged tree is proven",
            self.branch, link.run
        ));
        self.project.begin(start, Vec::new(), self.session.controls)
    }

    fn resume(&mut self, landing: &str) -> Result<Record> {
        self.project.resume(landing, &Layer::default(), self.session.controls)
    }

    fn advance(&mut self, tip: &Base, tree: &TreeId, message: &str) -> Result<Option<CommitId>> {
        let git = self.project.repo.git();
        let commit = git.commit_as_user(tree, tip, message)?;
        let checkout = CheckedOut::find(&self.project.repo, &self.branch)?;
        if self.tip()? != *tip {
            return Ok(None);
        }
        let mut shown =
            checkout.map(|it| it.clear_way(tip, tree).map(|paths| (it, paths))).transpose()?;
        if let Some((checkout, paths)) = &mut shown {
            checkout.show(self.id, (&commit, tree), paths)?;
        }
        let (name, why) =
            (format!("refs/heads/{}", self.branch), format!("loope land {}", self.id));
        let Err(error) = git.run(&["update-ref", "-m", &why, &name, &commit, &tip.commit]).done()
        else {
            self.commits.push(commit.to_string());
            return Ok(Some(commit));
        };
        let now = self.tip()?;
        if let Some((checkout, paths)) = &mut shown {
            checkout.go_back(self.id, &now, paths)?;
        }
        if now == *tip { Err(error) } else { Ok(None) }
    }

    fn note(&mut self, link: &Link, landed: &Landed) -> Result<()> {
        let proofs = self.all_landings(link)?.into_iter().filter(|landing| landing.converged);
        for run in proofs
            .chain(self.project.run_of(link))
            .filter(|run| run.landed.as_ref() != Some(landed))
        {
            let mut claimed = self.project.claim(&run.id)?;
            match claimed.state.landed.as_ref() == Some(landed) {
                true => claimed.mend_views(self.session)?,
                false => drop(claimed.enter(self.session, Event::Landed(landed.clone()))?),
            }
        }
        Ok(())
    }
}
