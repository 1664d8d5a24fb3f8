//! Finds secrets in bytes. For masking, it also finds what a program left of one that it cut short.

use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use memchr::memmem;

use super::fragments::{self, Part};

/// For more patterns, the library has no search with vector instructions, and its other shortcuts
/// stop at almost every letter.
const MOST_PATTERNS_FOR_A_PREFILTER: usize = 64;
/// The fastest automaton takes half a KiB for each byte of its patterns.
const MOST_BYTES_FOR_A_DFA: usize = 8 * 1024;

/// One way in which a secret can be written.
#[derive(Clone)]
pub(super) struct Spelling {
    pub text: String,
    pub name: String,
    pub marker: String,
}

pub(super) struct Finder {
    spellings: Vec<Spelling>,
    /// Sorted by text, and numbered as `automaton` numbers them.
    patterns: Vec<(String, Vec<Meaning>)>,
    longest: usize,
    automaton: AhoCorasick,
    /// Each end that is looked for, without its last byte, on a line of its own.
    unfinished_ends: String,
}

/// What a pattern is of the spelling with this index. A start or an end may go on beyond the
/// pattern, up to this length.
#[derive(Clone, Copy)]
struct Meaning {
    spelling: usize,
    part: Part,
}

pub(super) struct Found<'a> {
    pub range: Range<usize>,
    pub spelling: &'a Spelling,
    pub part: Part,
}

impl Finder {
    pub(super) fn of_whole_secrets(spellings: Vec<Spelling>) -> Option<Self> {
        Self::new(spellings, |_| Vec::new())
    }

    pub(super) fn with_fragments(spellings: Vec<Spelling>) -> Option<Self> {
        Self::new(spellings, fragments::patterns)
    }

    fn new(spellings: Vec<Spelling>, fragments: fn(&str) -> Vec<(String, Part)>) -> Option<Self> {
        let mut patterns = BTreeMap::<_, Vec<_>>::new();
        let mut unfinished_ends = String::new();
        for (spelling, Spelling { text, .. }) in spellings.iter().enumerate() {
            for (pattern, part) in fragments(text).into_iter().chain([(text.clone(), Part::Whole)])
            {
                if let Part::Last(length) = part {
                    unfinished_ends.extend([&text[text.len() - length..text.len() - 1], "\n"]);
                }
                patterns.entry(pattern).or_default().push(Meaning { spelling, part });
            }
        }
        let longest = patterns.keys().map(String::len).max()?;
        let mut builder = AhoCorasick::builder();
        let bytes: usize = patterns.keys().map(String::len).sum();
        builder.kind((bytes <= MOST_BYTES_FOR_A_DFA).then_some(AhoCorasickKind::DFA));
        builder.prefilter(patterns.len() <= MOST_PATTERNS_FOR_A_PREFILTER);
        // Building fails only on gigabytes of patterns, which is far more than is ever read.
        let automaton =
            builder.match_kind(MatchKind::LeftmostLongest).build(patterns.keys()).ok()?;
        let patterns = Vec::from_iter(patterns);
        Some(Self { spellings, patterns, longest, automaton, unfinished_ends })
    }

    /// `None` if there is nothing to mask.
    pub(super) fn masked(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut masked = Vec::new();
        let mut copied = 0;
        self.find_all(bytes, |found| found.replace(bytes, &mut copied, &mut masked));
        if copied == 0 {
            return None;
        }
        masked.extend_from_slice(&bytes[copied..]);
        Some(masked)
    }

    /// Reports each secret in `bytes`, which nothing follows.
    pub(super) fn find_all(&self, bytes: &[u8], mut each: impl FnMut(Found)) {
        let mut from = 0;
        while let Some((_, found)) = self.next(bytes, from) {
            let found = found.clear_of_escapes(bytes, from);
            from = found.range.end;
            each(found);
        }
    }

    /// For the start of a stream, which may end in the middle of a secret. Calls `each` with the secrets
    /// that are complete, and returns the offset from which `bytes` must be searched again with what follows.
    pub(super) fn settle(&self, bytes: &[u8], mut each: impl FnMut(Found)) -> usize {
        let mut from = 0;
        let mut unsettled = self.unfinished_secret(bytes, from);
        while let Some((start_of_the_pattern, found)) = self.next(bytes, from) {
            if start_of_the_pattern >= unsettled {
                unsettled = unsettled.min(found.range.start);
                break;
            }
            let found = found.clear_of_escapes(bytes, from);
            from = found.range.end;
            each(found);
            if from > unsettled {
                unsettled = self.unfinished_secret(bytes, from);
            }
        }
        if self.unfinished_ends.is_empty() {
            return unsettled;
        }
        escape_around(bytes, from, unsettled).map_or(unsettled, |escape| escape.start)
    }

