//! A project: where it is, and the settings that apply in it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use loope_core::naming::stable_hash;
use loope_core::secrets::Secrets;
use loope_core::settings::{self, Layer, Settings, SettingsError, UserSettings};
use loope_core::text;
use loope_store::dir::Dir;
use loope_store::store::{FOLDER, Store};

use crate::error::{Error, Result};
use crate::git::Git;
use crate::process::Supervisor;
use crate::workspace::Pool;
use crate::world::World;

pub(crate) const SETTINGS_FILE: &str = "loope.toml";
const PRIVATE_REPOSITORY: &str = "repository";
const LARGEST_TEXT: u64 = 4 << 20;

/// A git checkout or a plain folder, and everything that Loope can do in it.
#[derive(Clone)]
pub struct Project {
    root: PathBuf,
    /// The folder that it was opened from: `root`, or one below.
    pub(crate) start: PathBuf,
    pub(crate) git_dir: PathBuf,
    pub(crate) common_dir: PathBuf,
    is_git: bool,
    pub(crate) world: World,
    pub(crate) store: Store,
    pub(crate) secrets: Secrets,
    pub(crate) user: UserSettings,
    pub(crate) kept_workspaces: usize,
    /// A fault in the user's config stops work, but not looking at records.
    user_file: std::result::Result<Layer, SettingsError>,
}

// The environment and the settings may hold secrets.
impl fmt::Debug for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Project").field("root", &self.root).finish_non_exhaustive()
    }
}

/// Opens a [`Project`] with another supervisor or environment.
#[must_use]
pub struct ProjectBuilder {
    dir: PathBuf,
    supervisor: Supervisor,
    variables: Option<BTreeMap<OsString, OsString>>,
}

impl fmt::Debug for ProjectBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProjectBuilder").field("dir", &self.dir).finish_non_exhaustive()
    }
}

impl ProjectBuilder {
    /// Runs children under `supervisor`, such as [`Supervisor::with_keeper`].
    pub fn supervisor(self, supervisor: Supervisor) -> Self {
        Self { supervisor, ..self }
    }

    /// Uses these variables instead of this process's, for settings and for children.
    pub fn environment(
        self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { variables: Some(variables.collect()), ..self }
    }

    /// Finds the project that the folder belongs to. Nothing is written.
    pub fn open(self) -> Result<Project> {
        let start = self.dir.canonicalize().and_then(|dir| dir.read_dir().map(|_| dir)).map_err(
            |error| {
                Error::usage(
                    format!("cannot work in {}: {error}", self.dir.display()),
                    "name a folder that exists",
                )
            },
        )?;
        let world = World::new(
            self.supervisor,
            self.variables.unwrap_or_else(|| std::env::vars_os().collect()),
        );
        let found = discover(&Git::new(&world, &start))?;
        let is_git = found.is_some();
        let [root, git_dir, common_dir] = found.unwrap_or_else(|| {
            let private = |dir: &Path| dir.join(FOLDER).join(PRIVATE_REPOSITORY);
            let marked = |dir: &&Path| private(dir).exists() || dir.join(SETTINGS_FILE).exists();
            let root = start.ancestors().find(marked).unwrap_or(&start);
            [root.into(), private(root), private(root)]
        });

        let user_file = read_user_file(&world);
        let own = |name: &str| {
            world.var(name).filter(|_| ["LOOPE_NOTIFY", "LOOPE_WORKSPACES"].contains(&name))
        };
        let own = Layer::from_environment(own);
        let user =
            settings::resolve(&[user_file.as_ref().unwrap_or(&own), &own]).unwrap_or_default().user;
        let configured = user.agents.values().flat_map(|agent| agent.env.clone());
        let secrets = Secrets::from_env(world.vars().chain(configured));
        let store = Store::new(&root);
        let project = Project {
            root,
            start,
            git_dir,
            common_dir,
            is_git,
            world,
            store,
            secrets,
            user,
            user_file,
            kept_workspaces: crate::workspace::KEPT,
        };
        project.refuse_planted_records(project.root())?;
        Ok(project)
    }
}

