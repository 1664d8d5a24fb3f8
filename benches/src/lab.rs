use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use crate::Result;

/// A git repository in a temporary folder, apart from the user's config and agents.
pub struct Lab {
    /// Holds the project, the home folder and `bin/`.
    pub root: PathBuf,
    /// The project.
    pub dir: PathBuf,
    /// All that a program started here inherits.
    pub env: BTreeMap<&'static str, OsString>,
    _temp: TempDir,
}

impl Lab {
    /// A repository with one commit.
    pub fn new() -> Result<Self> {
        let temp = tempfile::tempdir()?;
        let root = temp.path().canonicalize()?;
        let [dir, home, bin] = ["project", "home", "bin"].map(|name| root.join(name));
        [&dir, &home, &bin].into_iter().try_for_each(fs::create_dir)?;
        let config = "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n\
                      [maintenance]\nauto = false\n";
        fs::write(home.join(".gitconfig"), config)?;
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([bin].into_iter().chain(env::split_paths(&inherited)))?;
        let env = [("PATH", path), ("HOME", home.into()), ("GIT_CONFIG_NOSYSTEM", "1".into())];
        let lab = Self { root, dir, env: env.into(), _temp: temp };
        lab.git(&["init", "--quiet"])?;
        lab.write("README.md", "A project\n")?;
        lab.commit()?;
        Ok(lab)
    }

    /// Writes a file of the project.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&self.dir))?;
        Ok(fs::write(path, content)?)
    }

    /// Puts a shell script on the lab's `PATH`, and returns its path.
    pub fn script(&self, name: &str, body: &str) -> Result<PathBuf> {
        let path = self.root.join("bin").join(name);
        fs::write(&path, format!("#!/bin/sh\n{body}"))?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        Ok(path)
    }

    /// Commits every file.
    pub fn commit(&self) -> Result {
        self.git(&["add", "--all"])?;
        self.git(&["commit", "--quiet", "--message", "Add files"]).map(drop)
    }

    /// A command that runs in the project.
    pub fn command(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.dir).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    /// What a program prints. It must succeed.
    pub fn run(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Result<Vec<u8>> {
        let output = self.command(&program, args).output()?;
        if !output.status.success() {
            let said = [output.stdout.as_slice(), &output.stderr].map(String::from_utf8_lossy);
            let program = program.as_ref().display();
            return Err(format!("{program} {args:?}: {}: {}", output.status, said.concat()).into());
        }
        Ok(output.stdout)
    }

    /// The same, for git.
    pub fn git(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.run("git", args)
    }
}
