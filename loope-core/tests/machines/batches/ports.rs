//! The batch machine's ports onto the project in memory.

use std::collections::BTreeMap;

use loope_core::Progress;
use loope_core::batch::machine::{
    BatchPort, BatchRecords, Branches, Drafted, PlanHistory, Register, Remote, Snapshot,
    StoredRuns, TaskRuns, UserFiles,
};
use loope_core::batch::{BatchRecord, Finished};
use loope_core::git::{Base, CommitId};
use loope_core::host::Now;
use loope_core::landing::{self, Commit, HandoverFailure, Landing};
use loope_core::record::{AddedSecret, Record, RunKind};
use loope_core::run::{Draft, FINISHED, Shared, Start, TASK};
use loope_core::settings::{Layer, Settings};

use super::landing::Landings;
use super::sim::{Done, Failed, Project};

impl BatchPort for Project {
    type Error = Failed;

    fn now(&self) -> Now {
        self.shared.borrow().shown_in(Now { cancelled: self.is_cancelled.get(), ..Now::default() })
    }

    fn tell(&self, progress: Progress) {
        self.told.borrow_mut().push(progress);
    }

    fn mask(&self, text: &str) -> String {
        text.into()
    }

    fn shared<T>(&self, work: impl FnOnce(&mut Shared) -> T) -> T {
        work(&mut self.shared.borrow_mut())
    }
}

impl Project {
    /// The user may change the checkout as soon as the tasks are queued.
    fn look_at_the_checkout(&self) -> Done<()> {
        let is_working = self.told.borrow().iter().any(|it| matches!(it, Progress::Queued(_)));
        assert!(!is_working, "the checkout is read after the batch has begun");
        self.act(|_| ())
    }
}

impl UserFiles for Project {
    fn is_git(&self) -> bool {
        true
    }

    fn tracked_files(&self) -> Done<Vec<String>> {
        self.look_at_the_checkout()?;
        Ok(if self.tracks_files {
            self.files.borrow().keys().cloned().collect()
        } else {
            Vec::new()
        })
    }

    fn has_file(&self, path: &str) -> bool {
        self.files.borrow().contains_key(path)
    }

    fn draft(&self, _: RunKind, requirement: &str, settings: Settings) -> Done<Drafted> {
        self.look_at_the_checkout()?;
        let draft = Draft { requirement: requirement.trim().into(), settings, ..Draft::default() };
        Ok(Drafted { draft, notes: Vec::new() })
    }

    /// The agent `nobody` is not installed, and a result cannot take a branch that exists.
    fn preflight(&self, _: RunKind, draft: &Draft) -> Done<()> {
        self.look_at_the_checkout()?;
        let is_taken = draft.settings.branch.as_ref().is_some_and(|it| self.tip_of(it).is_some());
        let is_missing = draft.settings.implementer().name() == "nobody";
        if is_taken || is_missing { Err(Failed::Preflight) } else { Ok(()) }
    }

    fn snapshot(&self) -> Done<Snapshot> {
        self.look_at_the_checkout()?;
        let uncommitted = self.has_uncommitted_work.get();
        let base = Base { uncommitted, ..self.tip_of("main").unwrap() };
        Ok(Snapshot { base, surprises: Vec::new() })
    }

    fn check_identity(&self) -> Done<()> {
        self.look_at_the_checkout()
    }

    fn blame(&self, place: &str, error: Failed) -> Failed {
        Failed::InTask(place.into(), Box::new(error))
    }
}

fn history_line(commit: &Commit) -> String {
    let trailer =
        commit.message.lines().find_map(|line| line.strip_prefix(TASK)?.strip_prefix(": "));
    format!("{} {}\n", commit.id, trailer.unwrap_or_default())
}

impl Branches for Project {
    fn resolve(&self, revision: &str) -> Done<Option<Base>> {
        let is_a_commit = self.act(|stored| stored.commits.contains_key(revision))?;
        if is_a_commit {
            return Ok(Some(self.base_at(&CommitId::new(revision))));
        }
        Ok(self.tip_of(if revision == "HEAD" { "main" } else { revision }))
    }

    fn tip(&self, branch: &str) -> Done<Option<Base>> {
        self.act(|_| ()).map(|()| self.tip_of(branch))
    }

    fn fetched_tips(&self, branch: &str) -> Done<Vec<CommitId>> {
        self.act(|stored| stored.remote.get(branch).into_iter().cloned().collect())
    }

    fn history(&self, tip: &CommitId, without: Option<&CommitId>) -> Done<PlanHistory> {
        self.act(|_| ())?;
        let hidden = without.map(|commit| self.log(commit)).unwrap_or_default();
        let mut commits = self.log(tip);
        commits.retain(|commit| !hidden.contains(commit));
        Ok(PlanHistory::read(&commits.iter().map(history_line).collect::<String>()))
    }

    fn is_ancestor(&self, ancestor: &CommitId, of: &CommitId) -> Done<bool> {
        self.act(|_| ()).map(|()| self.log(of).iter().any(|commit| commit.id == *ancestor))
    }

    fn is_checked_out(&self, branch: &str) -> Done<bool> {
        self.act(|_| branch == "main")
    }

