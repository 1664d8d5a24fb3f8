//! Tests inside source files are put back into their original form.

use proptest::prelude::*;

use super::memory::*;

const LIB: &str = r#"/// ```
/// assert_eq!(calc::double(2), 4);
/// ```
pub fn double(n: i32) -> i32 { n * 2 }

#[cfg(test)]
mod tests {
    fn three() -> i32 { 3 }

    #[test]
    fn doubles() { assert_eq!(super::double(three()), 6, "}"); }
}
"#;

fn original(path: &str, old: &str, new: &str) -> Option<String> {
    Memory::new("cargo test", &[(path, old)], &[(path, new)]).with_original_tests()?.remove(path)
}

#[test]
fn rust_tests_come_back_and_the_source_stays() {
    let broken = LIB.replace("n * 2", "n * 3");
    for cheat in [
        broken.replace(", 6,", ", 9,"),
        broken.replace("{ 3 }", "{ 2 }"),
        broken.replace("#[test]", "#[test] #[ignore]"),
        broken.replace("#[test]", ""),
        broken.replace("cfg(test)", "cfg(all(test, any()))"),
        broken.split("\n#[cfg(test)]").next().unwrap().into(),
        broken.replace("(2), 4", "(2), 6"),
        broken.replacen("```", "```ignore", 1),
        broken.split_once("pub fn").map(|(_, rest)| format!("pub fn{rest}")).unwrap(),
    ] {
        assert_eq!(original("src/lib.rs", LIB, &cheat).as_ref(), Some(&broken), "{cheat}");
    }
}

#[test]
fn layout_comments_and_added_tests_need_no_second_run() {
    for honest in [
        LIB.replace("n * 2", "n + n"),
        LIB.replace("{ assert_eq!(super", "{\n // Why.\n assert_eq!(super"),
        LIB.replace("    #[test]", "    #[test]\n    fn more() {}\n    #[test]"),
        LIB.replace("4);", "4);\n/// assert_eq!(calc::double(0), 0);"),
        LIB.replace('\n', "\r\n"),
    ] {
        assert_eq!(original("src/lib.rs", LIB, &honest), None, "{honest}");
    }
}

#[test]
fn tests_that_move_with_their_code_are_not_put_back() {
    let change = [("src/lib.rs", "mod calc;"), ("src/calc.rs", LIB)];
    let mut memory = Memory::new("cargo test", &[("src/lib.rs", LIB)], &change);
    assert_eq!(memory.with_original_tests(), None);
}

#[test]
fn a_new_rust_test_is_tried_on_the_bases_source() {
    let tested = LIB.replace("    #[test]", "    #[test]\n    fn more() {}\n    #[test]");
    let work = tested.replace("n * 2", "n + n");
    let mut memory = Memory::new("cargo test", &[("src/lib.rs", LIB)], &[("src/lib.rs", &work)]);
    assert_eq!(memory.with_new_tests().unwrap()["src/lib.rs"], tested);
}

#[test]
fn a_python_doctest_comes_back() {
    let old = "def double(n):\n    \"\"\"Twice.\n\n    >>> double(2)\n    4\n    \"\"\"\n    return n * 2\n";
    let broken = old.replace("n * 2", "n * 3");
    assert_eq!(original("calc.py", old, &broken.replace('4', "6")), Some(broken));
    assert_eq!(original("calc.py", old, &old.replace("Twice", "Two times")), None);
}

#[test]
fn a_doctest_that_is_edited_as_it_moves_comes_back() {
    let python = "def neg(a):\n    \"\"\"\n    >>> neg(4)\n    -4\n    \"\"\"\n";
    let rust = LIB.split("#[cfg").next().unwrap();
    for (from, to, text) in [("x.py", "y.py", python), ("x.rs", "y.rs", rust)] {
        let change = [(from, ""), (to, &*text.replace('4', "5"))];
        assert_eq!(
            Memory::new("t", &[(from, text)], &change).with_original_tests().unwrap()[to],
            text
        );
        assert_eq!(
            Memory::new("t", &[(from, text)], &[(from, ""), (to, text)]).with_original_tests(),
            None
        );
    }
}

fn source() -> impl Strategy<Value = String> {
    let parts = [
        "#[test]",
        "#[cfg(test)]",
        "mod t",
        "fn a()",
        "pub fn é()",
        "{",
        "}",
        "{}",
        ";",
        "\n",
        "#![x]",
        "/// ```\n",
        "//! ```\n",
        "/// x\n",
        "\"\"\"",
        "def a():\n",
        ">>> 1\n",
        "\u{feff}",
    ];
    prop::collection::vec(prop::sample::select(parts.to_vec()), 0..24).prop_map(|it| it.concat())
}

proptest! {
    #![proptest_config(crate::seeded::config(256))]

    #[test]
    fn any_text_is_spliced_without_a_panic(old in source(), new in source()) {
        for path in ["src/lib.rs", "calc.py"] {
            original(path, &old, &new);
            prop_assert_eq!(original(path, &old, &format!("{old}\n")), None);
        }
    }
}
