//! Many patterns against one text, in one pass.

use std::collections::HashSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

const ANCHOR_LENGTH: usize = 10;

/// Calls `found` with the index of each pattern that occurs, and whether it does as whole words.
pub(super) fn each_occurrence(
    patterns: &[Vec<u8>],
    text: &[u8],
    mut found: impl FnMut(usize, bool),
) {
    let (offsets, anchors) = anchors(patterns);
    let mut builder = AhoCorasick::builder();
    builder.kind(Some(AhoCorasickKind::ContiguousNFA));
    // Building fails only past two billion states, far more than a store can hold.
    let Ok(searcher) = builder.build(anchors) else { return };
    for hit in searcher.find_overlapping_iter(text).filter(|hit| !hit.is_empty()) {
        let index = hit.pattern().as_usize();
        let (pattern, start) = (&patterns[index], hit.start().checked_sub(offsets[index]));
        if let Some(start) = start.filter(|&start| text[start..].starts_with(pattern)) {
            found(
                index,
                !splits_a_word(text, start) && !splits_a_word(text, start + pattern.len()),
            );
        }
    }
}

/// For each pattern, a short piece that no other uses, and its offset; failing that, all of it.
/// Building the automaton from whole patterns would take longer than the search.
fn anchors(patterns: &[Vec<u8>]) -> (Vec<usize>, Vec<&[u8]>) {
    let mut taken = HashSet::with_capacity(patterns.len());
    let anchors = patterns.iter().map(|pattern| {
        let mut pieces = pattern.windows(ANCHOR_LENGTH).enumerate();
        pieces.rfind(|(_, piece)| taken.insert(*piece)).unwrap_or((0, pattern))
    });
    anchors.unzip()
}

fn splits_a_word(text: &[u8], at: usize) -> bool {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    match text.split_at(at) {
        ([.., left], [b'-', right, ..] | [right, ..]) => is_in_word(left) && is_in_word(right),
        _ => false,
    }
}
