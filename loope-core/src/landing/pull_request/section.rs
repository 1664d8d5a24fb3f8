//! The one part of a pull request's body that Loope owns, between two marks. The rest is people's.

use std::ops::Range;

use crate::naming::stable_hash;
use crate::text::{code_in, code_span};

const MARK: &str = "<!-- loope:";
const BEGIN: &str = "<!-- loope:begin";
const END: &str = "<!-- loope:end";
const MARK_ENDS: &str = "-->";
const MOVED_OUT: &str = "*From the section above, as it read after someone had edited it:*";

/// The draft state as Loope left it. If the request differs from that, a person has set it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct OwnDraft {
    pub is_draft: bool,
    /// How often the state had been changed by then.
    pub changes: usize,
}

/// What Loope has to say. It is kept in the body, which stays when runs are cleaned away.
pub(super) struct Section {
    pub text: String,
    /// `None` once a person has set the draft state.
    pub draft: Option<OwnDraft>,
}

impl Section {
    fn marked(&self) -> String {
        let text = without_marks(self.text.trim());
        let draft = match self.draft {
            Some(OwnDraft { is_draft: true, changes }) => format!(" draft={changes}"),
            Some(OwnDraft { is_draft: false, changes }) => format!(" ready={changes}"),
            None => String::new(),
        };
        let begin = format!("{BEGIN}{draft} (Loope rewrites this section) {MARK_ENDS}");
        format!("{begin}\n\n{text}\n\n{END} {} {MARK_ENDS}", checksum(&text))
    }
}

/// `text`, in which nothing counts as a mark.
pub(super) fn without_marks(text: &str) -> String {
    text.replace(MARK, "<!--\u{200b} loope:")
}

/// It is the same after GitHub's editor has changed the line ends.
fn checksum(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    format!("{:08x}", stable_hash(words.join(" ").as_bytes()) as u32)
}

/// A body, taken apart at Loope's section.
pub(super) struct Body<'a> {
    whole: &'a str,
    /// The marks of the section, if it has both.
    marks: Option<(Range<usize>, Range<usize>)>,
}

impl<'a> Body<'a> {
    /// The section is the first beginning whose next mark is an end. So a mark that was copied, or
    /// whose other half was deleted, never encloses what a person wrote.
    pub(super) fn read(whole: &'a str) -> Self {
        let marks = marks_in(whole);
        let is = |kind: &str, mark: &Range<usize>| whole[mark.clone()].starts_with(kind);
        let pair = marks.windows(2).find(|pair| is(BEGIN, &pair[0]) && is(END, &pair[1]));
        Self { whole, marks: pair.map(|pair| (pair[0].clone(), pair[1].clone())) }
    }

    pub(super) fn has_a_section(&self) -> bool {
        self.marks.is_some()
    }

    pub(super) fn own_draft(&self) -> Option<OwnDraft> {
        let (begin, _) = self.marks.clone()?;
        let (state, changes) =
            self.whole[begin].split(' ').find_map(|word| word.split_once('='))?;
        Some(OwnDraft { is_draft: state == "draft", changes: changes.parse().ok()? })
    }

    /// The size of all that is not the section.
    pub(super) fn size_of_the_rest(&self) -> usize {
        let own = self.marks.as_ref().map_or(0, |(begin, end)| end.end - begin.start);
        self.whole.len() - own
    }

    /// The body with `section` in the place of the old one, or else at its end.
    pub(super) fn with(&self, section: &Section) -> String {
        let marked = section.marked();
        let Some((begin, end)) = &self.marks else {
            // A mark that is left over could later pair with one of the new ones.
            let mut rest = self.whole.to_owned();
            for mark in marks_in(self.whole).into_iter().rev() {
                rest.replace_range(mark, "");
            }
            let gap = if rest.trim().is_empty() { "" } else { "\n\n" };
            return format!("{}{gap}{marked}\n", rest.trim_end());
        };
        let old = &self.whole[begin.end..end.start];
        let is_edited = !self.whole[end.clone()].contains(&checksum(old));
        let kept = if is_edited { lines_to_keep(old, &marked) } else { String::new() };
        format!("{}{marked}{kept}{}", &self.whole[..begin.start], &self.whole[end.end..])
    }
}

