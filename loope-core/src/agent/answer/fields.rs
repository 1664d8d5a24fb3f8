//! Reads each key of an answer object on its own, so that a bad one spoils nothing else.

use serde_json::Value;

use super::verdict::Votes;
use super::{
    Answer, Dispute, FindingState, ProposedTask, Raised, Ruling, Severity, TickDecision, json,
};
use crate::text::start_of;

const LONGEST_SUMMARY: usize = 8 * 1024;
/// The most findings, rulings or disputes that are kept apart.
const MAX_ITEMS: usize = 500;
/// The most facts, and the most lessons.
const MAX_PROPOSALS: usize = 20;
const MAX_PROPOSAL_BYTES: usize = 32 * 1024;
/// Also bounds nesting, so that the journal line which holds a proposal can be read back.
const MAX_PROPOSAL_VALUES: usize = 100;

/// An answer object: its fields, and what it says of the verdict.
#[derive(Default)]
pub(super) struct Object {
    pub(super) answer: Answer,
    pub(super) votes: Votes,
}

impl Object {
    /// `None` unless `source` is a JSON object with at least one key of an answer.
    pub(super) fn read(source: &str) -> Option<Self> {
        let mut object = Self::default();
        let mut known = false;
        let valid = json::entries(source, |key, value| known |= object.take(key, value));
        (valid && known).then_some(object)
    }

    fn take(&mut self, key: &str, value: &str) -> bool {
        let answer = &mut self.answer;
        match key {
            "verdict" => self.votes.add(Votes::of_value(&json::text(value))),
            "findings" => json::items(value, |item| add_finding(&mut answer.findings, item)),
            "rulings" => each_ruling(value, |ruling| self.add_ruling(ruling)),
            "disputes" => json::items(value, |item| {
                if answer.disputes.len() < MAX_ITEMS {
                    answer.disputes.extend(dispute(item));
                }
            }),
            "accept_test_changes" => {
                let accepts = word(value) == "true" && answer.accept_test_changes != Some(false);
                answer.accept_test_changes = Some(accepts);
            }
            "question" => add_paragraphs(&mut answer.question, value),
            "next" => add_paragraphs(&mut answer.next, value),
            "summary" => {
                add_paragraphs(&mut answer.summary, value);
                answer.summary.iter_mut().for_each(|it| *it = start_of(it, LONGEST_SUMMARY).into());
            }
            "tasks" => {
                json::items(value, |item| answer.tasks.push(proposed_task(item)));
                // An example in a design contract may have such a key.
                if answer.tasks.iter().all(|task| task.requirement.is_empty()) {
                    answer.tasks.clear();
                    return false;
                }
            }
            "pick" => add_paragraphs(&mut answer.pick, value),
            "facts" => json::items(value, |item| add_proposal(&mut answer.facts, item)),
            "lessons" => json::items(value, |item| add_proposal(&mut answer.lessons, item)),
            "score" => {
                let score = json::text(value).parse().ok().filter(|n: &f64| n.is_finite());
                answer.score = answer.score.or(score);
            }
            "decision" => {
                answer.decision = match (answer.decision, decision(value)) {
                    (Some(first), Some(second)) if first != second => Some(TickDecision::Ask),
                    (first, second) => first.or(second),
                }
            }
            _ => return false,
        }
        true
    }

    fn add_ruling(&mut self, ruling: Ruling) {
        let rulings = &mut self.answer.rulings;
        if let Some(earlier) = rulings.iter_mut().find(|earlier| earlier.id == ruling.id) {
            if ruling.state == FindingState::Open && earlier.state != FindingState::Open {
                *earlier = ruling;
            }
        } else if rulings.len() < MAX_ITEMS {
            rulings.push(ruling);
        } else {
            // The ruling that does not fit might keep a finding open.
            self.votes.doubt();
        }
    }
}

