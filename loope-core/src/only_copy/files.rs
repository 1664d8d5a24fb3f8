//! The files among a step's that hold work which no git tree can hold.

/// The file with a turn's edits inside submodules.
pub const SUBMODULES: &str = "submodules.diff";
/// Starts the name of each copy of a file that git refused.
pub const REFUSED: &str = "refused";
/// Starts the name of each copy of an ignored file.
pub const IGNORED: &str = "ignored";

/// Files and folders in which test runners, linters and compilers leave reports and caches.
const OUTPUT_NAMES: &str = ".coverage coverage.xml coverage.json coverage.out lcov.info junit.xml \
    htmlcov coverage .nyc_output test-results playwright-report __pycache__ .pytest_cache \
    .mypy_cache .ruff_cache .hypothesis .eslintcache .DS_Store";
const OUTPUT_ENDINGS: &str = ".log .pid .pyc .o .class .gcda .gcno .profraw .tsbuildinfo";

/// Whether the kept file at `path` in a run's folder is an ignored one that a tool can write again,
/// such as `agents/01-implementer-claude/ignored/htmlcov/index.html.kept`.
pub fn is_a_tools_output(path: &str) -> bool {
    let mut parts = path.strip_suffix(".kept").unwrap_or_default().split('/');
    let is_output = |part: &str| {
        OUTPUT_NAMES.split_whitespace().any(|name| part == name)
            || OUTPUT_ENDINGS.split_whitespace().any(|ending| part.ends_with(ending))
            || part.starts_with(".coverage.")
    };
    parts.find(|part| [REFUSED, IGNORED].contains(part)) == Some(IGNORED) && parts.any(is_output)
}

/// A kind of file that is the only copy of some work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeptFile {
    Submodules,
    Refused,
    Ignored,
}

impl KeptFile {
    /// For a path in a run's folder, such as `agents/01-implementer-claude/refused/a.ps1.kept`, or a
    /// name among a loop's outputs, such as `tick7-implement-ignored-notes.txt.kept`.
    pub fn of(path: &str) -> Option<Self> {
        if path.ends_with(SUBMODULES) {
            return Some(Self::Submodules);
        }
        if !path.ends_with(".kept") {
            return None;
        }
        match path.split(['/', '-']).find(|word| [REFUSED, IGNORED].contains(word)) {
            Some(IGNORED) => Some(Self::Ignored),
            _ => Some(Self::Refused),
        }
    }
}

#[test]
fn only_an_ignored_report_or_cache_is_a_tools_output() {
    let is_output = |path: &str| is_a_tools_output(&format!("coverage/agents/01-a/{path}.kept"));
    for path in ["ignored/.coverage", "ignored/htmlcov/index.html", "ignored/a/test.log"] {
        assert!(is_output(path), "{path}");
    }
    for path in ["ignored/plan.local", "ignored/coverage.py", "refused/ignored/test.log"] {
        assert!(!is_output(path), "{path}");
    }
}

#[test]
fn a_kept_file_is_known_by_its_name_in_a_run_and_in_a_loop() {
    use KeptFile::{Ignored, Refused, Submodules};
    for (path, kind) in [
        ("agents/01-implementer-claude/attempt-1/submodules.diff", Some(Submodules)),
        ("tick7-implement-earlier1-submodules.diff", Some(Submodules)),
        ("agents/01-implementer-claude/refused/ignored/a.kept", Some(Refused)),
        ("tick7-implement-ignored-refused.txt.kept", Some(Ignored)),
        ("agents/01-implementer-claude/changes.diff", None),
        ("tick7-implement-prompt.md", None),
    ] {
        assert_eq!(KeptFile::of(path), kind, "{path}");
    }
}
