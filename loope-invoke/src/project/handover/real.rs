//! The commits and the runs, as every kind of handover sees them.

use loope_core::Progress;
use loope_core::git::{Base, CommitId, Refs, TreeId};
use loope_core::landing::{
    self, Commit, HandoverPort, History, LANDED, Merged, MovedFolders, Runs,
};
use loope_core::loops::LoopState;
use loope_core::record::{Purpose, Record};
use loope_core::run::{Draft, Event, Feedback, Foundation, Start, State};
use loope_core::settings::{Layer, Settings};
use loope_core::text::head;

use super::gh::Gh;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::project::Project;
use crate::project::runs::Claimed;
use crate::session::{Controls, Session};

/// Of commits with one subject, such as "Fix a typo", only so many are compared with another.
const MOST_NAMESAKES: usize = 16;

pub(in crate::project) struct Handover<'a> {
    pub(super) project: &'a Project,
    pub(super) session: Session<'a>,
    pub(super) git: Git,
    /// Only a pull request looks for it.
    pub(super) gh: Option<Gh<'a>>,
}

impl<'a> Handover<'a> {
    pub(super) fn new(project: &'a Project, controls: &'a Controls) -> Self {
        // No step runs in this session. Each run that a handover starts has its own.
        let session = project.session(controls, Settings::default());
        Self { project, session, git: project.repo.git(), gh: None }
    }
}

impl Project {
    pub(in crate::project) fn change_of_a_loop(
        &self,
        name: &str,
        state: &LoopState,
    ) -> Result<(Base, Base)> {
        landing::change_of_a_loop(&Handover::new(self, &Controls::default()), name, state)
    }

    pub(in crate::project) fn prove_a_loop(
        &self,
        name: &str,
        state: &LoopState,
        draft: Draft,
        purpose: Purpose,
        controls: &Controls,
    ) -> Result<Record> {
        landing::prove_a_loop(&Handover::with_gh(self, controls), name, state, draft, purpose)
    }

    /// Where the change of `run` starts and ends, if people have edited its branch.
    pub(in crate::project) fn edited_change(&self, run: &State) -> Result<Option<(Base, Base)>> {
        landing::edited_change(&Handover::new(self, &Controls::default()), run)
    }
}

impl HandoverPort for Handover<'_> {
    type Error = Error;
}

impl History for Handover<'_> {
    fn adopt(&self, run: &Start) -> Result<()> {
        self.project.repo.adopt_private_run(&run.key)
    }

    fn current_branch(&self) -> Result<Option<String>> {
        self.git.current_branch()
    }

    fn tip(&self, branch: &str) -> Result<Option<Base>> {
        self.git.tip(branch)
    }

    fn resolve(&self, revision: &str) -> Result<Option<Base>> {
        self.git.base(revision)
    }

    fn commit(&self, id: &str) -> Result<Option<Commit>> {
        self.git.read_commit(id)
    }

    fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool> {
        self.git.is_ancestor(commit, of)
    }

    fn line(&self, top: &str, bounds: &[&str]) -> Result<Vec<Commit>> {
        self.git.line(top, bounds)
    }

    fn refs(&self) -> Result<Refs> {
        self.git.refs()
    }

    fn has_merged(&self, tip: &str, commit: &str) -> Result<bool> {
        self.git.has_the_change(tip, commit)
    }

    fn merge_base(&self, one: &str, other: &str) -> Result<Option<Base>> {
        self.git.merge_base(one, other)
    }

    fn find_by_trailer(&self, result: &str, since: &str, tip: &str) -> Result<Option<CommitId>> {
        let trailer = format!("--grep=^{LANDED}: {result}$");
        self.git.find_commit(&[&trailer, tip, &format!("^{since}")])
    }

    fn find_by_subject(&self, subject: &str, since: &str, tip: &str) -> Result<Vec<Commit>> {
        let words = format!("--grep={}", head(subject, 200));
        let list = self.git.run(&["rev-list", "--fixed-strings", "--no-merges", &words]);
        let ids =
            list.args([&format!("-{MOST_NAMESAKES}"), tip, &format!("^{since}"), "--"]).text()?;
        ids.lines().filter_map(|id| self.git.read_commit(id).transpose()).collect()
    }

    fn find_revert(&self, commit: &str, tip: &str) -> Result<Option<CommitId>> {
        // With `revert.reference`, git gives only the start of the id.
        let words = format!("--grep=This reverts commit {commit:.7}");
        self.git.find_commit(&[&words, tip, &format!("^{commit}")])
    }

    fn messages(&self, from: &str, to: &str) -> Result<String> {
        self.git.messages(&["--no-merges", &format!("{from}..{to}")])
    }

    fn merge(
        &self,
        onto: &TreeId,
        from: &TreeId,
        to: &TreeId,
        folders: MovedFolders,
    ) -> Result<Merged> {
        self.git.replay(onto, (from, to), folders == MovedFolders::Follow)
    }
}

impl AsRef<State> for Claimed {
    fn as_ref(&self) -> &State {
        &self.state
    }
}

impl Runs for Handover<'_> {
    type Claim = Claimed;

    fn state(&self, id: &str) -> Result<State> {
        self.project.state(id)
    }

    fn record(&self, id: &str) -> Result<Record> {
        self.project.record(id)
    }

    fn runs_after(&self, id: Option<&str>) -> Result<Vec<Record>> {
        let newest_first = self.project.repo.store.run_ids()?;
        let newer = newest_first.iter().take_while(|other| Some(other.as_str()) != id).count();
        Ok(self.project.latest_runs(newer)?.records)
    }

    fn all_runs(&self) -> Result<Vec<Record>> {
        Ok(self.project.runs()?.records)
    }

    fn claim(&self, id: &str) -> Result<Claimed> {
        self.project.claim(id)
    }

    fn enter(&self, run: &mut Claimed, event: Event) -> Result<()> {
        run.enter(&self.session, event)?;
        Ok(())
    }

    fn mend_views(&self, run: &Claimed) -> Result<()> {
        run.mend_views(&self.session)
    }

    fn resume(&self, id: &str) -> Result<Record> {
        self.project.resume(id, &Layer::default(), self.session.controls)
    }

    fn follow_up(
        &self,
        earlier: &State,
        requirement: &str,
        foundation: Foundation,
        feedback: Feedback,
    ) -> Result<Record> {
        let controls = self.session.controls;
        // The pull request's branch is the work to mend, whatever the checkout has by now.
        let flags = Layer::default().with("in_place", false);
        self.project.follow_up_on(
            earlier,
            requirement,
            &flags,
            Some((foundation, feedback)),
            controls,
        )
    }

    fn prove(&self, start: Start, notes: Vec<String>) -> Result<Record> {
        self.project.begin(start, notes, self.session.controls)
    }

    fn asks_for_the_sandbox(&self) -> bool {
        self.project.config.asks_for_the_sandbox()
    }

    fn tell(&self, progress: Progress) {
        self.session.tell(progress);
    }

    fn mask(&self, text: &str) -> String {
        self.project.mask(text)
    }
}
