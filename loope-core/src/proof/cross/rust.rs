//! Rust keeps tests inside its source files, so there they move from one tree to another in parts.

use std::collections::BTreeMap;

use crate::proof::definitions::Language;
use crate::proof::test_files::inline::with_rust_tests_of;

/// Lets the tests of a module that has lost its source find what the crate has instead.
const IN_PLACE_OF_THE_SOURCE: &str = "#![allow(unused_imports)]\nuse super::*;\nuse crate::*;\n";

/// A Rust file that the author or the other candidate has changed.
pub(super) struct RustFile {
    pub path: String,
    /// The author's text. Only its tests are taken.
    pub tests: String,
    /// The other's text, if it has the file.
    pub source: Option<String>,
}

pub(super) fn is_rust(path: &str) -> bool {
    Language::of(path) == Some(Language::Rust)
}

/// The test code in `text`. `None` if it has none, or is no Rust.
pub(super) fn rust_tests_in(path: &str, text: &str) -> Option<String> {
    is_rust(path).then(|| with_rust_tests_of("", text))?
}

pub(super) fn without_rust_tests(path: &str, text: &str) -> String {
    is_rust(path).then(|| with_rust_tests_of(text, "")).flatten().unwrap_or_else(|| text.into())
}

/// The other's `files` that have to change, with their new texts. A module that only the author has
/// comes along with nothing but its tests.
pub(super) fn with_the_authors_tests(files: &[RustFile]) -> BTreeMap<String, String> {
    let mut texts = BTreeMap::new();
    for file in files {
        let text = file.source.as_ref().and_then(|source| with_rust_tests_of(source, &file.tests));
        texts.extend(text.map(|text| (file.path.clone(), text)));
    }
    for file in files.iter().filter(|file| file.source.is_none()) {
        let Some(tests) = rust_tests_in(&file.path, &file.tests) else { continue };
        let stem = file.path.trim_end_matches(".rs").trim_end_matches("/mod");
        let declaration = format!("mod {};", stem.rsplit('/').next().unwrap_or(stem));
        let Some(parent) = files.iter().find(|it| it.tests.contains(&declaration)) else {
            continue;
        };
        let Some(source) = parent.source.as_ref().filter(|it| !it.contains(&declaration)) else {
            continue;
        };
        let parents_text = texts.entry(parent.path.clone()).or_insert_with(|| source.clone());
        *parents_text += &format!("\n#[cfg(test)]\n{declaration}\n");
        texts.insert(file.path.clone(), format!("{IN_PLACE_OF_THE_SOURCE}{tests}"));
    }
    texts
}

#[test]
fn the_tests_of_a_module_that_only_the_author_has_come_along() {
    let tests = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn free() {}\n}\n";
    let file = |path: &str, tests: &str, source: Option<&str>| RustFile {
        path: path.into(),
        tests: tests.into(),
        source: source.map(Into::into),
    };
    let texts = with_the_authors_tests(&[
        file("src/fees.rs", &format!("pub fn fee() {{}}\n{tests}"), None),
        file("src/lib.rs", "mod fees;\n", Some("pub fn fee() {}\n")),
    ]);
    assert_eq!(texts["src/lib.rs"], "pub fn fee() {}\n\n#[cfg(test)]\nmod fees;\n");
    assert!(texts["src/fees.rs"].contains("fn free()") && !texts["src/fees.rs"].contains("fn fee"));
}
