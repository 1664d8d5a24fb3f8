//! The files that some commands were found to run.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobMatcher};

use super::paths::is_glob;

/// Paths start at the project's top, and may be globs.
#[derive(Default)]
pub(crate) struct Scripts {
    /// Files that a command runs, such as `ci.sh` in `sh ci.sh`.
    pub(super) files: BTreeSet<String>,
    /// See [`Self::is_hook`].
    pub(super) hooks: BTreeSet<String>,
    /// The names of the `package.json` scripts that are run.
    pub package_scripts: BTreeSet<String>,
}

impl Scripts {
    /// Returns a function that says whether the commands run the file at a path.
    pub(crate) fn matcher(&self) -> impl Fn(&str) -> bool {
        let all = self.files.iter().chain(&self.hooks);
        let globs: Vec<GlobMatcher> =
            all.filter(|path| is_glob(path)).filter_map(|glob| compile(glob)).collect();
        move |path| {
            self.files.contains(path)
                || self.is_hook(path)
                || globs.iter().any(|glob| glob.is_match(path))
        }
    }

    /// Whether a file at `path` would steer the commands just by being there, even if the base has
    /// none. `make` prefers a new `GNUmakefile` to the `Makefile`, and `[ -f env.sh ] && . env.sh`
    /// takes in a new `env.sh`.
    pub(crate) fn is_hook(&self, path: &str) -> bool {
        self.hooks.contains(path)
    }
}

/// As in a shell, `*` does not match a `/`.
fn compile(glob: &str) -> Option<GlobMatcher> {
    let glob = GlobBuilder::new(glob).literal_separator(true).build().ok()?;
    Some(glob.compile_matcher())
}
