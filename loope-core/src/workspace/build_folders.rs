//! Telling the folders that tools fill, such as `target/`, from source, where no `.gitignore` does.
//!
//! To lose source is worse than to deliver a build. So a name such as `target`, which source has
//! too, never counts alone.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::text::files::{is_code, is_in, is_test, split};
use crate::text::one_line;
use crate::text::paths::listed;

/// Tools fill these as they run, and people put nothing there.
const CACHES: &str = "__pycache__ .mypy_cache .pytest_cache .ruff_cache .gradle .turbo .zig-cache";
/// Tools fill these too, but a test's fixture may have one.
const INSTALLED: &str = "node_modules bower_components .venv .tox .nox .next .nuxt .svelte-kit";
/// A tool writes one of these at the top of its folder, whatever that is called.
const MARKS: &str = "CACHEDIR.TAG .rustc_info.json pyvenv.cfg CMakeCache.txt .package-lock.json \
                     .modules.yaml .yarn-integrity";
/// A folder's name, and the manifests beside it whose tools build there.
const BESIDE: [(&str, &str); 5] = [
    ("target", "Cargo.toml pom.xml build.sbt project.clj"),
    ("build", "build.gradle build.gradle.kts"),
    ("_build", "mix.exs dune-project rebar.config"),
    (".build", "Package.swift"),
    ("zig-out", "build.zig"),
];

/// The paths of a folder that git lists.
#[derive(Clone, Copy, Default)]
pub struct Listing<'a> {
    /// Files that git neither tracks nor ignores.
    pub new: &'a [String],
    pub tracked: &'a [String],
    /// Tracked files that are gone.
    pub removed: &'a [String],
}

/// Whether [`build_folders`] can find any among these `new` files. It is rare, and saves listing the
/// tracked ones.
pub fn may_have_a_build_folder(new: &[String]) -> bool {
    let is_a_sign = |name: &str| {
        is_a_tools_own(name) || is_in(name, MARKS) || BESIDE.iter().any(|(it, _)| *it == name)
    };
    new.iter().any(|path| path.split('/').any(is_a_sign))
}

/// The outermost folders that hold a build or installed packages, each with a `/` at its end. A
/// folder that has a tracked file is never one.
pub fn build_folders(listing: Listing) -> BTreeSet<String> {
    let mut contents = BTreeMap::<&str, Vec<&str>>::new();
    for path in listing.new {
        for folder in folders_of(path) {
            contents.entry(folder).or_default().push(&path[folder.len() + 1..]);
        }
    }
    let project = Project::of(listing);
    let mut found = BTreeSet::new();
    // Packages that are committed on purpose bring their own `node_modules` and `build`.
    let mut settled = HashSet::new();
    for (&folder, files) in &contents {
        if folders_of(folder).any(|above| settled.contains(above)) {
            continue;
        }
        if project.is_filled_by_a_tool(folder, files) {
            settled.insert(folder);
            if !project.commits(folder) {
                found.insert(format!("{folder}/"));
            }
        }
    }
    found
}

/// Those of the build `folders` that someone could miss, unlike `__pycache__/`.
pub(crate) fn worth_naming(folders: &BTreeSet<String>) -> Vec<String> {
    let is_worth_it = |folder: &&String| !is_a_cache(split(folder.trim_end_matches('/')).1);
    folders.iter().filter(is_worth_it).cloned().collect()
}

/// What the user is told of the build `folders` that were left out.
pub fn warning(folders: &BTreeSet<String>) -> Option<String> {
    let named = worth_naming(folders);
    let first = one_line(named.first()?, 200);
    Some(format!(
        "left out as build output, although git does not ignore it: {}. In .gitignore, the line \
         `/{first}` agrees, and `!/{first}` has it committed",
        listed(&named)
    ))
}

/// Whether a tracked file lies in a folder such as `node_modules`.
pub(crate) fn is_third_party(path: &str) -> bool {
    split(path).0.split('/').any(is_a_tools_own)
}

fn is_a_tools_own(name: &str) -> bool {
    is_a_cache(name) || is_in(name, INSTALLED)
}

fn is_a_cache(name: &str) -> bool {
    is_in(name, CACHES) || name.ends_with(".egg-info")
}

/// `a` and `a/b`, for `a/b/c`.
fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

struct Project<'a> {
    files: HashSet<&'a str>,
    tracked_folders: HashSet<&'a str>,
    /// The names of the folders that have lost a file, which may have moved.
    left_behind: HashSet<&'a str>,
}

impl<'a> Project<'a> {
    fn of(listing: Listing<'a>) -> Self {
        let removed = listing.removed.iter().flat_map(|path| split(path).0.split('/'));
        Self {
            files: listing.new.iter().chain(listing.tracked).map(String::as_str).collect(),
            tracked_folders: listing.tracked.iter().flat_map(|path| folders_of(path)).collect(),
            left_behind: removed.collect(),
        }
    }

