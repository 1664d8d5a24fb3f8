//! A changed statement, with all that is known about it.

use std::ops::Range;

use super::fault::{Fault, Manner, Worth};
use crate::mutants::change::{Age, Change, Edit};
use crate::mutants::code::Code;
use crate::mutants::outline::{Function, Outline, Statement};
use crate::mutants::source::Source;
use crate::mutants::spared::{Standing, is_prose};

/// How many changed tokens of one statement are looked at. A table may have thousands.
const MOST_TOKENS: usize = 300;
/// People read a fault, so its lines must be few and short. That also leaves out minified code.
const MOST_LINES: usize = 10;
const MOST_BYTES: usize = 800;

pub(in crate::mutants) struct Site<'a> {
    pub source: &'a Source<'a>,
    pub code: &'a Code<'a>,
    pub outline: &'a Outline<'a>,
    pub change: &'a Change<'a>,
    pub standings: &'a [Standing],
    pub index: usize,
    pub statement: &'a Statement,
    pub edit: Option<Edit<'a>>,
    /// The statement's tokens that may take a fault: those on changed lines that `spared` allows.
    pub tokens: Vec<usize>,
}

impl<'a> Site<'a> {
    pub(in crate::mutants) fn new(
        source: &'a Source<'a>,
        change: &'a Change<'a>,
        standings: &'a [Standing],
        index: usize,
    ) -> Self {
        let Source { code, outline, .. } = source;
        let own = outline.own_tokens[index].iter().copied();
        let open =
            own.filter(|&at| standings[at] != Standing::Spared && change.lines[code.line(at)]);
        Site {
            source,
            code,
            outline,
            change,
            standings,
            index,
            statement: &outline.statements[index],
            edit: change.edit(index),
            tokens: open.take(MOST_TOKENS).collect(),
        }
    }

    pub(super) fn keyword(&self) -> &'a str {
        self.statement.keyword(self.code)
    }

    pub(super) fn function(&self) -> Option<&'a Function<'a>> {
        self.outline.function_of(self.statement)
    }

    pub(super) fn is_added(&self) -> bool {
        self.change.ages[self.index] == Age::Added
    }

    /// Whether the edit cannot have changed what the statement does.
    pub(super) fn does_as_before(&self) -> bool {
        self.only_spared_parts_changed()
            || self.edit.as_ref().is_some_and(Edit::only_renames_locals)
    }

    /// Whether the edit was to a type or a message, and to nothing else.
    fn only_spared_parts_changed(&self) -> bool {
        let is_spared = |at: usize| {
            self.standings.get(at) == Some(&Standing::Spared) || is_prose(self.code.token(at))
        };
        self.edit.as_ref().is_some_and(|edit| {
            edit.swaps().into_iter().all(|it| {
                if it.new.is_empty() {
                    is_spared(it.new.start)
                } else {
                    it.new.into_iter().all(is_spared)
                }
            })
        })
    }

    /// Whether the work wrote these tokens, in this order.
    pub(super) fn is_new(&self, tokens: Range<usize>) -> bool {
        self.edit.as_ref().map_or(self.is_added(), |edit| !edit.had(tokens))
    }

    /// Whether the function would do what it used to do without this statement.
    pub(super) fn is_inserted(&self) -> bool {
        self.is_added() && self.change.only_adds_to(self.outline.function_name(self.statement))
    }

    /// A fault that puts `replacement` in place of `tokens`. It has the standing of the first of
    /// them. There is none if that is spared, or if the fault would reach outside the change.
    pub(super) fn fault(
        &self,
        manner: Manner,
        tokens: Range<usize>,
        replacement: impl Into<String>,
    ) -> Option<Fault> {
        self.fault_in_bytes(manner, tokens.start, self.code.bytes(tokens), replacement.into())
    }

    /// The same for a fault that only undoes what the work did, if `undoes`.
    pub(super) fn undoing(
        &self,
        undoes: bool,
        manner: Manner,
        tokens: Range<usize>,
        replacement: impl Into<String>,
    ) -> Option<Fault> {
        Some(promote(self.fault(manner, tokens, replacement)?, undoes))
    }

    /// Takes out `tokens` and the space on one side. `first` is the first of them that is no operator
    /// or comma.
    pub(super) fn removal(
        &self,
        undoes: bool,
        manner: Manner,
        tokens: Range<usize>,
        first: usize,
    ) -> Option<Fault> {
        let mut bytes = self.code.bytes(tokens.clone());
        if first == tokens.start {
            let rest = &self.code.text[bytes.end..];
            bytes.end += rest.len() - rest.trim_start_matches(' ').len();
        } else if !self.code.token(tokens.start).starts_line {
            bytes.start = self.code.text[..bytes.start].trim_end_matches(' ').len();
        }
        Some(promote(self.fault_in_bytes(manner, first, bytes, String::new())?, undoes))
    }

    /// A fault with the standing of the token `anchor`.
    pub(super) fn fault_in_bytes(
        &self,
        manner: Manner,
        anchor: usize,
        bytes: Range<usize>,
        replacement: String,
    ) -> Option<Fault> {
        let lines = self.code.lines.around(&bytes);
        let is_readable = lines.len() <= MOST_LINES
            && self.code.lines.bytes(lines.clone()).len() <= MOST_BYTES
            && replacement.len() <= MOST_BYTES;
        if !is_readable || !self.change.lines[lines].iter().all(|&changed| changed) {
            return None;
        }
        let worth = match (self.standings.get(anchor)?, self.change.ages[self.index]) {
            (Standing::Spared, _) | (_, Age::Old) => return None,
            (_, Age::Moved) => Worth::Moved,
            (Standing::Doubtful, _) => Worth::Doubtful,
            (_, Age::Edited(_)) => Worth::Edited,
            (_, Age::Added) => Worth::New,
        };
        let differs = self.code.text.get(bytes.clone())?.trim() != replacement.trim();
        let replacement = kept_apart(self.code.text, &bytes, replacement);
        differs.then_some(Fault { bytes, replacement, manner, worth })
    }
}

/// `if(done)` must not become `iffalse && (done)`.
fn kept_apart(text: &str, bytes: &Range<usize>, mut replacement: String) -> String {
    let joins = |left: &str, right: &str| {
        left.ends_with(char::is_alphanumeric) && right.starts_with(char::is_alphanumeric)
    };
    if joins(&text[..bytes.start], &replacement) {
        replacement.insert(0, ' ');
    }
    if joins(&replacement, &text[bytes.end..]) {
        replacement.push(' ');
    }
    replacement
}

pub(super) fn promote(fault: Fault, undoes: bool) -> Fault {
    if undoes && fault.worth <= Worth::Edited {
        Fault { worth: Worth::Undoing, ..fault }
    } else {
        fault
    }
}
