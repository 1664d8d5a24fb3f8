use std::cell::RefCell;
use std::path::{Path, PathBuf};

use proptest::prelude::*;

use super::*;
use crate::agent::{AgentRef, Dialect};
use crate::settings::Settings;

/// One way in which a machine differs from a healthy one.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    OldGit,
    NoGit,
    ReadOnly(OwnFolder),
    BrokenReviewer,
    NoReviewer,
    ReviewerLoggedOut,
    BadSettings,
    NoTestRunner,
    NoSandbox,
    PlainFolder,
    NoSpareAgent,
    SpareAgentLoggedOut,
}

const FLAWS: [Flaw; 13] = [
    Flaw::OldGit,
    Flaw::NoGit,
    Flaw::ReadOnly(OwnFolder::Records),
    Flaw::ReadOnly(OwnFolder::Workspaces),
    Flaw::BrokenReviewer,
    Flaw::NoReviewer,
    Flaw::ReviewerLoggedOut,
    Flaw::BadSettings,
    Flaw::NoTestRunner,
    Flaw::NoSandbox,
    Flaw::PlainFolder,
    Flaw::NoSpareAgent,
    Flaw::SpareAgentLoggedOut,
];

/// `claude` implements and `codex` reviews. `gemini` is spare, and `mine` is the user's own command.
struct Fake {
    flaws: Vec<Flaw>,
    settings: Settings,
    asked_for_a_version: RefCell<Vec<PathBuf>>,
}

impl Fake {
    fn with(flaws: &[Flaw]) -> Self {
        let checks = vec!["pytest -q".into()];
        let settings = Settings { checks, sandbox: false, ..Settings::default() };
        Self { flaws: flaws.into(), settings, asked_for_a_version: RefCell::default() }
    }

    fn has(&self, flaw: Flaw) -> bool {
        self.flaws.contains(&flaw)
    }

    fn fail_if(&self, flaw: Flaw) -> Result<(), String> {
        if self.has(flaw) { Err(format!("{flaw:?}")) } else { Ok(()) }
    }

    fn line(&self, name: &str) -> Examined<String> {
        examine(self).into_iter().find(|it| it.name == name).unwrap()
    }
}

impl Machine for Fake {
    type Error = String;

    fn project(&self) -> (PathBuf, bool) {
        ("/shop".into(), !self.has(Flaw::PlainFolder))
    }

    fn version(&self, program: &Path) -> Result<Version, String> {
        self.asked_for_a_version.borrow_mut().push(program.into());
        Ok(match program.to_str().unwrap() {
            "git" if self.has(Flaw::NoGit) => return Err("error 2.99".into()),
            "git" if self.has(Flaw::OldGit) => Version::Printed("git version 2.9.5".into()),
            "git" => Version::Printed("git version 2.38.0 (Apple Git-1)".into()),
            "codex" if self.has(Flaw::BrokenReviewer) => Version::Failed("no node".into()),
            _ => Version::Printed("1.0".into()),
        })
    }

    fn has_command(&self, _: &str) -> bool {
        !self.has(Flaw::NoTestRunner)
    }

    fn try_to_write(&self, folder: OwnFolder) -> Result<(), String> {
        self.fail_if(Flaw::ReadOnly(folder))
    }

    fn configured_agents(&self) -> Vec<String> {
        vec!["claude".into(), "mine".into()]
    }

    fn find_agent(&self, name: &str) -> Result<Option<AgentProgram>, String> {
        match name {
            "codex" => self.fail_if(Flaw::NoReviewer)?,
            "gemini" => self.fail_if(Flaw::NoSpareAgent)?,
            _ => {}
        }
        let dialect = Dialect::named(name).unwrap_or(Dialect::Plain);
        Ok(Some(AgentProgram { path: name.into(), dialect, has_arguments: name == "opencode" }))
    }

    fn is_usable(&self, agent: &str) -> bool {
        self.find_agent(agent).is_ok()
    }

