//! Landing a result on a real branch.

use std::time::{Duration, Instant};

use loope_core::git::{Base, CommitId, TreeId};
use loope_core::landing::{self, Commit, Ending, Link, Merged, Target};
use loope_core::record::{Landed, Lands, Record, RunKind};
use loope_core::run::{Confinement, Event, Later, Merge, Start, State, reloaded};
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
    /// The branch that [`land`](Self::land) would put a run on, if it is given none.
    pub fn destination(&self, id: &str) -> Result<Option<String>> {
        let start = self.state(id)?.start;
        match start.kind.destination() {
            Some(branch) => Ok(Some(branch.into())),
            None => self.repo.git().current_branch(),
        }
    }

    /// Puts a converged run's change, and those that it builds on, on the branch `into`, or on the
    /// current one; a plan's task, or what a review mended, goes on its own. Where the branch has
    /// moved, each is proven again on the merged tree.
    pub fn land(&self, id: &str, into: Option<&str>, controls: &Controls) -> Result<Landing> {
        self.repo.refuse_inside_a_step()?;
        self.repo.needs_git("`land`")?;
        let state = self.state(id)?;
        if let Some(Merge { lands, .. }) = state.start.kind.merge() {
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
        let into = into.or(state.start.kind.destination());
        let branch = match into {
            Some(branch) => branch.into(),
            None => project.repo.git().current_branch()?.ok_or_else(detached)?,
        };
        let session = &project.session(controls, state.settings().clone());
        let mut target =
            RealTarget { project, session, asked: &state, id, branch, commits: Vec::new() };
        let tip = target.tip()?.commit;
        project.repo.git().identity()?;
        let chain = project.chain_of(&state, Some(&tip))?;
        let is_a_task =
            record.plan.is_some() && state.start.kind.destination() == Some(&target.branch);
        if !is_a_task && let Some(note) = project.left_behind(&chain, &tip)? {
            if record.kind == RunKind::Review && !record.is_whole_plan() {
                let problem = format!("{} lacks the work that run {id} mends", target.branch);
                return Err(Error::refused(problem, "name a branch that has it, with --into"));
            }
            session.warn(note);
        }

        let _turn = target.wait_for_the_turn()?;
        let tip = target.keep_commits(&chain)?.unwrap_or(tip);
        for link in chain.iter().filter(|link| !link.converged) {
            if project.landed_as(link, &tip)?.is_none() {
                return Err(Error::not_now(landing::refusal(id, link, &chain, &target.branch)));
            }
        }
        let unproven = match landing::land(&mut target, &chain)? {
            Ending::Landed => None,
            Ending::Unproven(landing) => Some(*landing),
            Ending::Emptied(landing) => {
                return Err(Error::refused(
                    format!(
                        "nothing of run {id} is left once its conflicts with {} are resolved",
                        target.branch
                    ),
                    format!("`loope show {landing}` has that resolution; to land again tries anew"),
                ));
            }
            Ending::Restless => {
                return Err(Error::refused(
                    format!("{} moved during every proof", target.branch),
                    "land again when it is quieter",
                ));
            }
        };
        if let Some(top) = chain.last().filter(|_| unproven.is_none() && record.is_whole_plan()) {
            let mut landed = Landed::default();
            landed.commit =
                project.landed_as(top, &target.tip()?.commit)?.unwrap_or(tip).to_string();
            landed.branch.clone_from(&target.branch);
            target.note_in(id, &landed)?;
        }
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
        let (dir, began) = (Dir::open(&self.project.repo.common_dir)?, Instant::now());
        let mut has_said = false;
        loop {
            if let Some(turn) = Lock::try_take(&dir, TURN)? {
                return Ok(turn);
            }
            let is_slow = began.elapsed() > Duration::from_secs(3);
            if is_slow && !std::mem::replace(&mut has_said, true) {
                self.session.notice("waiting for another landing");
            }
            if self.session.cancel.wait(Duration::from_millis(if is_slow { 50 } else { 5 })) {
                return Err(Error::refused("interrupted before anything landed", ""));
            }
        }
    }

    /// Moves the branch straight to a plan's last proven commit, if it is somewhere on that plan's way.
    fn keep_commits(&mut self, chain: &[Link]) -> Result<Option<CommitId>> {
        let last = chain.iter().rposition(|link| link.is_on_a_plan && link.converged);
        let Some((last, base)) = last.zip(self.asked.start.kind.plan_base()) else {
            return Ok(None);
        };
        let (git, tip, Commit { id, tree, .. }) =
            (self.project.repo.git(), self.tip()?, &chain[last].commit);
        let is_on_the_way =
            git.is_ancestor(base, &tip.commit)? && git.is_ancestor(&tip.commit, id)?;
        if !is_on_the_way || tip.commit == *id || !self.move_to(&tip, id, tree)? {
            return Ok(None);
        }
        self.commits.extend(chain[..=last].iter().map(|link| link.commit.id.to_string()));
        Ok(Some(id.clone()))
    }

    /// False if the branch is no longer at `tip`.
    fn move_to(&mut self, tip: &Base, commit: &CommitId, tree: &TreeId) -> Result<bool> {
        let git = self.project.repo.git();
        let checkout = CheckedOut::find(&self.project.repo, &self.branch)?;
        if checkout.is_some() && self.tip()? != *tip {
            return Ok(false);
        }
        let mut shown =
            checkout.map(|it| it.clear_way(tip, tree).map(|paths| (it, paths))).transpose()?;
        if let Some((checkout, paths)) = &mut shown {
            checkout.show(self.id, (commit, tree), paths)?;
        }
        let (name, why) =
            (format!("refs/heads/{}", self.branch), format!("loope land {}", self.id));
        let Err(error) = git.run(&["update-ref", "-m", &why, &name, commit, &tip.commit]).done()
        else {
            return Ok(true);
        };
        let now = self.tip()?;
        if let Some((checkout, paths)) = &mut shown {
            checkout.go_back(self.id, &now, paths)?;
        }
        if now == *tip { Err(error) } else { Ok(false) }
    }

    fn note_in(&self, id: &str, landed: &Landed) -> Result<()> {
        let mut claimed = self.project.claim(id)?;
        match claimed.state.landed.as_ref() == Some(landed) {
            true => claimed.mend_views(self.session),
            false => claimed.enter(self.session, Event::Landed(landed.clone())).map(drop),
        }
    }

    fn all_landings(&self, link: &Link) -> Result<Vec<Record>> {
        let is_its = |lands: &Lands| lands.commit == *link.commit.id && lands.branch == self.branch;
        // They are newer than their run.
        let newer =
            self.project.repo.store.run_ids()?.iter().take_while(|id| **id != link.run).count();
        let mut runs = self.project.latest_runs(newer)?.records;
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
        let missing = || {
            Error::usage(
                format!("there is no branch {}", self.branch),
                "name a local branch that has a commit",
            )
        };
        self.project.repo.git().tip(&self.branch)?.ok_or_else(missing)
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
        self.project.repo.git().replay(&tip.tree, (&change.parent.commit, &change.id), true)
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
            reasons: self.project.mask(&merged.reasons),
        };
        // A run that has been cleaned away is proven as the one that builds on it was.
        let own = self.project.run_of(link).map(|run| self.project.state(&run.id)).transpose()?;
        let spent = earlier.iter().map(|landing| landing.usage).sum();
        let merged = Base { tree: merged.tree, ..tip.clone() };
        let own = own.as_ref().unwrap_or(self.asked);
        let is_a_task = self.asked.start.kind.plan().is_some();
        let later = if is_a_task { Later::LandingInAPlan } else { Later::Landing };
        let asked_for = self.project.config.asks_for_the_sandbox();
        let confinement = Confinement::of(later, own.settings(), asked_for);
        let start = Start::landing(own, tip, merged, merge, spent, confinement);
        if confinement == Confinement::Added {
            self.session.notice(
                "your settings ask for the sandbox, so the landing is confined; LOOPE_SANDBOX=false lands without",
            );
        }
        self.session.notice(format!(
            "{} differs from what run {} started from, so the merged tree is proven",
            self.branch, link.run
        ));
        let configured = self.project.settings(&Layer::default()).ok().filter(|_| !is_a_task);
        let other = configured.and_then(|configured| reloaded(&start.settings, &configured));
        let note = other.map(|_| format!("the checks or setup in your settings differ from those of run {}, which its landing keeps", link.run));
        self.project.begin(start, Vec::from_iter(note), self.session.controls)
    }

    fn resume(&mut self, landing: &str) -> Result<Record> {
        self.project.resume(landing, &Layer::default(), self.session.controls)
    }

    fn advance(&mut self, tip: &Base, tree: &TreeId, message: &str) -> Result<Option<CommitId>> {
        let git = self.project.repo.git();
        let commit = git.commit_as_user(tree, tip, message)?;
        let moved = self.move_to(tip, &commit, tree)?.then_some(commit);
        self.commits.extend(moved.iter().map(ToString::to_string));
        Ok(moved)
    }

    fn note(&mut self, link: &Link, landed: &Landed) -> Result<()> {
        let proofs = self.all_landings(link)?.into_iter().filter(|landing| landing.converged);
        let mut runs = proofs.chain(self.project.run_of(link));
        runs.try_for_each(|run| match run.landed.as_ref() == Some(landed) {
            true => Ok(()),
            false => self.note_in(&run.id, landed),
        })
    }
}
