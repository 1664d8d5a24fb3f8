//! Taking out the tests that cannot build on another's source.
//!
//! A compiler refuses a whole package for one test that calls a helper which only its author wrote.
//! Without that test, the others can still say what they find. This goes by indentation, so code that
//! is laid out otherwise may still not build. Its tests then do not apply.

use std::collections::BTreeSet;

use crate::proof::roll_call::mentions;

/// `text` without the functions that use one of `names`, and without the imports of those.
pub(super) fn without_uses_of(text: &str, names: &BTreeSet<String>) -> String {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let used_in = |line: &str| names.iter().find(|name| mentions(line, name));
    let mut kept = String::new();
    let mut at = 0;
    while let Some(line) = lines.get(at) {
        if let Some(length) = function_at(&lines[at..]) {
            let function = lines[at..at + length].concat();
            if used_in(&function).is_none() {
                kept += &function;
            }
            at += length;
            continue;
        }
        match used_in(line).filter(|_| is_an_import(line)) {
            Some(name) => kept += &import_without(line, name),
            None => kept += line,
        }
        at += 1;
    }
    kept
}

/// How many of `lines` the function has that starts there, with its attributes.
fn function_at(lines: &[&str]) -> Option<usize> {
    let is_an_attribute = |line: &str| line.trim_start().starts_with(['#', '@']);
    let start = lines.iter().position(|line| !is_an_attribute(line))?;
    let opening = lines[start];
    let is_a_keyword = |word: &str| ["fn", "func", "void", "fun"].contains(&word);
    let head = opening.split_once('(')?.0;
    if !head.split_whitespace().take(4).any(is_a_keyword) {
        return None;
    }
    if opening.trim_end().ends_with(['}', ';']) {
        return Some(start + 1);
    }
    let indent = |line: &str| line.len() - line.trim_start().len();
    let closes = |line: &&str| indent(line) == indent(opening) && line.trim() == "}";
    Some(start + lines[start..].iter().position(closes)? + 1)
}

/// A Go file may list its imports as bare strings.
fn is_an_import(line: &str) -> bool {
    let line = line.trim();
    let is_a_bare_string = line.starts_with('"') && line.ends_with('"');
    line.starts_with("use ") || line.starts_with("import ") || is_a_bare_string
}

/// `use calc::{fee, rate};` keeps its other names.
fn import_without(line: &str, name: &str) -> String {
    let parts =
        line.split_once('{').and_then(|(start, rest)| Some((start, rest.rsplit_once('}')?)));
    let Some((start, (list, end))) = parts.filter(|(start, _)| !mentions(start, name)) else {
        return String::new();
    };
    let others: Vec<_> = list.split(',').filter(|item| !mentions(item, name)).collect();
    format!("{start}{{{}}}{end}", others.join(",").trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without(text: &str, name: &str) -> String {
        without_uses_of(text, &BTreeSet::from([name.to_owned()]))
    }

    #[test]
    fn a_rust_test_goes_with_its_attribute_and_its_import() {
        let text = "#[cfg(test)]\nmod tests {\n    use super::{rate, fee};\n\n    #[test]\n    fn low() {\n        \
                    if true {\n            assert_eq!(rate(), 2);\n        }\n    }\n    #[test]\n    \
                    fn free() { assert_eq!(fee(100), 0); }\n}\n";
        let left = "#[cfg(test)]\nmod tests {\n    use super::{fee};\n\n    #[test]\n    \
                    fn free() { assert_eq!(fee(100), 0); }\n}\n";
        assert_eq!(without(text, "rate"), left);
        assert_eq!(without(text, "rat"), text);
    }

    #[test]
    fn a_go_test_goes_and_so_does_an_import_that_nothing_uses() {
        let imports = "import (\n\t\"fmt\"\n\t\"testing\"\n)\n";
        let text = format!("{imports}func TestRate(t *testing.T) {{\n\tfmt.Print(rate())\n}}\n");
        assert_eq!(without(&text, "rate"), imports);
        assert_eq!(without(imports, "fmt"), "import (\n\t\"testing\"\n)\n");
    }
}
