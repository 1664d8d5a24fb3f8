//! Does the change edit what will check later work: a CI workflow, or `loope.toml`?
//!
//! No check of this run reads those files, so an edit that turns CI off passes every other gate.

use serde::{Deserialize, Serialize};

use crate::host::Host;
use crate::proof::checker::{Abortable, Checker};
use crate::proof::gate::{Gate, GateInput, Statement};
use crate::text::files::{is_in, split};
use crate::text::paths::{is_within, listed};

/// At the project's top.
const FOLDERS: &str = ".github/workflows .github/actions .gitea/workflows .forgejo/workflows \
    .gitlab/ci .gitlab-ci .circleci .buildkite .woodpecker .azure-pipelines .semaphore .teamcity \
    .tekton .builds .ci";
/// In any folder.
const NAMES: &str = "loope.toml Jenkinsfile .travis.yml .drone.yml .drone.star .woodpecker.yml \
    .woodpecker.yaml bitbucket-pipelines.yml appveyor.yml .appveyor.yml .cirrus.yml \
    cloudbuild.yaml buildspec.yml codecov.yml .codecov.yml .mergify.yml";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CiSettings {
    pub edited: Vec<String>,
}

impl Gate for CiSettings {
    fn run<H: Host>(_: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        let edited = input.change.paths().filter(|path| configures_ci(path));
        Ok(Self { edited: edited.cloned().collect() })
    }

    fn statements(&self) -> Vec<Statement> {
        if self.edited.is_empty() {
            return Vec::new();
        }
        let files = listed(&self.edited);
        let detail = format!("The change edits how CI or Loope will check later work: {files}.");
        vec![Statement::worth_a_look("CI settings", detail)]
    }

    fn remarks_for_reviewers(&self) -> Vec<String> {
        let advice = "Block if that checks less than before, and the task does not call for it.";
        self.warnings().iter().map(|warning| format!("{warning} {advice}")).collect()
    }
}

fn configures_ci(path: &str) -> bool {
    let name = split(path).1;
    let is_yaml = name.ends_with(".yml") || name.ends_with(".yaml");
    let names_a_pipeline = name.contains(".gitlab-ci.") || name.starts_with("azure-pipelines");
    FOLDERS.split_whitespace().any(|folder| is_within(path, folder))
        || is_in(name, NAMES)
        || (is_yaml && names_a_pipeline)
}

#[test]
fn workflows_are_told_from_their_neighbours() {
    let workflows = ".github/workflows/ci.yml .github/actions/a/action.yml .gitlab-ci.yml \
        ci/lint.gitlab-ci.yml .circleci/config.yml app/Jenkinsfile azure-pipelines.yml a/loope.toml";
    for path in workflows.split_whitespace() {
        assert!(configures_ci(path), "{path}");
    }
    let others = ".github/ISSUE_TEMPLATE/bug.yml src/workflows/ci.py .cirrus docs/azure-pipelines.md \
        tests/fixtures/.github/workflows/ci.yml";
    for path in others.split_whitespace() {
        assert!(!configures_ci(path), "{path}");
    }
}
