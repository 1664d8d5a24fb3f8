//! Starting a run. Everything that can be refused is refused before anything is spent.

use std::collections::BTreeMap;

use loope_core::naming::{run_number, run_number_of_branch};
use loope_core::record::{Record, RunKind};
use loope_core::run::plan::{self, PlannedStep};
use loope_core::run::{Custom, Event, Start, State};
use loope_core::settings::{self, Layer, Settings};
use loope_core::text::{self, paths};
use loope_core::{Progress, Role};
use loope_store::dir::Dir;

use super::drive::Claimed;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::sandbox;
use crate::session::{Controls, Session};

const LARGEST_PROMPT_FILE: u64 = 64 << 10;

impl Project {
    /// Runs the loop on `requirement` until it converges, stops or needs a person.
    pub fn run(
        &self,
        requirement: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<Record> {
        let (start, notes) = self.draft(RunKind::Run, requirement, settings, controls)?;
        self.heeding(controls).begin(start, notes, controls)
    }

    /// Has a design contract written, as `design-contract.md` in the run's folder, and no more.
    pub fn design(
        &self,
        requirement: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<Record> {
        let (start, notes) = self.draft(RunKind::Design, requirement, settings, controls)?;
        self.heeding(controls).begin(start, notes, controls)
    }

    /// Has the designer divide `requirement` into tasks. The run's [contract](Self::contract) is
    /// then a Markdown plan that [`batch`](Self::batch) reads.
    pub fn split(
        &self,
        requirement: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<Record> {
        let (start, notes) = self.draft(RunKind::Split, requirement, settings, controls)?;
        self.heeding(controls).begin(start, notes, controls)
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
        let (start, notes) =
            self.draft_follow_up(&self.state(after)?, requirement, flags, controls)?;
        self.heeding(controls).begin(start, notes, controls)
    }

    pub(in crate::project) fn draft_follow_up(
        &self,
        earlier: &State,
        requirement: &str,
        flags: &Layer,
        controls: &Controls,
    ) -> Result<(Start, Vec<String>)> {
        let mut inherited = earlier.lasting_settings();
        inherited.sandbox |= self.config.asks_for_the_sandbox();
        let settings = flags.over(&inherited)?;
        if settings.base.is_some() {
            return Err(Error::usage(
                "a follow-up starts from its run's result",
                "leave out --base",
            ));
        }
        self.repo.adopt_private_run(&earlier.start.key)?;
        let (mut start, notes) = self.draft(RunKind::Run, requirement, settings, controls)?;
        earlier.hand_on(&mut start).map_err(Error::not_now)?;
        if let Some(landed) = self.landed_form(earlier)?.filter(|_| !start.settings.in_place) {
            start.base = landed;
            let branches = earlier.landed.as_ref().zip(earlier.start.plan.as_ref());
            start
                .plan_base
                .take_if(|_| branches.is_none_or(|(landed, plan)| landed.branch != plan.branch));
        }
        Ok((start, notes))
    }

    /// The steps and prompts of a run in which everything passes. Nothing is run or written.
    pub fn plan(
        &self,
        requirement: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<Vec<PlannedStep>> {
        let (start, _) = self.draft(RunKind::Run, requirement, settings, controls)?;
        Ok(plan::steps(start))
    }

    /// A run's start without its id and base, and what to tell the user about it.
    pub(in crate::project) fn draft(
        &self,
        kind: RunKind,
        requirement: &str,
        mut settings: Settings,
        controls: &Controls,
    ) -> Result<(Start, Vec<String>)> {
        if requirement.trim().is_empty() {
            return Err(Error::usage("the requirement is empty", "say what to build"));
        }
        self.config.user.file()?;
        settings.validate()?;
        let folder = self.working_folder(&settings)?;
        if settings.dry_run {
            settings.disarm();
        }
        let (design_only, agents) = (kind.only_designs(), self.agents(controls));
        let notes = settings::cast(&mut settings, design_only, &|name| agents.is_usable(name));
        settings.agents(design_only).iter().try_for_each(|it| agents.refuse_unknown(it.name()))?;
        settings.mask(&self.repo.secrets);
        let prompts = self.read_prompts(&mut settings)?;
        let requirement = self.mask(requirement.trim());
        let signer =
            settings.signoff.then(|| self.repo.git_for_settings().identity()).transpose()?;
        Ok((
            Start { kind, requirement, settings, folder, prompts, signer, ..Start::default() },
            notes,
        ))
    }

    fn read_prompts(&self, settings: &mut Settings) -> Result<BTreeMap<Role, Custom>> {
        let read = |file: &mut Option<String>| -> Result<Option<String>> {
            let Some(path) = file else { return Ok(None) };
            let refuse = |problem: String| Error::usage(format!("prompts: {problem}"), "");
            *path = paths::relative(path).map_err(|error| refuse(error.to_string()))?;
            let text = Dir::open(self.root())?.read_text(&path, LARGEST_PROMPT_FILE);
            let text = text.map_err(|error| refuse(error.to_string()))?;
            Ok(Some(self.mask(&text.ok_or_else(|| refuse(format!("there is no file {path}")))?)))
        };
        let mut prompts = BTreeMap::new();
        for role in [Role::Designer, Role::Implementer, Role::Reviewer, Role::Verifier] {
            if let Some(files) = settings.prompts.get_mut(role.as_str()) {
                prompts.insert(
                    role,
                    Custom { extend: read(&mut files.extend)?, replace: read(&mut files.replace)? },
                );
            }
        }
        Ok(prompts)
    }

    pub(in crate::project) fn preflight(&self, start: &Start, controls: &Controls) -> Result<()> {
        start.outline().check(&self.session(controls, start.settings.clone()))
    }

    pub(in crate::project) fn begin(
        &self,
        mut start: Start,
        mut notes: Vec<String>,
        controls: &Controls,
    ) -> Result<Record> {
        // Most landings need no agent.
        if start.merge.is_none() {
            self.preflight(&start, controls)?;
        } else if start.settings.sandbox {
            sandbox::try_it(&self.repo.env)?;
        }
        let pool = self.pool()?;
        let mut checkout = None;
        if start.base.commit.is_empty() {
            (start.base, checkout) = self.base(&start.settings, &mut notes)?;
        }

        // Branches outlive their runs, and other worktrees number theirs apart.
        let git = self.repo.git();
        let branches = match start.merge {
            None => git.branches(&["loope/*", "loope-[0-9]*"])?,
            Some(_) => Vec::new(),
        };
        let floor =
            branches.iter().filter_map(|branch| run_number_of_branch(branch)).max().unwrap_or(0);
        let (folder, lock) = self.repo.store.create_run(&start.name(), floor)?;
        let number = format!("{:04}", run_number(&folder.id).unwrap_or(0));
        start.key = self.pin_base(&number, &folder.dir, &start.base)?;
        if let Some(given) = &start.given {
            git.pin(&start.key, "given", &given.tree)?;
            if given.commit != start.base.commit {
                git.pin(&start.key, "parent", &given.commit)?;
            }
        }
        start.id = folder.id.clone();

        let session = self.session(controls, start.settings.clone());
        session.tell(Progress::started(&start.id));
        notes.into_iter().for_each(|note| session.warn(note));
        self.announce(&session, &start);
        let claimed = Claimed { folder, lock, state: State::default(), length: 0 };
        claimed.drive(&session, pool, Event::Started(Box::new(start)), checkout)
    }

    fn announce(&self, session: &Session, start: &Start) {
        let settings = &start.settings;
        if settings.dry_run {
            return session.notice("dry run: every agent is a stub, and no command runs");
        }
        if let Some(earlier) = start.earlier.last() {
            session.notice(format!("going on from the result of run {}", earlier.run));
        } else if start.base.uncommitted && self.repo.is_git && !settings.in_place {
            session.notice(
                "starting from the checkout with its uncommitted work, as a commit of its own",
            );
        }
        if !start.folder.is_empty() {
            session.notice(format!("working in {}/", start.folder));
        } else if self.config.start != self.root() {
            session.notice(format!("working at the top of {}", self.root().display()));
        }
        session.announce(&start.outline());
        if settings.checks.is_empty() && matches!(start.kind, RunKind::Run | RunKind::Review) {
            let command = self.detect_check(&start.folder).unwrap_or("COMMAND".into());
            let flag = format!("--verify-cmd {}", text::shell_quote(&command));
            session.warn(format!(
                "no check is set, so nothing will be tested: pass {flag}, or run `loope init`"
            ));
        }
    }
}