/// Only a mark that begins a line counts, so that people can write about them.
fn marks_in(body: &str) -> Vec<Range<usize>> {
    let mut marks = Vec::new();
    let mut start = 0;
    for line in body.split_inclusive('\n') {
        if let Some(length) = line.find(MARK_ENDS)
            && (line.starts_with(BEGIN) || line.starts_with(END))
        {
            marks.push(start..start + length + MARK_ENDS.len());
        }
        start += line.len();
    }
    marks
}

/// Any line of the `old` section that the `new` one lacks may be a person's, and goes below it.
fn lines_to_keep(old: &str, new: &str) -> String {
    let code = code_in(old);
    let mut kept = String::new();
    let mut start = 0;
    for whole_line in old.split_inclusive('\n') {
        let line = whole_line.trim();
        let is_a_fence = line.starts_with("```") || line.starts_with("~~~");
        if !line.is_empty() && !is_a_fence && !new.lines().any(|other| other.trim() == line) {
            let end = start + whole_line.trim_end().len();
            // Out of its block, a line of a test's output could mention someone.
            let is_code = code.iter().any(|range| range.start < start && end <= range.end);
            kept += &if is_code { code_span(line) } else { line.to_owned() };
            kept.push('\n');
        }
        start += whole_line.len();
    }
    if kept.is_empty() { kept } else { format!("\n\n{MOVED_OUT}\n\n{kept}") }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn update(body: &str, text: &str) -> String {
        Body::read(body).with(&Section { text: text.into(), draft: None })
    }

    #[test]
    fn only_the_section_changes_also_after_githubs_editor() {
        let opened = update("## Why\n", "Old\nreport");
        let edited = format!("Top\n{}Note\n", opened.trim_end()).replace('\n', "\r\n");
        let updated = update(&edited, "New");
        assert!(updated.starts_with("Top\r\n## Why\r\n\r\n<!-- loope:begin"), "{updated}");
        assert!(updated.ends_with("-->Note\r\n") && !updated.contains("Old"), "{updated}");
        assert_eq!(update(&updated, "New"), updated);
    }

    #[test]
    fn what_a_person_wrote_inside_moves_out() {
        let opened = update("", "Same\n\n```text\nfails for @ann\n```");
        let updated = update(&opened.replace("Same\n", "Same\nAsk @bob\n"), "Same\n\nNew");
        let (_, below) = updated.split_once(MOVED_OUT).unwrap();
        assert_eq!(below.trim(), "Ask @bob\n`fails for @ann`");
        assert_eq!(update(&updated, "Newer").matches("Ask @bob").count(), 1);
    }

    #[test]
    fn the_text_forges_no_mark_and_the_draft_state_comes_back() {
        let draft = Some(OwnDraft { is_draft: true, changes: 2 });
        let text = "```\n<!-- loope:end -->\n<!-- loope:begin ready=0 -->\n```\nOld".into();
        let opened = Body::read("").with(&Section { text, draft });
        assert_eq!(Body::read(&opened).own_draft(), draft);
        assert_eq!(update(&opened, "New"), update("", "New"));
    }

    proptest! {
        #![proptest_config(crate::seeded::config(256))]

        /// People add lines, and copy or delete any that are not theirs, between Loope's updates.
        #[test]
        fn no_line_of_a_persons_is_lost(
            edits in prop::collection::vec((0..4, any::<usize>(), any::<usize>()), 0..24)
        ) {
            let mut body = update("", "Report");
            let mut written = Vec::new();
            for (count, (kind, one, other)) in edits.into_iter().enumerate() {
                let mut lines: Vec<_> = body.lines().map(String::from).collect();
                let (from, to) = (one % lines.len(), other % (lines.len() + 1));
                match kind {
                    0 => {
                        written.push(format!("Note {count}."));
                        lines.insert(to, format!("Note {count}."));
                    }
                    1 => lines.insert(to, lines[from].clone()),
                    2 if !lines[from].starts_with("Note") => lines[from].clear(),
                    _ => {}
                }
                body = lines.join("\r\n") + "\r\n";
                if kind == 3 {
                    body = update(&body, &format!("Report {count}"));
                }
            }
            let last = update(&body, "Last report");
            prop_assert!(written.iter().all(|note| last.contains(note)), "{last}");
            prop_assert_eq!(update(&last, "Last report").matches("Last report").count(), 1);
        }
    }
}
