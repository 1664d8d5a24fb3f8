//! What an agent answered, read so that every doubt fails closed.

mod fields;
mod json;
mod markdown;
mod parts;
#[cfg(test)]
mod tests;
mod verdict;

use self::fields::Object;
pub(crate) use self::parts::{
    Answer, Dispute, ProposedTask, Raised, Ruling, TickDecision, Verdict,
};
pub use self::parts::{FindingState, Severity};
use self::verdict::Votes;
use crate::text::{end_of, head};

const ABRIDGED_BYTES: usize = 32 * 1024;

impl Answer {
    /// Reads the CLI's `structured` output or, when that holds no answer, the final `message`.
    pub(crate) fn parse(message: &str, structured: Option<&str>) -> Answer {
        let structured = structured.map(trim).unwrap_or_default();
        let Object { mut answer, votes } = Object::read(structured).unwrap_or_else(|| {
            let mut recovered = recover(message);
            if structured.starts_with('{') && !json::is_valid(structured) {
                recovered.votes.doubt();
            }
            recovered
        });
        answer.text = message.to_owned();
        answer.verdict = votes.verdict();
        if answer.verdict == Some(Verdict::Block) && answer.findings.is_empty() {
            let text = if trim(message).is_empty() { structured } else { trim(message) };
            answer.findings.push(Raised { text: text.to_owned(), ..Raised::default() });
        }
        answer
    }

    /// Cuts long texts short, since a run holds all of its answers in memory. No verdict, finding
    /// or ruling is dropped.
    pub(crate) fn abridge(&mut self) {
        self.tasks.clear();
        if self.text.len() > ABRIDGED_BYTES {
            self.text = end_of(self.prose(), ABRIDGED_BYTES).into();
        }
        let mut texts: Vec<_> = (self.findings.iter_mut().map(|finding| &mut finding.text))
            .chain(self.rulings.iter_mut().map(|ruling| &mut ruling.reason))
            .chain(self.disputes.iter_mut().map(|dispute| &mut dispute.reason))
            .chain(&mut self.question)
            .collect();
        // Shortest first, so that what they do not need goes to the long ones.
        texts.sort_by_key(|text| text.len());
        let mut room = 2 * ABRIDGED_BYTES;
        for (left, text) in (1..=texts.len()).rev().zip(texts) {
            let kept = head(text, room / left);
            room -= kept.len();
            if kept.len() < text.len() {
                *text = format!("{kept}… (the rest is in the step's result.md)");
            }
        }
    }

    /// Takes in the answer to the `earlier` parts of the same diff. A block of any part blocks.
    pub(crate) fn add_part(&mut self, earlier: &Self) {
        let unlabelled = match earlier.verdict {
            Some(Verdict::Block) => Severity::Defect,
            _ => Severity::Note,
        };
        if earlier.verdict == Some(Verdict::Block) && self.verdict != Some(Verdict::Block) {
            self.findings
                .iter_mut()
                .for_each(|it| it.severity = it.severity.or(Some(Severity::Note)));
            self.verdict = earlier.verdict;
        }
        if earlier.accept_test_changes != Some(true) {
            self.accept_test_changes = earlier.accept_test_changes;
        }
        let labelled =
            |it: &Raised| Raised { severity: it.severity.or(Some(unlabelled)), ..it.clone() };
        self.findings.splice(..0, earlier.findings.iter().map(labelled));
        let is_new = |old: &&Ruling| self.rulings.iter().all(|new| new.id != old.id);
        let kept: Vec<_> = earlier.rulings.iter().filter(is_new).cloned().collect();
        self.rulings.extend(kept);
    }

    /// The message less the answer object that ends it.
    pub(crate) fn prose(&self) -> &str {
        trim(split_object(&self.text).map_or(&self.text, |(prose, _)| prose))
    }
}

/// Whether `message` ends with an answer's object. An error's own JSON has none of its keys.
pub(crate) fn ends_with_an_object(message: &str) -> bool {
    let Some((prose, object)) = markdown::closing_object(trim(message)) else { return false };
    let has_its_own_line = prose.is_empty() || prose.ends_with('\n');
    Object::read(object).is_some() || object == "{}" && has_its_own_line
}

fn trim(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

fn split_object(message: &str) -> Option<(&str, Object)> {
    let (prose, object) = markdown::closing_object(message.trim_start_matches('\u{feff}'))?;
    Some((prose, Object::read(object)?))
}

fn recover(message: &str) -> Object {
    if let Some((prose, mut object)) = split_object(message) {
        object.votes.add(verdict::in_lines(prose));
        return object;
    }
    let mut votes = verdict::in_lines(message);
    // An object just above the closing verdict line is the answer's body if the two agree. If not
    // it may be a mere example, so it can cast doubt on a pass but never give one.
    let above = verdict::above_closing_line(message).and_then(split_object);
    match above.map(|(_, object)| object) {
        Some(body) if body.votes == votes || body.votes == Votes::default() => {
            return Object { votes, ..body };
        }
        Some(_) => votes.doubt(),
        None => {}
    }
    Object { votes, ..Object::default() }
}

#[test]
fn abridging_cuts_only_what_is_long() {
    let long = "é".repeat(200_000);
    let object = serde_json::json!({ "verdict": "block", "findings": [long, "Short."] });
    let mut answer = Answer::parse(&format!("{long} The end.\n\n{object}"), None);
    answer.abridge();
    assert!(serde_json::to_string(&answer).unwrap().len() < 4 * ABRIDGED_BYTES);
    assert!(answer.prose().ends_with("The end.") && answer.findings[0].text.contains("result.md"));
    assert_eq!((answer.verdict, &*answer.findings[1].text), (Some(Verdict::Block), "Short."));
}