    /// Where the first pattern at or after `from` starts, and the most of a secret that is there.
    fn next(&self, bytes: &[u8], from: usize) -> Option<(usize, Found<'_>)> {
        let hit = self.automaton.find(Input::new(bytes).range(from..))?;
        let widened = |&Meaning { spelling, part }: &Meaning| {
            let spelling = &self.spellings[spelling];
            let text = spelling.text.bytes();
            let (range, part) = match part {
                Part::First(most) => {
                    let length = in_common(bytes[hit.start()..].iter(), text.take(most));
                    (hit.start()..hit.start() + length, Part::First(length))
                }
                Part::Last(most) => {
                    let length =
                        in_common(bytes[from..hit.end()].iter().rev(), text.rev().take(most));
                    (hit.end() - length..hit.end(), Part::Last(length))
                }
                Part::Whole | Part::BothEnds => (hit.range(), part),
            };
            Found { range, spelling, part }
        };
        let (_, meanings) = &self.patterns[hit.pattern().as_usize()];
        let all = meanings.iter().rev().map(widened);
        Some((hit.start(), all.max_by_key(|it| (it.part == Part::Whole, it.range.len()))?))
    }

    /// The first place at or after `from` where the rest of `bytes` could grow into a secret.
    fn unfinished_secret(&self, bytes: &[u8], from: usize) -> usize {
        let could_begin_one = |&start: &usize| {
            let rest = &bytes[start..];
            let next = self.patterns.partition_point(|(text, _)| text.as_bytes() <= rest);
            self.patterns.get(next).is_some_and(|(text, _)| text.as_bytes().starts_with(rest))
        };
        let could_begin_an_end = |&start: &usize| {
            bytes[start] != b'\n'
                && memmem::find(self.unfinished_ends.as_bytes(), &bytes[start..]).is_some()
        };
        let starts = from.max(bytes.len().saturating_sub(self.longest))..bytes.len();
        let of_an_end = starts.clone().rev().take_while(could_begin_an_end).last();
        starts
            .into_iter()
            .find(could_begin_one)
            .into_iter()
            .chain(of_an_end)
            .min()
            .unwrap_or(bytes.len())
    }
}

impl Found<'_> {
    /// Adds to `masked` the bytes from `copied` up to this, and then its marker.
    pub(super) fn replace(&self, bytes: &[u8], copied: &mut usize, masked: &mut Vec<u8>) {
        masked.extend_from_slice(&bytes[*copied..self.range.start]);
        masked.extend_from_slice(self.part.marker(&self.spelling.marker).as_bytes());
        *copied = self.range.end;
    }

    /// The `n` of a `\n` may by chance be the byte that comes before an end in its secret. To mask
    /// it would leave JSON that cannot be read.
    fn clear_of_escapes(self, bytes: &[u8], from: usize) -> Self {
        match (self.part, escape_around(bytes, from, self.range.start)) {
            (Part::Last(_), Some(escape)) => {
                let range = escape.end..self.range.end;
                Self { part: Part::Last(range.len()), range, ..self }
            }
            _ => self,
        }
    }
}

fn in_common<'a>(bytes: impl Iterator<Item = &'a u8>, text: impl Iterator<Item = u8>) -> usize {
    bytes.zip(text).take_while(|(byte, wanted)| *byte == wanted).count()
}

/// The `\n` or `\u001b` that begins at or after `from` and before `at`, and goes on at `at`.
fn escape_around(bytes: &[u8], from: usize, at: usize) -> Option<Range<usize>> {
    let start = (from.max(at.saturating_sub(5))..at).rev().find(|&it| bytes[it] == b'\\')?;
    let has_a_code = bytes.get(start + 1) == Some(&b'u')
        && bytes[..at].iter().skip(start + 2).all(u8::is_ascii_hexdigit);
    let end = start + if has_a_code { 6 } else { 2 };
    (at < end).then_some(start..end)
}
