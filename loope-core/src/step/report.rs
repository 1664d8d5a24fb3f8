//! The result of one attempt at a step.
//!
//! Journals store these types as JSON, and old journals must still open. So a field may be added,
//! but none may be renamed or given another meaning.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::Usage;
use crate::agent::Failure;
use crate::agent::answer::Answer;
use crate::git::{CommitId, TreeId};
use crate::suite::{Difference, Names};
use crate::text::one_line;

/// How one attempt ended, what it spent, and what it did to the files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub outcome: Outcome,
    #[serde(default)]
    pub usage: Usage,
    /// The work after the attempt. An implementer leaves a tree even if its call failed. A check
    /// leaves one only if its edits, such as a formatter's, became part of the work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<TreeId>,
    /// Files that a check wrote in the user's checkout, with `--in-place`. They stay there, but
    /// are not part of the result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub strays: Vec<String>,
    /// Ignored files that the implementer made or edited. Loope undid that, since the result
    /// cannot hold them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<String>,
    /// Folders such as `target/`, which the work lacks although git does not ignore them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub build_folders: Vec<String>,
    /// Files that left the work by `git rm --cached`, although git does not ignore them. A handover
    /// leaves the user's copies on disk.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untracked: Vec<String>,
    /// Files that left git's index and stay in the work, since they may only have been unstaged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub still_tracked: Vec<String>,
    /// An implementer's files that git cannot store, each with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<String>,
    /// The stashes and commits that an implementer made, and whose work its files do not have. They
    /// are pinned, and given back to the next attempt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shelved: Vec<CommitId>,
    /// Those of earlier attempts that this one has taken back or dropped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub taken_back: Vec<CommitId>,
    /// Warnings for the user, each a sentence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Report {
    /// A report of an attempt that spent nothing and changed no file.
    pub fn new(outcome: Outcome) -> Self {
        Self {
            outcome,
            usage: Usage::default(),
            tree: None,
            strays: Vec::new(),
            dropped: Vec::new(),
            build_folders: Vec::new(),
            untracked: Vec::new(),
            still_tracked: Vec::new(),
            refused: Vec::new(),
            shelved: Vec::new(),
            taken_back: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Whether `note` warned of a stash or commit that this attempt has taken back.
    pub(crate) fn settles(&self, note: &str) -> bool {
        self.taken_back.iter().any(|commit| note.contains(&format!("{commit:.12}")))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// An agent gave an answer.
    Answered(Box<Answered>),
    /// A check ran, and passed or failed.
    Checked(CheckResult),
    /// An agent's call gave no usable answer, or a check was interrupted.
    Failed(Failure),
}

impl Outcome {
    /// The shell commands that this attempt showed to work. A proposed fact may cite one as proof.
    pub(crate) fn succeeded_commands(&self) -> &[String] {
        match self {
            Self::Answered(answered) => &answered.commands,
            Self::Checked(check) if check.passed => std::slice::from_ref(&check.command),
            _ => &[],
        }
    }
}

/// An agent's answer, with what Loope saw of the call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answered {
    pub answer: Answer,
    /// Shell commands that the agent's stream showed to succeed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,
    /// A large diff is reviewed in parts. If more are to come, this is the byte of the diff at
    /// which the next one starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_part: Option<usize>,
    /// Changed files, such as lockfiles and binaries, that the prompt listed without their diffs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub summarised: Vec<String>,
    /// Changed files that the reviewer did not see whole, since the diff was too large even in parts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unseen: Vec<String>,
}

/// How one check did on one tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckResult {
    pub command: String,
    pub passed: bool,
    /// The shell could not find or run the program: exit 126 or 127.
    pub cannot_start: bool,
    /// How it ended: `exit 1`, `timed out after 5s`.
    pub ending: String,
    /// The part of a failure's output that says what failed.
    pub excerpt: String,
    /// The tracked files that it rewrote.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rewrote: Vec<String>,
    /// `None` if a signal or a limit ended it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// How long it ran.
    pub elapsed_ms: u64,
    /// Its tests by name, compared with the base's. `None` if it is judged by its exit code alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<Box<Difference>>,
    /// A runner was heard, and has no test here or on the base. So `tests` is `None`.
    #[serde(skip_serializing_if = "Not::not")]
    pub finds_no_tests: bool,
    /// Set if it fails, and all of its failing tests fail on the base too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excuse: Option<Excuse>,
    /// What the sandbox denied a check that fails, with the line that would allow that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denial: Option<String>,
    /// No test passes, or none did on the base and the work fixes none of those.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_broken: bool,
    /// It failed with no test to name, and then passed on the same tree.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_flaky: bool,
    /// It was not run: this is the result that another run got for the same tree.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_reused: bool,
    /// Only tests fail that passed on the base, and the work has not edited them.
    #[serde(skip_serializing_if = "Not::not")]
    pub may_be_flaky: bool,
    /// It was not run, since `setup` failed. The excerpt is that of `setup`.
    #[serde(skip_serializing_if = "Not::not")]
    pub has_setup_failed: bool,
    /// It passed where the work was done, and this is how it failed in a fresh clone.
    #[serde(skip_serializing_if = "Not::not")]
    pub fails_only_in_a_clone: bool,
    /// The paths that led it out of its folder: links such as `../common`, and in a clone also
    /// ignored folders of the checkout that are on `PATH`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<String>,
}

