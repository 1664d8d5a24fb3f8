//! How each kind of run is drafted and started, and what is refused before it starts.

use std::collections::BTreeMap;

use loope_core::Role::{Implementer, Reviewer};
use loope_core::Usage;
use loope_core::git::{Base, CommitId};
use loope_core::project::StartError;
use loope_core::record::StopReason::*;
use loope_core::record::{Landed, RunKind};
use loope_core::run::{
    self, Confinement, Draft, DraftSources, Event, Foundation, Merge, PlanReview, Review, RunError,
    Start, State, review_requirement,
};
use loope_core::settings::{Layer, Settings, SettingsError};
use loope_core::text::secrets::Secrets;

use super::sim::*;

const SECRET: &str = "sk-0123456789abcdefghij";

#[derive(Debug, PartialEq, thiserror::Error)]
enum Refused {
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error("{0}")]
    Settings(String),
}

impl From<SettingsError> for Refused {
    fn from(error: SettingsError) -> Self {
        Self::Settings(error.to_string())
    }
}

/// A project with the file `kind.md`, on a machine that has only `claude`.
struct Project(Secrets);

fn project() -> Project {
    Project(Secrets::from_env([("API_KEY".to_owned(), SECRET.to_owned())]))
}

impl DraftSources for Project {
    type Error = Refused;

    fn working_folder(&self, settings: &Settings) -> Result<String, Refused> {
        Ok(if settings.checks.is_empty() { "" } else { "app" }.into())
    }

    fn is_usable(&self, agent: &str) -> bool {
        agent == "claude"
    }

    fn refuse_unknown(&self, _: &str) -> Result<(), Refused> {
        Ok(())
    }

    fn secrets(&self, _: &Settings) -> &Secrets {
        &self.0
    }

    fn prompt_file(&self, path: &str) -> Result<Option<String>, String> {
        Ok((path == "kind.md").then(|| format!("Be kind. {SECRET}")))
    }

    fn ignored_texts(&self, _: &[String]) -> Result<BTreeMap<String, String>, Refused> {
        Ok(BTreeMap::new())
    }

    fn identity(&self) -> Result<String, Refused> {
        Ok("A <a@example.com>".into())
    }
}

fn settings(toml: &str) -> Settings {
    Layer::from_user_file("config.toml", toml).unwrap().over(&Settings::default()).unwrap()
}

fn drafted(kind: RunKind, requirement: &str, toml: &str) -> Result<Draft, Refused> {
    Draft::new(kind, requirement, settings(toml), &project()).map(|(draft, _)| draft)
}

fn finished(set: impl FnOnce(&mut Settings)) -> Sim {
    let mut sim = Sim::new(set);
    assert_eq!(sim.drive(), Converged);
    sim
}

#[test]
fn a_draft_holds_no_secret() {
    let toml = format!("checks = ['test {SECRET}']\n[prompts.reviewer]\nextend = './kind.md'");
    let draft = drafted(RunKind::Run, &format!(" Use {SECRET}\n"), &toml).unwrap();
    assert!(draft.requirement.starts_with("Use "));
    assert!(draft.prompts[&Reviewer].extend.as_ref().unwrap().starts_with("Be kind."));
    assert!(!format!("{draft:?}").contains(SECRET));
}

#[test]
fn a_draft_needs_a_requirement_and_its_prompt_files() {
    assert_eq!(drafted(RunKind::Run, " \n", ""), Err(StartError::EmptyRequirement.into()));
    let missing = drafted(RunKind::Run, "Do it", "[prompts.reviewer]\nextend = 'gone.md'");
    assert!(matches!(missing, Err(Refused::Start(StartError::PromptFile { .. }))), "{missing:?}");
}

#[test]
fn a_dry_run_works_where_its_checks_would_and_has_none() {
    let draft = drafted(RunKind::Run, "Do it", "dry_run = true\nchecks = ['test']").unwrap();
    assert_eq!(draft.folder, "app");
    assert!(draft.settings.checks.is_empty());
}

#[test]
fn a_point_that_the_run_would_never_reach_is_refused_or_brought_about() {
    let misspelt = drafted(RunKind::Run, "Do it", "approve = ['reslt']");
    assert!(matches!(misspelt, Err(Refused::Settings(_))));
    assert!(drafted(RunKind::Run, "Do it", "approve = ['design']").unwrap().settings.design);
}

#[test]
fn a_review_has_no_design_and_never_works_in_place() {
    let toml = "in_place = true\nsandbox = true\napprove = ['design', 'result']";
    assert!(matches!(drafted(RunKind::Run, "Do it", toml), Err(Refused::Settings(_))));
    let settings = drafted(RunKind::Review, "Do it", toml).unwrap().settings;
    assert!(!settings.design && !settings.in_place && settings.sandbox);
    assert_eq!(settings.approve, ["result"]);
}

