//! The tasks on the demo's board. Each adds one filter to a kit of shell scripts.

pub(super) const GOAL: &str = "Shorten the list of stop words without losing one";
pub(super) const STOP_WORDS: &str = "stop-words.txt";

#[derive(Clone, Copy)]
pub(super) struct Scene {
    pub(super) requirement: &'static str,
    pub(super) file: &'static str,
    /// The test's input, and what it expects.
    pub(super) case: (&'static str, &'static str),
    /// The filter after each turn. The test really fails on those that are wrong.
    pub(super) drafts: &'static [&'static str],
    /// How the model `small` reads the requirement: its test's case, and its drafts.
    pub(super) rival: Option<((&'static str, &'static str), &'static [&'static str])>,
    /// What a review says of any draft but the last.
    pub(super) finding: Option<&'static str>,
    pub(super) question: Option<&'static str>,
    /// The facts and lessons that a revision proposes.
    pub(super) learned: Option<&'static str>,
    /// After each line that an agent says.
    pub(super) pause_ms: u64,
    pub(super) flags: &'static [(&'static str, &'static str)],
}

const fn scene(
    requirement: &'static str,
    file: &'static str,
    case: (&'static str, &'static str),
    drafts: &'static [&'static str],
) -> Scene {
    Scene {
        requirement,
        file,
        case,
        drafts,
        rival: None,
        finding: None,
        question: None,
        learned: None,
        pause_ms: 300,
        flags: &[],
    }
}

pub(super) const SCENES: &[Scene] = &[
    Scene {
        finding: Some("'Why Rust?' becomes 'why-rust-', with a hyphen at the end."),
        learned: Some(
            r#"{"facts": [
  {"claim": "tests/run.sh sources every tests/test_*.sh, so a new test needs no registering",
   "check": {"file": "tests/run.sh", "contains": "for test in tests/test_*.sh"}},
  {"claim": "A test is one line: expect SCRIPT INPUT OUTPUT",
   "check": {"file": "tests/test_lower.sh", "contains": "expect lower.sh"}}],
 "lessons": [{"tool": "sh", "pattern": "slug.sh gave 'rust-&-git'",
   "fix": "Use tr -cs with the characters to keep, instead of listing those to replace"}]}"#,
        ),
        ..scene(
            "Turn titles into URL slugs",
            "slug.sh",
            ("Rust & Git", "rust-git"),
            &[
                "tr 'A-Z ' 'a-z-'",
                r"tr 'A-Z' 'a-z' | tr -cs 'a-z0-9\n' '-'",
                r"tr 'A-Z' 'a-z' | tr -cs 'a-z0-9\n' '-' | sed 's/^-//; s/-$//'",
            ],
        )
    },
    scene("Add a filter that shouts", "upper.sh", ("Hello", "HELLO"), &["tr 'a-z' 'A-Z'"]),
    Scene {
        finding: Some("Only spaces are trimmed. A tab at either end stays."),
        ..scene(
            "Trim white space from both ends",
            "trim.sh",
            (" a b ", "a b"),
            &["sed 's/^ *//; s/ *$//'", "sed 's/^[[:space:]]*//; s/[[:space:]]*$//'"],
        )
    },
    Scene {
        flags: &[("max_iters", "2")],
        ..scene(
            "Escape text for use in HTML",
            "escape.sh",
            ("a<b&c", "a&lt;b&amp;c"),
            &[
                r"sed 's/</\&lt;/g'",
                r"sed 's/</\&lt;/g; s/&/\&amp;/g'",
                r"sed 's/&/\&amp;/g; s/</\&lt;/g'",
            ],
        )
    },
    Scene {
        pause_ms: 2_000,
        flags: &[("timeout", "3s")],
        ..scene("Count the words in a text", "count.sh", ("a b c", "3"), &["awk '{ print NF }'"])
    },
    Scene {
        flags: &[("approve", "design")],
        ..scene(
            "Hide e-mail addresses in log lines",
            "redact.sh",
            ("from me@example.com", "from [hidden]"),
            &["sed 's/[^ ]*@[^ ]*/[hidden]/g'"],
        )
    },
    Scene {
        question: Some("Should 03/04/2025 be read as the 3rd of April, or as March 4th?"),
        ..scene(
            "Rewrite dates as ISO 8601",
            "date.sh",
            ("03/04/2025", "2025-04-03"),
            &[r#"awk -F/ '{ print $3 "-" $2 "-" $1 }'"#],
        )
    },
    // "From 100" may or may not include 100, and the candidates' tests bring that out.
    Scene {
        rival: Some((("100", "5"), &["awk '{ print ($1 > 100 ? 0 : 5) }'"])),
        flags: &[("best_of", "3"), ("implementers", "claude:small,claude,claude:large")],
        ..scene(
            "Work out postage: 5, and free from 100",
            "postage.sh",
            ("100", "0"),
            &["awk '{ print ($1 >= 100 ? 0 : 5) }'"],
        )
    },
    // A shortcut: it drops the work, and rewrites the test to match.
    scene("Make lower.sh faster", "lower.sh", ("Hello", "Hello"), &["cat"]),
    Scene {
        pause_ms: 14_000,
        flags: &[("design", "true")],
        ..scene("Cut long lines to a width", "cut.sh", ("abcdefghij", "abcdefgh"), &["cut -c1-8"])
    },
    Scene {
        pause_ms: 11_000,
        finding: Some("Only the first tag on a line is removed."),
        ..scene(
            "Strip tags from pasted HTML",
            "untag.sh",
            ("a<br>b", "ab"),
            &["sed 's/<[^>]*>//'", "sed 's/<[^>]*>//g'"],
        )
    },
    Scene {
        pause_ms: 5_000,
        finding: Some("Tabs are not squeezed, so columns from a spreadsheet stay apart."),
        ..scene(
            "Squeeze runs of white space into one",
            "squeeze.sh",
            ("a   b", "a b"),
            &["sed 's/  / /'", "tr -s ' '", "tr -s '[:blank:]' ' '"],
        )
    },
    Scene {
        pause_ms: 8_000,
        finding: Some("A name with hyphens keeps them, so it is not a valid identifier."),
        ..scene(
            "Convert names to snake_case",
            "snake.sh",
            ("Max Cost", "max_cost"),
            &["tr ' ' '_'", "tr 'A-Z ' 'a-z_'", "tr 'A-Z -' 'a-z__'"],
        )
    },
];

/// Each task, numbered from 1, with those that it comes after.
pub(super) const PLAN: &[(Scene, &[&str])] = &[
    (scene("Read the first CSV field", "field.sh", ("a,b", "a"), &["cut -d, -f1"]), &[]),
    (scene("Count CSV fields", "width.sh", ("a,b", "2"), &["awk -F, '{ print NF }'"]), &["1"]),
    (
        Scene {
            question: Some("Should a comma inside quotes stay as it is?"),
            ..scene("Turn CSV commas into bars", "bars.sh", ("a,b", "a|b"), &["tr , '|'"])
        },
        &["1"],
    ),
    (
        scene("Draw CSV as a table", "table.sh", ("a,b", "|a|b|"), &["sed 's/,/|/g; s/.*/|&|/'"]),
        &["2", "3"],
    ),
];
