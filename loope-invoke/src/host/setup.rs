//! The handle of a workspace, continued: the files that git does not track there.

use std::path::PathBuf;

use loope_core::host::{Files, LeftBySetup, Output, PlaceHandle, SetupHandle, Stamp};
use loope_core::workspace::dependencies::is_installed;
use loope_store::dir::Dir;
use loope_store::store::FOLDER;

use super::workspace::RealWorkspace;
use crate::error::Result;
use crate::git::os_path;
use crate::sandbox::Sandbox;
use crate::secrets::read_copies;
use crate::system::read_file;
use crate::workspace::{IgnoredFiles, Python, fingerprint, inspect, saved_builds};

/// In the workspace's slot.
const STAMP: &str = "installed.json";
const LARGEST_STAMP: u64 = 1 << 20;

impl RealWorkspace<'_> {
    /// Whatever the workspace has that git does not track, copies included.
    fn all_untracked(&self) -> impl Iterator<Item = &String> {
        let files = &self.workspace.files;
        files.ignored.iter().chain(&files.left_out).filter(|path| *path != FOLDER)
    }

    /// `paths` in the workspace, and its Python.
    pub(super) fn on_disk<'p>(&self, paths: impl IntoIterator<Item = &'p String>) -> Vec<PathBuf> {
        let paths = paths.into_iter().map(|path| self.workspace.root().join(os_path(path)));
        paths.chain(self.python.iter().map(|python| python.dir.clone())).collect()
    }

    /// Copies those of `paths` that the checkout has and git ignores there.
    fn copy_if_ignored(&mut self, mut paths: Vec<String>) -> Result<()> {
        let repo = self.session.repo;
        paths.retain(|path| repo.root.join(path).symlink_metadata().is_ok());
        if paths.is_empty() {
            return Ok(());
        }
        let only_ignored = ["--others", "--ignored", "--exclude-standard", "--"].map(String::from);
        let pathspecs = paths.iter().map(|path| format!(":(literal){path}"));
        for path in repo.git().files(only_ignored.into_iter().chain(pathspecs))? {
            self.copies.copy(&self.routes, path.trim_end_matches('/'))?;
        }
        Ok(())
    }

    /// If `setup` has `made` a `.venv` that git does not ignore, the whole folder is left out of the
    /// work, and with it whatever is written there later.
    fn leave_out_installed_folders(&mut self, made: &[String]) -> Result<()> {
        if !made.iter().any(|path| is_installed(path)) {
            return Ok(());
        }
        let files = &mut self.workspace.files;
        let untracked = files.git.files(["--others", "--directory", "--exclude-standard"])?;
        for folder in untracked.iter().filter(|path| path.ends_with('/') && is_installed(path)) {
            files.left_out.retain(|path| !path.starts_with(folder));
            files.ignored.retain(|path| !path.starts_with(folder));
            files.left_out.insert(folder.trim_end_matches('/').into());
        }
        Ok(())
    }
}

