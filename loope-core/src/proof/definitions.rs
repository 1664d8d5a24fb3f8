//! The tests that a file defines, going by its text.
//!
//! What is listed here and never reports goes back to the implementer. So whatever may be a fixture,
//! a helper or a sample in a string is left out.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::text::files::{configures_runner, extension, is_in, is_test, split};
use crate::text::one_line;

/// Matches a line of each file that [`defined_in`] finds a test in.
pub(super) const LIKELY_LINES: &str = r"(def|func|function) [tT]est|#\[.*test|^[[:space:]]*(it|test)[.(]|@[A-Za-z]*Test|\[(Fact|Theory|Test)";
/// Code in these is what tests read, and is not meant to run.
const SAMPLE_FOLDERS: &str = "testdata test_data test-data fixtures __fixtures__ __snapshots__ __mocks__ resources templates";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Language {
    Python,
    JavaScript,
    Go,
    Rust,
    /// Java, PHP and others, whose reports name a test's class. That is named after its file.
    WithClasses,
}

impl Language {
    pub(super) fn of(path: &str) -> Option<Self> {
        match &*extension(path) {
            "py" => Some(Self::Python),
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => Some(Self::JavaScript),
            "go" => Some(Self::Go),
            "rs" => Some(Self::Rust),
            "java" | "kt" | "groovy" | "php" | "cs" => Some(Self::WithClasses),
            _ => None,
        }
    }
}

/// For each test in the file at `path`, words that its id will have in it.
pub(super) fn defined_in(path: &str, text: &str) -> Vec<String> {
    let (folder, file) = split(path);
    if configures_runner(path) || folder.split('/').any(|name| is_in(name, SAMPLE_FOLDERS)) {
        return Vec::new();
    }
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    match Language::of(path) {
        Some(Language::Python) => python(text, is_test(path)),
        Some(Language::JavaScript) => javascript(stem, text),
        Some(Language::Go) => go(text),
        Some(Language::Rust) => rust(text),
        Some(Language::WithClasses) if is_a_class_of_tests(stem, text) => vec![stem.into()],
        _ => Vec::new(),
    }
}

/// The lines that do not begin inside a string or comment, given the signs that open and close those.
fn code_lines<'a>(text: &'a str, signs: &'a [(&str, &str)]) -> impl Iterator<Item = &'a str> {
    let mut awaited = None::<&str>;
    text.lines().filter(move |line| {
        let begins_outside = awaited.is_none();
        let mut rest = *line;
        loop {
            let next = match awaited {
                Some(close) => rest.find(close).map(|at| (at + close.len(), None)),
                None => {
                    let found = signs.iter().filter_map(|sign| Some((rest.find(sign.0)?, sign)));
                    found.min().map(|(at, (open, close))| (at + open.len(), Some(*close)))
                }
            };
            let Some((end, close)) = next else { return begins_outside };
            awaited = close;
            rest = &rest[end..];
        }
    })
}

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The name in `NAME(…`.
fn called(text: &str) -> Option<&str> {
    let (name, _) = text.split_once('(')?;
    name.chars().all(|c| c.is_alphanumeric() || c == '_').then_some(name)
}

fn python(text: &str, is_among_tests: bool) -> Vec<String> {
    let lines = code_lines(text, &[("\"\"\"", "\"\"\""), ("'''", "'''")]);
    let is_code = |line: &&str| !line.trim().is_empty() && !line.trim().starts_with(['#', ')']);
    let mut lines = lines.filter(is_code).peekable();
    let mut names = Vec::new();
    let mut is_a_fixture = false;
    while let Some(line) = lines.next() {
        let words = line.trim_start().trim_start_matches("async ");
        is_a_fixture |= words.starts_with('@') && words.contains("fixture");
        let Some(signature) = words.strip_prefix("def ") else { continue };
        // A helper hands something back, and a function inside another is no test.
        let mut hands_back = false;
        let mut asserts = false;
        while let Some(inner) = lines.next_if(|inner| indent(inner) > indent(line)) {
            let is_its_own = indent(inner) <= indent(line) + 4;
            hands_back |= is_its_own && inner.trim_start().starts_with("return ");
            asserts |= inner.trim_start().trim_start_matches("self.").starts_with("assert");
        }
        let name = called(signature).filter(|name| name.starts_with("test"));
        // The source may have a `test_connection` of its own.
        if !is_a_fixture && !hands_back && (is_among_tests || asserts) {
            names.extend(name.map(String::from));
        }
        is_a_fixture = false;
    }
    names
}

fn go(text: &str) -> Vec<String> {
    let lines = code_lines(text, &[("`", "`"), ("/*", "*/")]);
    let tests = lines.filter(|line| line.starts_with("func Test") && line.contains("*testing.T)"));
    tests.filter_map(|line| called(&line["func ".len()..])).map(Into::into).collect()
}

