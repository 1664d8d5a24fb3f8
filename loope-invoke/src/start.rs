//! Starting a run. Everything that can be refused is refused before anything is spent.

use loope_core::naming::{run_number, stable_hash};
use loope_core::record::{Record, RunKind};
use loope_core::run::{Base, Event, FORMAT, Start, State};
use loope_core::settings::{self, Settings};
use loope_core::text::{self, bytes_text};
use loope_core::{Role, detect, folder, paths, prompt};
use loope_store::dir::Dir;

use crate::bench::Checkout;
use crate::controls::Controls;
use crate::error::{Error, Result};
use crate::project::{Project, read_file};
use crate::session::Session;
use crate::world::now_ms;

pub use loope_core::plan::PlannedStep;

const LARGEST_PROMPT_FILE: u64 = 64 << 10;

impl Project {
    /// Runs the loop on `requirement` until it converges, stops or needs a person.
    pub fn run(
        &self,
        requirement: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<Record> {
        let (start, notes) = self.outline(RunKind::Run, requirement, settings, controls)?;
        self.begin(start, &notes, controls)
    }

    /// Has a design contract written, as `design-contract.md` in the run's folder, and no more.
    pub fn design(
        &self,
        requirement: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<Record> {
        let (start, notes) = self.outline(RunKind::Design, requirement, settings, controls)?;
        self.begin(start, &notes, controls)
    }

    /// The steps and prompts of a run in which everything passes. Nothing is run or written.
    pub fn plan(
        &self,
        requirement: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<Vec<PlannedStep>> {
        let (start, _) = self.outline(RunKind::Run, requirement, settings, controls)?;
        Ok(loope_core::plan::steps(start))
    }

    /// A run's start without its id and base, and what to tell the user about it.
    pub(crate) fn outline(
        &self,
        kind: RunKind,
        requirement: &str,
        mut settings: Settings,
        controls: &Controls,
    ) -> Result<(Start, Vec<String>)> {
        if requirement.trim().is_empty() {
            return Err(Error::usage("the requirement is empty", "say what to build"));
        }
        self.user_file()?;
        settings.validate()?;
        let folder = self.working_folder(&settings)?;
        if settings.dry_run {
            settings.disarm();
        }
        let notes = settings::cast(&mut settings, kind == RunKind::Design, &|name| {
            self.is_usable(name, controls)
        });
        for agent in settings.agents(kind == RunKind::Design) {
            self.refuse_unknown_agent(agent.name(), controls)?;
        }
        self.mask_commands(&mut settings);
        let prompts = self.read_prompts(&mut settings)?;
        let requirement = self.mask(requirement.trim());
        Ok((
            Start {
                format: FORMAT,
                kind,
                requirement,
                settings,
                folder,
                prompts,
                ..Start::default()
            },
            notes,
        ))
    }

    /// Settings are stored, so they hold markers, which become secrets again when a command runs.
    pub(crate) fn mask_commands(&self, settings: &mut Settings) {
        let sources = settings.clone.iter_mut().map(|clone| &mut clone.source);
        for command in
            settings.checks.iter_mut().chain(&mut settings.workspace.setup).chain(sources)
        {
            *command = self.mask(command);
        }
    }

    pub(crate) fn working_folder(&self, settings: &Settings) -> Result<String> {
        if self.start == self.root() {
            return Ok(String::new());
        }
        let configured = self.project_file()?.filter(|(_, layer)| {
            let checks = settings::resolve(&[layer]).unwrap_or_default().settings.checks;
            !checks.is_empty() && checks == settings.checks
        });
        let configured = configured.map(|(dir, _)| self.relative(dir));
        let start = self.relative(&self.start);
        Ok(folder::working_folder(&start, &settings.checks, configured.as_deref(), &|dir| {
            self.names_in(dir)
        }))
    }

    fn read_prompts(
        &self,
        settings: &mut Settings,
    ) -> Result<std::collections::BTreeMap<Role, prompt::Custom>> {
        let read = |file: &mut Option<String>| -> Result<Option<String>> {
            let Some(path) = file else { return Ok(None) };
            let refuse = |problem: String| Error::usage(format!("prompts: {problem}"), "");
            *path = paths::relative(path).map_err(|error| refuse(error.to_string()))?;
            let text = Dir::open(self.root())?.read_text(&path, LARGEST_PROMPT_FILE);
            let text = text.map_err(|error| refuse(error.to_string()))?;
            Ok(Some(self.mask(&text.ok_or_else(|| refuse(format!("there is no file {path}")))?)))
        };
        let mut prompts = std::collections::BTreeMap::new();
        for role in [Role::Designer, Role::Implementer, Role::Reviewer, Role::Verifier] {
            if let Some(files) = settings.prompts.get_mut(role.as_str()) {
                prompts.insert(
                    role,
                    prompt::Custom {
                        extend: read(&mut files.extend)?,
                        replace: read(&mut files.replace)?,
                    },
                );
            }
        }
        Ok(prompts)
    }

    /// Refuses a run whose agents are missing or could not take its requirement.
    pub(crate) fn preflight(&self, start: &Start, controls: &Controls) -> Result<()> {
        let session = Session::new(self, controls, start.settings.clone());
        for agent in start.settings.agents(start.kind == RunKind::Design) {
            if !start.settings.dry_run {
                self.callee(agent.name(), controls)?;
            }
            let limit = prompt::requirement_limit(session.dialect(&agent).prompt_limit());
            if start.requirement.len() > limit {
                let (size, limit) =
                    (bytes_text(start.requirement.len() as u64), bytes_text(limit as u64));
                let problem =
                    format!("the requirement is {size}, over the limit of {limit} for {agent}");
                return Err(Error::usage(problem, "keep the details in a file and refer to that"));
            }
        }
        self.refuse_foreign_folder(&start.folder)?;
        start.settings.branch.as_deref().map_or(Ok(()), |branch| self.refuse_branch(branch))
    }

    /// A project without git may lie inside an unrelated repository, such as one of dotfiles.
    fn refuse_foreign_folder(&self, folder: &str) -> Result<()> {
        if !self.is_git() || self.start == self.root() {
            return Ok(());
        }
        let git = self.git();
        let dir = if self.is_home() { self.start.clone() } else { self.root().join(folder) };
        if !git.run(&["--literal-pathspecs", "ls-files", "--"]).arg(&dir).head(1)?.0.is_empty() {
            return Ok(());
        }
        let ignored = || git.run(&["check-ignore", "--"]).arg(dir.join("*")).optional();
        if !self.is_home() && (folder.is_empty() || ignored()?.is_none()) {
            return Ok(());
        }
        let (dir, root) = (dir.display(), self.root().display());
        Err(Error::usage(
            format!("{dir} lies in the repository at {root}, which has none of its files"),
            "run `git init` in it, or start from a folder that the repository has",
        ))
    }

    fn refuse_branch(&self, branch: &str) -> Result<()> {
        let refuse = |problem: &str| {
            Err(Error::usage(format!("--branch {branch}: {problem}"), "choose another name"))
        };
        if !self.is_git() {
            return Err(Error::usage("a folder without git has no branches", "leave out --branch"));
        }
        let git = self.git();
        let valid =
            git.run(&["check-ref-format", &format!("refs/heads/{branch}")]).optional()?.is_some();
        if !valid || branch.starts_with('-') || branch == "HEAD" {
            return refuse("git does not allow that name");
        }
        let clashes =
            |other: &String| paths::is_within(other, branch) || paths::is_within(branch, other);
        match git.branches(&[branch.split('/').next().unwrap_or(branch)])?.into_iter().find(clashes)
        {
            Some(other) => refuse(&format!("the branch {other} exists")),
            None => Ok(()),
        }
    }

    /// The commit to start from, and the snapshot of the checkout if it took one.
    pub(crate) fn base(&self, settings: &Settings) -> Result<(Base, Option<Checkout>)> {
        let Some(revision) = &settings.base else {
            let checkout = Checkout::snapshot(self, settings.in_place)?;
            return Ok((checkout.base()?, Some(checkout)));
        };
        let found = if self.is_git() { self.git().commit_and_tree(revision)? } else { None };
        let (commit, tree) = found.ok_or_else(|| {
            Error::usage(
                format!("--base {revision}: there is no such commit"),
                "name a branch, tag or commit",
            )
        })?;
        Ok((Base { commit, tree, uncommitted: false }, None))
    }

    pub(crate) fn begin(
        &self,
        mut start: Start,
        notes: &[String],
        controls: &Controls,
    ) -> Result<Record> {
        self.preflight(&start, controls)?;
        if !start.settings.in_place {
            self.pool()?;
        }
        let mut checkout = None;
        if start.base.commit.is_empty() {
            (start.base, checkout) = self.base(&start.settings)?;
        }
        let mut notes = notes.to_vec();
        notes.extend(checkout.iter().flat_map(|checkout| checkout.surprises(self)));
        let checkout = checkout.filter(|_| start.settings.in_place);

        // Branches outlive their runs, and other worktrees number theirs apart.
        let branches = self.git().branches(&["loope/*", "loope-[0-9]*"])?;
        let taken = branches.iter().filter_map(|branch| run_number(branch.get("loope/".len()..)?));
        let floor = taken.filter(|&number| number < 1_000_000).max().unwrap_or(0);
        // With the task's id in it, a branch's name is also distinct from those of other shards.
        let name =
            start.task.iter().map(String::as_str).chain([text::head(&start.requirement, 1_000)]);
        let (folder, lock) = self.store.create_run(&name.collect::<Vec<_>>().join(" "), floor)?;
        let unique = format!("{} {}", folder.dir.path().display(), now_ms());
        start.key = format!(
            "{:04}-{:08x}",
            run_number(&folder.id).unwrap_or(0),
            stable_hash(unique.as_bytes()) as u32
        );
        start.id = folder.id.clone();
        self.git().pin(&start.key, "base", &start.base.commit)?;

        let session = Session::new(self, controls, start.settings.clone());
        session.announce(&start, &notes);
        session.drive(
            (&folder, lock),
            (State::default(), 0),
            Event::Started(Box::new(start)),
            checkout,
        )
    }

    /// The test command that the files in `folder` suggest.
    pub(crate) fn detect_check(&self, folder: &str) -> Option<String> {
        let read = |name: &str| read_file(&self.root().join(folder).join(name)).ok();
        detect::test_command(&self.names_in(folder), &read)
    }
}

impl Session<'_> {
    /// Says what is about to run, before it does.
    pub(crate) fn announce(&self, start: &Start, notes: &[String]) {
        let (settings, design_only) = (&self.settings, start.kind == RunKind::Design);
        self.tell(loope_core::Progress::started(&start.id));
        notes.iter().for_each(|note| self.warn(note));
        if settings.dry_run {
            return self.notice("dry run: every agent is a stub, and no command runs");
        }
        if start.base.uncommitted && self.project.is_git() && !settings.in_place {
            self.notice(
                "starting from the checkout with its uncommitted work, as a commit of its own",
            );
        }
        if !start.folder.is_empty() {
            self.notice(format!("working in {}/", start.folder));
        } else if self.project.start != self.project.root() {
            self.notice(format!("working at the top of {}", self.project.root().display()));
        }
        self.announce_commands(design_only);
        if settings.checks.is_empty() && !design_only {
            let command = self.project.detect_check(&start.folder).unwrap_or("COMMAND".into());
            let flag = format!("--verify-cmd {}", loope_core::text::shell_quote(&command));
            self.warn(format!(
                "no check is set, so nothing will be tested: pass {flag}, or run `loope init`"
            ));
        }
        self.announce_billing(&settings.agents(design_only));
    }

    pub(crate) fn announce_commands(&self, design_only: bool) {
        let settings = &self.settings;
        settings.workspace.setup.iter().for_each(|setup| self.notice(format!("setup: {setup}")));
        settings
            .clone
            .iter()
            .for_each(|clone| self.notice(format!("clone: {} into {}", clone.source, clone.dest)));
        settings
            .checks
            .iter()
            .filter(|_| !design_only)
            .for_each(|check| self.notice(format!("check: {check}")));
    }
}
