//! What is known of a run before it has a base, whatever its kind.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Role;
use crate::git::Base;
use crate::project::{Outline, StartError};
use crate::record::{Issue, RunKind};
use crate::settings::{self, Settings, SettingsError};
use crate::text::paths;
use crate::text::secrets::Secrets;
use crate::workspace::rules::loaded_rules;

const UNDESCRIBED: &str = "The uncommitted work in the checkout\n\n\
    Its author has not described it. Take its purpose from the change itself.";

/// A requirement with its settings resolved. The constructors of [`Start`](super::Start) take one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draft {
    pub requirement: String,
    /// The issue that the requirement was taken from.
    pub issue: Option<Issue>,
    pub settings: Settings,
    /// Where agents and checks work, relative to the project's top.
    pub folder: String,
    /// The project's changes to the role prompts.
    pub prompts: BTreeMap<Role, Custom>,
    /// Git-ignored rules files, such as `CLAUDE.local.md`: each path, and its text.
    pub local_rules: BTreeMap<String, String>,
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

/// What a draft needs to know of the project and of the user's machine.
pub trait DraftSources {
    type Error: From<StartError> + From<SettingsError>;

    /// Where a run with these settings works, relative to the project's top.
    fn working_folder(&self, settings: &Settings) -> Result<String, Self::Error>;
    /// Whether the agent is installed, or the user has named its program.
    fn is_usable(&self, agent: &str) -> bool;
    /// Fails if no agent has this name.
    fn refuse_unknown(&self, agent: &str) -> Result<(), Self::Error>;
    /// With those in the files that these settings copy.
    fn secrets(&self, settings: &Settings) -> &Secrets;
    /// The text of a file in the project, if it is there. An error says why it cannot be read.
    fn prompt_file(&self, path: &str) -> Result<Option<String>, String>;
    /// The checkout's files that git ignores, among `paths` and in those folders, with their texts.
    fn ignored_texts(&self, paths: &[String]) -> Result<BTreeMap<String, String>, Self::Error>;
    /// The user's name and address, as git has them.
    fn identity(&self) -> Result<String, Self::Error>;
}

impl Draft {
    /// Drafts a run of this `kind`. Also returns a note for each agent that stands in for another.
    /// A draft is stored, so it holds no secret.
    pub fn new<S: DraftSources>(
        kind: RunKind,
        requirement: &str,
        settings: Settings,
        sources: &S,
    ) -> Result<(Self, Vec<String>), S::Error> {
        let requirement = requirement.trim();
        if requirement.is_empty() {
            return Err(StartError::EmptyRequirement.into());
        }
        let mut settings = settings_for(kind, settings);
        settings.validate()?;
        // The folder follows from the checks, so it is found before a dry run loses them.
        let folder = sources.working_folder(&settings)?;
        let secrets = sources.secrets(&settings);
        if settings.dry_run {
            settings.disarm();
        }
        let only_designs = kind.only_designs();
        let notes = settings::cast(&mut settings, only_designs, &|name| sources.is_usable(name));
        for agent in settings.agents(only_designs) {
            sources.refuse_unknown(agent.name())?;
        }
        settings.mask(secrets);
        let prompts = read_prompts(&mut settings, sources, secrets)?;
        let mut local_rules = sources.ignored_texts(&loaded_rules(&folder))?;
        for text in local_rules.values_mut() {
            *text = secrets.mask(text).into_owned();
        }
        let signer = if settings.signoff { Some(sources.identity()?) } else { None };
        let requirement = secrets.mask(requirement).into_owned();
        Ok((
            Self { requirement, issue: None, settings, folder, prompts, local_rules, signer },
            notes,
        ))
    }

    /// What a run of this `kind` would call and run.
    pub fn outline(&self, kind: RunKind) -> Outline<'_> {
        outline(kind, &self.settings, &self.requirement, &self.folder)
    }
}

/// Reads the files that `settings` names for each role, and leaves their paths in plain form.
fn read_prompts(
    settings: &mut Settings,
    sources: &impl DraftSources,
    secrets: &Secrets,
) -> Result<BTreeMap<Role, Custom>, StartError> {
    let unusable = |problem: String| StartError::PromptFile { problem };
    let read = |path: &mut String| {
        *path = paths::relative(path).map_err(|error| unusable(error.to_string()))?;
        let text = sources.prompt_file(path).map_err(unusable)?;
        let text = text.ok_or_else(|| unusable(format!("there is no file {path}")))?;
        Ok(secrets.mask(&text).into_owned())
    };
    let mut prompts = BTreeMap::new();
    for role in [Role::Designer, Role::Implementer, Role::Reviewer, Role::Verifier] {
        if let Some(files) = settings.prompts.get_mut(role.as_str()) {
            let extend = files.extend.as_mut().map(read).transpose()?;
            let replace = files.replace.as_mut().map(read).transpose()?;
            prompts.insert(role, Custom { extend, replace });
        }
    }
    Ok(prompts)
}

/// What a review holds `work` to: the user's `message`, or else what its `commits` say of it.
pub fn review_requirement<'a>(
    work: &Base,
    merge_base: &Base,
    message: Option<&'a str>,
    commits: &'a str,
) -> Result<&'a str, StartError> {
    if work.tree == merge_base.tree {
        return Err(StartError::NothingToReview);
    }
    Ok(message.unwrap_or(if commits.is_empty() { UNDESCRIBED } else { commits }))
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
pub(super) fn settings_for(kind: RunKind, mut settings: Settings) -> Settings {
    match kind {
        RunKind::Run => return settings,
        RunKind::Design | RunKind::Split => return alone(settings),
        RunKind::Review => settings.approve.retain(|point| point != "design"),
        // The person has answered at the other points, in the run that made the work.
        RunKind::Landing | RunKind::Recheck => settings.approve.retain(|point| point == "result"),
    }
    // The work exists already, so there is nothing to design. It may not be in the checkout.
    settings.design = false;
    settings.in_place = false;
    alone(settings)
}

/// The settings for a run that has no candidates, such as a review or a landing. If `implementers` is
/// set, it uses the first of them.
fn alone(mut settings: Settings) -> Settings {
    if let Some(first) = settings.implementers.first() {
        settings.implementer = Some(first.clone());
    }
    settings.without_candidates()
}
