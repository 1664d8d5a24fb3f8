//! The landing machine's ports onto the project in memory. `x` and `y` pass alone, and fail together
//! until the implementer adds `mended`.

use loope_core::Progress;
use loope_core::git::{Base, CommitId, Refs, TreeId};
use loope_core::landing::{
    BranchSettings, Commit, HandoverPort, History, LANDED, Merged, MovedFolders, NewCommit, Runs,
    Target,
};
use loope_core::record::{PullRequest, Record};
use loope_core::run::{Event, Feedback, Foundation, RunError, Start, State};
use loope_core::settings::{Layer, Settings};

use super::sim::{Done, Failed, Project, tree, words};

pub(super) struct Landings<'a>(pub &'a Project);

impl HandoverPort for Landings<'_> {
    type Error = Failed;
}

impl History for Landings<'_> {
    fn adopt(&self, _: &Start) -> Done<()> {
        Ok(())
    }

    fn current_branch(&self) -> Done<Option<String>> {
        Ok(Some("main".into()))
    }

    fn tip(&self, branch: &str) -> Done<Option<Base>> {
        self.0.act(|_| ()).map(|()| self.0.tip_of(branch))
    }

    fn resolve(&self, commit: &str) -> Done<Option<Base>> {
        self.0.act(|_| ()).map(|()| Some(self.0.base_at(&CommitId::new(commit))))
    }

    fn commit(&self, id: &str) -> Done<Option<Commit>> {
        let commit = self.0.act(|stored| stored.commits.get(id).cloned())?;
        Ok(commit.filter(|commit| !commit.parent.commit.is_empty()))
    }

    fn is_ancestor(&self, commit: &str, of: &str) -> Done<bool> {
        self.0.act(|_| ())?;
        Ok(self.0.log(&CommitId::new(of)).iter().any(|below| *below.id == *commit))
    }

    fn line(&self, top: &str, bounds: &[&str]) -> Done<Vec<Commit>> {
        self.0.act(|_| ())?;
        let below: Vec<_> = bounds.iter().flat_map(|it| self.0.log(&CommitId::new(*it))).collect();
        let mut line = self.0.log(&CommitId::new(top));
        line.retain(|commit| !below.contains(commit) && !commit.parent.commit.is_empty());
        line.reverse();
        Ok(line)
    }

    fn refs(&self) -> Done<Refs> {
        self.0.act(|_| Refs::default())
    }

    fn find_by_subject(&self, _: &str, _: &str, _: &str) -> Done<Vec<Commit>> {
        self.0.act(|_| Vec::new())
    }

    fn has_merged(&self, tip: &str, commit: &str) -> Done<bool> {
        self.is_ancestor(commit, tip)
    }

    fn merge_base(&self, _: &str, _: &str) -> Done<Option<Base>> {
        self.0.act(|_| None)
    }

    fn find_by_trailer(&self, result: &str, _: &str, tip: &str) -> Done<Option<CommitId>> {
        self.0.act(|_| ())?;
        let trailer = format!("{LANDED}: {result}\n");
        let commits = self.0.log(&CommitId::new(tip));
        Ok(commits.into_iter().find(|it| it.message.ends_with(&trailer)).map(|it| it.id))
    }

    fn find_revert(&self, _: &str, _: &str) -> Done<Option<CommitId>> {
        self.0.act(|_| None)
    }

    fn messages(&self, _: &str, _: &str) -> Done<String> {
        self.0.act(|_| String::new())
    }

    fn merge(
        &self,
        onto: &TreeId,
        before: &TreeId,
        after: &TreeId,
        _: MovedFolders,
    ) -> Done<Merged> {
        let removed = &words(before) - &words(after);
        let mut all = &(&words(onto) | &(&words(after) - &words(before))) - &removed;
        if all.contains("x") && all.contains("y") && !all.contains("mended") {
            all.insert("red");
        }
        self.0.act(|_| Merged { tree: tree(all), ..Merged::default() })
    }
}

pub(super) struct Claim(State);

impl AsRef<State> for Claim {
    fn as_ref(&self) -> &State {
        &self.0
    }
}

impl Runs for Landings<'_> {
    type Claim = Claim;

    fn state(&self, id: &str) -> Done<State> {
        self.0.act(|_| ()).map(|()| self.0.run(id).borrow().state.clone())
    }

    fn record(&self, id: &str) -> Done<Record> {
        let found = self.0.records().into_iter().find(|run| run.id == id);
        found.ok_or(RunError::NoSuchRun { id: id.into() }.into())
    }

    fn runs_after(&self, id: Option<&str>) -> Done<Vec<Record>> {
        self.0.act(|_| ())?;
        Ok(self.0.records().into_iter().take_while(|run| Some(&*run.id) != id).collect())
    }

    fn all_runs(&self) -> Done<Vec<Record>> {
        self.runs_after(None)
    }

    fn claim(&self, id: &str) -> Done<Claim> {
        self.state(id).map(Claim)
    }

    fn enter(&self, run: &mut Claim, event: Event) -> Done<()> {
        self.0.act(|_| ()).map(|()| self.0.enter(&run.0.start.id, event))
    }

    fn mend_views(&self, _: &Claim) -> Done<()> {
        self.0.act(|_| ())
    }

    fn resume(&self, id: &str) -> Done<Record> {
        self.0.take_up(id, &Layer::default())
    }

    fn follow_up(&self, _: &State, _: &str, _: Foundation, _: Feedback) -> Done<Record> {
        unreachable!("a landing starts no follow-up")
    }

    fn prove(&self, start: Start, _: Vec<String>) -> Done<Record> {
        self.0.begin(start)
    }

    fn asks_for_the_sandbox(&self) -> bool {
        false
    }

    fn tell(&self, _: Progress) {}

    fn mask(&self, text: &str) -> String {
        text.into()
    }
}

impl Target for Landings<'_> {
    type Lock = ();

    fn check_identity(&self) -> Done<()> {
        self.0.act(|_| ())
    }

    fn wait_for_other_landings(&self) -> Done<()> {
        self.0.act(|_| ())
    }

    fn current_settings(&self) -> Option<Settings> {
        None
    }

    fn settings_in(&self, _: &Base, _: &str) -> Done<Option<BranchSettings>> {
        self.0.act(|_| None)
    }

    fn check_the_way(&self, _: &str, _: &Base, _: &TreeId) -> Done<()> {
        self.0.act(|_| ())
    }

    fn pushed_tip(&self, _: &PullRequest) -> Option<CommitId> {
        None
    }

    fn overlay(&self, _: &TreeId, _: &TreeId, _: &[String]) -> Done<TreeId> {
        unreachable!("nothing conflicts here")
    }

    fn commit_as_user(&self, new: NewCommit) -> Done<CommitId> {
        self.0.act(|_| ())?;
        Ok(self.0.commit(self.0.base_at(new.parents[0]), new.tree.clone(), new.message))
    }

    fn move_branch(&self, branch: &str, from: &Base, to: &Base, _: &str) -> Done<bool> {
        let was = self.0.act(|stored| stored.branches.insert(branch.into(), to.commit.clone()))?;
        assert_eq!(was.as_ref(), Some(&from.commit));
        Ok(true)
    }
}
