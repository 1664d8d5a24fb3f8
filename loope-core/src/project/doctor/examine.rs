//! What the doctor looks at, and what each observation means.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::Path;

use super::port::{AgentProgram, Machine, OwnFolder, TrialRun, Version};
use super::symptom::{Examined, Symptom};
use crate::agent::{AgentRef, Dialect, FailureKind};
use crate::proof::programs_of;
use crate::settings::Settings;
use crate::text::one_line;

const OLDEST_GIT: (u32, u32) = (2, 38);

/// Looks at git, the folders that Loope writes, the agents, the settings and the sandbox.
pub fn examine<M: Machine>(machine: &M) -> Vec<Examined<M::Error>> {
    let mut found = vec![git(machine), project(machine)];
    found.extend(folder(machine, OwnFolder::Records));
    found.extend(folder(machine, OwnFolder::Workspaces));
    let run = machine.settings().and_then(|settings| machine.try_a_run(settings));
    for name in agent_names(machine) {
        let is_needed = run.iter().flat_map(|run| &run.agents).any(|agent| agent.name() == name);
        found.extend(agent(machine, &name, is_needed));
    }
    match run {
        Ok(run) => found.extend(trial_run(machine, &run)),
        Err(error) => found.push(failed("settings", error)),
    }
    found.extend(sandbox(machine, &machine.settings().unwrap_or_default()));
    found
}

fn failed<E: Display>(name: &str, error: E) -> Examined<E> {
    Examined::bad(name, error.to_string(), Symptom::Failed(error))
}

/// What `program` prints as its version, or else what to report under `name`.
fn version<M: Machine>(
    machine: &M,
    name: &str,
    program: &Path,
) -> Result<String, Examined<M::Error>> {
    match machine.version(program) {
        Ok(Version::Printed(version)) => Ok(version),
        Ok(Version::Failed(said)) => {
            let detail = format!("{} --version failed: {said}", program.display());
            Err(Examined::bad(name, detail, Symptom::BrokenProgram))
        }
        Err(error) => Err(failed(name, error)),
    }
}

fn git<M: Machine>(machine: &M) -> Examined<M::Error> {
    let mut found = match version(machine, "git", Path::new("git")) {
        Ok(version) if is_new_enough(&version) => return Examined::good("git", version),
        Ok(version) => Examined::bad("git", version, Symptom::OldGit),
        Err(found) => found,
    };
    let (major, minor) = OLDEST_GIT;
    found.detail += &format!("; Loope needs {major}.{minor} or later");
    found
}

/// `version` is such as `git version 2.39.5 (Apple Git-154)`.
fn is_new_enough(version: &str) -> bool {
    let mut numbers = version.split([' ', '.']).filter_map(|part| part.parse::<u32>().ok());
    numbers.next().zip(numbers.next()).is_some_and(|version| version >= OLDEST_GIT)
}

fn project<M: Machine>(machine: &M) -> Examined<M::Error> {
    let (top, is_git) = machine.project();
    if is_git {
        return Examined::note("project", format!("{}: a git checkout", top.display()));
    }
    let detail = format!("{}: a folder without git", top.display());
    Examined::remark("project", detail, Symptom::NoRepository)
}

/// `None` if the folder can be written.
fn folder<M: Machine>(machine: &M, folder: OwnFolder) -> Option<Examined<M::Error>> {
    let error = machine.try_to_write(folder).err()?;
    let detail = format!("nothing can be written in {error}");
    Some(match folder {
        OwnFolder::Records => Examined::bad("records", detail, Symptom::RecordsNotWritable),
        OwnFolder::Workspaces => {
            Examined::bad("workspaces", detail, Symptom::WorkspacesNotWritable)
        }
    })
}

/// The built-in agents, and then the user's own.
fn agent_names(machine: &impl Machine) -> Vec<String> {
    let own = machine.configured_agents().into_iter().filter(|name| Dialect::named(name).is_none());
    Dialect::BUILT_IN.into_iter().map(String::from).chain(own).collect()
}

/// A missing agent is no fault here. If a run needs it, the trial run fails.
fn agent<M: Machine>(machine: &M, name: &str, is_needed: bool) -> Option<Examined<M::Error>> {
    let error = match machine.find_agent(name) {
        Ok(Some(program)) if program.dialect.speaks_acp() => {
            return Some(handshake(machine, name, &program, is_needed));
        }
        Ok(program) => return Some(agent_program(machine, name, &program?)),
        Err(error) => error,
    };
    Some(match Dialect::named(name) {
        Some(dialect) if !machine.is_usable(name) => {
            let detail = format!("not installed ({})", dialect.install_hint());
            Examined::remark(name, detail, Symptom::AgentNotInstalled)
        }
        _ => Examined::remark(name, error.to_string(), Symptom::Failed(error)),
    })
}

