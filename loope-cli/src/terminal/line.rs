use std::fmt::{Display, Write};

use clap::builder::styling::Style;
use loope_invoke::text::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{BOLD, DIM, PLAIN, Stream};

/// One line of styled text. Whatever goes in is made printable.
#[derive(Clone, Debug, Default)]
pub(crate) struct Line(Vec<(Style, String)>);

impl Line {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn styled(mut self, style: Style, text: impl Display) -> Self {
        self.0.push((style, printable(&text.to_string()).replace(['\n', '\t'], " ")));
        self
    }

    pub(crate) fn plain(self, text: impl Display) -> Self {
        self.styled(PLAIN, text)
    }

    pub(crate) fn bold(self, text: impl Display) -> Self {
        self.styled(BOLD, text)
    }

    pub(crate) fn dim(self, text: impl Display) -> Self {
        self.styled(DIM, text)
    }

    pub(crate) fn then(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// The columns that it takes.
    pub(crate) fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.width()).sum()
    }

    pub(crate) fn padded(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.plain(" ".repeat(missing))
    }

    /// At most `width` columns, ending in `…` if it was cut.
    pub(crate) fn clipped(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let (mut kept, mut room) = (Self::new(), width.saturating_sub(1));
        for (style, text) in self.0 {
            for (at, c) in text.char_indices() {
                match room.checked_sub(c.width().unwrap_or(0)) {
                    Some(left) => room = left,
                    None => return kept.styled(style, &text[..at]).styled(style, "…"),
                }
            }
            kept.0.push((style, text));
        }
        kept
    }

    pub(crate) fn render(&self, colour: bool) -> String {
        let mut out = String::new();
        for (style, text) in self.0.iter().filter(|(_, text)| !text.is_empty()) {
            let style = if colour { *style } else { PLAIN };
            let _ = write!(out, "{style}{text}{style:#}");
        }
        out
    }
}

impl Stream {
    pub(crate) fn line(self, line: &Line) {
        self.write(&(line.render(self.has_colour()) + "\n"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_style_itself_or_start_a_line() {
        let line = Line::new().bold("a\x1b[2J\nb");
        assert_eq!(line.render(false), "a␛[2J b");
        assert_eq!(line.render(true), "\x1b[1ma␛[2J b\x1b[0m");
    }

    #[test]
    fn clipping_counts_columns() {
        let line = Line::new().plain("a").dim("日本語");
        assert_eq!(line.clone().clipped(7).render(false), "a日本語");
        assert_eq!(line.clipped(5).render(false), "a日…");
    }
}