    fn lacks_a_login(&self, agent: &str) -> bool {
        match agent {
            "codex" => self.has(Flaw::ReviewerLoggedOut),
            "gemini" => self.has(Flaw::SpareAgentLoggedOut),
            _ => false,
        }
    }

    fn settings(&self) -> Result<Settings, String> {
        self.fail_if(Flaw::BadSettings)?;
        Ok(self.settings.clone())
    }

    fn try_a_run(&self, settings: Settings) -> Result<TrialRun, String> {
        self.fail_if(Flaw::NoReviewer)?;
        let agents = ["claude", "codex", "codex"].map(AgentRef::new).into();
        Ok(TrialRun { settings, agents, suggested_setup: Some("uv sync".into()) })
    }

    fn try_the_sandbox(&self) -> Result<(), String> {
        self.fail_if(Flaw::NoSandbox)
    }

    fn describe_the_sandbox(
        &self,
        _: &Settings,
        agents: &[(&str, Dialect)],
    ) -> Vec<(String, String)> {
        agents.iter().map(|(name, _)| (format!("confined {name}"), String::new())).collect()
    }
}

#[test]
fn only_git_and_the_known_clis_are_asked_for_their_version() {
    let machine = Fake::with(&[]);
    let found = examine(&machine);
    let asked = machine.asked_for_a_version.take();
    assert_eq!(asked, ["git", "claude", "codex", "gemini"].map(PathBuf::from));
    assert_eq!(found.iter().filter(|it| it.name == "claude").count(), 1);
    assert_eq!(machine.line("mine").ok, Some(true));
}

#[test]
fn numbers_in_an_error_are_no_version_of_git() {
    let found = Fake::with(&[Flaw::NoGit]).line("git");
    assert_eq!(found.ok, Some(false));
    assert_eq!(found.symptom, Some(Symptom::Failed("error 2.99".into())));
}

#[test]
fn a_missing_test_runner_is_a_fault_unless_setup_may_install_it() {
    let mut machine = Fake::with(&[Flaw::NoTestRunner]);
    assert_eq!(machine.line("checks").ok, Some(false));
    assert_eq!(machine.line("checks").symptom, Some(Symptom::MissingProgram("pytest".into())));
    machine.settings.workspace.setup = Some("pip install pytest".into());
    assert_eq!(machine.line("checks").ok, None);
}

#[test]
fn what_a_project_should_set_is_pointed_out() {
    let mut machine = Fake::with(&[]);
    machine.settings.checks.clear();
    assert_eq!(machine.line("checks").symptom, Some(Symptom::NoChecks));
    let no_setup = Symptom::NoSetup { suggested: "uv sync".into() };
    assert_eq!(machine.line("setup").symptom, Some(no_setup));
    assert_eq!(machine.line("sandbox").symptom, Some(Symptom::SandboxOff));
}

proptest! {
    #![proptest_config(crate::seeded::config(256))]

    #[test]
    fn the_doctor_objects_just_when_a_run_could_not_work(
        flaws in proptest::sample::subsequence(&FLAWS[..], 0..4),
        is_confined: bool,
    ) {
        let mut machine = Fake::with(&flaws);
        machine.settings.sandbox = is_confined;
        let stops_a_run = |flaw: &Flaw| match flaw {
            Flaw::PlainFolder | Flaw::NoSpareAgent | Flaw::SpareAgentLoggedOut => false,
            Flaw::NoSandbox => is_confined,
            _ => true,
        };
        let found = examine(&machine);
        let faults: Vec<_> = found.iter().filter(|it| it.ok == Some(false)).collect();
        prop_assert_eq!(!faults.is_empty(), flaws.iter().any(stops_a_run));
        prop_assert!(faults.iter().all(|it| it.symptom.is_some()));

        // One fault hides no other part of the machine.
        let has_a_line = |name: &str| found.iter().any(|it| it.name == name);
        for name in ["git", "project", "claude", "codex", "gemini", "settings", "sandbox"] {
            prop_assert!(has_a_line(name), "{name}");
        }
        prop_assert_eq!(has_a_line("confined claude"), !machine.has(Flaw::NoSandbox));
    }
}
