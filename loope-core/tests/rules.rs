//! Small policies, each as a table.

use std::collections::BTreeSet;

use loope_core::agent::{AgentRef, Dialect, Failure, FailureKind};
use loope_core::git::{Branch, CommitId, Refs};
use loope_core::host::{Exit, Output, Profile};
use loope_core::loops::{self, Definition, LoopConfig};
use loope_core::project::{Location, Outline, StartError, Surroundings};
use loope_core::run::{Draft, Start};
use loope_core::settings::{self, PRESETS, Settings};
use loope_core::step::{check_result, in_process_reply};
use loope_core::workspace::beside::{Outside, named_in};

#[test]
fn the_default_branch_is_the_remotes_then_a_usual_one_then_the_configured_then_the_only() {
    let default = |local: &[&str], origin: Option<&str>, configured: Option<&str>| {
        let at = |name: &str, place| (Branch::new(name), CommitId::new(format!("{place}{name}")));
        let local = local.iter().map(|name| at(name, "")).collect();
        let (origin, configured) =
            (origin.map(|name| at(name, "origin/")), configured.map(Branch::new));
        Refs { local, origin, configured }.default_tip().map_or("none".into(), ToString::to_string)
    };
    assert_eq!(default(&["main", "dev"], Some("dev"), None), "dev");
    assert_eq!(default(&["main"], Some("dev"), None), "origin/dev");
    assert_eq!(default(&["dev", "master"], None, Some("dev")), "master");
    assert_eq!(default(&["dev", "other"], None, Some("dev")), "dev");
    assert_eq!(default(&["loope/0001-x", "dev"], None, None), "dev");
    assert_eq!(default(&["dev", "other"], None, None), "none");
}

#[test]
fn a_command_passes_fails_cannot_start_or_was_interrupted() {
    let ended = |exit| {
        let result =
            check_result("make", Output::new(exit, "output".into()), &Settings::default())?;
        Some((result.passed, result.cannot_start, result.excerpt.is_empty()))
    };
    assert_eq!(ended(Exit::Code(0)), Some((true, false, true)));
    assert_eq!([126, 127].map(|code| ended(Exit::Code(code))), [Some((false, true, false)); 2]);
    for exit in [Exit::Code(1), Exit::Signal(9), Exit::TimedOut, Exit::Idle, Exit::OutputLimit] {
        assert_eq!(ended(exit), Some((false, false, false)));
    }
    assert_eq!(ended(Exit::Cancelled), None);
}

#[test]
fn an_agent_in_this_process_cannot_declare_an_interrupt_or_answer_nothing() {
    let gave_up = Err(Failure::new(FailureKind::Interrupted, "x"));
    for returned in [None, Some(gave_up), Some(Ok(" \n".into()))] {
        assert_eq!(in_process_reply(returned).unwrap_err().kind, FailureKind::Other);
    }
}

/// A repository that tracks `src`, ignores `build`, and has the branch `fix/one`.
struct Project(Location);

impl Surroundings for Project {
    type Error = StartError;

    fn location(&self) -> Location {
        self.0.clone()
    }

    fn enclosure(&self, _: bool) -> loope_core::project::Enclosure {
        Default::default()
    }

    fn find_agent(&self, _: &AgentRef) -> Result<(), StartError> {
        Ok(())
    }

    fn try_the_sandbox(&self) -> Result<(), StartError> {
        Ok(())
    }

    fn project_settings(
        &self,
        _: &AgentRef,
        _: &str,
    ) -> loope_core::agent::launch::ProjectSettings {
        Default::default()
    }

    fn profile(&self, _: &AgentRef) -> Profile {
        Profile { dialect: Dialect::Codex, context_window: 1, billed_key: None }
    }

    fn tracks_a_file_in(&self, folder: &str) -> Result<bool, StartError> {
        Ok(folder == "src")
    }

    fn ignores(&self, folder: &str) -> Result<bool, StartError> {
        Ok(folder == "build")
    }

    fn named_outside(&self, folder: &str) -> Result<BTreeSet<Outside>, StartError> {
        Ok(named_in("../beside", folder))
    }

    fn allows_branch_name(&self, name: &str) -> Result<bool, StartError> {
        Ok(!name.contains(' '))
    }

    fn branches(&self, _: &str) -> Result<Vec<String>, StartError> {
        Ok(vec!["fix/one".into()])
    }
}

fn is_refused(outline: &Outline, start: &str, is_home: bool) -> bool {
    let location = Location {
        top: "/p".into(),
        start: start.into(),
        is_git: true,
        is_home,
        ..Location::default()
    };
    outline.check(&Project(location)).is_err()
}

#[test]
fn a_run_and_a_loop_are_refused_alike() {
    let huge = "x".repeat(1 << 20);
    for (task, start, folder, is_home, refused) in [
        ("x", "app", "", true, true),
        ("x", "src", "", true, false),
        ("x", "", "", true, false),
        ("x", "build", "build", false, true),
        ("x", "new", "new", false, false),
        (&huge, "", "", false, true),
    ] {
        let draft = Draft { requirement: task.into(), folder: folder.into(), ..Draft::default() };
        let run = Start::run(draft, Default::default());
        let definition =
            Definition { goal: task.into(), folder: folder.into(), ..Definition::default() };
        let config = LoopConfig { definition, ..LoopConfig::default() };
        let both = [run.outline(), config.outline()].map(|it| is_refused(&it, start, is_home));
        assert_eq!(both, [refused; 2], "{start}");
    }
}

#[test]
fn a_branch_must_be_new_and_well_named() {
    for (name, refused) in [
        ("fix/two", false),
        ("fix", true),
        ("fix/one/a", true),
        ("a b", true),
        ("-x", true),
        ("HEAD", true),
    ] {
        let mut start = Start::default();
        start.settings.branch = Some(name.into());
        assert_eq!(is_refused(&start.outline(), "", false), refused, "{name}");
    }
}

#[test]
fn the_help_names_every_preset_and_template() {
    let keys: Vec<_> = settings::flags().chain(loops::flags()).collect();
    for (key, names) in [("preset", PRESETS), ("template", loops::TEMPLATES)] {
        assert!(keys.iter().any(|it| it.name == key && it.help.ends_with(&names.join(", "))));
    }
}

#[test]
fn a_check_through_poetry_needs_something_to_install_its_environment() {
    let mut start = Start::default();
    start.settings.checks = vec!["poetry run pytest".into()];
    assert!(is_refused(&start.outline(), "", false));
    start.settings.workspace.setup = Some("poetry install".into());
    assert!(!is_refused(&start.outline(), "", false));
}
