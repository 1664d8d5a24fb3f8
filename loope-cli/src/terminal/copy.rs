//! Prints a file of any size, with lines of any length, in a fixed amount of memory.

use std::env;
use std::fmt::Write;
use std::io::{self, Read};
use std::process::{Command, Stdio};

use clap::builder::styling::Style;
use loope_invoke::text::{DiffLine, DiffReader, printable};

use super::{BAD, BOLD, COMMAND, GOOD, PLAIN, Stream};

const CHUNK: u64 = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Text,
    Diff,
}

/// Copies `from` to stdout as printable text, until it ends or nobody reads.
pub(crate) fn copy(from: impl Read, syntax: Syntax) -> io::Result<()> {
    let painter = Painter::new(syntax == Syntax::Diff && Stream::Out.has_colour());
    painter.copy(from, CHUNK, |text| Stream::Out.write(text))
}

/// Like [`copy`], through the user's `pager`, a shell command, with the variables that git gives it.
pub(crate) fn page_diff(from: impl Read, pager: &str) -> io::Result<()> {
    let unset =
        [("LESS", "FRX"), ("LV", "-c")].into_iter().filter(|(name, _)| env::var_os(name).is_none());
    let mut child =
        Command::new("sh").args(["-c", pager]).envs(unset).stdin(Stdio::piped()).spawn()?;
    // Ctrl-C is the pager's, which must not be left with the terminal.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Default::default())?;
    let copied = child.stdin.take().map_or(Ok(()), |mut input| {
        let write = |text: &str| io::Write::write_all(&mut input, text.as_bytes()).is_ok();
        Painter::new(Stream::Out.has_colour()).copy(from, CHUNK, write)
    });
    match child.wait()?.code() {
        Some(126 | 127) => Err(io::Error::other(format!("the pager `{pager}` did not start"))),
        _ => copied,
    }
}

struct Painter {
    /// `None` leaves the text plain.
    diff: Option<DiffReader>,
    /// The style of a line that an earlier chunk began.
    unfinished: Option<Style>,
}

impl Painter {
    fn new(colour: bool) -> Self {
        Self { diff: colour.then(DiffReader::default), unfinished: None }
    }

    fn copy(
        mut self,
        mut from: impl Read,
        chunk: u64,
        mut write: impl FnMut(&str) -> bool,
    ) -> io::Result<()> {
        let mut bytes = Vec::new();
        loop {
            let at_end = from.by_ref().take(chunk).read_to_end(&mut bytes)? == 0;
            let ready = if at_end { bytes.len() } else { complete(&bytes) };
            let mut painted = self.paint(&String::from_utf8_lossy(&bytes[..ready]));
            bytes.drain(..ready);
            if at_end && self.unfinished.is_some() {
                painted.push('\n');
            }
            if !write(&painted) || at_end {
                return Ok(());
            }
        }
    }

    fn paint(&mut self, text: &str) -> String {
        let mut painted = String::with_capacity(text.len());
        for piece in printable(text).split_inclusive('\n') {
            let style = self.unfinished.take().unwrap_or_else(|| self.style(piece));
            let _ = write!(painted, "{style}{}{style:#}", piece.trim_end_matches('\n'));
            match piece.ends_with('\n') {
                true => painted.push('\n'),
                false => self.unfinished = Some(style),
            }
        }
        painted
    }

    fn style(&mut self, line: &str) -> Style {
        match self.diff.as_mut().map(|diff| diff.read(line)) {
            Some(DiffLine::File | DiffLine::Header) => BOLD,
            Some(DiffLine::Hunk) => COMMAND,
            Some(DiffLine::Added) => GOOD,
            Some(DiffLine::Removed) => BAD,
            _ => PLAIN,
        }
    }
}

/// How much of `bytes` reads the same whatever follows: not half a character, nor half a CRLF.
fn complete(bytes: &[u8]) -> usize {
    let cut = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    bytes.len() - cut.max(bytes.ends_with(b"\r").into())
}

#[cfg(test)]
mod tests {
    use loope_invoke::text::strip_colours;

    use super::*;

    fn copied(bytes: &[u8], colour: bool, chunk: u64) -> String {
        let mut out = String::new();
        Painter::new(colour).copy(bytes, chunk, |text| out.write_str(text).is_ok()).unwrap();
        out
    }

    #[test]
    fn the_text_is_the_same_however_it_is_chunked() {
        let bytes = ["+é🦀\r\n-\x1b]0;x\x07\u{9b}".as_bytes(), b"\xff\r\r\n\xe2\x82"].concat();
        let expected = "+é🦀\n-␛]0;x␇\u{fffd}\u{fffd}␍\n\u{fffd}\n";
        for chunk in 1..=bytes.len() as u64 {
            assert_eq!(copied(&bytes, false, chunk), expected, "{chunk}");
            assert_eq!(strip_colours(&copied(&bytes, true, chunk)), expected, "{chunk}");
        }
    }

    #[test]
    fn a_removed_line_is_told_from_a_header() {
        let out = copied(b"diff --git a b\n--- a\n@@ -1 +0 @@\n--- sql\n", true, CHUNK);
        assert!(out.contains("\x1b[1m--- a") && out.contains("\x1b[31m--- sql"), "{out:?}");
    }

    #[test]
    fn an_endless_line_stops_when_the_reader_leaves() {
        let mut largest = 0;
        let mut chunks = 0..10;
        let write = |text: &str| {
            largest = largest.max(text.len());
            chunks.next().is_some()
        };
        Painter::new(false).copy(io::repeat(b'x'), CHUNK, write).unwrap();
        assert_eq!(largest as u64, CHUNK);
    }
}