impl SetupHandle for RealWorkspace<'_> {
    fn read_stamp(&self) -> Option<Stamp> {
        let bytes = self.workspace.home().read(STAMP, LARGEST_STAMP).ok()??;
        serde_json::from_slice(&bytes).ok()
    }

    fn write_stamp(&mut self, stamp: Option<&Stamp>) -> Result<()> {
        let home = self.workspace.home();
        match stamp {
            Some(stamp) => Ok(home.replace(STAMP, serde_json::to_vec(stamp).unwrap_or_default())?),
            None => Ok(home.remove_file(STAMP)?),
        }
    }

    fn python(&self) -> Option<String> {
        self.python.as_ref().map(|python| python.user.executable.clone())
    }

    fn home_made_at_ms(&self) -> Result<Option<u64>> {
        let made_at_ms = |sandbox: Sandbox| sandbox.home_made_at_ms(&self.current_site()?);
        self.session.sandbox().map(made_at_ms).transpose()
    }

    fn untracked(&self) -> Vec<String> {
        self.all_untracked().filter(|path| !self.copies.placed().contains(path)).cloned().collect()
    }

    fn copied(&self) -> Vec<String> {
        let clones = &self.session.settings.clone;
        let is_a_clone = |path: &String| clones.iter().any(|clone| clone.dest == *path);
        self.copies.placed().iter().filter(|path| !is_a_clone(path)).cloned().collect()
    }

    fn linked(&self) -> Vec<String> {
        self.beside.linked.clone()
    }

    fn fingerprint(&self, paths: &[String]) -> u64 {
        fingerprint(&self.on_disk(paths))
    }

    fn files_in(&self, paths: &[String]) -> Option<Vec<String>> {
        saved_builds::files_in(self.workspace.root(), paths)
    }

    fn save_build(&mut self, name: &str, paths: &[String]) -> Result<()> {
        let root = Dir::open(self.workspace.root())?;
        let aside = self.workspace.aside()?;
        aside.remove_all(name)?;
        let saved = aside.make(name)?;
        paths.iter().try_for_each(|path| saved_builds::copy(path, &root, &saved, &aside))?;
        self.saved_builds.insert(name.into(), paths.to_vec());
        Ok(())
    }

    fn put_back_build(&mut self, name: &str) -> Result<()> {
        let root = Dir::open(self.workspace.root())?;
        let aside = self.workspace.aside()?;
        let saved = aside.make(name)?;
        let mut paths = self.saved_builds.get(name).into_iter().flatten();
        paths.try_for_each(|path| saved_builds::copy(path, &saved, &root, &aside))
    }

    fn remove(&mut self, paths: &[String]) -> Result<()> {
        self.has_lost_a_build = true;
        let root = Dir::open(self.workspace.root())?;
        for path in paths {
            root.remove_all(os_path(path))?;
            self.workspace.files.ignored.remove(path);
            // A copy is about to be made again, and has to stay out of the work.
            if !self.copies.placed().contains(path) {
                self.workspace.files.left_out.remove(path);
            }
        }
        Ok(())
    }

    fn remove_python(&mut self) -> Result<()> {
        Python::remove(self.workspace.home())
    }

    fn copy_in(&mut self, paths: &[String], if_ignored: &[String]) -> Result<Vec<String>> {
        // The user may have changed a password since the run began.
        read_copies(self.session.repo, &self.session.settings);
        let mut missing = Vec::new();
        for path in paths {
            if !self.copies.copy(&self.routes, path)? {
                missing.push(path.clone());
            }
        }
        self.copy_if_ignored([if_ignored, &self.version_files].concat())?;
        if let Some(python) = &self.python {
            let env = &self.session.repo.env;
            python.build(env, self.workspace.home(), &self.routes, self.setup_command())?;
        }
        Ok(missing)
    }

    fn link_missed(&mut self, output: &str) -> Result<Vec<String>> {
        self.beside.link_missed(output, &self.workspace.root().join(&self.owner.folder))
    }

    fn run_setup(&mut self, command: &str, files: &Files) -> Result<Output> {
        let site = self.site()?;
        self.session.shell(command, &site, &self.owner.step_files(files)?, &mut |_| {})
    }

    fn tidy_after_setup(&mut self) -> Result<LeftBySetup> {
        let tree = self.workspace.files.tree().clone();
        let written = self.workspace.files.written(&|_| false)?;
        self.workspace.files.leave_out(&written.added)?;
        let mut rewritten = written.paths;
        rewritten.retain(|path| !self.workspace.files.left_out.contains(path));
        if !rewritten.is_empty() {
            self.workspace.restore(&tree)?;
        }
        self.leave_out_installed_folders(&written.added)?;

        let root = self.workspace.root();
        let found = inspect(&self.on_disk(self.all_untracked()), root, &self.session.repo.root);
        let package_json = read_file(&root.join(&self.owner.folder).join("package.json"));
        Ok(LeftBySetup {
            rewritten,
            has_installed_a_copy: found.has_copy,
            links: found.links,
            package_json: package_json.unwrap_or_default(),
        })
    }

    fn keep_git_settings(&mut self) {
        self.workspace.repository.remember();
    }

    fn spare_ignored(&mut self) -> Result<()> {
        let caches = &self.session.settings.workspace.cache;
        match &mut self.ignored {
            Some(ignored) => ignored.provide(&self.workspace.files, caches),
            None => {
                let copied = self.copied();
                self.ignored = Some(IgnoredFiles::new(&self.workspace.files, caches, &copied)?);
            }
        }
        Ok(())
    }
}
