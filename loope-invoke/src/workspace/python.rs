//! Builds the workspace's virtual environment over the user's Python.

use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use loope_core::workspace::python::{self, Interpreter};
use loope_store::dir::Dir;

use super::routes::{Routes, text};
use crate::error::Result;
use crate::system::{Environment, read_file};

const FOLDER: &str = "python";
const TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Python {
    pub(crate) user: Interpreter,
    pub(crate) dir: PathBuf,
}

impl Python {
    /// The Python that the user's shell starts in `folder`. `home` is the slot's folder.
    pub(crate) fn find(env: &Environment, folder: &Path, home: &Dir) -> Option<Self> {
        let program = env.find_program("python3").or(env.find_program("python"))?;
        let job = env.job(program, folder).args(["-E", "-B", "-c", python::QUESTION]);
        let output = env.supervisor.capture(job.timeout(Some(TIMEOUT)), 1 << 20).ok()?;
        let answer = output.stdout.trim_ascii_end().rsplit(|&byte| byte == b'\n').next()?;
        Some(Self { user: serde_json::from_slice(answer).ok()?, dir: home.path().join(FOLDER) })
    }

    pub(crate) fn remove(home: &Dir) -> Result<()> {
        Ok(home.remove_all(FOLDER)?)
    }

    /// Adds whatever is missing. What a step has installed stays.
    pub(crate) fn build(
        &self,
        env: &Environment,
        home: &Dir,
        routes: &Routes,
        setup: &str,
    ) -> Result<()> {
        let (user, dir) = (&self.user, home.make(FOLDER)?);
        dir.write("pyvenv.cfg", user.config())?;
        let bin = dir.make("bin")?;
        for name in ["python", "python3", &user.name()].into_iter().filter(|name| !bin.has(name)) {
            bin.link(name, user.base.as_ref())?;
        }
        let own = dir.make(format!("lib/{}/site-packages", user.name()))?;
        if !dir.has("lib64") {
            dir.link("lib64", "lib".as_ref())?;
        }
        if python::installs_everything(setup) {
            return Ok(());
        }
        // Named to be read first, since the other files may import from these folders.
        own.write("00-loope.pth", user.sites.join("\n") + "\n")?;
        for site in &user.sites {
            for name in names_in(site).filter(|name| python::may_lead_back(name) && !own.has(name))
            {
                let content = read_file(&Path::new(site).join(&name)).unwrap_or_default();
                let file =
                    routes.with(|redirect| python::site_file(site, &name, &content, redirect));
                file.map_or(Ok(()), |file| own.write(&name, file))?;
            }
        }
        for folder in &user.scripts {
            for name in names_in(folder).filter(|name| !bin.has(name)) {
                self.wrap(env, &bin, &Path::new(folder).join(&name), &name)?;
            }
        }
        Ok(())
    }

    fn wrap(&self, env: &Environment, bin: &Dir, script: &Path, name: &str) -> Result<()> {
        let mut start = Vec::new();
        if script.is_file() {
            let _ = fs::File::open(script).and_then(|file| file.take(1024).read_to_end(&mut start));
        }
        let python = text(&bin.path().join("python"));
        let wrapper = self.user.wrapper(&text(script), &String::from_utf8_lossy(&start), &python);
        // Another program of that name may come first. A version manager's shim leads to this one.
        let is_meant = |_: &String| {
            let found = env.find_program(name);
            found.is_some_and(|it| {
                it == script || it.parent().is_some_and(|at| at.ends_with("shims"))
            })
        };
        let Some(wrapper) = wrapper.filter(is_meant) else { return Ok(()) };
        bin.write(name, wrapper)?;
        let runnable = fs::set_permissions(bin.path().join(name), Permissions::from_mode(0o755));
        Ok(runnable.map_err(|error| bin.failed(name, error))?)
    }

    /// The variables that select it. If the user's environment lies in the project, one that the
    /// workspace has in the same place comes first.
    pub(crate) fn variables(
        &self,
        path: &str,
        routes: &Routes,
        setup: &str,
    ) -> Vec<(String, String)> {
        let venv = self.user.venv.as_ref();
        let local = venv.map(|venv| routes.move_all(venv)).filter(|local| Some(local) != venv);
        let local = local.filter(|at| {
            Path::new(at).join("pyvenv.cfg").exists() || python::makes_an_environment(setup)
        });
        let own = text(&self.dir);
        let folders: String = local.iter().chain([&own]).map(|at| format!("{at}/bin:")).collect();
        // With none active, Poetry and Pipenv make environments of their own, which go with this one.
        let managed = ["POETRY_VIRTUALENVS_PATH", "WORKON_HOME"]
            .map(|it| (it.into(), format!("{own}/managed")));
        let active = venv.map(|_| ("VIRTUAL_ENV".into(), local.unwrap_or(own)));
        [("PATH".into(), folders + path)].into_iter().chain(managed).chain(active).collect()
    }
}

fn names_in(folder: &str) -> impl Iterator<Item = String> + use<> {
    Dir::open(folder.as_ref()).and_then(|dir| dir.names()).unwrap_or_default().into_iter()
}
