//! Recognises the lines that test runners and compilers print.

use aho_corasick::AhoCorasick;

/// What a line of output says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// Opens a runner's account of one failed test.
    Heading,
    /// Names a failing test or an error, in a form that some tool is known to use.
    Failure,
    /// Speaks of an error, but may be the log of a test that passes.
    Suspect,
    /// A passing test, progress or a warning: whatever failure came before is over.
    Routine,
    /// A stack frame outside the project.
    Library,
    Other,
}

const ROUTINE_STARTS: [&str; 24] = [
    "--- PASS",
    "--- SKIP",
    "=== RUN",
    "=== PAUSE",
    "=== CONT",
    "PASS",
    "ok ",
    "ok\t",
    "? ",
    "✓",
    "✔",
    "√",
    "○",
    "● Console",
    "warning:",
    "warning[",
    "Compiling ",
    "Checking ",
    "Downloaded ",
    "Downloading ",
    "Finished ",
    "Running ",
    "test result: ok",
    "[INFO]",
];
const FAILURE_STARTS: [&str; 22] = [
    "error:",
    "error[",
    "FAIL",
    "--- FAIL",
    "not ok ",
    "panic:",
    "fatal:",
    "fatal error:",
    "E   ",
    "✕",
    "✖",
    "✗",
    "×",
    "Traceback (",
    "failures:",
    "Failure:",
    "Error:",
    "[ERROR]",
    "[  FAILED  ]",
    "test result: FAILED",
    "WARNING: DATA RACE",
    "Segmentation fault",
];
const FAILURE_PARTS: [&str; 10] = [
    " panicked at ",
    " FAILED",
    ": error:",
    ": error ",
    ": fatal error:",
    " - error TS",
    "AssertionError",
    "command not found",
    ": not found",
    ": *** ",
];
const ROUTINE_PARTS: [&str; 6] =
    [" ... ok", " ... ignored", " PASSED", " SKIPPED", " XFAIL", ": warning:"];
const LIBRARY_PARTS: [&str; 6] =
    ["node_modules/", "(node:internal", "at /rustc/", ": core::", ": <fn() ", ": __rustc::"];
const SUSPECT_PARTS: [&str; 9] =
    ["error", "Error", "ERROR", "fail", "Fail", "FAIL", "Exception", "xpected", "panic"];

pub(super) struct Classifier {
    /// `None` only if the search could not be built, which leaves the starts of lines to go by.
    parts: Option<AhoCorasick>,
    kinds: Vec<Kind>,
}

impl Classifier {
    pub(super) fn new() -> Self {
        let groups: [(&[&str], Kind); 4] = [
            (&FAILURE_PARTS, Kind::Failure),
            (&ROUTINE_PARTS, Kind::Routine),
            (&LIBRARY_PARTS, Kind::Library),
            (&SUSPECT_PARTS, Kind::Suspect),
        ];
        let (parts, kinds): (Vec<&str>, _) = groups
            .into_iter()
            .flat_map(|(parts, kind)| parts.iter().map(move |&part| (part, kind)))
            .unzip();
        Self { parts: AhoCorasick::new(parts).ok(), kinds }
    }

    pub(super) fn kind(&self, line: &[u8]) -> Kind {
        let line = line.trim_ascii();
        let Some(first) = line.first() else { return Kind::Other };
        let starts = |start: &&str| {
            start.as_bytes().first() == Some(first) && line.starts_with(start.as_bytes())
        };
        if ROUTINE_STARTS.iter().any(starts) {
            return Kind::Routine;
        }
        if is_heading(line) {
            return Kind::Heading;
        }
        if FAILURE_STARTS.iter().any(starts) || is_go_error(line) {
            return Kind::Failure;
        }
        let mut kind = Kind::Other;
        for found in self.parts.iter().flat_map(|parts| parts.find_overlapping_iter(line)) {
            kind = match (self.kinds[found.pattern()], kind) {
                (Kind::Routine, _) => return Kind::Routine,
                (Kind::Library, _) if !is_frame(line) => kind,
                (Kind::Suspect, Kind::Other) if is_exception(line) || is_tally(line) => {
                    Kind::Failure
                }
                (new, Kind::Other | Kind::Suspect) | (new @ Kind::Failure, _) => new,
                _ => kind,
            };
        }
        if kind == Kind::Other && line.ends_with(b"%]") { Kind::Routine } else { kind }
    }
}

/// What pytest, cargo and jest put above the details of a failed test.
fn is_heading(line: &[u8]) -> bool {
    (line.starts_with(b"__") && line.ends_with(b"__") && line.contains(&b' '))
        || (line.starts_with(b"---- ") && line.ends_with(b" stdout ----"))
        || line.starts_with("● ".as_bytes())
}

/// Tells a stack frame from a message that only mentions a library.
fn is_frame(line: &[u8]) -> bool {
    line.starts_with(b"at ") || line.first().is_some_and(u8::is_ascii_digit)
}

/// `Tests: 2 failed, 40 passed`
fn is_tally(line: &[u8]) -> bool {
    let words = || line.split(|&b| b == b' ' || b == b',');
    let is_count = |word: &[u8]| word != b"0" && word.first().is_some_and(u8::is_ascii_digit);
    let mut pairs = words().zip(words().skip(1));
    pairs.any(|(count, word)| is_count(count) && word == b"failed")
        && words().any(|word| word == b"passed" || word == b"total")
}

/// `ValueError: …`, `java.lang.IllegalStateException: …`
fn is_exception(line: &[u8]) -> bool {
    let word = line.split(|&b| b == b' ').next().unwrap_or_default();
    word.ends_with(b"Error:") || word.ends_with(b"Exception:")
}

/// `./main.go:3:9: undefined: x`, which does not say that it is an error.
fn is_go_error(line: &[u8]) -> bool {
    let Some(space) = memchr::memchr(b' ', line) else { return false };
    let Some(place) = line[..space].strip_suffix(b":") else { return false };
    place.rsplitn(3, |&b| b == b':').nth(2).is_some_and(|file| file.ends_with(b".go"))
}