/// A check fails, but only in tests that fail on the base too. This says how sure it is that nothing
/// else is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Excuse {
    /// Loope had the runner go on past those tests, and the whole command then exited with 0.
    Whole,
    /// Something else may be wrong. In `pytest && mypy`, an old failure may have kept `mypy` from
    /// running. Or a second run on the base did not confirm that those tests fail there.
    Unsure,
}

impl CheckResult {
    /// Whether it passes, or fails only by tests that fail on the base too.
    pub fn is_no_worse(&self) -> bool {
        self.passed || self.excuse.is_some()
    }

    /// Whether some of its tests fail as they do on the base.
    pub(crate) fn has_old_failures(&self) -> bool {
        self.tests.as_ref().is_some_and(|tests| !tests.known.is_empty())
    }

    /// Its tests that fail here and on the base, if the sandbox has denied it something. They may well
    /// pass outside, so they are not told of as old failures, and no setting accepts them.
    pub(crate) fn stopped_by_the_sandbox(&self) -> Option<&Names> {
        self.denial.as_ref()?;
        self.tests.as_ref().map(|tests| &tests.known).filter(|tests| !tests.is_empty())
    }

    /// Its tests that fail here and on the base, for reasons of their own.
    pub(crate) fn old_failures(&self) -> Option<&Names> {
        let tests = self.tests.as_ref().filter(|_| self.denial.is_none());
        tests.map(|tests| &tests.known).filter(|tests| !tests.is_empty())
    }

    /// Whether the failure may be flaky, and so is worth one more try: the command ran and exited by
    /// itself, and there is no failing test to name.
    pub(crate) fn may_be_a_one_off(&self) -> bool {
        let ran_to_its_end = self.exit_code.is_some() && !self.cannot_start;
        let has_broken_tests = self.tests.as_ref().is_some_and(|tests| !tests.broken.is_empty());
        let only_fails =
            self.has_old_failures() && self.tests.as_ref().is_some_and(|it| it.passed == 0);
        !self.is_no_worse() && ran_to_its_end && !has_broken_tests && !only_fails
    }

    /// Words to append to [`Self::ending`], such as `; judged by its tests (pytest)`.
    pub(crate) fn remarks(&self) -> String {
        if self.fails_only_in_a_clone {
            return "; only in a fresh clone".into();
        }
        let flaky = if self.is_flaky { "; flaky: it failed on this tree before" } else { "" };
        let Some(tests) = &self.tests else {
            return format!("; judged by its exit code{flaky}");
        };
        let runners = Vec::from_iter(tests.endings.runners.iter().map(String::as_str)).join(", ");
        if runners.is_empty() {
            format!("; no test reported{flaky}")
        } else {
            format!("; judged by its tests ({runners}){flaky}")
        }
    }

    /// The command, the excerpt of its output and how it ended, laid out as in a terminal.
    pub(crate) fn transcript(&self) -> String {
        format!("$ {}\n{}\n[{}]\n", self.command, self.excerpt.trim_end(), self.ending)
    }

    /// One line that says that the command failed, or could not start.
    pub(crate) fn complaint(&self) -> String {
        let command = one_line(&self.command, 200);
        let ending = &self.ending;
        if self.fails_only_in_a_clone {
            format!("`{command}` fails in a fresh clone ({ending})")
        } else if self.cannot_start {
            format!("`{command}` cannot start ({ending}): {}", one_line(&self.excerpt, 300))
        } else {
            format!("`{command}` fails ({ending})")
        }
    }
}