/// The top of the checkout, its git folder and the git folder that its worktrees share.
fn discover(git: &Git) -> Result<Option<[PathBuf; 3]>> {
    let questions = ["--show-toplevel", "--git-dir", "--git-common-dir"];
    let ask = |questions: &[&str]| {
        git.run(&["rev-parse", "--path-format=absolute"]).args(questions).bytes()
    };
    let path = |bytes: &[u8]| {
        PathBuf::from(OsString::from_vec(bytes.strip_suffix(b"\n").unwrap_or(bytes).into()))
    };
    match ask(&questions) {
        Ok(output) => match output.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>()[..] {
            [a, b, c] => Ok(Some([a, b, c].map(path))),
            // A name holds a line break.
            _ => {
                let [a, b, c] = questions.map(|question| ask(&[question]));
                Ok(Some([a?, b?, c?].map(|bytes| path(&bytes))))
            }
        },
        Err(Error::Git { message, .. }) if message.contains("not a git repository (or any") => {
            Ok(None)
        }
        Err(Error::Git { message, .. }) => {
            Err(Error::usage(format!("git cannot work here: {message}"), ""))
        }
        Err(error) => Err(error),
    }
}

fn read_user_file(world: &World) -> std::result::Result<Layer, SettingsError> {
    let Some(path) =
        world.user_folder("config").map(|dir| dir.join("config.toml")).filter(|path| path.exists())
    else {
        return Ok(Layer::default());
    };
    let name = path.display().to_string();
    let toml =
        read_file(&path).map_err(|error| SettingsError::new("your config", error.to_string()))?;
    let layer = Layer::from_user_file(&name, &toml)?;
    settings::resolve(&[&layer]).map(|_| layer)
}

/// Reads a requirement or another text as people's editors save it: with a BOM, CRLF or UTF-16.
/// `name` is for error messages. More than 4 MiB is refused.
pub fn read_text(from: &mut impl Read, name: &str) -> std::result::Result<String, Error> {
    let refuse = |problem: String, remedy| Error::usage(format!("{name}: {problem}"), remedy);
    let too_large = || {
        refuse(
            "it is larger than the limit of 4 MiB".into(),
            "keep the details in a file and refer to that",
        )
    };
    // UTF-16 takes twice the room.
    let (most, mut bytes) = (2 * LARGEST_TEXT + 2, Vec::new());
    from.take(most + 1).read_to_end(&mut bytes).map_err(|error| refuse(error.to_string(), ""))?;
    if bytes.len() as u64 > most {
        return Err(too_large());
    }
    let text =
        text::decode(&bytes).map_err(|error| refuse(error.to_string(), "save it as UTF-8"))?;
    if text.len() as u64 > LARGEST_TEXT { Err(too_large()) } else { Ok(text) }
}

pub(crate) fn read_file(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let file = match path.metadata() {
        Ok(found) if !found.is_file() => Err(std::io::Error::other("it is not a regular file")),
        _ => File::open(path),
    };
    read_text(&mut file.map_err(|error| Error::usage(format!("{name}: {error}"), ""))?, &name)
}

