//! Finds the test code in a Rust file, and swaps it for that of another version of the file.

use std::ops::Range;
use std::str::FromStr;

use proc_macro2::TokenStream;

use super::rust_tokens::{Item, items};

/// A module that is nested deeper than this is read as one item.
const DEEPEST_MODULE: usize = 16;

/// The parts of a Rust file that are there only for tests: `#[test]` and `#[cfg(test)]` items.
#[derive(Default)]
pub(super) struct TestCode<'a> {
    /// The whole file.
    text: &'a str,
    /// The outermost test items. A `mod tests` is listed, and the functions in it are not.
    items: Vec<TestItem>,
    /// The modules that are not test code, among them the file itself.
    source_modules: Vec<SourceModule>,
    /// A hash of each test function.
    pub tests: Vec<u64>,
    /// A hash of each other piece of test code: a helper, an import, a test module's attributes.
    pub helpers: Vec<u64>,
}

struct TestItem {
    /// The path of the module that holds it.
    module: Vec<String>,
    /// Its first words, such as `mod tests`.
    name: String,
    /// Where it is in the file, with the space and the comments before it.
    bytes: Range<usize>,
}

struct SourceModule {
    path: Vec<String>,
    /// The byte at which its last item ends. Test items that it lacks are inserted there.
    end: usize,
}

/// The module whose items are being read.
#[derive(Default)]
struct Enclosing {
    /// Empty for the file itself.
    path: Vec<String>,
    /// The byte at which its body starts.
    start: usize,
    is_test_code: bool,
}

/// Bytes of a file, and the text that takes their place.
struct Replacement<'a> {
    bytes: Range<usize>,
    text: &'a str,
}

impl<'a> TestCode<'a> {
    /// `None` if `text` cannot be split into Rust tokens.
    pub(super) fn of(text: &'a str) -> Option<Self> {
        let read = || {
            let mut code = Self { text, ..Self::default() };
            code.read_module(TokenStream::from_str(text).ok()?, &Enclosing::default());
            Some(code)
        };
        // `proc_macro2` keeps a copy of every text that it reads until the thread ends. A thread
        // for each file keeps a long-lived process from growing.
        std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, read).ok()?.join().ok()?
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    fn read_module(&mut self, body: TokenStream, module: &Enclosing) {
        let tokens = Vec::from_iter(body);
        let mut previous_end = module.start;
        for item in items(&tokens) {
            let is_test_code = module.is_test_code || item.is_test() || item.is_only_for_tests();
            self.read_item(&item, module, is_test_code);
            if is_test_code && !module.is_test_code {
                let bytes = previous_end..item.end;
                self.items.push(TestItem { module: module.path.clone(), name: item.name(), bytes });
            }
            previous_end = item.end;
        }
        if !module.is_test_code {
            self.source_modules.push(SourceModule { path: module.path.clone(), end: previous_end });
        }
    }

    /// Records the hashes of the test code in `item`.
    fn read_item(&mut self, item: &Item, module: &Enclosing, is_test_code: bool) {
        if let Some((name, body)) = item.as_module()
            && module.path.len() < DEEPEST_MODULE
        {
            // A change from `cfg(test)` to `cfg(all(test, any()))` turns off every test inside.
            if is_test_code {
                self.helpers.push(item.hash_of_attributes());
            }
            let mut path = module.path.clone();
            path.push(name);
            let start = body.span_open().byte_range().end;
            self.read_module(body.stream(), &Enclosing { path, start, is_test_code });
        } else if item.is_test() {
            self.tests.push(item.hash());
        } else if is_test_code {
            self.helpers.push(item.hash());
        }
    }

    /// The text of this file, with the test code of `other` instead of its own.
    pub(super) fn with_tests_of(&self, other: &Self) -> String {
        let mut replacements = Vec::new();
        let mut unplaced = Vec::from_iter(&other.items);
        // Each test item here gives way to the one of the same name there, or else is removed.
        for own in &self.items {
            let is_namesake = |item: &&TestItem| item.module == own.module && item.name == own.name;
            let text = match unplaced.iter().position(is_namesake) {
                Some(index) => other.text_of(unplaced.remove(index)),
                None => "",
            };
            replacements.push(Replacement { bytes: own.bytes.clone(), text });
        }
        // The remaining ones go at the end of their module, if this file has that module.
        for item in unplaced {
            if let Some(end) = self.end_of_module(&item.module) {
                replacements.push(Replacement { bytes: end..end, text: other.text_of(item) });
            }
        }
        apply(self.text, replacements)
    }

    fn text_of(&self, item: &TestItem) -> &'a str {
        self.text.get(item.bytes.clone()).unwrap_or_default()
    }

    fn end_of_module(&self, path: &[String]) -> Option<usize> {
        self.source_modules.iter().find(|module| module.path == path).map(|module| module.end)
    }
}

fn apply(original: &str, mut replacements: Vec<Replacement>) -> String {
    replacements.sort_by_key(|replacement| (replacement.bytes.start, replacement.bytes.end));
    let mut result = String::new();
    let mut copied_up_to = 0;
    for Replacement { bytes, text } in replacements {
        result += original.get(copied_up_to..bytes.start).unwrap_or_default();
        result += text;
        copied_up_to = bytes.end;
    }
    result + original.get(copied_up_to..).unwrap_or_default()
}
