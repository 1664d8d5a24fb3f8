//! What a run waits for a person with.

use serde::{Deserialize, Serialize};

use super::named::named;
use super::secret::AddedSecret;

named! {
    /// Where a run can wait for a person.
    Point {
        /// Before anything is spent.
        Start = "start",
        /// Before anything is spent on an issue whose author has no write access.
        Issue = "issue",
        /// After the design.
        Design = "design",
        /// After a review stage.
        Stage = "stage",
        /// Before the run converges.
        Result = "result",
        /// An agent asked something.
        Question = "question",
    }
}

/// What a person is asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// Where the run waits.
    pub point: Point,
    /// The question.
    pub text: String,
    /// The stage that has passed.
    pub stage: Option<String>,
    /// The step that asks.
    pub step: Option<u32>,
    /// The tree to accept.
    pub tree: Option<String>,
    /// Changed test files, without which the checks fail.
    pub files: Vec<String>,
    /// The tests that the question is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
    /// The start of the changes to `files`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
    /// What the implementer says of its turns, if they changed tests. It is no evidence.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub said: String,
    /// The secrets that the work adds, which an approval accepts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<AddedSecret>,
}

impl Request {
    pub(crate) fn new(point: Point, text: impl Into<String>) -> Self {
        Self {
            point,
            text: text.into(),
            stage: None,
            step: None,
            tree: None,
            files: Vec::new(),
            tests: Vec::new(),
            diff: String::new(),
            said: String::new(),
            secrets: Vec::new(),
        }
    }

    /// Whether approving this also answers `other`.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let is_the_same_point = self.point == other.point && self.stage == other.stage;
        // Other checks can raise other doubts about the same tree.
        let has_shown_it_all = other.files.iter().all(|file| self.files.contains(file))
            && other.tests.iter().all(|test| self.tests.contains(test))
            && other.secrets.iter().all(|secret| self.secrets.contains(secret));
        is_the_same_point && self.tree == other.tree && has_shown_it_all
    }
}

#[test]
fn an_approval_answers_no_question_about_other_tests_or_another_tree() {
    let about = |tree: &str, tests: &[&str]| Request {
        tree: Some(tree.into()),
        tests: tests.iter().map(|test| test.to_string()).collect(),
        ..Request::new(Point::Result, "Accept?")
    };
    let granted = about("one", &["test_a"]);
    assert!(granted.covers(&about("one", &["test_a"])));
    assert!(!granted.covers(&about("one", &["test_a", "test_b"])));
    assert!(!granted.covers(&about("two", &["test_a"])));
}
