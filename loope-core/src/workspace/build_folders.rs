//! Telling the folders that tools fill, such as `target/`, from source, where no `.gitignore` does.
//!
//! To lose source is worse than to deliver a build. So a name such as `target`, which source has
//! too, never counts alone. And where a tool was run among source, as by `cmake .`, only the files
//! that it is known to write are left out.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::dependencies::is_manifest;
use super::tools_files::{CMAKE, VENV, is_written_by, may_be_installed_in_a_venv};
use crate::text::files::{extension, is_code, is_in, is_test, split, words};
use crate::text::one_line;
use crate::text::paths::listed;

/// Tools fill these as they run, and people put nothing there.
const CACHES: &str = "__pycache__ .mypy_cache .pytest_cache .ruff_cache .gradle .turbo .zig-cache";
/// Tools fill these too, but a test's fixture may have one.
const INSTALLED: &str = "node_modules bower_components .venv .tox .nox .next .nuxt .svelte-kit";
/// A tool writes one of these at the top of its folder, whatever that is called.
const MARKS: &str = "CACHEDIR.TAG .rustc_info.json pyvenv.cfg CMakeCache.txt .package-lock.json \
                     .modules.yaml .yarn-integrity .yarn-state.yml";
/// With one of these words in its name, a marked folder is a tool's, whatever code is in it.
const NAMES_OF_OUTPUT: &str = "build cache target out output dist debug release";
/// These are a test suite's top, where its own packages are installed. Fixtures lie deeper.
const SUITES: &str = "test tests e2e spec cypress";
const PYTHON_MANIFESTS: &str = "pyproject.toml setup.py setup.cfg";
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
        let may_be_a_build = name == "dist" || BESIDE.iter().any(|(it, _)| *it == name);
        is_a_tools_own(name) || is_in(name, MARKS) || may_be_a_build
    };
    new.iter().any(|path| path.split('/').any(is_a_sign))
}

/// The outermost folders that hold a build or installed packages, each with a `/` at its end. A
/// folder that has a tracked file is never one. With them come the single files that a tool wrote
/// among source.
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

    let is_settled = |path: &&String| folders_of(path).any(|above| settled.contains(above));
    let rest = Vec::from_iter(listing.new.iter().filter(|path| !is_settled(path)));
    for path in project.written_among_source(&rest) {
        found.retain(|inner| !(path.ends_with('/') && inner.starts_with(&path)));
        found.insert(path);
    }
    found
}

/// Whether a folder of this `name` has nothing that a person or an agent wrote by hand.
pub fn is_only_for_tools(name: &str) -> bool {
    is_a_tools_own(name) || is_in(name, "CMakeFiles site-packages .fingerprint incremental")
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
        let marks = Vec::from_iter(files.iter().copied().filter(|file| is_in(file, MARKS)));
        let is_in_a_suite = is_in(split(split(folder).0).1, SUITES);
        let may_be_a_fixture = is_test(&format!("{folder}/")) && !is_in_a_suite;
        if is_a_tools_own(name) {
            return is_a_cache(name) || !marks.is_empty() || !may_be_a_fixture;
        }
        if files.iter().any(|file| is_a_manifest_at_the_top(file)) {
            return false;
        }
        if !marks.is_empty() {
            return !self.tracked_folders.contains(folder) && !has_source(name, &marks, files);
        }
        let is_a_build = self.is_beside_its_manifest(folder)
            || self.is_a_python_build(folder, files)
            || has_only_binaries(name, files);
        is_a_build && !may_be_a_fixture
    }

    /// What the tools whose marks are among the `new` files have written there: whole folders where
    /// nothing else is in them, and otherwise single files.
    fn written_among_source(&self, new: &[&String]) -> BTreeSet<String> {
        let mut tools = HashMap::<&str, Vec<&str>>::new();
        for (folder, mark) in new.iter().map(|path| split(path)).filter(|it| is_in(it.1, MARKS)) {
            tools.entry(folder).or_default().push(mark);
        }
        let is_a_tools = |path: &&str| {
            [""].into_iter().chain(folders_of(path)).any(|folder| {
                let file = path[folder.len()..].trim_start_matches('/');
                tools.get(folder).into_iter().flatten().any(|mark| is_written_by(mark, file))
            })
        };
        let (written, source): (Vec<_>, Vec<_>) =
            new.iter().map(|path| path.as_str()).partition(is_a_tools);
        let with_source = HashSet::<&str>::from_iter(source.into_iter().flat_map(folders_of));
        let is_free = |it: &&str| !with_source.contains(it) && !self.tracked_folders.contains(it);
        let outermost = |path: &str| match folders_of(path).find(is_free) {
            Some(folder) => format!("{folder}/"),
            None => path.to_owned(),
        };
        written.into_iter().map(outermost).collect()
    }

    /// `build/lib` as setuptools fills it, or a `dist` that has only packages.
    fn is_a_python_build(&self, folder: &str, files: &[&str]) -> bool {
        let (above, name) = split(folder);
        let is_in_a_project = PYTHON_MANIFESTS.split(' ').any(|manifest| {
            self.files.contains(format!("{above}/{manifest}").trim_start_matches('/'))
        });
        let is_staged = |file: &&str| {
            let top = file.split_once('/').map_or("", |(top, _)| top);
            top == "lib"
                || ["lib.", "temp.", "bdist.", "scripts-"].iter().any(|it| top.starts_with(it))
        };
        let is_a_package =
            |file: &&str| file.ends_with(".whl") || (is_in_a_project && file.ends_with(".tar.gz"));
        match name {
            "build" => is_in_a_project && files.iter().all(is_staged),
            "dist" => files.iter().all(is_a_package),
            _ => false,
        }
    }

    fn is_beside_its_manifest(&self, folder: &str) -> bool {
        let name = split(folder).1;
        let above = &folder[..folder.len() - name.len()];
        let manifests = BESIDE.iter().filter(|(it, _)| *it == name);
        let mut manifests = manifests.flat_map(|(_, manifests)| manifests.split(' '));
        manifests.any(|manifest| self.files.contains(&*format!("{above}{manifest}")))
    }
}

