//! Finds the docstrings of a Python file, and the examples in them.

use super::doc::{Doc, PYTHON_MODULE, item_name};

const TRIPLE_QUOTES: [&str; 2] = ["\"\"\"", "'''"];

/// The docstrings in `lines`, in order. Only the first string in a module, class or function is one.
pub(super) fn find(lines: &[&str]) -> Vec<Doc> {
    let mut docs = Vec::new();
    let mut item_without_docstring = Some(PYTHON_MODULE.to_owned());
    let mut start = 0;
    while let Some(line) = lines.get(start).map(|line| line.trim()) {
        let end = start + 1 + further_lines_of_string(line, &lines[start + 1..]);
        if starts_a_definition(line) {
            item_without_docstring = Some(item_name(line));
        } else if starts_with_triple_quotes(line)
            && let Some(item) = item_without_docstring.take()
        {
            docs.push(Doc { item, lines: start..end, examples: examples(&lines[start..end]) });
        }
        start = end;
    }
    docs
}

/// If `line` opens a triple-quoted string and does not close it, how many of the `following` lines
/// belong to that string. Otherwise 0.
fn further_lines_of_string(line: &str, following: &[&str]) -> usize {
    let is_left_open = |quotes: &&str| line.matches(quotes).count() % 2 == 1;
    let Some(quotes) = TRIPLE_QUOTES.into_iter().find(is_left_open) else { return 0 };
    following.iter().position(|line| line.contains(quotes)).map_or(0, |closing| closing + 1)
}

fn starts_a_definition(line: &str) -> bool {
    ["def ", "async def ", "class "].iter().any(|keyword| line.starts_with(keyword))
}

fn starts_with_triple_quotes(line: &str) -> bool {
    let without_prefix = line.trim_start_matches(['r', 'u']);
    TRIPLE_QUOTES.iter().any(|quotes| without_prefix.starts_with(quotes))
}

/// An example, with its expected output, goes from a `>>>` line to the end of the paragraph.
fn examples(docstring: &[&str]) -> Vec<String> {
    let lines: Vec<&str> = docstring.iter().map(|line| line.trim()).collect();
    lines
        .split(|line| line.is_empty() || TRIPLE_QUOTES.contains(line))
        .flat_map(|paragraph| paragraph.iter().skip_while(|line| !line.starts_with(">>>")))
        .map(ToString::to_string)
        .collect()
}
