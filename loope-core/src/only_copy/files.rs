//! The files among a step's that hold work which no git tree can hold.

/// The file with a turn's edits inside submodules.
pub const SUBMODULES: &str = "submodules.diff";
/// Starts the name of each copy of a file that git refused.
pub const REFUSED: &str = "refused";
/// Starts the name of each copy of an ignored file.
pub const IGNORED: &str = "ignored";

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
