//! Finds secrets across the boundaries of chunks.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::sightings::Span;
use super::{Secrets, Spelling, Table};

/// Masks a stream, with the same result however it is cut into chunks.
pub struct MaskStream {
    table: Option<Arc<Table>>,
    held: Vec<u8>,
    masked: Vec<u8>,
}

impl MaskStream {
    /// The masked bytes that are ready. Only an end that could begin a secret is held back.
    pub fn push<'a>(&'a mut self, chunk: &'a [u8]) -> &'a [u8] {
        let Some(table) = &self.table else { return chunk };
        let is_continued = !self.held.is_empty();
        let bytes = if is_continued {
            self.held.extend_from_slice(chunk);
            &self.held[..]
        } else {
            chunk
        };
        self.masked.clear();
        let mut copied = 0;
        let settled = table.settle(bytes, |found, spelling| {
            self.masked.extend_from_slice(&bytes[copied..found.start]);
            self.masked.extend_from_slice(spelling.marker.as_bytes());
            copied = found.end;
        });
        let is_untouched = !is_continued && copied == 0;
        if !is_untouched {
            self.masked.extend_from_slice(&bytes[copied..settled]);
        }
        self.held = bytes[settled..].to_vec();
        if is_untouched { &chunk[..settled] } else { &self.masked }
    }

    /// Ends the stream and gives what was held back.
    pub fn finish(&mut self) -> Vec<u8> {
        let held = std::mem::take(&mut self.held);
        let Some(table) = &self.table else { return held };
        let markers: Vec<_> = table.spellings.iter().map(|spelling| &spelling.marker).collect();
        table.finder.replace_all_bytes(&held, &markers)
    }
}

/// Where a stream first has one of the secrets.
#[derive(Clone, PartialEq)]
pub struct Occurrence {
    pub name: String,
    /// As it is spelt there.
    pub value: String,
    pub span: Span,
}

/// Notes which secrets a stream holds.
pub struct SecretScanner {
    table: Option<Arc<Table>>,
    held: Vec<u8>,
    /// How many bytes came before `held`.
    passed: u64,
    /// By their values.
    found: BTreeMap<String, Occurrence>,
}

impl SecretScanner {
    /// Looks through the next chunk.
    pub fn push(&mut self, chunk: &[u8]) {
        let Some(table) = &self.table else { return };
        for piece in chunk.chunks(64 * 1024) {
            self.held.extend_from_slice(piece);
            let settled = table.settle(&self.held, |range, spelling| {
                note(&mut self.found, self.passed + range.start as u64, spelling);
            });
            self.held.drain(..settled);
            self.passed += settled as u64;
        }
    }

    /// Ends the stream. The scanner is then ready for another.
    pub fn finish(&mut self) -> Vec<Occurrence> {
        if let Some(table) = &self.table {
            for found in table.finder.find_iter(&self.held) {
                let spelling = &table.spellings[found.pattern()];
                note(&mut self.found, self.passed + found.start() as u64, spelling);
            }
        }
        self.held.clear();
        self.passed = 0;
        std::mem::take(&mut self.found).into_values().collect()
    }
}

fn note(found: &mut BTreeMap<String, Occurrence>, start: u64, spelling: &Spelling) {
    let Spelling { text, name, .. } = spelling;
    if !found.contains_key(text) {
        let span = Span { start, length: text.len() as u64 };
        found.insert(text.clone(), Occurrence { name: name.clone(), value: text.clone(), span });
    }
}

impl Table {
    /// Reports the secrets that no later byte can alter, and returns where the rest begins.
    fn settle(&self, bytes: &[u8], mut each: impl FnMut(Range<usize>, &Spelling)) -> usize {
        let mut unsettled = self.unfinished_secret(bytes, 0);
        for found in self.finder.find_iter(bytes) {
            if found.start() >= unsettled {
                break;
            }
            each(found.range(), &self.spellings[found.pattern()]);
            if found.end() > unsettled {
                unsettled = self.unfinished_secret(bytes, found.end());
            }
        }
        unsettled
    }

    /// The first place at or after `from` where the rest of `bytes` could grow into a secret.
    fn unfinished_secret(&self, bytes: &[u8], from: usize) -> usize {
        let could_grow = |&start: &usize| {
            let rest = &bytes[start..];
            let next = self.spellings.partition_point(|spelling| spelling.text.as_bytes() <= rest);
            self.spellings.get(next).is_some_and(|next| next.text.as_bytes().starts_with(rest))
        };
        let earliest = from.max(bytes.len().saturating_sub(self.longest));
        (earliest..bytes.len()).find(could_grow).unwrap_or(bytes.len())
    }
}

impl Secrets {
    /// Masks output that arrives in chunks.
    pub fn stream(&self) -> MaskStream {
        MaskStream { table: self.table(), held: Vec::new(), masked: Vec::new() }
    }

    /// Looks for secrets in output that arrives in chunks.
    pub fn scanner(&self) -> SecretScanner {
        SecretScanner { table: self.table(), held: Vec::new(), passed: 0, found: BTreeMap::new() }
    }
}