    /// Whether the project has `folder` in git, or is just moving one of that name.
    fn commits(&self, folder: &str) -> bool {
        let name = split(folder).1;
        let has_moved = self.left_behind.contains(name) && !is_a_cache(name);
        self.tracked_folders.contains(folder) || has_moved
    }

    /// `files` are the new ones in `folder`, by their paths from there.
    fn is_filled_by_a_tool(&self, folder: &str, files: &[&str]) -> bool {
        let name = split(folder).1;
        let is_marked = files.iter().any(|file| is_in(file, MARKS));
        if is_a_cache(name) || (is_marked && !self.tracked_folders.contains(folder)) {
            return true;
        }
        let may_be_a_fixture = is_test(&format!("{folder}/"));
        let is_a_build = self.is_beside_its_manifest(folder) || has_only_binaries(name, files);
        !may_be_a_fixture && (is_in(name, INSTALLED) || is_a_build)
    }

    fn is_beside_its_manifest(&self, folder: &str) -> bool {
        let name = split(folder).1;
        let above = &folder[..folder.len() - name.len()];
        let manifests = BESIDE.iter().filter(|(it, _)| *it == name);
        let mut manifests = manifests.flat_map(|(_, manifests)| manifests.split(' '));
        manifests.any(|manifest| self.files.contains(&*format!("{above}{manifest}")))
    }
}

/// `target/debug/app`, as opposed to `target/debug/mod.rs`.
fn has_only_binaries(name: &str, files: &[&str]) -> bool {
    let is_compiled = |file: &&str| {
        let is_in_a_profile = file.starts_with("debug/") || file.starts_with("release/");
        is_in_a_profile && !is_code(file)
    };
    name == "target" && files.iter().all(is_compiled)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn found(new: &str, tracked: &str, removed: &str) -> String {
        let [new, tracked, removed] =
            [new, tracked, removed].map(|it| Vec::from_iter(it.split_whitespace().map(Into::into)));
        let folders = build_folders(Listing { new: &new, tracked: &tracked, removed: &removed });
        Vec::from_iter(folders).join(" ")
    }

    #[test]
    fn what_tools_fill_is_found_by_its_name_mark_or_manifest() {
        for (new, tracked, folders) in [
            ("a.js node_modules/x/node_modules/y/i.js", "", "node_modules/"),
            ("tests/__pycache__/a.pyc s.egg-info/PKG-INFO", "", "s.egg-info/ tests/__pycache__/"),
            ("env/pyvenv.cfg env/lib/six.py out/CMakeCache.txt", "", "env/ out/"),
            ("api/target/classes/A.class", "api/pom.xml", "api/target/"),
            ("target/debug/build/out.rs Cargo.toml", "", "target/"),
            ("target/debug/app", "", "target/"),
            ("e2e/node_modules/.package-lock.json", "", "e2e/node_modules/"),
            ("lib/CMakeCache.txt lib/__pycache__/a.pyc", "lib/a.c", "lib/__pycache__/"),
        ] {
            assert_eq!(found(new, tracked, ""), folders, "{new}");
        }
    }

    #[test]
    fn source_in_a_folder_of_such_a_name_stays() {
        for (new, tracked, removed) in [
            ("src/target/mod.rs src/target/debug/mod.rs", "Cargo.toml", ""),
            ("target/target.go docs/target/index.md build/Dockerfile", "go.mod", ""),
            ("venv/__init__.py", "", ""),
            ("tests/fixtures/node_modules/x/index.js", "", ""),
            ("node_modules/x/node_modules/y/i.js", "node_modules/z/i.js", ""),
            ("target/debug/app", "Cargo.toml target/.gitkeep", ""),
            ("web/node_modules/x/i.js", "node_modules/x/i.js", "node_modules/x/i.js"),
        ] {
            assert_eq!(found(new, tracked, removed), "", "{new}");
        }
    }

    fn paths() -> impl Strategy<Value = Vec<String>> {
        let path = "((target|debug|node_modules|src|tests|__pycache__)/){0,3}\
                    (a\\.rs|app|Cargo\\.toml|CACHEDIR\\.TAG)";
        prop::collection::vec(prop::string::string_regex(path).unwrap(), 0..6)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_build_folder_has_a_tracked_file_or_another_in_it(new in paths(), tracked in paths()) {
            let folders = build_folders(Listing { new: &new, tracked: &tracked, removed: &[] });
            prop_assert!(folders.is_empty() || may_have_a_build_folder(&new));
            for folder in &folders {
                prop_assert!(!tracked.iter().any(|path| path.starts_with(folder)));
                prop_assert_eq!(folders.iter().filter(|it| it.starts_with(folder)).count(), 1);
            }
        }
    }
}
