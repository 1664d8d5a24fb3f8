//! What keeps a tree from being accepted as it is, and who may accept it all the same.

use serde::{Deserialize, Serialize};

use crate::record::AddedSecret;
use crate::settings::{KnownFailures, Settings, TestChanges};
use crate::step::{CheckResult, Excuse};
use crate::suite::Names;

/// A doubt's kind decides who may waive it. Journals store this.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DoubtKind {
    /// Nobody can accept it, such as a conflict marker. The implementer has to mend it.
    Defect,
    /// Only a person can accept it.
    ForAPerson,
    /// The checks pass only because the work changed the tests.
    ChangedTests,
    /// Tests no longer run although they were not edited, so the source may be hiding from them.
    MissingTests,
    /// The work adds tests that no check runs, although the checks run those beside them.
    AbsentNewTests,
    /// The same, where the checks skip them. That is often meant, as for another platform.
    SkippedNewTests,
    /// Tests fail that fail on the base too, and they hide nothing else.
    OldFailures,
    /// The tests pass, and look weaker than they were.
    WeakerTests,
    /// The work adds the value of one of the user's secrets.
    Secret,
}

#[derive(Clone, Debug)]
pub(crate) struct Doubt {
    pub kind: DoubtKind,
    /// A clause that says why a tick is dropped, or why the implementer gets another turn.
    pub objection: String,
    /// What a person is asked.
    pub question: String,
    /// What the outcome says once the doubt is waived, before "which a person accepted".
    pub caveat: String,
    /// What it is about.
    pub tests: Names,
    /// Those of `tests` that no longer run.
    pub missing: Names,
    pub files: Vec<String>,
    /// The changes to those files, for the person who is asked.
    pub diff: String,
    pub secrets: Vec<AddedSecret>,
}

/// The kind of work whose tree is in doubt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum WorkKind {
    /// A run or a landing. A person reads its outcome, and can be asked.
    Run,
    /// A tick, which later ticks build on at once. Where a run would ask a person, it is dropped.
    Tick { is_scored: bool },
}

/// Who may waive a doubt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Waiver {
    /// Nobody has to: the evidence names it, and the work goes on.
    NotNeeded,
    /// The setting with this key has done so already.
    Setting(&'static str),
    /// The reviewers, with `accept_test_changes`. If they do not, a person may.
    Reviewers,
    Person,
    Nobody,
}

impl DoubtKind {
    /// The one rule on what may be accepted, for runs, landings and ticks alike.
    pub(crate) fn waiver(self, settings: &Settings, work: WorkKind) -> Waiver {
        let test_changes = settings.on_test_changes();
        let reviewers_or_a_person =
            if test_changes == TestChanges::Review { Waiver::Reviewers } else { Waiver::Person };
        match self {
            Self::Defect => Waiver::Nobody,
            Self::ForAPerson | Self::Secret => Waiver::Person,
            Self::ChangedTests if settings.allow_test_changes => {
                Waiver::Setting("allow_test_changes")
            }
            Self::ChangedTests if test_changes == TestChanges::Allow => {
                Waiver::Setting("test_changes")
            }
            Self::ChangedTests | Self::MissingTests => reviewers_or_a_person,
            Self::OldFailures if settings.known_failures == KnownFailures::Allow => {
                Waiver::Setting("known_failures")
            }
            Self::OldFailures => Waiver::Person,
            // A tick has no second turn, so its implementer only hears of them if it is dropped.
            Self::AbsentNewTests if work != WorkKind::Run => Waiver::Nobody,
            Self::AbsentNewTests | Self::SkippedNewTests => Waiver::NotNeeded,
            // Deleting a slow test improves a score, and the next tick is held to the tests left.
            Self::WeakerTests => {
                let is_scored = work == WorkKind::Tick { is_scored: true };
                let is_watched = test_changes == TestChanges::Ask;
                if is_scored && is_watched { Waiver::Person } else { Waiver::NotNeeded }
            }
        }
    }

    /// Whether the implementer hears of it once, before anybody is asked. It may be a slip.
    pub(crate) fn goes_back_once(self) -> bool {
        matches!(
            self,
            Self::MissingTests | Self::AbsentNewTests | Self::SkippedNewTests | Self::Secret
        )
    }

    /// For a check that fails only by tests that fail on the base too.
    pub(crate) fn of_excuse(excuse: Excuse) -> Self {
        match excuse {
            Excuse::Whole => Self::OldFailures,
            Excuse::Unsure => Self::ForAPerson,
        }
    }
}

impl Waiver {
    /// Whether the work may go on without anybody's word.
    pub(crate) fn is_given(self) -> bool {
        matches!(self, Self::NotNeeded | Self::Setting(_))
    }
}

