//! Finds the doc comments of a Rust file, and the examples in them.

use super::doc::{Doc, RUST_MODULE, item_name};

const FENCE: &str = "```";

/// The doc comments in `lines`, in order.
///
/// A public item with no comment gets an empty one. If the work deleted a comment, that marks the
/// place where the base's comment goes back.
pub(super) fn find(lines: &[&str]) -> Vec<Doc> {
    let mut docs = Vec::new();
    let mut start = 0;
    while let Some(first) = lines.get(start) {
        let is_about_the_module = first.trim_start().starts_with("//!");
        let marker = if is_about_the_module { "//!" } else { "///" };
        let comment: Vec<&str> =
            lines[start..].iter().map_while(|line| line.trim().strip_prefix(marker)).collect();
        let end = start + comment.len();
        let examples = examples(&comment);
        if is_about_the_module {
            docs.push(Doc { item: RUST_MODULE.into(), lines: start..end, examples });
            start = end;
            continue;
        }
        let attributes = lines[end..].iter().take_while(|line| is_attribute(line)).count();
        let item_line = end + attributes;
        let after_attributes = lines.get(item_line).copied().unwrap_or_default();
        let item = item_name(after_attributes);
        if !comment.is_empty() || item.starts_with("pub ") {
            docs.push(Doc { item, lines: start..end, examples });
        }
        // An attribute may also come before its item's comment, which is then read next.
        let starts_a_comment = after_attributes.trim_start().starts_with("///");
        start = if starts_a_comment { item_line } else { item_line + 1 };
    }
    docs
}

fn is_attribute(line: &str) -> bool {
    line.trim().starts_with("#[")
}

/// The lines of the code blocks that `cargo test` tests. Each block's opening fence is among them,
/// so that adding `ignore` or `no_run` to a fence counts as changing the example.
fn examples(comment: &[&str]) -> Vec<String> {
    let mut examples = Vec::new();
    let mut lines = comment.iter().map(|line| line.trim());
    while let Some(fence) = lines.find(|line| line.starts_with(FENCE)) {
        let code: Vec<&str> = lines.by_ref().take_while(|line| !line.starts_with(FENCE)).collect();
        if opens_a_doctest(fence) {
            examples.push(fence.to_owned());
            examples.extend(code.into_iter().map(str::to_owned));
        }
    }
    examples
}

/// True for a bare fence or one marked `should_panic`, and false for `text` or `ignore`.
fn opens_a_doctest(fence: &str) -> bool {
    fence.trim_start_matches('`').split(',').map(str::trim).all(|tag| {
        matches!(tag, "" | "rust" | "should_panic" | "no_run" | "compile_fail")
            || tag.starts_with("edition")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_below_an_attribute_is_read_from_its_first_line() {
        let docs = find(&["#[inline]", "/// ```", "/// assert!(a());", "/// ```", "pub fn a() {}"]);
        let [doc] = docs.as_slice() else { panic!("{} docs", docs.len()) };
        assert_eq!(doc.item, "pub fn a");
        assert_eq!(doc.lines, 1..4);
        assert_eq!(doc.examples, ["```", "assert!(a());"]);
    }
}
