//! Buffers that cannot grow past a limit.

use std::collections::VecDeque;

use crate::text::end_of;

/// Cuts a text to `limit` bytes, ending it with an ellipsis if anything was lost.
pub(super) fn shorten(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        let room = limit.saturating_sub('…'.len_utf8());
        text.truncate((0..=room).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0));
        text.push('…');
    }
    text
}

/// Splits a stream into lines, copying only those that span chunks.
#[derive(Debug)]
pub(super) struct Lines {
    limit: usize,
    partial: Vec<u8>,
    too_long: bool,
}

impl Lines {
    /// What is kept allocated between lines.
    const USUAL: usize = 64 << 10;

    pub(super) fn new(limit: usize) -> Self {
        Self { limit, partial: Vec::new(), too_long: false }
    }

    /// Visits each line that `chunk` completes: `None` for one over the limit.
    pub(super) fn feed(&mut self, mut chunk: &[u8], mut visit: impl FnMut(Option<&[u8]>)) {
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            if self.partial.is_empty() && !self.too_long {
                visit((end <= self.limit).then(|| &chunk[..end]));
            } else {
                self.keep(&chunk[..end]);
                self.flush(&mut visit);
            }
            chunk = &chunk[end + 1..];
        }
        self.keep(chunk);
    }

    /// Visits the line that has begun, if any.
    pub(super) fn flush(&mut self, mut visit: impl FnMut(Option<&[u8]>)) {
        if std::mem::take(&mut self.too_long) {
            visit(None);
        } else if !self.partial.is_empty() {
            visit(Some(&self.partial));
            self.partial.clear();
            self.partial.shrink_to(Self::USUAL);
        }
    }

    fn keep(&mut self, piece: &[u8]) {
        let length = self.partial.len() + piece.len();
        if self.too_long || length > self.limit {
            self.too_long = true;
            self.partial = Vec::new();
            return;
        }
        if length > Self::USUAL {
            // One step to the limit: untouched pages cost nothing, and doubling would copy.
            self.partial.reserve_exact(self.limit - self.partial.len());
        }
        self.partial.extend_from_slice(piece);
    }
}

/// The end of a stream.
#[derive(Debug)]
pub(super) struct Tail {
    limit: usize,
    bytes: VecDeque<u8>,
    is_cut: bool,
}

impl Tail {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, bytes: VecDeque::new(), is_cut: false }
    }

    pub(super) fn push(&mut self, piece: &[u8]) {
        self.is_cut |= self.bytes.len() + piece.len() > self.limit;
        let piece = &piece[piece.len().saturating_sub(self.limit)..];
        self.bytes.drain(..(self.bytes.len() + piece.len()).saturating_sub(self.limit));
        self.bytes.extend(piece);
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.is_cut = false;
    }

    pub(super) fn is_blank(&self) -> bool {
        self.bytes.iter().all(u8::is_ascii_whitespace)
    }

    pub(super) fn into_text(mut self) -> String {
        let text = String::from_utf8_lossy(self.bytes.make_contiguous());
        if self.is_cut {
            // The text is at its limit, so this makes it too long, and has the cut marked.
            return end_of(&format!(" {text}"), self.limit).into_owned();
        }
        // Replacing invalid bytes makes the text longer.
        end_of(&text, self.limit).into_owned()
    }
}

/// Adds an item to a list of the latest `limit` items.
pub(super) fn remember<T>(latest: &mut VecDeque<T>, item: T, limit: usize) {
    if latest.len() >= limit {
        latest.pop_front();
    }
    latest.push_back(item);
}
