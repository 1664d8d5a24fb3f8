//! What the reviewer of a comparison is shown, and what its answer means.

use super::votes::{Opinion, disagreements};
use crate::Role;
use crate::agent::answer::Answer;
use crate::git::TreeId;
use crate::run::State;
use crate::run::comparison::Comparison;
use crate::step::prompt::{Material, Page};
use crate::text::{first_of, one_line};

const MOST_TESTS_LISTED: usize = 30;
const MOST_OUTPUTS: usize = 6;
const LONGEST_REASON: usize = 400;
const NO_DISAGREEMENT: &str = "No candidate's new tests fail on another's source. That may only mean \
    that they did not run there: a test is left out if it uses a name that the other lacks.";
const ANSWER: &str = "Say in one sentence what makes your pick the best. A person will read that \
    without the letters, so describe the code instead. Then end with one JSON object, and nothing after \
    it:\n\n- `pick`, required: the letter of one candidate, such as `\"A\"`.";

/// A letter for each different tree among those that are compared. They go by the trees' ids, so that
/// neither the letters nor their order say which agent or which try made a change.
pub(super) fn labels(runs: &[(String, TreeId)]) -> Vec<(String, TreeId)> {
    let mut trees: Vec<_> = runs.iter().map(|(_, tree)| tree.clone()).collect();
    trees.sort();
    trees.dedup();
    ('A'..='Z').map(String::from).zip(trees).collect()
}

/// `keeper` is the run that keeps the comparison, and `rivals` are all that are compared.
pub(super) fn for_the_reviewer(keeper: &State, rivals: &[State], material: &Material) -> String {
    let Comparison { runs, crossed, .. } = &keeper.comparison;
    let labels = labels(runs);
    let label_of = |id: &str| {
        let tree = runs.iter().find(|(run, _)| run == id).map(|(_, tree)| tree);
        let label = labels.iter().find(|(_, own)| Some(own) == tree);
        label.map(|(label, _)| label.clone()).unwrap_or_default()
    };

    let mut page = Page::new(Role::Reviewer, "a choice among several solutions to one task");
    page.say(include_str!("chooser.md"));
    page.quote("The task: the requirement", &keeper.start.requirement);
    page.quote("The design contract", &keeper.contract_of_a_person().unwrap_or_default());
    let mut said = Vec::new();
    for words in rivals.iter().flat_map(State::words_of_people) {
        if !said.contains(&words) {
            said.push(words);
        }
    }
    page.quote("What the project's people said", &said.join("\n\n"));
    page.quote("What the project's people said around this task", keeper.start.kind.context());
    page.background(material);

    // In the order of the letters, since that of the runs would give the tries away.
    let mut by_label = crossed.clone();
    for it in &mut by_label {
        it.tests_of = label_of(&it.tests_of);
        it.source_of = label_of(&it.source_of);
    }
    by_label.sort_by_key(|it| (it.tests_of.clone(), it.source_of.clone()));
    by_label.dedup();
    let tests = disagreements(&by_label).into_iter().map(|it| it.sentence_with(|it| it.into()));
    let tests = first_of(tests, MOST_TESTS_LISTED);
    if tests.is_empty() {
        page.section("Their tests", NO_DISAGREEMENT);
    }
    page.quote("The tests that tell them apart", &tests.join("\n"));
    for it in by_label.iter().filter(|it| !it.found.failed.is_empty()).take(MOST_OUTPUTS) {
        let heading = format!("How the tests of {} fail on {}", it.tests_of, it.source_of);
        page.quote(&heading, &it.found.output);
    }
    for ((label, _), change) in labels.iter().zip(&material.rivals) {
        page.diff(&format!("Candidate {label}"), Some(change));
    }
    page.section("Your answer", ANSWER);
    page.finish()
}

/// Of several `runs` with the tree that the reviewer has picked, the first one wins.
pub(super) fn opinion_in(answer: &Answer, runs: &[(String, TreeId)]) -> Opinion {
    let pick = answer.pick.as_deref().unwrap_or_default().to_uppercase();
    let pick = pick.trim().trim_start_matches("CANDIDATE").trim_matches([' ', '.', '*', '`']);
    let tree = labels(runs).into_iter().find(|(label, _)| label == pick).map(|(_, tree)| tree);
    match runs.iter().find(|(_, own)| Some(own) == tree.as_ref()) {
        Some((id, _)) => {
            Opinion::Picks { id: id.clone(), reason: one_line(answer.prose(), LONGEST_REASON) }
        }
        None => Opinion::None("the reviewer gave no clear answer".into()),
    }
}

#[test]
fn only_one_known_letter_is_a_pick() {
    let runs = [("1", "tree-y"), ("2", "tree-x"), ("3", "tree-x")];
    let runs = runs.map(|(id, tree)| (id.to_owned(), TreeId::new(tree)));
    let picked = |message: &str| match opinion_in(&Answer::parse(message, None), &runs) {
        Opinion::Picks { id, reason } => Some(format!("{id} {reason}")),
        Opinion::None(_) => None,
    };
    assert_eq!(picked("It is simple.\n{\"pick\": \"A\"}").as_deref(), Some("2 It is simple."));
    assert_eq!(picked(r#"{"pick": "candidate b"}"#).as_deref(), Some("1 "));
    for unclear in [
        "VERDICT: PASS",
        "A is best",
        r#"{"pick": "C"}"#,
        r#"{"pick": 1}"#,
        r#"{"pick": ["A", "B"]}"#,
        r#"{"pick": "A or B"}"#,
    ] {
        assert_eq!(picked(unclear), None, "{unclear}");
    }
}
