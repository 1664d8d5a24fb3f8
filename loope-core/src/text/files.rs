//! What a file is, going by its path.

const SCRIPT_EXTENSIONS: &str =
    "sh bash zsh ksh bats py js mjs cjs ts mts cts rb pl php lua r exs ps1 mk just";
const OTHER_CODE_EXTENSIONS: &str = "rs go c h cc cpp cxx hpp m mm java kt kts scala groovy cs fs \
    vb swift jsx tsx vue svelte ex erl hs ml clj cljs dart zig nim cr jl d t sol feature";

const TEST_FOLDERS: &str = "test tests __tests__ spec specs e2e cypress testdata test_data \
    test-data testsuite testutil testutils test_utils test-utils testhelpers integration_test \
    fixtures __fixtures__ __snapshots__ __mocks__";
const TEST_EXTENSIONS: &str = "snap golden ambr feature bats t";

const RUNNER_FILES: &str = "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini \
    tox.toml noxfile.py .coveragerc sitecustomize.py usercustomize.py .npmrc .yarnrc .yarnrc.yml \
    bunfig.toml .taprc .rspec phpunit.xml phpunit.xml.dist phpunit.dist.xml nextest.toml \
    junit-platform.properties testng.xml maven.config dart_test.yaml .bazelrc";
/// These take any extension.
const RUNNER_STEMS: &str = "jest.config jest.setup vitest.config vitest.workspace vitest.setup \
    setuptests .mocharc .nycrc .c8rc ava.config karma.conf playwright.config cypress.config";
/// Python runs a local module in place of an installed one of the same name.
const RUNNER_SHADOWS: &str = "pytest.py unittest.py pytest/__main__.py unittest/__main__.py";

/// Whether `word` is among the space-separated `words`.
pub(crate) fn is_in(word: &str, words: &str) -> bool {
    // This runs for each file of a project, and most are no part of `words`.
    words.contains(word) && words.split_whitespace().any(|known| known == word)
}

/// The folder and the name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub(crate) fn extension(path: &str) -> String {
    split(path).1.rsplit_once('.').map_or(String::new(), |(_, last)| last.to_lowercase())
}

pub(crate) fn has_script_extension(path: &str) -> bool {
    is_in(&extension(path), SCRIPT_EXTENSIONS)
}

/// Whether its extension is that of a programming language.
pub fn is_code(path: &str) -> bool {
    has_script_extension(path) || is_in(&extension(path), OTHER_CODE_EXTENSIONS)
}

/// False for what is plainly compiled, prose or a lockfile.
pub(crate) fn may_be_run(path: &str) -> bool {
    let extension = extension(path);
    extension == "go"
        || path.starts_with("xtask/")
        || !(is_in(&extension, OTHER_CODE_EXTENSIONS) || is_in(&extension, "md txt rst lock"))
}

/// A test, or one of its fixtures, snapshots or helpers.
pub(crate) fn is_test(path: &str) -> bool {
    let (folder, name) = split(path);
    folder.split('/').any(is_test_folder)
        || is_in(&extension(name), TEST_EXTENSIONS)
        || (is_code(name) && !folder.contains("src/main/") && is_test_name(name))
}

/// A Rust test module that the code under test declares, and so cannot come or go alone.
pub(crate) fn is_test_module(path: &str) -> bool {
    extension(path) == "rs" && path.split('/').any(|part| part == "src")
}

fn is_test_folder(name: &str) -> bool {
    let lower = name.to_lowercase();
    is_in(&lower, TEST_FOLDERS)
        || ["Test", "Tests"].iter().any(|end| name.ends_with(end))
        || ["_tests", "-tests", ".tests"].iter().any(|end| lower.ends_with(end))
}

fn is_test_name(name: &str) -> bool {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let extension = extension(name);
    let words = words(stem);
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return false };
    match extension.as_str() {
        "go" => stem.ends_with("_test"),
        "rs" => {
            is_in(last, "test tests")
                || (first == "test" && is_in(last, "util utils helper helpers support"))
        }
        _ => {
            let has_specs = "js mjs cjs ts mts cts jsx tsx rb lua cr scala groovy kt hs";
            is_in(first, "test tests")
                || is_in(last, "test tests unittest")
                || (words.len() > 1 && is_in(last, "spec cy") && is_in(&extension, has_specs))
        }
    }
}

/// The lower-case words of a name in snake, kebab or camel case.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, c) in " ".chars().chain(name.chars()).zip(name.chars()) {
        if c.is_uppercase() && !before.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words.map(Into::into).collect()
}

/// A file that steers a test runner merely by being there.
pub(crate) fn configures_runner(path: &str) -> bool {
    let lower = path.to_lowercase();
    let (folder, name) = split(&lower);
    let has_stem = |stem: &str| {
        name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    is_in(name, RUNNER_FILES)
        || is_in(&lower, RUNNER_SHADOWS)
        || RUNNER_STEMS.split_whitespace().any(has_stem)
        || name.ends_with(".runsettings")
        || (split(folder).1 == ".cargo" && is_in(name, "config config.toml"))
        || folder.split('/').any(|part| part == "__mocks__")
}

const LOCKFILES: &str = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml bun.lockb go.sum \
    go.work.sum package.resolved packages.lock.json gradle.lockfile pylock.toml .terraform.lock.hcl";
const GENERATED_ENDINGS: &str = ".min.js .min.css .js.map .css.map .pb.go .pb.cc .pb.h _pb2.py \
    _pb2.pyi _pb2_grpc.py .g.dart .freezed.dart .pnp.cjs";

pub(crate) fn is_lockfile(path: &str) -> bool {
    extension(path) == "lock" || is_in(&split(path).1.to_lowercase(), LOCKFILES)
}

pub(crate) fn is_generated(path: &str) -> bool {
    GENERATED_ENDINGS.split_whitespace().any(|ending| path.ends_with(ending))
}

/// What a file is to someone who reads a change, in the order in which they want to see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FileKind {
    /// Any other.
    Source,
    /// A test, or what goes with one.
    Test,
    /// A lockfile, or a tool's output.
    Generated,
}

impl FileKind {
    /// By its path alone.
    pub fn of(path: &str) -> Self {
        match () {
            () if is_lockfile(path) || is_generated(path) => Self::Generated,
            () if is_test(path) => Self::Test,
            () => Self::Source,
        }
    }
}

pub(crate) fn is_prose(path: &str) -> bool {
    is_in(&extension(path), "md markdown rst adoc")
}

/// Whether a check only reads the source, as a linter does.
pub(crate) fn only_inspects(check: &str) -> bool {
    const TOOLS: &str = "lint eslint pylint shellcheck ruff flake black isort mypy pyright prettier \
                         biome fmt gofmt format clippy vet rubocop typecheck tsc commit";
    let words = words(check);
    let runs_tests = |word: &String| word.ends_with("test") || is_in(word, "jest mocha rspec tox");
    words.iter().any(|word| is_in(word, TOOLS)) && !words.iter().any(runs_tests)
}

#[test]
fn linters_are_told_from_tests() {
    assert!(
        ["ruff check src tests", "npm run lint", "cargo fmt --check"]
            .into_iter()
            .all(only_inspects)
    );
    assert!(
        !["ruff check && pytest", "npm test", "make", "sh ci.sh"].into_iter().any(only_inspects)
    );
}
