//! Tests inside source files: Rust's test items, and doctests in Rust and Python.

use super::doctests;
use super::rust::TestCode;
use crate::git::{Change, ChangeKind, TreeId};
use crate::host::Trees;
use crate::text::files::extension;

/// Files with their texts.
#[derive(Default)]
pub(in crate::proof) struct Spliced {
    /// The work's source with the base's tests, where that makes a difference to those.
    pub original: Vec<(String, String)>,
    /// The base's source with the work's tests.
    pub grafted: Vec<(String, String)>,
}

pub(in crate::proof) fn splice<T: Trees>(
    trees: &mut T,
    (base, tree): (&TreeId, &TreeId),
    source: &[&Change],
) -> Result<Spliced, T::Error> {
    let mut files = Vec::new();
    for Change { path, kind } in source {
        let is_rust = extension(path) == "rs";
        if is_rust || extension(path) == "py" {
            let mut text = |tree, absent_if| match *kind == absent_if {
                true => Ok(Some(String::new())),
                false => trees.read(tree, path),
            };
            let texts = text(base, ChangeKind::Added)?.zip(text(tree, ChangeKind::Deleted)?);
            let has_tests = |text: &str| {
                text.contains(if is_rust { "test" } else { ">>>" }) || text.contains("```")
            };
            let texts = texts.filter(|(old, new)| has_tests(old) || has_tests(new));
            files.extend(texts.map(|(old, new)| (path, is_rust, old, new)));
        }
    }
    let code = |is_rust: bool, text| if is_rust { TestCode::of(text) } else { None };
    let parsed: Vec<_> = files
        .iter()
        .map(|(_, is_rust, old, new)| code(*is_rust, old).zip(code(*is_rust, new)))
        .collect();
    let needs_restoring = needs_restoring(&parsed.iter().flatten().collect::<Vec<_>>());

    // An item may have moved to another file, and its examples may have changed on the way.
    let departed = [false, true].map(|in_rust| {
        let same = files.iter().filter(|(_, is_rust, ..)| *is_rust == in_rust);
        same.map(|(.., old, new)| doctests::departed(old, new, in_rust)).collect::<String>()
    });

    let mut spliced = Spliced::default();
    for ((path, is_rust, old, new), parsed) in files.iter().zip(&parsed) {
        let differs = parsed.as_ref().filter(|(old, new)| !old.is_same_as(new));
        let restored = differs.filter(|_| needs_restoring).map(|(old, new)| new.with_tests_of(old));
        let restored = doctests::restore(
            &format!("{old}{}", departed[usize::from(*is_rust)]),
            restored.as_ref().unwrap_or(new),
            *is_rust,
        )
        .or(restored);
        spliced
            .original
            .extend(restored.filter(|_| !new.is_empty()).map(|it| (path.to_string(), it)));
        let grafted = differs.filter(|_| !old.is_empty()).map(|(old, new)| old.with_tests_of(new));
        spliced.grafted.extend(grafted.map(|text| (path.to_string(), text)));
    }
    Ok(spliced)
}

/// Whether the old tests may do otherwise in their original form. They do not if tests were only
/// added, and they could not be put back if they moved along with their code.
fn needs_restoring(files: &[&(TestCode, TestCode)]) -> bool {
    let mut have_moved = false;
    for (old, new) in files {
        for test in old.tests.iter().filter(|test| !new.tests.contains(test)) {
            if !files.iter().any(|(old, new)| new.tests.contains(test) && !old.tests.contains(test))
            {
                return true;
            }
            have_moved = true;
        }
    }
    !have_moved && files.iter().any(|(old, new)| !old.is_empty() && old.helpers != new.helpers)
}