impl Project {
    /// The project that `dir` belongs to, with this process's environment.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        Self::builder(dir).open()
    }

    /// Like [`open`](Self::open), with choices.
    pub fn builder(dir: impl AsRef<Path>) -> ProjectBuilder {
        ProjectBuilder { dir: dir.as_ref().into(), supervisor: Supervisor::new(), variables: None }
    }

    /// The top of the checkout, where `.loope/` is.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `text` without the values of secret-looking environment variables.
    pub fn mask(&self, text: &str) -> String {
        self.secrets.mask(text).into_owned()
    }

    /// `flags` over `LOOPE_*` over `loope.toml` over the user's config over the defaults.
    pub fn settings(&self, flags: &Layer) -> Result<Settings> {
        self.settings_with(&[flags])
    }

    pub(crate) fn settings_with(&self, flags: &[&Layer]) -> Result<Settings> {
        let project = self.project_file()?.map(|(_, layer)| layer).unwrap_or_default();
        let variables = Layer::from_environment(|name| self.world.var(name));
        let layers = [&[self.user_file()?, &project, &variables], flags].concat();
        Ok(settings::resolve(&layers)?.settings)
    }

    pub(crate) fn user_file(&self) -> Result<&Layer> {
        self.user_file.as_ref().map_err(|error| error.clone().into())
    }

    /// The nearest `loope.toml`, and its folder.
    pub(crate) fn project_file(&self) -> Result<Option<(&Path, Layer)>> {
        let mut folders = self.start.ancestors().take_while(|dir| dir.starts_with(&self.root));
        let Some(dir) = folders.find(|dir| dir.join(SETTINGS_FILE).exists()) else {
            return Ok(None);
        };
        let path = dir.join(SETTINGS_FILE);
        Ok(Some((dir, Layer::from_project_file(&self.relative(&path), &read_file(&path)?)?)))
    }

    pub(crate) fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into()
    }

    pub(crate) fn names_in(&self, folder: &str) -> Vec<String> {
        Dir::open(&self.root.join(folder)).and_then(|dir| dir.names()).unwrap_or_default()
    }

    pub(crate) fn is_git(&self) -> bool {
        self.is_git
    }

    pub(crate) fn is_home(&self) -> bool {
        let home = self.world.var("HOME").and_then(|home| Path::new(&home).canonicalize().ok());
        home.as_deref() == Some(&self.root)
    }

    pub(crate) fn git(&self) -> Git {
        Git::new(&self.world, &self.root).with_git_dir(&self.git_dir)
    }

    /// A repository may come from a stranger, who could have put records in it.
    pub(crate) fn refuse_planted_records(&self, root: &Path) -> Result<()> {
        let records = root.join(FOLDER);
        if records.is_symlink() {
            return Err(Error::usage(
                format!(
                    "{} is a symbolic link, and Loope does not trust records behind one",
                    records.display()
                ),
                "remove the link",
            ));
        }
        if !self.is_git || !records.exists() {
            return Ok(());
        }
        let tracked = self.git().at(root).run(&["ls-files", "--", ":(icase).loope"]).text()?;
        match tracked.lines().next() {
            None => Ok(()),
            Some(path) => Err(Error::usage(
                format!(
                    "git tracks {path}, and Loope does not trust records that come with a repository"
                ),
                "if they are your own, `git rm -r --cached .loope`; if not, `git rm -r .loope`",
            )),
        }
    }

    /// Gives a folder without git its private repository.
    pub(crate) fn ensure_repository(&self) -> Result<()> {
        if self.is_git {
            return Ok(());
        }
        if self.root.parent().is_none() || self.is_home() {
            let problem =
                format!("{} is not a project, and a run would copy all of it", self.root.display());
            return Err(Error::usage(problem, "go to the project's folder, or pass --workdir"));
        }
        let dir = self.store.make(PRIVATE_REPOSITORY)?;
        let _alone = loope_store::lock::Lock::wait(&dir, "loope.lock")?;
        if !dir.has("info/exclude") {
            Git::new(&self.world, dir.path())
                .run(&["init", "--quiet", "--bare", "--template="])
                .done()?;
            // The folder's bytes are kept as they are, whatever the user's git would convert.
            dir.write("info/attributes", "* -text -filter -ident -working-tree-encoding\n")?;
            dir.write("info/exclude", Settings::default().workspace.cache.join("/\n") + "/\n")?;
        }
        Ok(())
    }

    /// Carries a run's trees over, if the folder has got git since the run began.
    pub(crate) fn adopt_private_run(&self, key: &str) -> Result<()> {
        match self.store.find(PRIVATE_REPOSITORY)? {
            Some(private) if self.is_git && self.git().pinned(key, "base")?.is_none() => {
                self.git().fetch_pins(private.path(), key)
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn pool(&self) -> Result<Pool> {
        let named = self.user.workspaces.as_ref().map(|path| self.world.absolute(path));
        let folder = named.or_else(|| Some(self.world.user_folder("cache")?.join("workspaces")));
        let folder =
            folder.ok_or_else(|| Error::usage("HOME is not set", "set it, or LOOPE_WORKSPACES"))?;
        Ok(Pool::new(&self.git(), &self.common_dir, &folder, self.kept_workspaces))
    }

    /// The same in all of a repository's worktrees, workspaces included.
    pub(crate) fn step_label(&self) -> String {
        format!("loope-step-{:016x}", stable_hash(self.common_dir.as_os_str().as_bytes()))
    }

    /// An agent must not speak for a person.
    pub(crate) fn refuse_inside_a_step(&self) -> Result<()> {
        match crate::process::enclosing_labels().contains(&self.step_label()) {
            true => Err(Error::refused(
                "this was called from inside a step of one of this project's runs",
                "a person has to do it, from their own terminal",
            )),
            false => Ok(()),
        }
    }
}
