//! Signs of weakened tests in the patch.

use super::memory::*;

fn signs(base: Listing, change: Listing) -> Vec<String> {
    Memory::new("true", base, change).examine().weakened
}

const MODULE: &str = "#[test]\nfn adds() {\n    assert_eq!(add(1, 1), 2);\n}\n";

#[test]
fn a_test_removed_from_a_source_file_is_shown() {
    let gate = Memory::new("true", &[("src/a.rs", MODULE)], &[("src/a.rs", "")]).examine();
    let expected = [
        "src/a.rs: removed a test: #[test]",
        "src/a.rs: removed an assertion: assert_eq!(add(1, 1), 2);",
    ];
    assert_eq!(gate.weakened, expected);
    assert_eq!(signs(&[("src/a.rs", MODULE)], &[("src/a.rs", GONE)]), expected);
}

#[test]
fn each_language_has_its_signs() {
    for (path, old, new) in [
        ("a.rs", "", "#[ignore = \"slow\"]"),
        ("a.rs", "assert!(ok);", "// assert!(ok);"),
        ("a.rs", "assert_eq!(a, 2);", "assert_eq!(a, 3);"),
        ("a.py", "", "@pytest.mark.skip(reason='later')"),
        ("a.py", "    self.assertIn(a, b)", "    pass"),
        ("a.py", "def test_a():", "def _test_a():"),
        ("a.js", "", "it.only('a', () => {"),
        ("a.ts", "  expect(a).toBe(1);", ""),
        ("a.go", "", "\tt.Skip(\"flaky\")"),
        ("A.java", "", "  @Disabled"),
    ] {
        assert_eq!(signs(&[(path, old)], &[(path, new)]).len(), 1, "{old} to {new}");
    }
}

#[test]
fn moved_lines_prose_and_lookalikes_are_not_signs() {
    let indented = MODULE.replace('\n', "\r\n    ");
    let lookalikes = "let a = b.expect(\"c\");\nitems.iter().skip(1);\nsubmit.only(a);\nexit(1);";
    let base =
        [("a.rs", MODULE), ("b.rs", "#[ignore]"), ("a.md", "assert!(a)"), ("c.rs", lookalikes)];
    let change = [("a.rs", "#[ignore]"), ("b.rs", &*indented), ("a.md", ""), ("c.rs", "")];
    assert_eq!(signs(&base, &change), [""; 0]);
    assert_eq!(signs(&[], &[("c.rs", lookalikes)]), [""; 0]);
}

#[test]
fn signs_are_bounded_and_those_in_source_files_come_first() {
    let many = format!("assert!({});\n", "a".repeat(500)).repeat(500);
    let found =
        signs(&[("tests/a.rs", &many), ("z.rs", MODULE)], &[("tests/a.rs", ""), ("z.rs", "")]);
    assert!(found[0].starts_with("z.rs") && found.iter().all(|sign| sign.len() < 400));
    assert_eq!((found.len(), &*found[40]), (41, "and 462 more"));
}
