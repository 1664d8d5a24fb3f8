//! The first entry of a journal. Runs that start from another's result are built in `sequels`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::candidacy::Candidacy;
use super::draft::{self, Custom, Draft, settings_for};
use super::kind::{BatchTask, Kind, PlanReview, Recheck, Review};
use crate::Role;
use crate::git::{Base, Branch, CommitId};
use crate::naming::words_of_run;
use crate::project::{Location, Outline};
use crate::record::Issue;
use crate::record::report::title;
use crate::settings::Settings;
use crate::text::head;

/// The format of `journal.jsonl` and `run.json` that this release writes.
pub const FORMAT: u32 = 3;

/// Everything that a run is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Start {
    pub format: u32,
    pub id: String,
    /// Names this run's refs, since ids repeat among a repository's worktrees.
    pub key: String,
    pub kind: Kind,
    /// Set if it is one of several tries at its requirement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Candidacy>,
    pub requirement: String,
    /// What people said to the runs whose work this one takes over, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub told: Vec<String>,
    /// The issue that it, or the run that it builds on, is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue: Option<Issue>,
    pub settings: Settings,
    /// The commit that its change is measured against.
    pub base: Base,
    /// The branch that the user had checked out. A result has landed once it is merged there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub users_branch: Option<String>,
    /// Where agents and checks work, relative to the project's top.
    pub folder: String,
    /// The project's changes to the role prompts, as they read at the start.
    pub prompts: BTreeMap<Role, Custom>,
    /// Git-ignored rules files, such as `CLAUDE.local.md`: each path, and its text at the start.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub local_rules: BTreeMap<String, String>,
    /// With `signoff`, the user's name and address.
    pub signer: Option<String>,
}

impl Default for Start {
    fn default() -> Self {
        Self::run(Draft::default(), Base::default())
    }
}

impl Start {
    pub(super) fn new(draft: Draft, base: Base, kind: Kind) -> Self {
        Self {
            format: FORMAT,
            id: String::new(),
            key: String::new(),
            candidate: None,
            requirement: draft.requirement,
            told: Vec::new(),
            issue: draft.issue,
            settings: settings_for(kind.run_kind(), draft.settings),
            base,
            users_branch: None,
            folder: draft.folder,
            prompts: draft.prompts,
            local_rules: draft.local_rules,
            signer: draft.signer,
            kind,
        }
    }

    pub fn run(draft: Draft, base: Base) -> Self {
        Self::new(draft, base, Kind::Run)
    }

    pub fn design(draft: Draft, base: Base) -> Self {
        Self::new(draft, base, Kind::Design)
    }

    pub fn split(draft: Draft, base: Base) -> Self {
        Self::new(draft, base, Kind::Split)
    }

    /// `base` is the commit that the batch started from, or the tip of the plan's branch.
    pub fn task(draft: Draft, base: Base, task: BatchTask) -> Self {
        Self::new(draft, base, Kind::Task(task))
    }

    /// `merge_base` is where the work left the branch that it is compared with.
    pub fn review(mut draft: Draft, merge_base: Base, review: Review) -> Self {
        // The setting named what to compare the work with, and `review` now has that.
        draft.settings.base = None;
        Self::new(draft, merge_base, Kind::Review(review))
    }

    /// `base` is the commit where the plan starts.
    pub fn plan_review(draft: Draft, base: Base, review: PlanReview) -> Self {
        Self::new(draft, base, Kind::PlanReview(review))
    }

    /// `base` is where the loop began, or the last of its commits that has been handed over.
    pub fn recheck_of_a_loop(draft: Draft, base: Base, recheck: Recheck) -> Self {
        Self::new(draft, base, Kind::Recheck(recheck))
    }

    /// The same start, once the run has its folder and its refs.
    pub fn stored_as(mut self, id: String, key: String) -> Self {
        if let Some(first) = self.candidate.as_mut().filter(|candidate| candidate.number == 1) {
            first.set.clone_from(&id);
        }
        Self { id, key, ..self }
    }

    /// The tree that the run begins with, and the commit that its result goes on top of.
    pub fn parent(&self) -> &Base {
        self.kind.given().unwrap_or(&self.base)
    }

