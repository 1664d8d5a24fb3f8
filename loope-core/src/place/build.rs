//! What `setup` built from one tree, such as `dist/`, and which other trees that serves for.
//!
//! The gates try variants of the work: with the original tests, or the base with the new ones. To
//! build each anew would take most of a turn's time, and a variant seldom needs it.

use crate::git::TreeId;
use crate::host::Extent;
use crate::text::files::{is_test, split};

#[derive(Clone, Debug, Default)]
pub(super) struct Build {
    pub tree: TreeId,
    /// Its files, outside the folders of dependencies. `None` if they are too many to list.
    pub files: Option<Vec<String>>,
    /// Whether it also put something of the source among the dependencies, as `pip install .` and
    /// `prisma generate` do.
    pub is_among_dependencies: bool,
}

impl Build {
    /// Whether it is as good as a build of the tree that differs from its own by `changes`. `folder`
    /// is where the checks run.
    pub(super) fn serves(&self, changes: &[Extent], folder: &str) -> bool {
        let Some(files) = &self.files else { return changes.is_empty() };
        if !self.is_among_dependencies && files.iter().all(|file| is_a_version_stamp(file)) {
            return true;
        }
        changes.iter().all(|change| {
            let path = change.path.strip_prefix(folder).unwrap_or(&change.path);
            let is_in_the_build = files.iter().any(|file| may_be_built_from(file, path));
            is_test(path) && only_adds_or_removes(change) && !is_in_the_build
        })
    }
}

/// Such as `_version.py`, which is written from git's tags and has nothing of the source.
fn is_a_version_stamp(file: &str) -> bool {
    stem(file).trim_matches('_').eq_ignore_ascii_case("version")
}

/// A bundler may put tests into a file whose name does not show it. Where a test was rewritten, its
/// original form must be what runs, so that always gets a build of its own.
fn only_adds_or_removes(change: &Extent) -> bool {
    change.from.is_none() && change.lines.is_some_and(|(added, removed)| added == 0 || removed == 0)
}

fn may_be_built_from(file: &str, test: &str) -> bool {
    let lower = file.to_lowercase();
    lower.contains("test") || lower.contains("spec") || stem(file) == stem(test)
}

/// A file's name without its last extension.
fn stem(path: &str) -> &str {
    let name = split(path).1;
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build(files: &[&str]) -> Build {
        Build { files: Some(files.iter().map(ToString::to_string).collect()), ..Build::default() }
    }

    fn change(path: &str, added: u64, removed: u64) -> [Extent; 1] {
        [Extent { path: path.into(), from: None, lines: Some((added, removed)) }]
    }

    #[test]
    fn a_build_of_the_source_serves_with_more_or_fewer_tests() {
        let dist = build(&["dist/calc.js"]);
        assert!(dist.serves(&change("src/calc.test.ts", 9, 0), ""));
        assert!(dist.serves(&change("src/calc.test.ts", 0, 9), ""));
        assert!(!dist.serves(&change("src/calc.test.ts", 1, 1), ""));
        assert!(!dist.serves(&change("src/calc.ts", 9, 0), ""));
        assert!(!dist.serves(&change("tests/shop/calc.ts", 9, 0), "tests/shop"));
    }

    #[test]
    fn a_build_that_may_have_the_tests_in_it_serves_no_other_tests() {
        for file in ["dist/calc.test.js", "build/tests/a.o", "dist/sums.js"] {
            assert!(!build(&[file]).serves(&change("tests/sums.ts", 9, 0), ""), "{file}");
        }
        let unlisted = Build { files: None, ..Build::default() };
        assert!(!unlisted.serves(&change("tests/sums.ts", 9, 0), ""));
    }

    #[test]
    fn a_version_stamp_serves_any_source_unless_the_project_was_installed_too() {
        let stamp = build(&["src/shop/_version.py"]);
        assert!(stamp.serves(&change("src/shop/cart.py", 1, 1), ""));
        let installed = Build { is_among_dependencies: true, ..stamp };
        assert!(!installed.serves(&change("src/shop/cart.py", 1, 1), ""));
    }
}