/// A test whose title is computed goes by the name of its file.
fn javascript(stem: &str, text: &str) -> Vec<String> {
    let mut titles = Vec::new();
    let mut has_others = false;
    for line in code_lines(text, &[("`", "`"), ("/*", "*/")]) {
        let Some((callee, arguments)) = line.trim_start().split_once('(') else { continue };
        let (function, mode) = callee.split_once('.').unwrap_or((callee, ""));
        if !is_in(function, "it test") {
            continue;
        }
        let is_plain = mode.is_empty() || is_in(mode, "only skip concurrent");
        match literal_title(arguments) {
            Some(title) if is_plain => titles.push(one_line(title, usize::MAX)),
            _ => has_others |= is_plain || mode == "each",
        }
    }
    if titles.is_empty() && has_others && is_test(&format!("{stem}.js")) {
        titles.push(stem.into());
    }
    titles
}

/// The title in `"adds", () => {`.
fn literal_title(arguments: &str) -> Option<&str> {
    let quote = arguments.chars().next().filter(|quote| "\"'`".contains(*quote))?;
    let (title, rest) = arguments[1..].split_once(quote)?;
    let is_literal = !title.contains('\\') && !title.contains("${") && rest.starts_with(',');
    (is_literal && !title.trim().is_empty()).then_some(title)
}

/// The functions with `#[test]` or the like, in the file itself and in its modules.
fn rust(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut modules = Vec::from_iter(text.parse::<TokenStream>().ok());
    while let Some(module) = modules.pop() {
        let tokens = Vec::from_iter(module);
        let mut is_a_test = false;
        for at in 0..tokens.len() {
            match &tokens[at..] {
                [TokenTree::Punct(sign), TokenTree::Group(attribute), ..]
                    if sign.as_char() == '#' =>
                {
                    let path = attribute.stream().into_iter();
                    let last = path.take_while(|it| !matches!(it, TokenTree::Group(_))).last();
                    is_a_test |= last.is_some_and(|word| is_in(&word.to_string(), "test rstest"));
                }
                [TokenTree::Ident(keyword), name, ..] if keyword == "fn" && is_a_test => {
                    names.push(name.to_string().trim_start_matches("r#").into());
                    is_a_test = false;
                }
                [TokenTree::Ident(keyword), _, TokenTree::Group(body), ..]
                    if keyword == "mod" && body.delimiter() == Delimiter::Brace =>
                {
                    modules.push(body.stream());
                }
                _ => {}
            }
        }
    }
    names
}

fn is_a_class_of_tests(stem: &str, text: &str) -> bool {
    const STARTS: [&str; 6] =
        ["@Test", "@ParameterizedTest", "[Fact", "[Theory", "[Test]", "public function test"];
    let has_tests = text.lines().any(|line| STARTS.iter().any(|it| line.trim().starts_with(it)));
    let class = format!("class {stem}");
    has_tests && text.contains(&class) && !text.contains(&format!("abstract {class}"))
}

#[cfg(test)]
mod tests {
    use super::defined_in;

    #[test]
    fn python_tests_are_told_from_fixtures_helpers_and_samples() {
        let text = r#"
@pytest.fixture(
    scope="module",
)
def test_client():
    yield 1

def test_data():
    return [1]

class TestSums:
    async def test_one(
        self,
    ):
        def test_inner():
            return 1
        run("""
def test_sample():
    pass
""")

def test_two(): pass
"#;
        assert_eq!(defined_in("tests/check.py", text), ["test_one", "test_two"]);
        for path in ["db.py", "tests/conftest.py", "tests/fixtures/test_a.py"] {
            assert!(defined_in(path, text).is_empty(), "{path}");
        }
    }

    #[test]
    fn other_languages_give_names_titles_or_their_file() {
        let go = "func TestMain(m *testing.M) {}\nfunc TestA(t *testing.T) {}\n\
                  func TestConn(t *testing.T, c Conn) {}\nconst s = `\nfunc TestB(t *testing.T) {}`";
        let rust = "#[cfg(test)] mod t { fn helper() {} #[tokio::test(a)] #[ignore] async fn a() {}\n\
                    const S: &str = \"#[test] fn b() {}\"; macro_rules! m { () => { #[test] fn c() {} } } }";
        let titles = "it('adds  up', () => {});\n  test.skip(\"b\", f);\nit(`${x}`, f);\n\
                      test.describe('c', f);\n/*\nit('d', f);\n*/";
        for (path, text, expected) in [
            ("check.py", "def test_a():\n    assert a()\ndef test_b():\n    b()", &["test_a"][..]),
            ("a_tests.go", go, &["TestA"]),
            ("src/lib.rs", rust, &["a"]),
            ("a.check.ts", titles, &["adds up", "b"]),
            ("a.test.js", "it.each([1])('%d', f);", &["a.test"]),
            ("src/match.js", "test(pattern);", &[]),
            ("SumCheck.java", "class SumCheck {\n  @Test void a() {}\n}", &["SumCheck"]),
            ("BaseTest.java", "abstract class BaseTest {\n  @Test void a() {}\n}", &[]),
        ] {
            assert_eq!(defined_in(path, text), expected, "{path}");
        }
    }
}
