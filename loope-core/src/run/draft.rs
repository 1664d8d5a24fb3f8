//! What is known of a run before it has a base, whatever its kind.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Role;
use crate::project::Outline;
use crate::record::RunKind;
use crate::settings::Settings;

/// A requirement with its settings resolved. The constructors of [`Start`](super::Start) take one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draft {
    pub requirement: String,
    pub settings: Settings,
    /// Where agents and checks work, relative to the project's top.
    pub folder: String,
    /// The project's changes to the role prompts.
    pub prompts: BTreeMap<Role, Custom>,
    /// With `signoff`, the user's name and address.
    pub signer: Option<String>,
}

/// A project's change to one role's instructions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Custom {
    pub extend: Option<String>,
    pub replace: Option<String>,
}

impl Draft {
    /// What a run of this `kind` would call and run.
    pub fn outline(&self, kind: RunKind) -> Outline<'_> {
        outline(kind, &self.settings, &self.requirement, &self.folder)
    }
}

pub(super) fn outline<'a>(
    kind: RunKind,
    settings: &'a Settings,
    requirement: &'a str,
    folder: &'a str,
) -> Outline<'a> {
    let only_designs = kind.only_designs();
    let agents = settings.agents(only_designs);
    let readers = settings.readers(only_designs);
    let mut outline = Outline::new(settings, requirement, agents, readers);
    if only_designs {
        outline.commands.retain(|(what, _)| *what != "check");
    }
    Outline { folder: Some(folder), ..outline }
}

/// `settings`, less those that make no sense for a run of this `kind`.
pub fn settings_for(kind: RunKind, mut settings: Settings) -> Settings {
    match kind {
        RunKind::Run | RunKind::Design | RunKind::Split => return settings,
        RunKind::Review => settings.approve.retain(|point| point != "design"),
        // The person has answered at the other points, in the run that is landed.
        RunKind::Landing => settings.approve.retain(|point| point == "result"),
    }
    // The work exists already, so there is nothing to design. It may not be in the checkout.
    settings.design = false;
    settings.in_place = false;
    settings
}
