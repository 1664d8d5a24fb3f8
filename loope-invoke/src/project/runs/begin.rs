//! Starting a run. Everything that can be refused is refused before anything is spent.

use std::collections::BTreeMap;

use loope_core::git::Base;
use loope_core::naming::{run_number, run_number_of_branch};
use loope_core::project::Outline;
use loope_core::record::{Record, RunKind};
use loope_core::run::plan::{self, PlannedStep};
use loope_core::run::{Custom, Draft, Event, Feedback, Foundation, Start, State, settings_for};
use loope_core::settings::{self, Layer, Settings};
use loope_core::text::{self, paths};
use loope_core::{Progress, Role};
use loope_store::dir::Dir;

use super::drive::Claimed;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::sandbox;
use crate::session::{Controls, Session};
use crate::workspace::Checkout;

const LARGEST_PROMPT_FILE: u64 = 64 << 10;

impl Project {
    /// Runs the loop on `requirement` until it converges, stops or needs a person.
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

    /// Runs a follow-up of `earlier`, which addresses `feedback` if there is any.
    pub(in crate::project) fn follow_up_on(
        &self,
        earlier: &State,
        requirement: &str,
        flags: &Layer,
        feedback: Option<Feedback>,
        controls: &Controls,
    ) -> Result<Record> {
        let inherited = earlier.follow_up_settings(self.config.asks_for_the_sandbox());
        let settings = flags.over(&inherited)?;
        if settings.base.is_some() {
            return Err(Error::usage(
                "a follow-up starts from its run's result",
                "leave out --base",
            ));
        }
        self.repo.adopt_private_run(&earlier.start.key)?;
        let (draft, mut notes) = self.draft(RunKind::Run, requirement, settings, controls)?;
        let draft = Draft { folder: earlier.start.folder.clone(), ..draft };
        earlier.result_to_build_on().map_err(Error::not_now)?;
        let project = self.heeding(controls);
        project.preflight(&draft.outline(RunKind::Run), controls)?;
        let (foundation, checkout) = if draft.settings.in_place {
            let (base, checkout) = project.base(&draft.settings, &mut notes)?;
            (Foundation::Checkout(base), checkout)
        } else {
            (self.landed_form(earlier)?.map_or(Foundation::Result, Foundation::Landed), None)
        };
        let start =
            Start::follow_up(draft, earlier, foundation, feedback).map_err(Error::not_now)?;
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
        let (draft, mut notes) = self.draft(kind, requirement, settings, controls)?;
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

    /// What a run of this `kind` starts with, apart from its base, and what to tell the user about it.
    pub(in crate::project) fn draft(
        &self,
        kind: RunKind,
        requirement: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<(Draft, Vec<String>)> {
        if requirement.trim().is_empty() {
            return Err(Error::usage("the requirement is empty", "say what to build"));
        }
        self.config.user.file()?;
        let mut settings = settings_for(kind, settings);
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
        Ok((Draft { requirement, settings, folder, prompts, signer }, notes))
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
        // Most landings need no agent.
        if !start.kind.is_landing() {
            self.preflight(&start.outline(), controls)?;
        } else if start.settings.sandbox {
            sandbox::try_it(&self.repo.env)?;
        }
        self.launch(start, notes, None, controls)
    }

    /// Gives the run its folder and its refs, and drives it. In place, it works in `checkout`.
    fn launch(
        &self,
        start: Start,
        notes: Vec<String>,
        checkout: Option<Checkout>,
        controls: &Controls,
    ) -> Result<Record> {
        let pool = self.pool()?;
        // Branches outlive their runs, and other worktrees number theirs apart.
        let git = self.repo.git();
        let branches = if start.kind.is_landing() {
            Vec::new()
        } else {
            git.branches(&["loope/*", "loope-[0-9]*"])?
        };
        let floor =
            branches.iter().filter_map(|branch| run_number_of_branch(branch)).max().unwrap_or(0);
        let (folder, lock) = self.repo.store.create_run(&start.name(), floor)?;
        let number = format!("{:04}", run_number(&folder.id).unwrap_or(0));
        let key = self.pin_base(&number, &folder.dir, &start.base)?;
        if let Some(given) = start.kind.given() {
            git.pin(&key, "given", &given.tree)?;
            if given.commit != start.base.commit {
                git.pin(&key, "parent", &given.commit)?;
            }
        }
        let start = start.stored_as(folder.id.clone(), key);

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
        if let Some(earlier) = start.kind.earlier().last() {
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
        if settings.checks.is_empty()
            && matches!(start.kind.run_kind(), RunKind::Run | RunKind::Review)
        {
            let command = self.detect_check(&start.folder).unwrap_or("COMMAND".into());
            let flag = format!("--verify-cmd {}", text::shell_quote(&command));
            session.warn(format!(
                "no check is set, so nothing will be tested: pass {flag}, or run `loope init`"
            ));
        }
    }
}
