//! Where do the dependencies come from that the result does not hold, and do they fit it?

use serde::{Deserialize, Serialize};

use crate::host::{Dependencies, Host, Trees};
use crate::place::PlaceKind;
use crate::proof::checker::{Abortable, Checker};
use crate::proof::gate::{Gate, GateInput, Statement};
use crate::proof::outside::{edited_below, edits_outside, linked_by};
use crate::proof::subject::Subject;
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
    /// The setting of that name. `None` in runs of formats 1 and 2, which made no clone.
    pub fresh_clone: Option<bool>,
    /// Only in such runs: whether the checks fail without what an agent installed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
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
            fresh_clone: Some(subject.settings.fresh_clone),
            ..Self::default()
        };
        let found = if gate.in_place { None } else { checker.places.dependencies() };
        let Some(mut found) = found else { return Ok(gate) };
        found.beside = linked_by(subject.checks);
        found.edited_beside = edited_below(checker.host, &found.beside, subject.turns);
        if subject.settings.fresh_clone {
            found.cached.clear();
        }
        if !gate.has_setup {
            gate.not_installed = not_installed(checker.host, subject, &gate.manifests, &found)?;
        }
        Ok(Self { found: Some(found), ..gate })
    }

    fn statements(&self) -> Vec<Statement> {
        let on_their_origin = self.found.as_ref().map(|found| self.on_their_origin(found));
        [on_their_origin, self.on_manifests_in_place(), self.on_having_no_clone()]
            .into_iter()
            .flatten()
            .collect()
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
        edits_outside(&self.found.as_ref()?.edited_beside)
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

    /// In place, a clone without `setup` still has the user's packages, and any that an agent added.
    fn on_manifests_in_place(&self) -> Option<Statement> {
        let is_installed = self.has_setup && self.fresh_clone == Some(true);
        if !self.in_place || is_installed || self.manifests.is_empty() {
            return None;
        }
        let detail = format!("Loope installed nothing for {}.", listed(&self.manifests));
        Some(Statement::worth_a_look("dependencies", detail))
    }

    fn on_having_no_clone(&self) -> Option<Statement> {
        let place = match self.fresh_clone {
            Some(true) => return None,
            _ if self.in_place => {
                "your checkout, with its ignored files, installed dependencies and HEAD"
            }
            Some(false) => "the workspace, with its caches, since `fresh_clone` is off",
            None => return None,
        };
        let detail = format!(
            "The checks ran in {place}. That they pass in a fresh clone was not established."
        );
        Some(Statement::new("fresh clone", None, detail))
    }
}