fn is_a_manifest_at_the_top(file: &str) -> bool {
    !file.contains('/') && (file == "CMakeLists.txt" || is_manifest(file))
}

/// Whether the `files` of the folder `name` have more than the tools with these `marks` wrote.
fn has_source(name: &str, marks: &[&str], files: &[&str]) -> bool {
    let is_a_tools =
        |file: &str| is_third_party(file) || marks.iter().any(|mark| is_written_by(mark, file));
    let mut others = files.iter().filter(|file| !is_a_tools(file));
    if marks.contains(&VENV) {
        return others.any(|file| !may_be_installed_in_a_venv(file));
    }
    // A build may write anything, code included, so its folder's name has a say.
    let is_named_as_output =
        name.starts_with('.') || words(name).iter().any(|word| is_in(word, NAMES_OF_OUTPUT));
    let is_a_configured_header = |file: &str| marks.contains(&CMAKE) && extension(file) == "h";
    !is_named_as_output && others.any(|file| is_code(file) && !is_a_configured_header(file))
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
            (
                "env/pyvenv.cfg env/lib/python3.9/six.py env/bin/x.py out/CMakeCache.txt",
                "",
                "env/ out/",
            ),
            ("api/target/classes/A.class", "api/pom.xml", "api/target/"),
            ("target/debug/build/out.rs Cargo.toml", "", "target/"),
            ("target/debug/app", "", "target/"),
            ("e2e/node_modules/.package-lock.json", "", "e2e/node_modules/"),
            ("tests/node_modules/x/i.js", "", "tests/node_modules/"),
            ("b/CMakeCache.txt b/config.h b/app b/CMakeFiles/id.c", "", "b/"),
            ("build-arm/CMakeCache.txt build-arm/version.c", "", "build-arm/"),
            (".uv/CACHEDIR.TAG .uv/archive/six.py", "", ".uv/"),
            ("build/lib/a.py dist/a.whl dist/a.tar.gz", "pyproject.toml", "build/ dist/"),
            ("dist/a.whl", "", "dist/"),
        ] {
            assert_eq!(found(new, tracked, ""), folders, "{new}");
        }
    }

    #[test]
    fn among_source_only_what_the_tool_wrote_is_found() {
        let cmake = "n/CMakeCache.txt n/Makefile n/CMakeFiles/3/id.c";
        let of_cmake = "n/CMakeCache.txt n/CMakeFiles/ n/Makefile";
        let venv = "s/pyvenv.cfg s/bin/python s/lib/python3.9/six.py s/lib/python3.9/__pycache__/a";
        for (tool, source, expected) in [
            (cmake, "n/CMakeLists.txt", of_cmake),
            (cmake, "n/src/main.c", of_cmake),
            (venv, "s/main.py", "s/bin/ s/lib/ s/pyvenv.cfg"),
            (venv, "s/index.html s/bin/deploy", "s/bin/python s/lib/ s/pyvenv.cfg"),
            (venv, "s/lib/util.py", "s/bin/ s/lib/python3.9/ s/pyvenv.cfg"),
            ("pyvenv.cfg lib/python3.9/six.py", "main.py", "lib/ pyvenv.cfg"),
            ("c/.rustc_info.json c/debug/app", "c/Cargo.toml", "c/.rustc_info.json c/debug/"),
            ("s/CACHEDIR.TAG", "s/app/main.py", ""),
        ] {
            assert_eq!(found(&format!("{tool} {source}"), "", ""), expected, "{source}");
            assert_eq!(found(tool, source, ""), expected, "tracked: {source}");
        }
    }

    #[test]
    fn source_in_a_folder_of_such_a_name_stays() {
        for (new, tracked, removed) in [
            ("src/target/mod.rs src/target/debug/mod.rs", "Cargo.toml", ""),
            ("target/target.go docs/target/index.md build/Dockerfile", "go.mod", ""),
            ("venv/__init__.py", "", ""),
            ("target/Cargo.toml target/src/lib.rs", "Cargo.toml", ""),
            ("build/lib/util.ts dist/index.js", "package.json", ""),
            ("build/lib/util.py build/release.py dist/notes.md", "setup.py", ""),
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
                    (a\\.rs|app|Cargo\\.toml|CACHEDIR\\.TAG|\\.rustc_info\\.json)";
        prop::collection::vec(prop::string::string_regex(path).unwrap(), 0..6)
    }

    proptest! {
        #![proptest_config(crate::seeded::config(256))]

        #[test]
        fn no_build_folder_has_a_tracked_file_or_another_in_it(new in paths(), tracked in paths()) {
            let folders = build_folders(Listing { new: &new, tracked: &tracked, removed: &[] });
            prop_assert!(folders.is_empty() || may_have_a_build_folder(&new));
            for folder in folders.iter().filter(|path| path.ends_with('/')) {
                prop_assert!(!tracked.iter().any(|path| path.starts_with(folder)));
                prop_assert_eq!(folders.iter().filter(|it| it.starts_with(folder)).count(), 1);
            }
        }
    }
}
