//! Did the checks pass with the dependencies that a clone of the result would have?

use serde::{Deserialize, Serialize};

use crate::host::{Dependencies, Host, Trees};
use crate::place::PlaceKind;
use crate::proof::checker::{Abortable, Checker};
use crate::proof::doubt::{Doubt, DoubtKind};
use crate::proof::gate::{Gate, GateInput, Statement};
use crate::proof::subject::Subject;
use crate::settings::Settings;
use crate::text::paths::listed;
use crate::workspace::dependencies::{
    asks_for_others, decides_the_install, installs_its_own, is_pythons,
};

const NEEDS_AGENTS_INSTALL: &str = "the checks pass only with dependencies that an agent installed \
    or edited; give a `setup` in loope.toml that installs them from the manifest";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InstalledDependencies {
    /// Whether the checks ran in the user's checkout.
    pub in_place: bool,
    /// What they found in their workspace otherwise.
    pub found: Option<Dependencies>,
    pub has_setup: bool,
    /// Changed manifests and lockfiles.
    pub manifests: Vec<String>,
    /// Those that ask for other packages than the checks had, with nothing to install them.
    pub not_installed: Vec<String>,
    /// Whether the checks fail without what an agent installed.
    pub needs_agents_install: bool,
}

impl Gate for InstalledDependencies {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        let subject = input.subject;
        if subject.settings.checks.is_empty() {
            return Ok(Self::default());
        }
        let manifests = input.change.other_than_source().filter(|path| decides_the_install(path));
        let mut gate = Self {
            in_place: checker.places.kind() == PlaceKind::Checkout,
            has_setup: subject.settings.workspace.setup.is_some(),
            manifests: manifests.cloned().collect(),
            ..Self::default()
        };
        if !gate.in_place {
            gate.found = checker.dependencies();
        }
        // `setup` has run again before the checks if a manifest changed or an agent installed.
        if gate.has_setup {
            return Ok(gate);
        }
        let Some(found) = &gate.found else { return Ok(gate) };

        gate.not_installed = not_installed(checker.host, subject, &gate.manifests, found)?;
        if subject.checks.iter().any(|check| check.had_agents_install) {
            if let Some(workspace) = checker.places.workspace() {
                workspace.reset_dependencies()?;
            }
            let logs = input.logs.of("own-dependencies");
            gate.needs_agents_install =
                checker.does_worse(subject, subject.each_check(), subject.tree, &logs)?;
        }
        Ok(gate)
    }

    fn statements(&self) -> Vec<Statement> {
        let mut statements = Vec::new();
        if let Some(found) = &self.found {
            statements.push(self.on_their_origin(found));
        }
        if self.in_place {
            statements.push(self.on_the_checkout());
        }
        statements
    }

    fn doubts(&self, _: &Settings) -> Vec<Doubt> {
        if !self.needs_agents_install {
            return Vec::new();
        }
        vec![Doubt::new(DoubtKind::Unreproducible, NEEDS_AGENTS_INSTALL)]
    }

    fn untested(&self) -> Option<String> {
        if self.needs_agents_install {
            return Some(NEEDS_AGENTS_INSTALL.into());
        }
        if !self.not_installed.is_empty() {
            return Some(format!(
                "nothing installed what {} now asks for; give a `setup` in loope.toml",
                listed(&self.not_installed)
            ));
        }
        let found = self.found.as_ref().filter(|found| !found.edited_beside.is_empty())?;
        let files = listed(&found.edited_beside);
        Some(format!("the checks saw edits to {files}, which the result does not have"))
    }
}

/// Those of the changed `manifests` that ask for other packages, while the checks used the user's.
fn not_installed<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    manifests: &[String],
    found: &Dependencies,
) -> Result<Vec<String>, T::Error> {
    let mut stale = Vec::new();
    if subject.settings.checks.iter().any(|check| installs_its_own(check)) {
        return Ok(stale);
    }
    let uses_the_users_packages = |manifest: &&String| {
        !found.copied.is_empty() || (found.python.is_some() && is_pythons(manifest))
    };
    for path in manifests.iter().filter(uses_the_users_packages) {
        let old = trees.read(subject.base, path)?;
        let new = trees.read(subject.tree, path)?;
        if old.zip(new).is_none_or(|(old, new)| asks_for_others(path, &old, &new)) {
            stale.push(path.clone());
        }
    }
    Ok(stale)
}

impl InstalledDependencies {
    fn on_their_origin(&self, found: &Dependencies) -> Statement {
        let lead = if self.has_setup { "Dependencies" } else { "With no `setup`, dependencies" };
        let mut detail = format!("{lead} came from {}.", self.origins(found).join("; "));
        if !self.not_installed.is_empty() {
            detail += &format!(" Nothing installed them anew for {}.", listed(&self.not_installed));
        }
        if self.needs_agents_install {
            detail += " The checks fail without what an agent installed or edited there.";
        }
        let holds =
            if self.untested().is_some() { Some(false) } else { self.has_setup.then_some(true) };
        Statement::new("dependencies", holds, detail)
    }

    fn origins(&self, found: &Dependencies) -> Vec<String> {
        let mut origins = Vec::new();
        if self.has_setup {
            origins.push("`setup`".into());
        }
        if !found.copied.is_empty() {
            origins.push(format!("{}, copied from your checkout", listed(&found.copied)));
        }
        if !found.cached.is_empty() && !self.has_setup {
            origins.push(format!("{}, as earlier steps left it", listed(&found.cached)));
        }
        if let Some(python) = &found.python {
            origins.push(format!("the packages of {python}"));
        }
        if !found.beside.is_empty() {
            origins.push(format!("{}, outside the project", listed(&found.beside)));
        }
        if origins.is_empty() {
            origins.push("this machine, or the checks themselves".into());
        }
        origins
    }

    fn on_the_checkout(&self) -> Statement {
        let detail = "The checks ran in your checkout, with its ignored files, installed \
                      dependencies and HEAD. That they pass in a fresh clone was not established.";
        if self.manifests.is_empty() {
            return Statement::new("fresh clone", None, detail);
        }
        let detail = format!("{detail} Loope installed nothing for {}.", listed(&self.manifests));
        Statement::worth_a_look("fresh clone", detail)
    }
}
