use std::cell::RefCell;
use std::path::{Path, PathBuf};

use proptest::prelude::*;

use super::*;
use crate::agent::{AgentRef, Dialect, Failure, FailureKind};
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
    /// How the handshakes fail, and who else a run needs.
    handshake: Option<FailureKind>,
    also_needed: Option<&'static str>,
}

impl Fake {
    fn with(flaws: &[Flaw]) -> Self {
        let checks = vec!["pytest -q".into()];
        let settings = Settings { checks, sandbox: false, ..Settings::default() };
        Self {
            flaws: flaws.into(),
            settings,
            asked_for_a_version: RefCell::default(),
            handshake: None,
            also_needed: None,
        }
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
        vec!["claude".into(), "mine".into(), "pilot".into()]
    }

    fn find_agent(&self, name: &str) -> Result<Option<AgentProgram>, String> {
        match name {
            "codex" => self.fail_if(Flaw::NoReviewer)?,
            "gemini" => self.fail_if(Flaw::NoSpareAgent)?,
            _ => {}
        }
        let own = if name == "pilot" { Dialect::Acp } else { Dialect::Plain };
        let dialect = Dialect::named(name).unwrap_or(own);
        Ok(Some(AgentProgram { path: name.into(), dialect, has_arguments: name == "opencode" }))
    }

    fn is_usable(&self, agent: &str) -> bool {
        self.find_agent(agent).is_ok()
    }

    fn shake_hands(&self, agent: &str) -> Result<String, Failure> {
        self.handshake.map_or(Ok(format!("{agent} 2.0")), |kind| Err(Failure::new(kind, "no")))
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
        let agents = ["claude", "codex", "codex"]
            .into_iter()
            .chain(self.also_needed)
            .map(AgentRef::new)
            .collect();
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
fn a_failed_handshake_is_a_fault_if_the_user_wants_that_agent() {
    use FailureKind::{Login, Other};
    for (name, handshake, is_needed, ok) in [
        ("pilot", None, false, Some(true)),
        ("pilot", Some(Other), false, Some(false)),
        ("pilot", Some(Login), false, None),
        ("pilot", Some(Login), true, Some(false)),
        ("copilot", Some(Other), false, None),
        ("copilot", Some(Other), true, Some(false)),
    ] {
        let machine = Fake { handshake, also_needed: is_needed.then_some(name), ..Fake::with(&[]) };
        assert_eq!(machine.line(name).ok, ok, "{name} {handshake:?} {is_needed}");
    }
    assert_eq!(Fake::with(&[]).line("qwen").detail, "qwen 2.0 (qwen)");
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