/// The value as text, unless it is a way of saying that there is nothing.
fn something(value: &str) -> Option<String> {
    const NOTHING: [&str; 11] =
        ["", "-", "none", "n/a", "na", "null", "nil", "no", "false", "[]", "{}"];
    let text = json::text(value);
    let word = text.trim_matches(['.', '(', ')']);
    (!NOTHING.iter().any(|nothing| word.eq_ignore_ascii_case(nothing))).then_some(text)
}

fn word(value: &str) -> String {
    json::text(value).trim_matches(['.', '*', '`']).to_ascii_lowercase().replace(['_', '-'], " ")
}

fn append(text: &mut String, more: &str) {
    if !text.is_empty() && !more.is_empty() {
        text.push('\n');
    }
    text.push_str(more);
}

fn add_paragraphs(text: &mut Option<String>, value: &str) {
    json::items(value, |item| {
        if let Some(more) = something(item).filter(|_| item.starts_with(['"', '{'])) {
            append(text.get_or_insert_default(), &more);
        }
    });
}

fn add_finding(findings: &mut Vec<Raised>, item: &str) {
    let Some(raised) = finding(item) else { return };
    match findings.get_mut(MAX_ITEMS) {
        // One last finding gathers the rest as they were written.
        Some(rest) => {
            append(&mut rest.text, item);
            rest.severity = graver(rest.severity, raised.severity);
        }
        None => findings.push(raised),
    }
}

/// An unknown severity may be a defect, so it outranks a note.
fn graver(a: Option<Severity>, b: Option<Severity>) -> Option<Severity> {
    match (a, b) {
        (Some(Severity::Defect), _) | (_, Some(Severity::Note)) => a,
        _ => b,
    }
}

fn finding(item: &str) -> Option<Raised> {
    let mut raised = Raised::default();
    let mut other_keys = String::new();
    let mut severities = None;
    let is_object = json::entries(item, |key, value| match key {
        "text" => append(&mut raised.text, &json::text(value)),
        "file" | "path" if value.starts_with('"') => raised.file = something(value),
        "line" => raised.line = line_number(value),
        "severity" => {
            let this = severity(value);
            severities = Some(severities.map_or(this, |earlier| graver(earlier, this)));
        }
        _ => {
            if let Some(text) = something(value) {
                append(&mut other_keys, &format!("{key}: {text}"));
            }
        }
    });
    raised.severity = severities.flatten();
    if !is_object {
        raised.text = something(item)?;
    } else if raised.text.is_empty() {
        if raised == Raised::default() && other_keys.is_empty() {
            return None;
        }
        raised.text = if other_keys.is_empty() { item.to_owned() } else { other_keys };
    }
    Some(raised)
}

fn line_number(value: &str) -> Option<u64> {
    let text = json::text(value);
    let digits = text.trim_start_matches(['L', '[', ' ']).split(|c: char| !c.is_ascii_digit());
    digits.take(1).find_map(|digits| digits.parse().ok()).filter(|&line| line > 0)
}

fn severity(value: &str) -> Option<Severity> {
    match word(value).as_str() {
        "defect" | "critical" | "major" | "high" | "medium" | "moderate" | "bug" | "blocker"
        | "blocking" | "block" | "error" | "severe" | "serious" | "fatal" | "important"
        | "security" | "must fix" | "p0" | "p1" | "p2" => Some(Severity::Defect),
        "note" | "nit" | "nitpick" | "style" | "minor" | "low" | "info" | "informational"
        | "suggestion" | "trivial" | "cosmetic" | "optional" | "non blocking" | "p3" => {
            Some(Severity::Note)
        }
        _ => None,
    }
}

fn state(value: &str) -> FindingState {
    match word(value).as_str() {
        "resolved" | "fixed" | "addressed" | "closed" => FindingState::Resolved,
        "dismissed" | "invalid" | "withdrawn" | "false positive" | "not a bug" | "not a defect" => {
            FindingState::Dismissed
        }
        _ => FindingState::Open,
    }
}