    fn allows_branch_name(&self, name: &str) -> Done<bool> {
        self.act(|_| !name.contains(".."))
    }

    fn branches_under(&self, first: &str) -> Done<Vec<String>> {
        let is_under = |branch: &&String| branch.split('/').next() == Some(first);
        self.act(|stored| stored.branches.keys().filter(is_under).cloned().collect())
    }

    fn finished_tips(&self) -> Done<Vec<(String, Finished)>> {
        let stored = self.stored.borrow();
        let finished = |(branch, tip): (&String, &CommitId)| {
            let mut lines = stored.commits.get(&**tip)?.message.lines();
            let mark = lines.find_map(|line| line.strip_prefix(FINISHED)?.strip_prefix(": "))?;
            Some((mark.into(), Finished::new(branch, tip)))
        };
        Ok(stored.branches.iter().filter_map(finished).collect())
    }

    fn move_branch(&self, branch: &str, from: Option<&CommitId>, to: &CommitId) -> Done<()> {
        let was = self.act(|stored| stored.branches.insert(branch.into(), to.clone()))?;
        assert_eq!(was.as_ref(), from);
        Ok(())
    }
}

impl Remote for Project {
    fn reach(&self, remote: &str) -> Done<()> {
        if self.act(|_| remote == "origin")? { Ok(()) } else { Err(Failed::Fault) }
    }

    fn tip_on(&self, _: &str, branch: &str) -> Done<Option<CommitId>> {
        self.act(|stored| stored.remote.get(branch).cloned())
    }

    fn branches_on(&self, _: &str, start: &str) -> Done<BTreeMap<String, CommitId>> {
        let mut branches = self.act(|stored| stored.remote.clone())?;
        branches.retain(|name, _| name.starts_with(start));
        Ok(branches)
    }

    fn rests_on_uncommitted_work(&self, commit: &CommitId) -> Done<bool> {
        self.act(|_| ()).map(|()| self.log(commit).iter().any(|it| it.parent.uncommitted))
    }

    fn secrets_to_publish(&self, _: &str, _: &CommitId) -> Done<Vec<AddedSecret>> {
        self.act(|_| Vec::new())
    }

    fn push(&self, _: &str, branch: &str, from: Option<&CommitId>, to: &CommitId) -> Done<bool> {
        if self.hub.borrow().refuses.iter().any(|refused| refused == branch) {
            return Err(Failed::Fault);
        }
        self.act(|stored| {
            let may_move = [from, Some(to)].contains(&stored.remote.get(branch));
            if may_move {
                stored.remote.insert(branch.into(), to.clone());
            }
            may_move
        })
    }
}

impl BatchRecords for Project {
    fn runs(&self) -> Done<StoredRuns> {
        self.act(|_| ()).map(|()| StoredRuns { records: self.records(), unreadable: Vec::new() })
    }

    fn settings_of(&self, run: &str) -> Option<Settings> {
        Some(self.run(run).borrow().state.settings().clone())
    }

    fn accepted_in(&self, run: &str) -> Vec<loope_core::run::Accepted> {
        self.run(run).borrow().state.accepted()
    }

    fn told_to(&self, run: &str) -> Vec<String> {
        self.run(run).borrow().state.all_it_was_told()
    }

    fn register(&self) -> Done<Register> {
        self.act(|stored| stored.register.clone())
    }

    fn try_lock(&self, name: &str) -> Done<bool> {
        self.act(|_| self.busy.borrow().as_deref() != Some(name))
    }

    fn claim(&self, name: &str, enter: impl FnOnce(&mut Register) -> bool) -> Done<bool> {
        if let Some(other_process) = self.before_the_claim.take() {
            other_process(self);
            self.told.take();
        }
        self.act(|stored| {
            let is_entered = enter(&mut stored.register);
            if is_entered {
                stored.locks.insert(name.into());
            }
            is_entered
        })
    }

    fn begin_news(&self, name: &str) -> Done<()> {
        self.act(|stored| stored.news.insert(name.into())).map(drop)
    }

    fn end_news(&self, _: &BatchRecord) {}

    fn write_report(&self, name: &str, markdown: &str) -> Done<String> {
        self.act(|stored| stored.reports.insert(name.into(), markdown.into()))?;
        Ok(name.into())
    }
}

impl TaskRuns for Project {
    fn start(&self, _: &str, start: Start, _: Vec<String>) -> Done<Record> {
        self.begin(start)
    }

    fn resume(&self, _: &str, run: &str, limits: &Layer) -> Done<Record> {
        self.take_up(run, limits)
    }

    fn cut_off_by(&self, error: &Failed) -> Option<Record> {
        let Failed::Halted(run) = error else { return None };
        Some(self.record(run))
    }

    fn deleted_the_records(&self, _: &Failed) -> bool {
        false
    }

    fn land(&self, _: &str, run: &str, branch: &str) -> Done<Landing> {
        // Landings take turns.
        self.is_landing.set(true);
        let landing = landing::land(&Landings(self), run, Some(branch));
        self.is_landing.set(false);
        landing.map_err(|failure| match failure {
            HandoverFailure::Early(cause) | HandoverFailure::AfterLanding { cause, .. } => cause,
            _ => unreachable!("a landing pushes nothing"),
        })
    }
}