fn handshake<M: Machine>(
    machine: &M,
    name: &str,
    program: &AgentProgram,
    is_needed: bool,
) -> Examined<M::Error> {
    let path = program.path.display();
    let failure = match machine.shake_hands(name) {
        Ok(greeting) => {
            return Examined::good(name, format!("{} ({path})", one_line(&greeting, 120)));
        }
        Err(failure) => failure,
    };
    let detail = format!("{path} opened no session: {}", one_line(&failure.message, 400));
    let (symptom, matters) = match failure.kind {
        FailureKind::Login => (Symptom::NotLoggedIn(program.dialect), is_needed),
        // A `copilot` that the user has not asked for may be another maker's program.
        _ => (Symptom::BrokenProgram, is_needed || program.dialect == Dialect::Acp),
    };
    if matters {
        Examined::bad(name, detail, symptom)
    } else {
        Examined::remark(name, detail, symptom)
    }
}

fn agent_program<M: Machine>(
    machine: &M,
    name: &str,
    program: &AgentProgram,
) -> Examined<M::Error> {
    let path = program.path.display();
    // A command of the user's own might take `--version` for a prompt, and start to work.
    let is_a_known_cli = program.dialect != Dialect::Plain && !program.has_arguments;
    if !is_a_known_cli {
        return Examined::good(name, path.to_string());
    }
    match version(machine, name, &program.path) {
        Ok(version) => Examined::good(name, format!("{version} ({path})")),
        Err(found) => found,
    }
}

fn trial_run<M: Machine>(machine: &M, run: &TrialRun) -> Vec<Examined<M::Error>> {
    let settings = &run.settings;
    let reviewers: Vec<_> = settings.stage_reviewers(0).iter().map(ToString::to_string).collect();
    let roles =
        format!("{} implements, {} reviews", settings.implementer(), reviewers.join(" and "));
    let mut found = vec![Examined::good("settings", roles), checks(machine, settings)];
    let needed: BTreeSet<&str> = run.agents.iter().map(AgentRef::name).collect();
    for name in needed {
        if let Some(dialect) = Dialect::named(name)
            && machine.lacks_a_login(name)
        {
            let detail = format!("{name}: it is not logged in");
            found.push(Examined::bad("login", detail, Symptom::NotLoggedIn(dialect)));
        }
    }
    found.extend(setup(run));
    found
}

fn checks<M: Machine>(machine: &M, settings: &Settings) -> Examined<M::Error> {
    if settings.checks.is_empty() {
        let detail = "none, so runs are reviewed but not tested";
        return Examined::remark("checks", detail, Symptom::NoChecks);
    }
    let checks = settings.checks.join("; ");
    let mut programs = settings.checks.iter().flat_map(|check| programs_of(check));
    let Some(missing) = programs.find(|program| !machine.has_command(program)) else {
        return Examined::note("checks", checks);
    };
    let detail = format!("{checks}; `{missing}` is not on PATH");
    let symptom = Symptom::MissingProgram(missing);
    if settings.workspace.setup.is_some() {
        Examined::remark("checks", format!("{detail}, so `setup` has to install it"), symptom)
    } else {
        Examined::bad("checks", detail, symptom)
    }
}

/// `None` if the project has no `setup`, and seems to need none.
fn setup<E>(run: &TrialRun) -> Option<Examined<E>> {
    if let Some(setup) = &run.settings.workspace.setup {
        return Some(Examined::note("setup", setup));
    }
    let suggested = run.suggested_setup.clone()?;
    let detail = "none, so nothing installs the dependencies in a workspace";
    Some(Examined::remark("setup", detail, Symptom::NoSetup { suggested }))
}

fn sandbox<M: Machine>(machine: &M, settings: &Settings) -> Vec<Examined<M::Error>> {
    let state = match machine.try_the_sandbox() {
        Err(error) if settings.sandbox => {
            return vec![Examined::bad("sandbox", error.to_string(), Symptom::NoSandbox)];
        }
        Err(error) => {
            return vec![Examined::remark("sandbox", error.to_string(), Symptom::NoSandbox)];
        }
        Ok(()) if settings.sandbox => {
            Examined::good("sandbox", "on, and a write outside its grants failed")
        }
        Ok(()) => Examined::remark("sandbox", "off, but it works here", Symptom::SandboxOff),
    };
    let usable = Dialect::BUILT_IN.into_iter().filter(|name| machine.is_usable(name));
    let agents: Vec<_> = usable.filter_map(|name| Some((name, Dialect::named(name)?))).collect();
    let grants = machine.describe_the_sandbox(settings, &agents);
    let grants = grants.into_iter().map(|(name, sentence)| Examined::note(&name, sentence));
    [state].into_iter().chain(grants).collect()
}
