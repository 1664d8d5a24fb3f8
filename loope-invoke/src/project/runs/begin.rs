//! Starting a run. Everything that can be refused is refused before anything is spent.

use loope_core::Progress;
use loope_core::candidates;
use loope_core::git::Base;
use loope_core::naming::{run_number, run_number_of_branch};
use loope_core::project::{Outline, Surroundings};
use loope_core::record::{Record, RunKind};
use loope_core::run::plan::{self, PlannedStep};
use loope_core::run::{Draft, Event, Feedback, Foundation, Start, State};
use loope_core::settings::{Layer, Settings};
use loope_core::text;

use super::drive::Claimed;
use crate::error::Result;
use crate::project::Project;
use crate::sandbox;
use crate::session::{Controls, Session};
use crate::workspace::Checkout;

impl Project {
    /// Runs the loop on `requirement` until it converges, stops or needs a person. With `tries`,
    /// `best_of` or `implementers` there may be several runs, and the record is that of
    /// [the whole](Self::record_of_the_whole).
    pub fn run(
        &self,
        requirement: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<Record> {
        self.begin_anew(RunKind::Run, Start::run, requirement, settings, controls)
    }

    /// Has a design contract written, as `design-contract.md` in the run's folder, and no more.
    pub fn design(
        &self,
        requirement: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<Record> {
        self.begin_anew(RunKind::Design, Start::design, requirement, settings, controls)
    }

    /// Has the designer divide `requirement` into tasks. The run's [contract](Self::contract) is
    /// then a Markdown plan that [`batch`](Self::batch) reads.
    pub fn split(
        &self,
        requirement: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<Record> {
        self.begin_anew(RunKind::Split, Start::split, requirement, settings, controls)
    }

    /// Like [`run`](Self::run), from the result of the run `after`, and with its settings where
    /// `flags` say nothing.
    pub fn follow_up(
        &self,
        after: &str,
        requirement: &str,
        flags: &Layer,
        controls: &Controls,
    ) -> Result<Record> {
        self.follow_up_on(&self.state(after)?, requirement, flags, None, controls)
    }

    /// Runs a follow-up of `earlier`, which may be `addressing` feedback from a given commit.
    pub(in crate::project) fn follow_up_on(
        &self,
        earlier: &State,
        requirement: &str,
        flags: &Layer,
        addressing: Option<(Foundation, Feedback)>,
        controls: &Controls,
    ) -> Result<Record> {
        self.repo.adopt_private_run(&earlier.start.key)?;
        let asks_for_the_sandbox = self.config.asks_for_the_sandbox();
        let sources = self.sources(controls)?;
        let (draft, mut notes) =
            earlier.draft_follow_up(requirement, flags, asks_for_the_sandbox, &sources)?;
        let project = self.heeding(controls);
        project.preflight(&draft.outline(RunKind::Run), controls)?;
        let mut earlier = earlier.clone();
        let (mut foundation, feedback) = match addressing {
            Some((foundation, feedback)) => (foundation, Some(feedback)),
            None => {
                let sequel = project.sequel(&earlier, controls)?;
                if !sequel.continues_the_request {
                    earlier.pull_request = None;
                }
                (sequel.foundation, None)
            }
        };
        let mut checkout = None;
        if draft.settings.in_place {
            let base;
            (base, checkout) = project.base(&draft.settings, &mut notes)?;
            foundation = Foundation::Checkout(base);
        }
        let start = Start::follow_up(draft, &earlier, foundation, feedback)?;
        project.launch(start, notes, checkout, controls)
    }

    /// Runs what `start` makes of `requirement`, from the checkout or the `base` of `settings`.
    fn begin_anew(
        &self,
        kind: RunKind,
        start: fn(Draft, Base) -> Start,
        requirement: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<Record> {
        let (draft, notes) = self.draft(kind, requirement, settings, controls)?;
        self.begin_from(kind, start, draft, notes, controls)
    }

    /// The same, once the run is drafted. The user is warned of `notes`.
    pub(in crate::project) fn begin_from(
        &self,
        kind: RunKind,
        start: fn(Draft, Base) -> Start,
        draft: Draft,
        mut notes: Vec<String>,
        controls: &Controls,
    ) -> Result<Record> {
        let project = self.heeding(controls);
        project.preflight(&draft.outline(kind), controls)?;
        let (base, checkout) = project.base(&draft.settings, &mut notes)?;
        project.launch(start(draft, base), notes, checkout, controls)
    }

    /// The steps and prompts of a run in which everything passes. Nothing is run or written.
    pub fn plan(
        &self,
        requirement: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<Vec<PlannedStep>> {
        let (draft, _) = self.draft(RunKind::Run, requirement, settings, controls)?;
        Ok(plan::steps(Start::run(draft, Base::default())))
    }

    /// Refuses what could not succeed here.
    pub(in crate::project) fn preflight(
        &self,
        outline: &Outline,
        controls: &Controls,
    ) -> Result<()> {
        outline.check(&self.session(controls, outline.settings.clone()))?;
        self.pool().map(drop)
    }

    /// Runs `start`, which does not work in place, unless the checks before a run refuse it.
    pub(in crate::project) fn begin(
        &self,
        start: Start,
        notes: Vec<String>,
        controls: &Controls,
    ) -> Result<Record> {
        if start.is_sure_to_call_an_agent() {
            self.preflight(&start.outline(), controls)?;
        } else if start.settings.sandbox {
            sandbox::try_it(&self.repo.env)?;
        }
        self.launch(start, notes, None, controls)
    }

    /// Drives a new run, with as many other candidates as its settings ask for. In place, it works in
    /// `checkout`.
    pub(in crate::project) fn launch(
        &self,
        mut start: Start,
        notes: Vec<String>,
        checkout: Option<Checkout>,
        controls: &Controls,
    ) -> Result<Record> {
        let pool = self.pool()?;
        start.users_branch = self.repo.git().current_branch()?;
        let session = self.session(controls, start.settings.clone());
        if start.opens_a_set() {
            notes.into_iter().for_each(|note| session.warn(note));
            return self.work_on_a_set(controls, |set| candidates::begin(set, start));
        }
        let (claimed, start) = self.make_room_for(start)?;
        session.tell(Progress::started(&start.id));
        notes.into_iter().for_each(|note| session.warn(note));
        self.announce(&session, &start);
        claimed.drive(&session, pool, Some(Event::Started(Box::new(start))), checkout)
    }

    /// Gives a new run its folder and its refs. Returns it with the start for its journal.
    pub(super) fn make_room_for(&self, mut start: Start) -> Result<(Claimed, Start)> {
        let floor = if start.may_get_a_branch() { self.highest_number_of_a_branch()? } else { 0 };
        let (folder, lock) = self.repo.store.create_run(&start.name(), floor)?;
        let number = format!("{:04}", run_number(&folder.id).unwrap_or(0));
        let key = self.pin_base(&number, &folder.dir, &mut start.base)?;
        if let Some(given) = start.kind.given() {
            let git = self.repo.git();
            git.pin(&key, "given", &given.tree)?;
            if given.commit != start.base.commit {
                git.pin(&key, "parent", &given.commit)?;
            }
        }
        // The runs in which those were accepted may be cleaned away before this one ends.
        for tree in start.kind.accepted().iter().flat_map(|it| [&it.base, &it.tree]) {
            self.repo.git().pin(&key, &format!("accepted-{tree}"), tree)?;
        }
        let start = start.stored_as(folder.id.clone(), key);
        Ok((Claimed { folder, lock, state: State::default(), length: 0, inbox: None }, start))
    }

    /// A new run's number must be above this. A branch outlives its run's folder, and the runs of
    /// other worktrees are numbered apart but share the branches.
    fn highest_number_of_a_branch(&self) -> Result<u32> {
        let branches = self.repo.git().branches(&["loope/*", "loope-[0-9]*"])?;
        Ok(branches.iter().filter_map(|branch| run_number_of_branch(branch)).max().unwrap_or(0))
    }

    pub(super) fn announce(&self, session: &Session, start: &Start) {
        if start.settings.dry_run {
            return session.notice("dry run: every agent is a stub, and no command runs");
        }
        for notice in start.opening_notices(&session.location()) {
            session.notice(notice);
        }
        session.announce(&start.outline());
        if start.lacks_checks() {
            let command = self.detect_check(&start.folder).unwrap_or("COMMAND".into());
            let flag = format!("--verify-cmd {}", text::shell_quote(&command));
            session.warn(format!(
                "no check is set, so nothing will be tested: pass {flag}, or run `loope init`"
            ));
        }
    }
}
