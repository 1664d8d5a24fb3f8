//! Finds verdicts in text. A pass has to be unmistakable; a doubt is enough to withhold one.

use super::Verdict;
use super::markdown::{self, Quoting};

/// Everything that a message says about its verdict.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Votes {
    pass: bool,
    block: bool,
    doubt: bool,
}

impl Votes {
    /// What the value of a `verdict` key says.
    pub(super) fn of_value(value: &str) -> Self {
        match read(value) {
            Line::Labelled(verdict) | Line::Bare(verdict) => verdict.into(),
            _ => Self { doubt: !value.is_empty(), ..Self::default() },
        }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.pass |= other.pass;
        self.block |= other.block;
        self.doubt |= other.doubt;
    }

    /// Rules out a pass without being a block.
    pub(super) fn doubt(&mut self) {
        self.doubt = true;
    }

    pub(super) fn verdict(self) -> Option<Verdict> {
        match self {
            Self { pass: true, block: false, doubt: false } => Some(Verdict::Pass),
            Self { pass: false, block: true, .. } => Some(Verdict::Block),
            _ => None,
        }
    }
}

impl From<Verdict> for Votes {
    fn from(verdict: Verdict) -> Self {
        Self { pass: verdict == Verdict::Pass, block: verdict == Verdict::Block, doubt: false }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Line {
    /// `Verdict: pass`
    Labelled(Verdict),
    /// `PASS`
    Bare(Verdict),
    /// `Verdict`, with the word still to come.
    Label,
    /// `Verdict: needs work`
    Unclear,
    Other,
}

/// Counts the lines of `message` that are just a verdict.
pub(super) fn in_lines(message: &str) -> Votes {
    let mut votes = Votes::default();
    let mut quoting = Quoting::default();
    let lines = message.trim_start_matches('\u{feff}').lines();
    let mut lines = lines.filter(|line| !line.trim().is_empty()).peekable();
    let mut above: Option<(&str, Line)> = None;
    while let Some(line) = lines.next() {
        let content = line.trim();
        let item = markdown::without_list_marker(content);
        let kind = if quoting.is_own(line) { read(item) } else { Line::Other };
        let under_label = matches!(above, Some((_, Line::Label)));
        // Test runners print PASS and prompts show verdicts as code, so these forms count only
        // where a verdict belongs: under its label, or opening or closing the message.
        let in_place = under_label
            || above.is_none_or(|(text, _)| lines.peek().is_none() && !leads_to_output(text));
        match kind {
            Line::Labelled(verdict) if in_place || !item.starts_with('`') => {
                votes.add(verdict.into());
            }
            Line::Bare(verdict) if under_label || (in_place && item == line.trim_end()) => {
                votes.add(verdict.into());
            }
            Line::Labelled(Verdict::Block) | Line::Bare(Verdict::Block) | Line::Unclear => {
                votes.doubt();
            }
            _ => {}
        }
        above = Some((content, kind));
    }
    // With a fence left open there is no telling which lines were meant to be inside one.
    votes.doubt |= quoting.is_open();
    votes
}

/// The message above its last line, if that line is a verdict.
pub(super) fn above_closing_line(message: &str) -> Option<&str> {
    let (above, last) = markdown::last_line(message.trim_end());
    matches!(read(last), Line::Labelled(_) | Line::Bare(_)).then_some(above)
}

fn leads_to_output(line: &str) -> bool {
    line.trim_end_matches('*').ends_with(':')
        || ["--- PASS", "=== RUN", "$ "].iter().any(|start| line.starts_with(start))
}

fn read(line: &str) -> Line {
    if is_blocking_json(line) {
        return Line::Unclear;
    }
    let is = |word: &str, any: &[&str]| any.iter().any(|known| word.eq_ignore_ascii_case(known));
    let mut words = line.split(is_decoration).filter(|word| !word.is_empty()).peekable();
    while words.next_if(|word| is(word, &["final", "overall", "my", "review"])).is_some() {}
    let labelled = words.next_if(|word| is(word, &["verdict"])).is_some();
    if labelled {
        words.next_if(|word| is(word, &["is"]));
    }
    let Some(word) = words.next() else { return if labelled { Line::Label } else { Line::Other } };
    let verdict = match word {
        _ if is(word, &["pass"]) || (labelled && is(word, &["passed"])) => Some(Verdict::Pass),
        _ if is(word, &["block", "blocked"]) => Some(Verdict::Block),
        _ => None,
    };
    let crossed_out = verdict == Some(Verdict::Pass) && line.contains(['❌', '✗', '✘', '🚫', '⛔']);
    match verdict.filter(|_| words.next().is_none() && !crossed_out) {
        Some(verdict) if labelled => Line::Labelled(verdict),
        Some(verdict) => Line::Bare(verdict),
        None if labelled && verdict != Some(Verdict::Pass) && has_label_colon(line) => {
            Line::Unclear
        }
        None => Line::Other,
    }
}

/// Tells `Verdict: needs work` from a sentence that begins with the word.
fn has_label_colon(line: &str) -> bool {
    line.split_once([':', '：', '—']).is_some_and(|(label, _)| {
        label.trim_end_matches(is_decoration).to_ascii_lowercase().ends_with("verdict")
    })
}

/// A block in an object that is malformed, or does not end the message.
fn is_blocking_json(line: &str) -> bool {
    line.starts_with(['{', '"']) && {
        let squeezed = line.replace([' ', '\t'], "").to_ascii_lowercase();
        squeezed.contains("\"verdict\":\"block")
    }
}

/// Emphasis, separators and emoji, but no quotation mark, question mark or strike-through.
fn is_decoration(c: char) -> bool {
    c.is_whitespace()
        || matches!(
            c,
            '*' | '_' | '`' | '#' | ':' | '.' | '!' | '-' | '–' | '—' | '：' | '。' | '→'
        )
        || matches!(c, '\u{2600}'..='\u{2757}' | '\u{2b00}'..='\u{2bff}' | '\u{fe0f}' | '\u{200d}')
        || matches!(c, '\u{1f300}'..='\u{1faff}')
}
