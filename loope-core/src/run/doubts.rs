//! What keeps a reviewed tree from converging by itself, and who may waive it.

use super::state::State;
use crate::record::{Point, Request, StepStatus};
use crate::settings::{KnownFailures, TestChanges};
use crate::step::Excuse;
use crate::suite::Names;
use crate::text::paths::listed;

struct Doubt {
    question: String,
    /// What the outcome says of it, before "which a person accepted".
    caveat: String,
    /// Such as "the reviewer accepted".
    waived: Option<&'static str>,
    tests: Names,
    files: Vec<String>,
}

impl Doubt {
    fn subjects(&self) -> impl Iterator<Item = &String> {
        self.tests.listed.iter().chain(&self.files)
    }
}

/// The doubts about a run's latest tree.
pub(super) struct Doubts(Vec<Doubt>);

impl Doubts {
    pub(super) fn of(state: &State) -> Self {
        let all = [changed_tests(state), vanished(state), known_failures(state)];
        let mut all: Vec<_> = all.into_iter().flatten().collect();
        let accepted = state.start.kind.accepted();
        for doubt in all.iter_mut().filter(|doubt| doubt.tests.is_whole() && !accepted.is_empty()) {
            if doubt.subjects().all(|subject| accepted.contains(subject)) {
                doubt.waived = doubt.waived.or(Some("was accepted before"));
            }
        }
        Self(all)
    }

    pub(super) fn is_any_open(&self) -> bool {
        self.0.iter().any(|doubt| doubt.waived.is_none())
    }

    /// The tests and files that they are about.
    pub(super) fn subjects(&self) -> Vec<String> {
        self.0.iter().flat_map(Doubt::subjects).cloned().collect()
    }

    /// What a person has to be asked, if anything.
    pub(super) fn request(&self, state: &State) -> Option<Request> {
        let open: Vec<_> = self.0.iter().filter(|doubt| doubt.waived.is_none()).collect();
        let unseen = state.not_shown().unseen;
        let always_asks = state.settings().asks_at("result") && !state.is_a_plain_merge();
        if open.is_empty() && unseen.is_empty() && !always_asks {
            return None;
        }
        let too_large =
            format!("The change is too large: no reviewer saw all of {}.", listed(&unseen));
        let mut sentences = Vec::from_iter(unseen.first().map(|_| &*too_large));
        sentences.extend(open.iter().map(|doubt| &*doubt.question));
        sentences.extend(open.is_empty().then_some("Accept this result?"));
        let files: Vec<_> = open.iter().flat_map(|doubt| &doubt.files).cloned().collect();
        let gate = state.gate_on(&state.tree).filter(|_| !files.is_empty());
        Some(Request {
            tree: Some(state.tree.to_string()),
            tests: open.iter().map(|doubt| &doubt.tests).collect::<Names>().listed,
            diff: gate.map(|gate| gate.test_diff.clone()).unwrap_or_default(),
            said: if open.is_empty() { String::new() } else { state.last_words() },
            files,
            ..Request::new(Point::Result, sentences.join(" "))
        })
    }

    /// The end of the outcome's sentence, once every doubt is waived or accepted.
    pub(super) fn caveats(&self) -> String {
        let caveat = |(nth, doubt): (usize, &Doubt)| {
            let who = doubt.waived.unwrap_or("a person accepted");
            format!(", {} {}, which {who}", if nth == 0 { "but" } else { "and" }, doubt.caveat)
        };
        self.0.iter().enumerate().map(caveat).collect()
    }
}

/// Whether all who passed this tree last, in a run that leaves it to them, accept its tests.
fn reviewers_accept(state: &State) -> Option<&'static str> {
    let verdicts = state.steps.iter().filter(|step| {
        step.plan.id > state.verdicts_after()
            && step.status == Some(StepStatus::Passed)
            && step.plan.role.judges()
    });
    let answers: Vec<_> = verdicts.map(|step| step.answer()?.accept_test_changes).collect();
    let accept = !answers.is_empty() && answers.iter().all(|answer| *answer == Some(true));
    (accept && state.settings().on_test_changes() == TestChanges::Review)
        .then_some("the reviewer accepted")
}

fn changed_tests(state: &State) -> Option<Doubt> {
    let gate = state.gate_on(&state.tree).filter(|gate| gate.changes_tests())?;
    let (files, tests, settings) = (gate.doubted(), gate.doubted_tests(), state.settings());
    let mut question = match gate.original.iter().all(|check| check.passed) {
        true => format!("The work leaves out tests, by its changes to {}.", listed(&files)),
        false => format!(
            "The checks pass only because files that judge the work were changed: {}.",
            listed(&files)
        ),
    };
    let mut originals = gate.original.iter().filter_map(|check| check.tests.as_deref());
    if originals.any(|tests| tests.passed == 0 && tests.endings.failed_otherwise) {
        question += " With the original tests, it does not build or load.";
    }
    for (lead, tests) in
        [("No longer passing as they were", &gate.changed), ("Missing", &gate.dropped)]
    {
        question.extend((!tests.is_empty()).then(|| format!(" {lead}: {}.", tests.sentence())));
    }
    question += match settings.on_test_changes() {
        TestChanges::Review => {
            " Accept those changes? With `--test-changes review` the reviewer may, and has not."
        }
        _ => " Accept those changes? With `--test-changes review` the reviewer may rule on them.",
    };
    let waived = match settings.on_test_changes() {
        _ if settings.allow_test_changes => Some("allow_test_changes allows"),
        TestChanges::Allow => Some("test_changes allows"),
        _ => reviewers_accept(state),
    };
    let named = if tests.is_empty() { String::new() } else { format!(" ({})", tests.sentence()) };
    let caveat = format!("only with changes to {}{named}", listed(&files));
    Some(Doubt { question, caveat, waived, tests, files })
}

/// No setting allows these: the tests were not changed, so the source may be hiding from them.
fn vanished(state: &State) -> Option<Doubt> {
    let tests = state.vanished(&state.tree)?.clone();
    let names = tests.sentence();
    Some(Doubt {
        question: format!("Tests that ran on the base no longer do: {names}. Accept that?"),
        caveat: format!("without running {names}"),
        waived: reviewers_accept(state),
        tests,
        files: Vec::new(),
    })
}

fn known_failures(state: &State) -> Option<Doubt> {
    let excused: Vec<_> = state.checks_on(&state.tree).filter(|it| it.excuse.is_some()).collect();
    let tests: Names = excused.iter().filter_map(|it| Some(&it.tests.as_ref()?.known)).collect();
    let names = excused.first().map(|_| tests.sentence())?;
    let is_sure = excused.iter().all(|check| check.excuse == Some(Excuse::Whole));
    let is_allowed = is_sure && state.settings().known_failures == KnownFailures::Allow;
    let advice = match is_sure {
        true => "Accept the work all the same? `--known-failures allow` does so unasked.",
        false => {
            "Loope could not establish that they hide nothing else. Accept the work all the same?"
        }
    };
    Some(Doubt {
        question: format!("Tests that fail on the base still fail: {names}. {advice}"),
        caveat: format!("with {names} failing as on the base"),
        waived: is_allowed.then_some("known_failures allows"),
        tests,
        files: Vec::new(),
    })
}