#[test]
fn a_review_is_held_to_the_message_or_else_to_the_commits() {
    let work = base("a");
    let held_to = |message, commits| review_requirement(&work, &base(BASE), message, commits);
    assert_eq!(held_to(Some("Be right"), "Fix it"), Ok("Be right"));
    assert_eq!(held_to(None, "Fix it"), Ok("Fix it"));
    assert!(held_to(None, "").unwrap().starts_with("The uncommitted work"));
    assert_eq!(review_requirement(&work, &work, None, "Fix it"), Err(StartError::NothingToReview));
}

#[test]
fn a_review_that_only_judges_needs_no_implementer_installed() {
    let agents_of = |mends| {
        let review = Review { work: base("a"), branch: None, against: None, mends };
        Start::review(draft(), base(BASE), review).outline().agents
    };
    assert_eq!(agents_of(false), agents(&["codex"]));
    assert_eq!(agents_of(true), agents(&["claude", "codex"]));
}

#[test]
fn a_follow_up_has_its_runs_settings_but_not_its_base_or_branch() {
    let first = finished(|settings| {
        settings.max_iters = 7;
        settings.sandbox = false;
        settings.base = Some("main".into());
        settings.branch = Some("mine".into());
    });
    let follow_up = |flags: Layer, asks_for_the_sandbox| {
        let drafted = first.state.draft_follow_up("More", &flags, asks_for_the_sandbox, &project());
        drafted.map(|(draft, _)| draft.settings)
    };
    let inherited = follow_up(Layer::default(), false).unwrap();
    assert_eq!(inherited.max_iters, 7);
    assert!(inherited.base.is_none() && inherited.branch.is_none() && !inherited.sandbox);
    assert!(follow_up(Layer::default(), true).unwrap().sandbox);
    assert!(!follow_up(Layer::default().with("sandbox", false), true).unwrap().sandbox);
    let with_a_base = follow_up(Layer::default().with("base", "main"), false);
    assert_eq!(with_a_base, Err(StartError::BaseOfAFollowUp.into()));
}

#[test]
fn a_follow_up_needs_a_run_that_has_ended_with_a_result() {
    let refusal = |earlier: &State| Start::follow_up(draft(), earlier, Foundation::Result, None);
    assert!(matches!(refusal(&Sim::new(|_| ()).state), Err(RunError::NotEnded { .. })));
    let mut design = Sim::starting(|start| *start = Start::design(draft(), base(BASE)))
        .agent("claude", [say("A contract.")]);
    assert_eq!(design.drive(), Designed);
    assert!(matches!(refusal(&design.state), Err(RunError::NothingToBuildOn { lands: None, .. })));
}

#[test]
fn a_follow_up_brings_a_plans_commits_along_until_they_have_left_its_branch() {
    let mut review = PlanReview {
        task: "whole-plan".into(),
        plan: Default::default(),
        tip: base("a"),
        plan_base: CommitId::new("below"),
        accepted: Vec::new(),
    };
    review.plan.branch = "plan".into();
    for (branch, floor) in [("plan", "below"), ("main", "of-landed")] {
        let start = Start::plan_review(draft(), base(BASE), review.clone());
        let mut sim = Sim::starting(|own| *own = start);
        while sim.advance().unwrap() {}
        let mut landed = Landed::default();
        landed.branch = branch.into();
        run::record(&mut sim.state, &mut sim.journal, Event::Landed(landed)).unwrap();
        let foundation = Foundation::Landed(base("landed"));
        let next = Start::follow_up(draft(), &sim.state, foundation, None).unwrap();
        assert_eq!(next.base, base("landed"));
        assert_eq!(&**next.floor(), floor);
    }
}

#[test]
fn a_landing_gets_what_is_left_of_its_runs_caps_and_asks_only_about_the_result() {
    let mut first = Sim::new(|settings| {
        settings.max_tokens = Some(1_000_000);
        settings.approve = vec!["start".into(), "result".into()];
    });
    first.drive();
    first.approve(None);
    assert_eq!(first.approve(None), Converged);
    let tip = base("tip");
    let merged = Base { tree: base("merged").tree, ..tip.clone() };
    let earlier: Usage = first.state.usage;
    let merge = Merge::default();
    let landing = Start::landing(&first.state, &tip, merged, merge, earlier, Confinement::Added);
    assert_eq!(landing.settings.max_tokens, Some(1_000_000 - 2 * earlier.total_tokens()));
    assert_eq!(landing.settings.approve, ["result"]);
    assert!(landing.settings.sandbox);

    // A merge without conflicts is only checked: no agent is called, and nobody is asked.
    let mut sim = Sim::starting(|start| *start = landing);
    while sim.advance().unwrap() {}
    assert_eq!((sim.record().stop_reason, &*sim.steps()), (Some(Converged), "c"));
    assert!(sim.calls(Implementer).is_empty());
}
