//! The simulated repository, as the ports of a handover.

use loope_core::Progress;
use loope_core::git::{Base, Branch, CommitId, Refs, TreeId};
use loope_core::landing::{
    AppliedPaths, BranchSettings, CheckoutFiles, Commit, HandoverError, HandoverPort, History,
    LANDED, Merged, MovedFolders, NewCommit, Runs, Target,
};
use loope_core::record::{PullRequest, Record};
use loope_core::run::{self, Event, Feedback, Foundation, Start, State};
use loope_core::settings::Settings;

use super::repository::*;
use crate::runs::sim::{block, draft, edit, pass, say};

impl HandoverPort for Repository {
    type Error = Error;
}

impl History for Repository {
    fn adopt(&self, _: &Start) -> Done<()> {
        self.act(|| ())
    }

    fn current_branch(&self) -> Done<Option<String>> {
        self.act(|| if self.is_detached { None } else { Some(MAIN.into()) })
    }

    fn tip(&self, branch: &str) -> Done<Option<Base>> {
        self.act(|| self.branches.borrow().get(branch).cloned())
    }

    fn resolve(&self, revision: &str) -> Done<Option<Base>> {
        self.act(|| if revision == "HEAD" { Some(self.top(MAIN)) } else { self.find(revision) })
    }

    fn commit(&self, id: &str) -> Done<Option<Commit>> {
        self.act(|| self.commits.borrow().get(id).cloned())
    }

    fn is_ancestor(&self, commit: &str, of: &str) -> Done<bool> {
        self.act(|| self.has(of, commit))
    }

    fn line(&self, top: &str, bounds: &[&str]) -> Done<Vec<Commit>> {
        let is_above = |commit: &Commit| !bounds.iter().any(|bound| self.has(bound, &commit.id));
        self.act(|| self.log(top).into_iter().filter(is_above).collect())
    }

    fn refs(&self) -> Done<Refs> {
        let local = self.branches.borrow().clone().into_iter();
        let local = local.map(|(name, tip)| (Branch::new(name), tip.commit)).collect();
        self.act(|| Refs { local, ..Refs::default() })
    }

    fn find_by_subject(&self, subject: &str, since: &str, tip: &str) -> Done<Vec<Commit>> {
        let fits = |it: &Commit| it.message.contains(subject) && !self.has(since, &it.id);
        self.act(|| self.log(tip).into_iter().rev().filter(fits).collect())
    }

    fn has_merged(&self, tip: &str, commit: &str) -> Done<bool> {
        let [tip, commit] = [tip, commit].map(|id| self.find(id).unwrap().tree);
        self.act(|| words(&tip).is_superset(&words(&commit)))
    }

    fn merge_base(&self, one: &str, other: &str) -> Done<Option<Base>> {
        let shared = self.log(one).into_iter().rfind(|commit| self.has(other, &commit.id));
        self.act(|| Some(shared.map_or(root(), |commit| commit.as_base())))
    }

    fn find_by_trailer(&self, result: &str, _: &str, tip: &str) -> Done<Option<CommitId>> {
        self.act(|| self.newest_saying(&format!("{LANDED}: {result}\n"), tip))
    }

    fn find_revert(&self, commit: &str, tip: &str) -> Done<Option<CommitId>> {
        self.act(|| self.newest_saying(&format!("This reverts commit {commit}."), tip))
    }

    fn messages(&self, from: &str, to: &str) -> Done<String> {
        self.act(|| {
            let gained = self.log(to).into_iter().filter(|commit| !self.has(from, &commit.id));
            gained.map(|commit| commit.message).collect()
        })
    }

    fn merge(
        &self,
        onto: &TreeId,
        before: &TreeId,
        after: &TreeId,
        _: MovedFolders,
    ) -> Done<Merged> {
        let added = &words(after) - &words(before);
        let removed = &words(before) - &words(after);
        let mut all = &(&words(onto) | &added) - &removed;
        let meet = |one, other| all.contains(one) && all.contains(other) && !all.contains("mended");
        let fails = meet("a", "x");
        let mut conflicts = Vec::new();
        if meet("b", "y") {
            all.insert("<<<");
            conflicts.push("file".into());
        }
        if fails {
            all.insert("red");
        }
        self.act(|| Merged { tree: tree(all), conflicts, ..Merged::default() })
    }
}

pub(super) struct Claim(State);

impl AsRef<State> for Claim {
    fn as_ref(&self) -> &State {
        &self.0
    }
}

impl Runs for Repository {
    type Claim = Claim;

    fn state(&self, id: &str) -> Done<State> {
        self.act(|| self.state_of(id))
    }

    fn record(&self, id: &str) -> Done<Record> {
        if !self.runs.borrow().contains_key(id) {
            return Err(Error::Injected);
        }
        self.act(|| self.record_of(id))
    }

    fn runs_after(&self, id: Option<&str>) -> Done<Vec<Record>> {
        self.act(|| {
            let runs = self.runs.borrow();
            let newer = runs.keys().rev().take_while(|other| Some(other.as_str()) != id);
            newer.map(|id| self.record_of(id)).collect()
        })
    }

    fn all_runs(&self) -> Done<Vec<Record>> {
        self.runs_after(None)
    }

    fn claim(&self, id: &str) -> Done<Claim> {
        self.state(id).map(Claim)
    }

    fn enter(&self, run: &mut Claim, event: Event) -> Done<()> {
        self.act(|| {
            let mut runs = self.runs.borrow_mut();
            let sim = runs.get_mut(&run.0.start.id).unwrap();
            run::record(&mut sim.state, &mut sim.journal, event).unwrap();
            run.0 = sim.state.clone();
        })
    }