    /// The commits above this one go wherever the run's result goes. For a follow-up, those of the
    /// runs that it builds on are among them.
    pub fn floor(&self) -> &CommitId {
        self.kind.floor().unwrap_or(&self.base.commit)
    }

    /// The branch that its result goes on, unless that is in use or someone has moved it.
    pub fn first_branch(&self) -> Branch {
        self.named_branch().unwrap_or_else(|| Branch::new(format!("loope/{}", self.id)))
    }

    /// The branch that the user has named for the result. A candidate gets that only once it has won.
    pub(super) fn named_branch(&self) -> Option<Branch> {
        self.settings.branch.as_ref().filter(|_| self.candidate.is_none()).map(Branch::new)
    }

    /// The set that it is in, or that it would open.
    pub fn set_id(&self) -> &str {
        self.candidate.as_ref().map_or(&self.id, |candidate| &candidate.set)
    }

    /// Whether it is to be the first of several candidates.
    pub fn opens_a_set(&self) -> bool {
        self.kind.builds() && self.settings.most_candidates() > 1
    }

    /// What the run's id is made from. With a task's id in it, its branch differs between shards.
    pub fn name(&self) -> String {
        if let Some(later) = self.candidate.as_ref().filter(|candidate| candidate.number > 1) {
            return words_of_run(&later.set).into();
        }
        let has_front_matter =
            ["---", "+++", "<!--"].iter().any(|opening| self.requirement.starts_with(opening));
        let words = if has_front_matter {
            title(&self.requirement)
        } else {
            head(&self.requirement, 1_000).to_owned()
        };
        match &self.kind {
            Kind::Task(task) => format!("{} {words}", task.id),
            Kind::PlanReview(review) => format!("{} {words}", review.task),
            Kind::Review(_) | Kind::Landing(_) | Kind::Recheck(_) => {
                format!("{} {words}", self.kind.run_kind())
            }
            Kind::Run | Kind::Design | Kind::Split | Kind::FollowUp(_) => words,
        }
    }

    /// What to tell the user as the run begins, about what it starts from and where it works.
    pub fn opening_notices(&self, location: &Location) -> Vec<String> {
        let mut notices = Vec::new();
        if let Some(Candidacy { number, .. }) = &self.candidate {
            let most = self.settings.most_candidates();
            let agent = self.settings.implementer();
            let afresh =
                if *number > self.settings.side_by_side() { ", afresh from the base" } else { "" };
            notices.push(format!("candidate {number} of {most}, by {agent}{afresh}"));
        }
        if let Some(earlier) = self.kind.earlier().last() {
            notices.push(format!("going on from the result of run {}", earlier.run));
        } else if self.base.uncommitted && location.is_git && !self.settings.in_place {
            notices.push(
                "starting from the checkout with its uncommitted work, as a commit of its own"
                    .into(),
            );
        }
        if !self.folder.is_empty() {
            notices.push(format!("working in {}/", self.folder));
        } else if !location.start.is_empty() {
            notices.push(format!("working at the top of {}", location.top));
        }
        notices
    }

    /// Whether the user should be warned that nothing will test the work. A landing or a recheck has
    /// the checks of its run or loop, which gave that warning.
    pub fn lacks_checks(&self) -> bool {
        let was_warned = matches!(self.kind, Kind::Landing(_) | Kind::Recheck(_));
        self.settings.checks.is_empty() && !self.kind.only_designs() && !was_warned
    }

    /// Whether its agents have to be installed before it starts. Most landings call none, so one that
    /// is missing must not stop them.
    pub fn is_sure_to_call_an_agent(&self) -> bool {
        !self.kind.is_given_reviewed_work()
    }

    /// Whether its number has to differ from that of every branch. A landing gets no branch.
    pub fn may_get_a_branch(&self) -> bool {
        !self.kind.is_landing()
    }

    /// What the run will call and run.
    pub fn outline(&self) -> Outline<'_> {
        self.outline_with(&self.settings)
    }

    /// The same for a run that is resumed with other `settings`.
    pub fn outline_with<'a>(&'a self, settings: &'a Settings) -> Outline<'a> {
        let kind = self.kind.run_kind();
        let mut outline = draft::outline(kind, settings, &self.requirement, &self.folder);
        if self.kind.only_judges() {
            outline.agents.retain(|agent| outline.readers.contains(agent));
        }
        outline
    }
}
