//! Lessons about mistakes that no check catches, and the diffs that set them off.

use std::fmt;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use super::patch::{FileChange, Patch};
use super::{LessonRefusal, checked_line};

const LONGEST_RULE: usize = 300;
const LONGEST_TERM: usize = 200;
/// Replacing fewer lines is an edit, however short the file.
const FEWEST_OVERWRITTEN: usize = 3;

/// Something for a reviewer to check when a diff sets off its trigger.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rule {
    /// What the project expects, in one line.
    pub rule: String,
    /// What gives the mistake away.
    pub trigger: Trigger,
}

/// What a rule looks for in a diff. Globs read as in `.gitignore`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Trigger {
    /// One file changed without another.
    #[non_exhaustive]
    ChangedWithout {
        /// A glob that a changed file matches.
        changed: String,
        /// A glob that no changed file matches.
        without: String,
    },
    /// A file has more of some text than it had.
    #[non_exhaustive]
    Added {
        /// The text.
        added: String,
        /// A glob for the file.
        #[serde(rename = "in")]
        within: String,
    },
    /// A file has less of some text than it had.
    #[non_exhaustive]
    Removed {
        /// The text.
        removed: String,
        /// A glob for the file.
        #[serde(rename = "in")]
        within: String,
    },
    /// Most of a file's lines were replaced.
    #[non_exhaustive]
    Overwritten {
        /// A glob for the file.
        overwritten: String,
    },
}

impl Trigger {
    /// A file that matches `changed` changed, and none that matches `without`.
    pub fn changed_without(changed: impl Into<String>, without: impl Into<String>) -> Self {
        Self::ChangedWithout { changed: changed.into(), without: without.into() }
    }

    /// A file that matches `within` has `text` more often than before.
    pub fn added(text: impl Into<String>, within: impl Into<String>) -> Self {
        Self::Added { added: text.into(), within: within.into() }
    }

    /// A file that matches `within` has `text` less often than before.
    pub fn removed(text: impl Into<String>, within: impl Into<String>) -> Self {
        Self::Removed { removed: text.into(), within: within.into() }
    }

    /// Most lines of a file that matches `glob` were replaced.
    pub fn overwritten(glob: impl Into<String>) -> Self {
        Self::Overwritten { overwritten: glob.into() }
    }
}

impl Rule {
    /// A rule that has yet to be admitted.
    pub fn new(rule: impl Into<String>, trigger: Trigger) -> Self {
        Self { rule: rule.into(), trigger }
    }

    /// The first file in `patch` that sets the rule off.
    pub(super) fn fires_on<'a>(&self, patch: &'a Patch) -> Option<&'a str> {
        let first = |glob: &str, wanted: &dyn Fn(&FileChange) -> bool| {
            let glob = compile(glob).ok()?;
            let mut files = patch.files.iter();
            files.find(|(path, file)| glob.is_match(path) && wanted(file)).map(|(path, _)| &**path)
        };
        // Counting, so that a line which only moved or changed elsewhere sets nothing off.
        let balance = |file: &FileChange, text: &str| {
            file.added.matches(text).count().cmp(&file.removed.matches(text).count())
        };
        match &self.trigger {
            Trigger::ChangedWithout { changed, without } => {
                first(changed, &|_| true).filter(|_| first(without, &|_| true).is_none())
            }
            Trigger::Added { added, within } => first(within, &|file| balance(file, added).is_gt()),
            Trigger::Removed { removed, within } => {
                first(within, &|file| balance(file, removed).is_lt())
            }
            Trigger::Overwritten { overwritten } => first(overwritten, &|file| {
                let lost = file.removed.lines().count();
                lost >= FEWEST_OVERWRITTEN && lost > file.lines_kept && !file.added.is_empty()
            }),
        }
    }

    /// The rule as it is stored, if it is fit to be.
    pub(super) fn checked(&self) -> Result<Self, LessonRefusal> {
        let text = |text: &str| checked_line("trigger's text", text, LONGEST_TERM);
        let glob = |glob: &str| {
            let glob = checked_line("trigger's glob", glob, LONGEST_TERM)?;
            compile(&glob).map_err(|error| LessonRefusal::Malformed(error.to_string()))?;
            Ok(glob)
        };
        let trigger = match &self.trigger {
            Trigger::ChangedWithout { changed, without } => {
                Trigger::changed_without(glob(changed)?, glob(without)?)
            }
            Trigger::Added { added, within } => Trigger::added(text(added)?, glob(within)?),
            Trigger::Removed { removed, within } => Trigger::removed(text(removed)?, glob(within)?),
            Trigger::Overwritten { overwritten } => Trigger::overwritten(glob(overwritten)?),
        };
        Ok(Self { rule: checked_line("rule", &self.rule, LONGEST_RULE)?, trigger })
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ChangedWithout { changed, without } => {
                write!(f, "{changed} changed without {without}")
            }
            Self::Added { added, within } => write!(f, "\"{added}\" added in {within}"),
            Self::Removed { removed, within } => write!(f, "\"{removed}\" removed in {within}"),
            Self::Overwritten { overwritten } => write!(f, "most of {overwritten} overwritten"),
        }
    }
}

/// A glob without a slash matches at any depth, and a folder brings its contents.
fn compile(glob: &str) -> Result<GlobSet, globset::Error> {
    let glob = glob.trim_end_matches('/');
    let glob = match glob.contains('/') {
        true => glob.trim_start_matches("./").trim_start_matches('/').to_owned(),
        false => format!("**/{glob}"),
    };
    let mut set = GlobSetBuilder::new();
    for glob in [format!("{glob}/**"), glob] {
        set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
    }
    set.build()
}