    fn mend_views(&self, _: &Claim) -> Done<()> {
        self.act(|| ())
    }

    fn resume(&self, id: &str) -> Done<Record> {
        self.act(|| {
            if let Some(sim) = self.runs.borrow_mut().get_mut(id)
                && let Some(event) = run::resumption(&sim.state, sim.state.settings().clone())
            {
                run::record(&mut sim.state, &mut sim.journal, event).unwrap();
            }
            self.drive(id)
        })?
    }

    fn follow_up(
        &self,
        earlier: &State,
        _: &str,
        on: Foundation,
        feedback: Feedback,
    ) -> Done<Record> {
        self.act(|| {
            let start = Start::follow_up(draft(), earlier, on, Some(feedback));
            let start = start.unwrap();
            let word = format!("answer{}", self.started.get());
            let turn = edit(&with_word(&start.parent().tree, &word));
            self.start(start, turn, vec![pass()])
        })?
    }

    fn prove(&self, start: Start, notes: Vec<String>) -> Done<Record> {
        self.act(|| {
            self.warnings.borrow_mut().extend(notes);
            let merged = start.parent().tree.clone();
            let sound = words(&merged).into_iter().filter(|word| !["red", "<<<"].contains(word));
            let turn = match self.resolver.take() {
                Resolver::Mends => edit(&tree(sound.chain(["mended"]))),
                Resolver::ChangesNothing => say("No."),
                Resolver::DropsTheChange => edit(&start.base.tree),
            };
            let review = if words(&merged).contains("ugly") { block("It is ugly") } else { pass() };
            self.start(start, turn, vec![review])
        })?
    }

    fn asks_for_the_sandbox(&self) -> bool {
        self.current_settings().is_some_and(|settings| settings.sandbox)
    }

    fn tell(&self, progress: Progress) {
        if let Progress::Warning(text) = progress {
            self.warnings.borrow_mut().push(text);
        }
    }

    fn mask(&self, text: &str) -> String {
        text.replace("hunter2", "[masked]")
    }
}

impl Target for Repository {
    type Lock = ();

    fn check_identity(&self) -> Done<()> {
        self.act(|| ())
    }

    fn wait_for_other_landings(&self) -> Done<()> {
        self.act(|| ())
    }

    fn current_settings(&self) -> Option<Settings> {
        self.settings_read.set(self.settings_read.get() + 1);
        Some(self.settings.clone())
    }

    /// A tree with the word `strict` has a `loope.toml`, which asks for one more check.
    fn settings_in(&self, commit: &Base, _: &str) -> Done<Option<BranchSettings>> {
        let mut branch = BranchSettings::default();
        branch.settings.checks = vec![STRICT.into()];
        self.act(|| words(&commit.tree).contains(STRICT).then_some(branch))
    }

    fn check_the_way(&self, _: &str, _: &Base, tree: &TreeId) -> Done<()> {
        match self.act(|| self.edited.get())? {
            Some(word) if words(tree).contains(word) => {
                Err(HandoverError::EditsInTheWay { paths: vec![word.into()] }.into())
            }
            _ => Ok(()),
        }
    }

    fn pushed_tip(&self, request: &PullRequest) -> Option<CommitId> {
        self.remote.borrow().branches.get(&request.branch).map(CommitId::new)
    }

    fn overlay(&self, onto: &TreeId, from: &TreeId, _: &[String]) -> Done<TreeId> {
        let resolution = words(from).into_iter().filter(|word| *word == "mended");
        self.act(|| tree(words(onto).into_iter().filter(|word| *word != "<<<").chain(resolution)))
    }

    fn commit_as_user(&self, new: NewCommit) -> Done<CommitId> {
        let parent = self.find(new.parents[0]).unwrap();
        let commit = self.act(|| self.store(&parent, new.tree.clone(), new.message).commit)?;
        self.authors.borrow_mut().extend(new.author_of.map(|of| (commit.clone(), of.clone())));
        Ok(commit)
    }

    fn move_branch(&self, branch: &str, from: &Base, to: &Base, _: &str) -> Done<bool> {
        self.check_the_way(branch, from, &to.tree)?;
        self.act(|| {
            if self.top(branch) != *from {
                return false;
            }
            assert!(self.has(&to.commit, &from.commit), "a branch only moves forward");
            self.branches.borrow_mut().insert(branch.into(), to.clone());
            true
        })
    }
}

pub(super) struct Snapshot(TreeId);

impl AsRef<TreeId> for Snapshot {
    fn as_ref(&self) -> &TreeId {
        &self.0
    }
}

impl CheckoutFiles for Repository {
    type Snapshot = Snapshot;

    fn snapshot(&self) -> Done<Snapshot> {
        self.act(|| Snapshot(self.files.borrow().clone()))
    }

    fn back_up(&self, _: &TreeId, _: &Start) -> Done<()> {
        self.act(|| ())
    }

    fn write(&self, snapshot: Snapshot, tree: &TreeId, _: &str) -> Done<AppliedPaths> {
        let files = (&words(tree) ^ &words(&snapshot.0)).into_iter().map(String::from).collect();
        self.act(|| self.files.replace(tree.clone()))?;
        Ok(AppliedPaths { files, ..AppliedPaths::default() })
    }

    fn mark_applied(&self, run: &Claim) -> Done<()> {
        self.act(|| self.applied.borrow_mut().push(run.0.start.id.clone()))
    }
}
