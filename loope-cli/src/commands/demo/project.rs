//! The demo's throwaway project, apart from the user's own settings.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use loope_invoke::Project;
use loope_invoke::agent::AgentRef;
use loope_invoke::process::{Job, Supervisor};
use loope_invoke::settings::Settings;

use super::script;
use crate::failure::Result;

pub(super) const AGENT: &str = "scripted";
pub(super) const REQUIREMENT: &str = "Make slug.sh turn titles into URL slugs";
pub(super) const CHECK: &str = "sh tests/slug.sh";
pub(super) const FILES: [(&str, &str); 3] = [
    (".gitignore", "report.xml\n"),
    (script::PROGRAM, include_str!("project/slug.sh")),
    (script::TEST, include_str!("project/test_slug.sh")),
];
/// Slow enough for a person to follow the feed.
pub(super) const PAUSE_MS: u64 = 550;

/// The variables that put the user's config and the workspaces in `scratch`. The demo's agent and its check
/// are Loope's own, and it has to run on any machine, so it goes without the sandbox.
pub(super) fn apart(scratch: &Path) -> [(String, OsString); 3] {
    [
        ("XDG_CONFIG_HOME".into(), scratch.into()),
        ("LOOPE_WORKSPACES".into(), scratch.into()),
        ("LOOPE_SANDBOX".into(), "false".into()),
    ]
}

/// `LOOPE_JOBS` is none: it marks a process as part of a step, so that it ends with that step.
pub(super) fn is_setting(variable: &str) -> bool {
    variable.starts_with("LOOPE_") && variable != "LOOPE_JOBS"
}

/// Opens `dir` without the user's config or `LOOPE_*` settings.
pub(super) fn open_apart(supervisor: &Supervisor, dir: &Path, scratch: &Path) -> Result<Project> {
    let moved = apart(scratch).map(|(name, value)| (name.into(), value));
    let kept = env::vars_os().filter(|(name, _)| !is_setting(&name.to_string_lossy()));
    let variables = kept.chain(moved);
    Ok(Project::builder(dir).supervisor(supervisor.clone()).environment(variables).open()?)
}

pub(super) fn settings() -> Settings {
    let mut settings = Settings::default();
    settings.implementer = Some(AgentRef::new(AGENT));
    settings.reviewers = vec![AgentRef::new(AGENT)];
    settings.checks = vec![CHECK.into()];
    settings.max_iters = 4;
    settings.sandbox = false;
    settings.test_reports = vec!["report.xml".into()];
    settings
}

/// A git repository with a failing test, in a new folder that is kept.
pub(super) fn make_project(supervisor: &Supervisor) -> io::Result<PathBuf> {
    project_with(supervisor, &FILES, "Add a failing test for slugs")
}

pub(super) fn project_with(
    supervisor: &Supervisor,
    files: &[(&str, &str)],
    message: &str,
) -> io::Result<PathBuf> {
    let folder = tempfile::Builder::new().prefix("loope-demo-").rand_bytes(4).tempdir()?;
    fs::create_dir(folder.path().join("tests"))?;
    for (name, content) in files {
        fs::write(folder.path().join(name), content)?;
    }
    commit_all(supervisor, folder.path(), message)?;
    Ok(folder.keep())
}

pub(super) fn commit_all(supervisor: &Supervisor, dir: &Path, message: &str) -> io::Result<()> {
    let git = |args: &[&str]| git(supervisor, dir, args);
    git(&["init", "--quiet"])?;
    git(&["add", "--all"])?;
    git(&["commit", "--quiet", "--message", message])
}

/// Runs git without the user's configuration, hooks or identity.
pub(super) fn git(supervisor: &Supervisor, dir: &Path, args: &[&str]) -> io::Result<()> {
    let config = ["user.name=Loope", "user.email=loope@localhost", "init.defaultBranch=main"];
    let job = Job::new("git")
        .args(config.iter().flat_map(|setting| ["-c", setting]))
        .args(args)
        .dir(dir)
        .env_clear()
        .env("PATH", env::var_os("PATH").unwrap_or_default())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .timeout(Some(Duration::from_secs(60)));
    let captured = supervisor.capture(job, 64 * 1024).map_err(io::Error::other)?;
    if captured.finished.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&captured.stderr);
    Err(io::Error::other(format!("git {} failed: {}", args[0], said.trim())))
}
