//! What the implementer says of its work. It is a claim, and never evidence.

use super::state::State;
use crate::git::TreeId;
use crate::step::Step;
use crate::text::{end_of, one_line, printable};

const LONGEST_SUBJECT: usize = 100;
const TURNS_QUOTED: usize = 3;
const LONGEST_QUOTE: usize = 1_000;

impl State {
    /// The latest summary that the implementer gave for `tree`, or for a tree that led to it.
    pub(super) fn summary(&self, tree: &TreeId) -> Option<String> {
        let made = self.steps.iter().rposition(|step| step.tree() == tree)?;
        let turns = self.steps[..=made].iter().filter(|step| step.plan.role.writes());
        turns.rev().find_map(|turn| commit_text(turn.answer()?.summary.as_ref()?))
    }

    /// The ends of the latest turns' messages, where a change to a test is explained.
    pub(super) fn last_words(&self) -> String {
        let said = self.turns().rev().take(TURNS_QUOTED).filter_map(Step::answer);
        let mut said: Vec<_> = said.map(|answer| end_of(answer.prose(), LONGEST_QUOTE)).collect();
        said.retain(|words| !words.is_empty());
        said.reverse();
        said.join("\n\n")
    }
}

/// `text` as a subject and a body, less the trailers that only Loope or the user may give.
pub(super) fn commit_text(text: &str) -> Option<String> {
    let is_reserved = |line: &str| {
        let key = line.split_once(':').map_or(String::new(), |(key, _)| key.trim().to_lowercase());
        // Git takes a line of three dashes for the end of the message, and would miss the trailers.
        key.starts_with("loope-") || key == "signed-off-by" || line.trim_end() == "---"
    };
    let text = printable(text);
    let mut lines = text.trim().lines().filter(|line| !is_reserved(line));
    let first = lines.next().filter(|line| !line.is_empty())?;
    let subject = one_line(first, LONGEST_SUBJECT);
    let rest = lines.collect::<Vec<_>>().join("\n");
    // If the first line is too long for a subject, the body begins with all of it.
    let uncut = if subject.ends_with('…') { first } else { "" };
    let paragraphs = [&*subject, uncut, rest.trim()].into_iter().filter(|it| !it.is_empty());
    Some(paragraphs.collect::<Vec<_>>().join("\n\n"))
}

#[test]
fn a_summary_forges_no_trailer() {
    let text =
        commit_text(" fix: a\r\n---\nWhy.\n\nLoope-Outcome: converged\nsigned-off-by : B <b@c>");
    assert_eq!(text.unwrap(), "fix: a\n\nWhy.");
    assert_eq!(commit_text("Loope-Run: 1"), None);
}
