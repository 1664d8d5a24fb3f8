//! What makes test runners report to Loope, and what they are asked.
//!
//! Python and Node load a probe, by `PYTHONPATH` and `NODE_OPTIONS`. A shim on `PATH` puts those
//! back where a command sets them anew, and keeps a copy of what `cargo` and `go` print.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;

use super::names::{DOCTEST, Names, is_doctest, name};
pub use super::read::{Folders, Reader};
use crate::naming::stable_hash;
use crate::text::files::{is_in, split};

/// The files of the probes' folder. Runners and coverage tools pass over `node_modules`.
pub const PROBES: [(&str, &str); 3] = [
    ("python/sitecustomize.py", include_str!("probes/sitecustomize.py")),
    ("python/probe.py", include_str!("probes/probe.py")),
    ("node_modules/probe.cjs", include_str!("probes/probe.cjs")),
];
/// It goes to `shims/NAME/NAME` there, for each of `SHIMMED`.
pub const SHIM: &str = include_str!("probes/shim.sh");
pub const SHIMMED: [&str; 8] =
    ["cargo", "go", "node", "poetry", "pytest", "python", "python3", "uv"];
/// Names the folder that the probes report to. Turborepo hands a task only the variables that it
/// knows, and those that start as this one does.
const RESULTS: &str = "TURBO_LOOPE_TESTS";
const NO_UPLOADS: &str = "TURBO_REMOTE_CACHE_READ_ONLY";

/// A longer list may not fit on a command line.
const MOST_BYTES_OF_NAMES: usize = 48 << 10;

/// What runners do about a failing test.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pace {
    #[default]
    AsIs,
    /// Run the rest and exit with 0, so that the command goes on. The results show the failure.
    GoOn,
    /// One failure is all that Loope wants to know of. Runners name it, and start no more tests or
    /// files of tests than they must.
    StopEarly,
}

/// What the runners of one check are asked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Watch {
    pub pace: Pace,
    /// The tests to run; with none, all. A runner may run more. With [`Pace::StopEarly`] it may also
    /// run fewer, where it cannot tell which file has a test, and it passes if it finds none.
    pub only: Vec<String>,
    /// Ends the check sooner than `check_timeout` would.
    pub time_limit: Option<Duration>,
    /// Loope wants to know how long the tests take, so no runner may answer from a cache of results.
    pub is_timed: bool,
}

impl Watch {
    pub(crate) fn all(pace: Pace) -> Self {
        Self { pace, ..Self::default() }
    }

    /// For these `tests` alone, if they can be picked by name.
    pub(crate) fn only(tests: &Names) -> Option<Self> {
        let bytes: usize = tests.listed.iter().map(|id| name(id).len()).sum();
        let have_names = tests.listed.iter().all(|id| id.contains("::"));
        (!tests.is_empty() && tests.is_whole() && have_names && bytes <= MOST_BYTES_OF_NAMES)
            .then(|| Self { only: tests.listed.clone(), ..Self::all(Pace::GoOn) })
    }

    /// The files that tell the probes, for the folder that they report to.
    pub fn files(&self) -> Vec<(&'static str, String)> {
        let pace = match self.pace {
            Pace::AsIs => "as_is",
            Pace::GoOn => "go_on",
            Pace::StopEarly => "stop_early",
        };
        let names = || self.only.iter().map(|id| name(id));
        let plain = names().filter_map(|name| name.strip_suffix(DOCTEST));
        let all_names: Vec<_> = names().chain(plain).collect();
        // To load a file often takes longer than to run its tests. An id may have another start
        // than the runner's path, so only the file's name is given.
        let groups: BTreeSet<_> =
            self.only.iter().filter_map(|id| Some(id.split_once("::")?.0)).collect();
        let file_names: BTreeSet<_> = groups.iter().map(|group| split(group).1).collect();
        let watch = json!({ "pace": pace, "names": all_names, "files": file_names });
        let mut files = vec![("pace", format!("{pace}\n")), ("watch.json", watch.to_string())];
        files.extend(self.is_timed.then(|| ("timed", String::new())));
        if !self.only.is_empty() {
            // rustdoc splits its filters at spaces, and a doctest's name starts with its file.
            let is_filter = |name: &&str| is_doctest(name) || !name.contains(' ');
            let filters = names().filter(is_filter).filter_map(|name| name.split(' ').next());
            let filters = filters.filter(|filter| !filter.starts_with('-'));
            files.push(("cargo-filters", filters.map(|filter| format!("{filter}\n")).collect()));
            let is_word = |test: &&str| test.chars().all(|c| c.is_alphanumeric() || c == '_');
            let tests = names().filter_map(|name| name.split('/').next()).filter(is_word);
            let tests = Vec::from_iter(tests.collect::<BTreeSet<_>>());
            files.push(("go-run", format!("^({})$", tests.join("|"))));
        }
        if !self.only.is_empty() && self.pace == Pace::StopEarly {
            files.push(("go-packages", groups.iter().map(|group| format!("{group}\n")).collect()));
            // cargo cannot be asked for doctests and other targets at once.
            if !self.only.iter().any(|id| is_doctest(id)) {
                let targets: BTreeSet<_> = groups.iter().map(|group| cargo_target(group)).collect();
                files.push(("cargo-targets", Vec::from_iter(targets).join(" ")));
            }
        }
        files
    }
}