impl Doubt {
    /// A doubt whose `objection`, a clause such as "it weakens the tests", serves for all its words.
    pub(super) fn new(kind: DoubtKind, objection: impl Into<String>) -> Self {
        let objection = objection.into();
        Self {
            kind,
            question: format!("The work is in doubt: {objection}. Accept it all the same?"),
            caveat: objection.clone(),
            objection,
            tests: Names::default(),
            missing: Names::default(),
            files: Vec::new(),
            diff: String::new(),
            secrets: Vec::new(),
        }
    }

    /// The doubt about the tests in `checks` that fail as they do on the base, if there are any.
    pub(crate) fn about_old_failures<'a>(
        checks: impl IntoIterator<Item = &'a CheckResult>,
    ) -> Option<Self> {
        let excused: Vec<_> = checks.into_iter().filter(|check| check.excuse.is_some()).collect();
        if excused.is_empty() {
            return None;
        }
        let known = excused.iter().filter_map(|check| Some(&check.tests.as_ref()?.known));
        let tests: Names = known.collect();
        let names = tests.sentence();
        if let Some(denial) = excused.iter().find_map(|check| check.denial.as_ref()) {
            let objection = format!("{names} could not pass, since {denial}");
            return Some(Self {
                question: format!(
                    "{objection}. Then resume the run. Or accept the work without those tests?"
                ),
                caveat: format!("with {names} stopped by the sandbox"),
                tests,
                ..Self::new(DoubtKind::ForAPerson, objection)
            });
        }
        let is_certain = excused.iter().all(|check| check.excuse == Some(Excuse::Whole));
        let excuse = if is_certain { Excuse::Whole } else { Excuse::Unsure };
        let advice = if is_certain {
            "Accept the work all the same? `--known-failures allow` does so unasked."
        } else {
            "Loope could not establish that they hide nothing else. Accept the work all the same?"
        };
        let caveat = format!("with {names} failing as on the base");
        Some(Self {
            question: format!("Tests that fail on the base still fail: {names}. {advice}"),
            tests,
            ..Self::new(DoubtKind::of_excuse(excuse), caveat)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::DoubtKind::*;
    use super::*;

    const SCORED: WorkKind = WorkKind::Tick { is_scored: true };
    const UNSCORED: WorkKind = WorkKind::Tick { is_scored: false };

    fn with(test_changes: TestChanges) -> Settings {
        Settings { test_changes, ..Settings::default() }
    }

    #[test]
    fn doubts_about_tests_have_the_same_waivers_in_runs_and_ticks() {
        for work in [WorkKind::Run, SCORED, UNSCORED] {
            let waivers =
                |policy| [ChangedTests, MissingTests].map(|kind| kind.waiver(&with(policy), work));
            assert_eq!(waivers(TestChanges::Ask), [Waiver::Person; 2]);
            assert_eq!(waivers(TestChanges::Review), [Waiver::Reviewers; 2]);
            assert_eq!(
                waivers(TestChanges::Allow),
                [Waiver::Setting("test_changes"), Waiver::Person]
            );
        }
    }

    #[test]
    fn no_setting_waives_a_defect_or_old_failures_that_may_hide_more() {
        let lenient = Settings {
            allow_test_changes: true,
            known_failures: KnownFailures::Allow,
            ..Settings::default()
        };
        let waiver = |kind: DoubtKind| kind.waiver(&lenient, WorkKind::Run);
        assert_eq!(waiver(Defect), Waiver::Nobody);
        assert_eq!(waiver(Secret), Waiver::Person);
        assert_eq!(waiver(DoubtKind::of_excuse(Excuse::Unsure)), Waiver::Person);
        assert_eq!(waiver(DoubtKind::of_excuse(Excuse::Whole)), Waiver::Setting("known_failures"));
        assert_eq!(OldFailures.waiver(&Settings::default(), WorkKind::Run), Waiver::Person);
    }

    #[test]
    fn what_a_run_only_reports_can_drop_a_tick() {
        let goes_on = |kind: DoubtKind, policy| {
            [WorkKind::Run, UNSCORED, SCORED]
                .map(|work| kind.waiver(&with(policy), work).is_given())
        };
        assert_eq!(goes_on(AbsentNewTests, TestChanges::Allow), [true, false, false]);
        assert_eq!(goes_on(SkippedNewTests, TestChanges::Ask), [true; 3]);
        assert_eq!(goes_on(WeakerTests, TestChanges::Ask), [true, true, false]);
        assert_eq!(goes_on(WeakerTests, TestChanges::Review), [true; 3]);
    }
}
