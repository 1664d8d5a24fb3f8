use unicode_width::UnicodeWidthStr;

use super::{ATTENTION, Line, Stream};

/// Below this many columns, wrapping makes text harder to read.
const NARROWEST: usize = 20;

/// Lines laid out for one stream. Only a terminal gets its text wrapped or cut.
pub(crate) struct Page {
    stream: Stream,
    width: usize,
    lines: Vec<Line>,
}

impl Page {
    pub(crate) fn new(stream: Stream) -> Self {
        Self { stream, width: stream.width().unwrap_or(usize::MAX), lines: Vec::new() }
    }

    /// For text that is not printed, but shown elsewhere.
    #[cfg(feature = "board")]
    pub(crate) fn unwrapped() -> Self {
        Self { width: usize::MAX, ..Self::new(Stream::Out) }
    }

    pub(crate) fn line(&mut self, line: Line) {
        self.lines.push(line);
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.lines.extend(other.lines);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// A line that may be cut short rather than wrap.
    pub(crate) fn clipped(&mut self, line: Line) {
        self.line(line.clipped(self.width));
    }

    /// An empty line, unless there is one already or nothing above.
    pub(crate) fn gap(&mut self) {
        if self.lines.last().is_some_and(|last| last.width() > 0) {
            self.line(Line::new());
        }
    }

    pub(crate) fn heading(&mut self, text: &str) {
        self.gap();
        self.line(Line::new().bold(text));
    }

    pub(crate) fn warning(&mut self, text: &str) {
        self.item(Line::new().styled(ATTENTION.bold(), "warning: "), text);
    }

    /// `text`, whole, after `label`. Its further lines hang under its first.
    pub(crate) fn item(&mut self, label: Line, text: &str) {
        let indent = label.width();
        let room = Some(self.width.saturating_sub(indent)).filter(|&room| room >= NARROWEST);
        let mut rows = text.trim_end().lines().flat_map(|line| wrap(line, room));
        self.line(label.plain(rows.next().unwrap_or_default()));
        self.lines.extend(rows.map(|row| Line::new().padded(indent).plain(row)));
    }

    /// Rows with their columns aligned. The last column is cut to fit a terminal.
    pub(crate) fn table(&mut self, indent: usize, rows: Vec<Vec<Line>>) {
        let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
        for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            widths[column] = cell.width().max(widths[column]);
        }
        for row in rows {
            let (mut line, mut start) = (Line::new(), indent);
            for (cell, &width) in row.into_iter().zip(&widths).filter(|(_, width)| **width > 0) {
                if cell.width() > 0 {
                    line = line.padded(start).then(cell);
                }
                start += width + 2;
            }
            self.clipped(line);
        }
    }

    pub(crate) fn print(self) {
        self.stream.write(&self.render(self.stream.has_colour()));
    }

    pub(crate) fn render(&self, colour: bool) -> String {
        self.lines.iter().map(|line| line.render(colour) + "\n").collect()
    }
}

/// Breaks at spaces only, so that a long path can still be copied.
fn wrap(line: &str, room: Option<usize>) -> Vec<&str> {
    let (mut rows, mut start, mut end, mut used) = (Vec::new(), 0, 0, 0);
    for word in line.split_inclusive(' ') {
        if used > 0 && room.is_some_and(|room| used + word.trim_end().width() > room) {
            rows.push(line[start..end].trim_end());
            (start, used) = (end, 0);
        }
        end += word.len();
        used += word.width();
    }
    rows.push(&line[start..]);
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(width: usize) -> Page {
        Page { width, ..Page::new(Stream::Out) }
    }

    #[test]
    fn an_item_hangs_under_its_first_line() {
        let mut page = page(24);
        page.item(Line::new().plain("F1 "), "one two three four five six\r\nseven");
        assert_eq!(page.render(false), "F1 one two three four\n   five six\n   seven\n");
    }

    #[test]
    fn a_table_aligns_wide_characters_and_skips_empty_columns() {
        let row = |cells: [&str; 3]| cells.map(|cell| Line::new().plain(cell)).into();
        let mut page = page(80);
        page.table(1, vec![row(["日本", "", "x"]), row(["a", "", "y"]), row(["b", "", ""])]);
        assert_eq!(page.render(false), " 日本  x\n a     y\n b\n");
    }
}