fn decision(value: &str) -> Option<TickDecision> {
    match word(value).as_str() {
        "continue" => Some(TickDecision::Continue),
        "done" => Some(TickDecision::Done),
        "ask" => Some(TickDecision::Ask),
        _ => None,
    }
}

fn finding_id(text: &str) -> Option<String> {
    let digits = text.trim_start_matches(['#', '[']).trim_start_matches(['F', 'f']);
    let number: u32 = digits.trim_matches(['-', '_', ' ', ']']).parse().ok()?;
    Some(format!("F{number}"))
}

/// Splits `F3: because` in two. A bare number is an id only when alone or before a colon.
fn leading_id(text: &str) -> Option<(String, &str)> {
    let (first, rest) = text.split_at(text.find([':', ' ', ',']).unwrap_or(text.len()));
    if first.starts_with(|c: char| c.is_ascii_digit()) && rest.starts_with([' ', ',']) {
        return None;
    }
    Some((finding_id(first)?, rest.trim_start_matches([':', ' ', ',', '-', '—'])))
}

/// Rulings come as a list, alone, or as an object keyed by id.
fn each_ruling(value: &str, mut each: impl FnMut(Ruling)) {
    let mut keyed = false;
    json::entries(value, |key, value| {
        if let Some(id) = finding_id(key) {
            keyed = true;
            each(Ruling { id, ..ruling(value) });
        }
    });
    if !keyed {
        json::items(value, |item| {
            let ruling = ruling(item);
            if !ruling.id.is_empty() || !ruling.reason.is_empty() {
                each(ruling);
            }
        });
    }
}

fn ruling(item: &str) -> Ruling {
    let mut ruling = Ruling::default();
    let mut stated = None;
    let is_object = json::entries(item, |key, value| match key {
        "id" | "finding" | "finding_id" if finding_id(&ruling.id).is_none() => {
            let id = json::text(value);
            ruling.id = finding_id(&id).unwrap_or(id);
        }
        "state" | "status" if stated != Some(FindingState::Open) => stated = Some(state(value)),
        "reason" | "text" => append(&mut ruling.reason, &json::text(value)),
        _ => {}
    });
    if is_object {
        return Ruling { state: stated.unwrap_or_default(), ..ruling };
    }
    let text = something(item).unwrap_or_default();
    let (id, reason) = leading_id(&text).unwrap_or((String::new(), &text));
    Ruling { id, state: state(reason), reason: reason.to_owned() }
}

fn dispute(item: &str) -> Option<Dispute> {
    if !item.starts_with('{') {
        let text = something(item).filter(|_| item != "true")?;
        let (id, reason) = leading_id(&text).map_or((None, &*text), |(id, rest)| (Some(id), rest));
        return Some(Dispute { id, reason: reason.to_owned() });
    }
    let mut dispute = Dispute::default();
    json::entries(item, |key, value| {
        let Some(text) = something(value) else { return };
        match finding_id(&text).filter(|_| matches!(key, "id" | "finding" | "finding_id")) {
            Some(id) => dispute.id = Some(id),
            None => append(&mut dispute.reason, &text),
        }
    });
    (dispute != Dispute::default()).then_some(dispute)
}

fn proposed_task(item: &str) -> ProposedTask {
    let mut task = ProposedTask::default();
    json::entries(item, |key, value| match key {
        "id" => task.id = json::text(value),
        "requirement" => task.requirement = json::text(value),
        "after" => json::items(value, |id| task.after.extend(something(id))),
        _ => {}
    });
    task
}

fn add_proposal(proposals: &mut Vec<Value>, item: &str) {
    if proposals.len() < MAX_PROPOSALS && item.len() <= MAX_PROPOSAL_BYTES {
        let value = serde_json::from_str::<Value>(item).ok();
        proposals.extend(value.filter(|v| !v.is_null() && values_in(v) <= MAX_PROPOSAL_VALUES));
    }
}

fn values_in(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(values_in).sum(),
        Value::Object(entries) => entries.values().map(values_in).sum(),
        _ => 0,
    }
}