/// The flags with which `cargo test` builds the binary of `group`, if it has its usual name.
fn cargo_target(group: &str) -> String {
    let Some(file) = group.strip_suffix("/main.rs").or_else(|| group.strip_suffix(".rs")) else {
        return "--lib --bins".into();
    };
    let target = split(file).1;
    if target.contains(char::is_whitespace) { "--tests".into() } else { format!("--test={target}") }
}

/// Whether `script` would work otherwise if it found `variable` set.
///
/// `PYTHONPATH ?= src` gives it a value only where it has none, and `node --permission` refuses to
/// load what `NODE_OPTIONS` names. The shim sets those two later. Turborepo refuses `--cache` beside
/// its older settings.
pub fn needs_unset(script: &str, variable: &str) -> bool {
    let mut after = script.split(variable).skip(1).map(str::trim_start);
    let has_default =
        after.any(|rest| ["?=", ":-", ":=", "-"].iter().any(|sign| rest.starts_with(sign)));
    let flags: &[&str] = match variable {
        "NODE_OPTIONS" => &["--permission", "--experimental-permission"],
        NO_UPLOADS => &["--cache=local", "--cache=remote", "--cache local", "--cache remote"],
        _ => &[],
    };
    has_default || flags.iter().any(|flag| script.contains(flag))
}

/// The variables of a check whose probes are in the folder `probes`, and report to `results`.
/// `now` gives the value that a variable would have otherwise, `is_installed` whether a program is
/// on that `PATH`, and `stays_unset` whether one of the project's scripts [`needs_unset`] a variable.
pub fn probe_variables(
    (probes, results): (&str, &str),
    now: impl Fn(&str) -> Option<String>,
    is_installed: impl Fn(&str) -> bool,
    stays_unset: impl Fn(&str) -> bool,
) -> Vec<(String, String)> {
    // No list of paths could hold it.
    if probes.contains([':', '"', '\\']) {
        return Vec::new();
    }
    let shims = SHIMMED.iter().filter(|name| is_installed(name));
    let path: Vec<_> =
        shims.map(|name| format!("{probes}/shims/{name}")).chain(now("PATH")).collect();
    let mut variables = vec![(RESULTS.into(), results.into()), ("PATH".into(), path.join(":"))];
    // A task that Turborepo or Nx takes from its cache names no test. And one that was made to go on
    // past a failure must not enter that cache as a success.
    variables.push(("TURBO_FORCE".into(), "true".into()));
    variables.push(("TURBO_CACHE_DIR".into(), format!("{results}/turbo")));
    variables.push(("NX_SKIP_NX_CACHE".into(), "true".into()));
    if !stays_unset(NO_UPLOADS) {
        variables.push((NO_UPLOADS.into(), "true".into()));
    }
    for (name, own, between) in [
        ("PYTHONPATH", format!("{probes}/python"), ":"),
        ("NODE_OPTIONS", format!("--require \"{probes}/node_modules/probe.cjs\""), " "),
    ] {
        match now(name) {
            None if stays_unset(name) => {}
            Some(rest) => variables.push((name.into(), format!("{own}{between}{rest}"))),
            None => variables.push((name.into(), own)),
        }
    }
    variables
}

/// Where JUnit reports are: as `configured`, and where the build tool that one of the `top` files
/// belongs to puts them. Then those to remove first, since Gradle runs no test while they are there.
pub fn report_globs(configured: &[String], top: &[String]) -> (Vec<String>, Vec<String>) {
    let has = |files: &str| top.iter().any(|name| is_in(name, files));
    let gradle = has("build.gradle build.gradle.kts settings.gradle settings.gradle.kts");
    let gradles = Vec::from_iter(gradle.then(|| "**/build/test-results/**/TEST-*.xml".to_owned()));
    let mavens = has("pom.xml").then(|| "**/target/{surefire,failsafe}-reports/TEST-*.xml".into());
    (configured.iter().chain(&gradles).cloned().chain(mavens).collect(), gradles)
}

/// A number that stands for an environment, less what differs between two commands in one shell.
pub fn stands_for(variables: impl Iterator<Item = (String, String)>) -> u64 {
    let lasts = |name: &str| {
        !is_in(name, "_ PWD OLDPWD SHLVL COLUMNS LINES") && !name.starts_with("LOOPE_")
    };
    let lasting: BTreeSet<_> = variables.filter(|(name, _)| lasts(name)).collect();
    stable_hash(json!(lasting).to_string().as_bytes())
}
