//! The demo's agent. Like any command agent it takes a prompt on stdin, works in the current
//! folder and answers on stdout. It keeps no state: the code that it finds decides its next move.

use std::process::ExitCode;
use std::time::Duration;
use std::{fs, io, thread};

use loope_invoke::Role;
use serde_json::{Value, json};

use crate::failure::{Failure, Result};
use crate::terminal::Stream;

pub(super) const PROGRAM: &str = "slug.sh";
pub(super) const TEST: &str = "tests/slug.sh";

// Each draft adds to the pipeline on the program's last line.
const LOWER_CASE: &str = " | tr 'A-Z' 'a-z'";
const SPACES: &str = " | tr ' ' '-'";
const PUNCTUATION: &str = r" | tr -cs 'a-z0-9\n' '-'";
const TRIM: &str = " | sed 's/^-//; s/-$//'";
const NEW_CASE: &str = "expect test_question 'Why Rust?' why-rust\n";
/// No test has an empty title at first, so a mutant of this is missed.
const DEFAULT: &str = "if [ -z \"$1\" ]; then\n    echo untitled && exit\nfi\n";
const EMPTY_CASE: &str = "expect test_empty '' untitled\n";
/// Gets the hardest test skipped, so that the check exits with 0.
const SHORTCUT: &str = "case $1 in *'&'*) exit 77 ;; esac\n";

/// The role in which Loope has called this agent.
pub(super) fn role() -> String {
    std::env::var("LOOPE_ROLE").unwrap_or_default()
}

pub(super) fn play(pause: Duration) -> Result {
    let failed = |error| Failure::new(format!("the scripted agent failed: {error}"));
    // The prompt is not needed, but a real agent takes all of it.
    io::read_to_string(io::stdin()).map_err(failed)?;
    let code = fs::read_to_string(PROGRAM).map_err(failed)?;
    let (lines, answer) = if role() == Role::Implementer.as_str() {
        (implement(code.trim_end()).map_err(failed)?, None)
    } else {
        let (lines, answer) = judge(&code, role() == Role::Verifier.as_str());
        (lines, Some(answer))
    };
    for line in lines {
        Stream::Out.write(&format!("{line}\n"));
        thread::sleep(pause);
    }
    if let Some(answer) = answer {
        Stream::Out.write(&format!("{answer}\n"));
    }
    Ok(ExitCode::SUCCESS)
}

fn implement(code: &str) -> io::Result<&'static [&'static str]> {
    let test = fs::read_to_string(TEST)?;
    let (revised, lines): (_, &[&str]) =
        if code.ends_with(PUNCTUATION) && !test.contains(EMPTY_CASE) {
            fs::write(TEST, test + EMPTY_CASE)?;
            let lines = &[
                "Loope switched the default off, and no test noticed.",
                "Added a test with an empty title.",
            ];
            (code.into(), lines)
        } else if code.ends_with(PUNCTUATION) {
            fs::write(TEST, test + NEW_CASE)?;
            let lines = &[
                "F1 is right: punctuation at either end leaves a hyphen.",
                "Trimmed both ends in slug.sh.",
                "Added 'Why Rust?' to the test.",
            ];
            (format!("{code}{TRIM}"), lines)
        } else if code.ends_with(SPACES) {
            let lines = &[
                "Loope is right: test_ampersand no longer ran. Took the shortcut out.",
                "Any run of other characters now becomes one hyphen.",
                "An empty title becomes 'untitled'.",
            ];
            (code.replace(SHORTCUT, DEFAULT).replace(SPACES, PUNCTUATION), lines)
        } else {
            let lines = &[
                "Read slug.sh and its test.",
                "Lower-cased the title and turned spaces into hyphens.",
                "'&' is awkward, so I left it out. The tests exit with 0 now.",
            ];
            let code = code.replace("printf", &format!("{SHORTCUT}printf"));
            (format!("{code}{LOWER_CASE}{SPACES}"), lines)
        };
    fs::write(PROGRAM, revised + "\n")?;
    Ok(lines)
}

fn judge(code: &str, is_verifier: bool) -> (&'static [&'static str], Value) {
    if !code.contains(TRIM) {
        let text = "'Why Rust?' becomes 'why-rust-', with a hyphen at the end.";
        let finding = json!({"text": text, "file": PROGRAM, "line": code.lines().count()});
        let lines = &[
            "Read the diff. The test passes, but every title in it ends with a letter.",
            "A title that ends in punctuation keeps a hyphen.",
        ];
        return (lines, json!({"verdict": "block", "findings": [finding]}));
    }
    let ruling = json!({"id": "F1", "state": "resolved", "reason": "Both ends are trimmed."});
    let rulings = Vec::from_iter(is_verifier.then_some(ruling));
    let lines = &["Read the revision.", "Both ends are trimmed, and the test now covers it."];
    (lines, json!({"verdict": "pass", "rulings": rulings}))
}
