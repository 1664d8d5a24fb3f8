//! Finds secrets across the boundaries of chunks.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::finder::{Finder, Found, Spelling};
use super::sightings::Span;
use super::table::Secrets;

/// Masks a stream, with the same result however it is cut into chunks.
pub struct MaskStream {
    finder: Option<Arc<Finder>>,
    held: Vec<u8>,
    masked: Vec<u8>,
}

impl MaskStream {
    /// The masked bytes that are ready. Only an end that could begin a secret is held back.
    pub fn push<'a>(&'a mut self, chunk: &'a [u8]) -> &'a [u8] {
        let Some(finder) = &self.finder else { return chunk };
        let is_continued = !self.held.is_empty();
        let bytes = if is_continued {
            self.held.extend_from_slice(chunk);
            &self.held[..]
        } else {
            chunk
        };
        self.masked.clear();
        let mut copied = 0;
        let settled =
            finder.settle(bytes, |found| found.replace(bytes, &mut copied, &mut self.masked));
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
        self.finder.as_ref().and_then(|finder| finder.masked(&held)).unwrap_or(held)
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
    finder: Option<Arc<Finder>>,
    held: Vec<u8>,
    /// How many bytes came before `held`.
    passed: u64,
    /// By their values.
    found: BTreeMap<String, Occurrence>,
}

impl SecretScanner {
    /// Looks through the next chunk.
    pub fn push(&mut self, chunk: &[u8]) {
        let Some(finder) = &self.finder else { return };
        for piece in chunk.chunks(64 * 1024) {
            self.held.extend_from_slice(piece);
            let settled = finder.settle(&self.held, |it| note(&mut self.found, self.passed, &it));
            self.held.drain(..settled);
            self.passed += settled as u64;
        }
    }

    /// Ends the stream. The scanner is then ready for another.
    pub fn finish(&mut self) -> Vec<Occurrence> {
        if let Some(finder) = &self.finder {
            finder.find_all(&self.held, |it| note(&mut self.found, self.passed, &it));
        }
        self.held.clear();
        self.passed = 0;
        std::mem::take(&mut self.found).into_values().collect()
    }
}

fn note(noted: &mut BTreeMap<String, Occurrence>, passed: u64, found: &Found) {
    let Spelling { text, name, .. } = found.spelling;
    if !noted.contains_key(text) {
        let span = Span { start: passed + found.range.start as u64, length: text.len() as u64 };
        noted.insert(text.clone(), Occurrence { name: name.clone(), value: text.clone(), span });
    }
}

impl Secrets {
    /// Masks output that arrives in chunks.
    pub fn stream(&self) -> MaskStream {
        MaskStream { finder: self.for_masking(), held: Vec::new(), masked: Vec::new() }
    }

    /// Looks for whole secrets in output that arrives in chunks.
    pub fn scanner(&self) -> SecretScanner {
        SecretScanner {
            finder: self.for_scanning(),
            held: Vec::new(),
            passed: 0,
            found: BTreeMap::new(),
        }
    }
}
