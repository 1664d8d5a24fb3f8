//! Taking out what keeps a file of tests from loading or building on another's source.
//!
//! A compiler refuses a whole package for one test that calls a helper which only its author wrote, and
//! Python a whole file for one such import. Without those, the other tests can still say what they find.

use std::collections::BTreeSet;

use super::items::{Item, Kind, items, parts_of_an_import};
use crate::proof::definitions::{Language, indent};
use crate::proof::roll_call::mentions;

/// `text` without the items that use one of `names`.
pub(super) fn without_uses_of(text: &str, language: Language, names: &BTreeSet<String>) -> String {
    let is_compiled = !matches!(language, Language::Python | Language::JavaScript);
    let must_go = |item: &Item| match item.kind {
        Kind::Other => false,
        // It loads as it is. To take out a `setUp` would make the tests fail for a reason of its own.
        Kind::Function if !is_compiled => item.is_decorated_with(names),
        _ => item.uses(names),
    };
    let mut kept = String::new();
    for item in items(text) {
        if !must_go(&item) {
            kept += &item.text;
        } else if let Some(import) = import_without(&item, names) {
            kept += &import;
        } else if language == Language::Python {
            // It may have been all that a class had.
            let indentation = &item.text[..indent(&item.text)];
            kept.extend([indentation, "pass\n"]);
        }
    }
    if language == Language::Go { without_imports_left_unused(&kept, text) } else { kept }
}

/// `use calc::{fee, rate};` keeps its other names. `None` if nothing is left of it, or if it is no import.
fn import_without(item: &Item, names: &BTreeSet<String>) -> Option<String> {
    let has_any = |text: &str| names.iter().any(|name| mentions(text, name));
    let [before, list, after] = parts_of_an_import(&item.text)?;
    let others = list.split(',').map(str::trim).filter(|it| !it.is_empty() && !has_any(it));
    let others = Vec::from_iter(others).join(", ");
    let is_left = item.kind == Kind::Import && !has_any(before) && !has_any(after);
    (is_left && !others.is_empty()).then(|| format!("{before}{others}{after}"))
}

/// Go refuses an import that only the removed code used.
fn without_imports_left_unused(kept: &str, original: &str) -> String {
    let is_left_unused = |item: &Item| {
        let package = item.text.trim().trim_end_matches('"').rsplit(['/', '"']).next();
        let usage = format!("{}.", package.unwrap_or_default());
        item.kind == Kind::Import && original.contains(&usage) && !kept.contains(&usage)
    };
    items(kept).into_iter().filter(|item| !is_left_unused(item)).map(|item| item.text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without(text: &str, language: Language, name: &str) -> String {
        without_uses_of(text, language, &BTreeSet::from([name.to_owned()]))
    }

    #[test]
    fn a_rust_test_goes_with_its_attribute_and_its_import() {
        let text = "#[cfg(test)]\nmod tests {\n    use super::{rate, fee};\n\n    #[test]\n    fn low() {\n        \
                    if true {\n            assert_eq!(rate(), 2);\n        }\n    }\n    #[test]\n    \
                    fn free() { assert_eq!(fee(100), 0); }\n}\n";
        let left = "#[cfg(test)]\nmod tests {\n    use super::{fee};\n\n    #[test]\n    \
                    fn free() { assert_eq!(fee(100), 0); }\n}\n";
        assert_eq!(without(text, Language::Rust, "rate"), left);
        assert_eq!(without(text, Language::Rust, "rat"), text);
    }

    #[test]
    fn a_go_test_goes_with_the_import_that_only_it_used_but_not_for_a_comment() {
        let free = "func TestFree(t *testing.T) {\n\t// Whatever the rate is.\n}\n";
        let rate = "var low = rate()\nfunc TestRate(t *testing.T) {\n\tfmt.Print(rate())\n}\n";
        let text = format!("import (\n\t\"fmt\"\n\t\"testing\"\n)\n{rate}{free}");
        assert_eq!(
            without(&text, Language::Go, "rate"),
            format!("import (\n\t\"testing\"\n)\n{free}")
        );
    }

    #[test]
    fn a_javascript_loop_goes_as_a_whole() {
        let free = "it('is free', () => fee(100));\n";
        let rows = "for (const row of [RATE]) {\n  it(`has ${row}`, () => fee(row));\n}\n";
        assert_eq!(without(&format!("{rows}{free}"), Language::JavaScript, "RATE"), free);
    }

    #[test]
    fn a_python_file_loses_the_import_and_the_test_but_keeps_its_set_up() {
        let set_up = "class TestFee:\n    def setUp(self):\n        _rate()\n";
        let test = "class TestRate:\n    def test_rate(self):\n        _rate()\n";
        let text = format!("from calc import _rate, fee\nfrom calc import _rate\n{set_up}{test}");
        let left = format!("from calc import fee\npass\n{set_up}class TestRate:\n    pass\n");
        assert_eq!(without(&text, Language::Python, "_rate"), left);
    }
}
