//! A project's repository. A folder without git gets a private one, inside `.loope/`.

use std::borrow::Cow;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use loope_core::naming::stable_hash;
use loope_core::text::secrets::Secrets;
use loope_core::workspace::{filters, git_config};
use loope_store::dir::Dir;
use loope_store::lock::Lock;
use loope_store::store::{FOLDER, Store};

use super::command::Git;
use super::path::fields;
use crate::error::{Error, RepositoryError, Result};
use crate::process::Cancel;
use crate::system::Environment;

const PRIVATE_REPOSITORY: &str = "repository";
/// In a workspace's `.git`: the path of the git folder that it borrows from.
pub(crate) const OWNER: &str = "loope-owner";

#[derive(Clone)]
pub(crate) struct Repository {
    /// The top of the checkout.
    pub(crate) root: PathBuf,
    pub(crate) git_dir: PathBuf,
    /// The git folder that all of its worktrees share.
    pub(crate) common_dir: PathBuf,
    /// The same, but in a workspace that of the project which it belongs to.
    pub(crate) shared_dir: PathBuf,
    pub(crate) is_git: bool,
    pub(crate) env: Environment,
    pub(crate) store: Store,
    /// What must not get into the store.
    pub(crate) secrets: Secrets,
    /// The settings for git calls on a step's files. Set once git's config has been read, and so once
    /// `secrets` has those in it.
    pub(super) filters: Arc<OnceLock<Vec<String>>>,
    config: Arc<OnceLock<Vec<git_config::Entry>>>,
}

impl Repository {
    /// The one that `start` lies in. Without git, its top is the nearest folder that has been one
    /// before, or that has the file `marker`.
    pub(crate) fn find(
        env: Environment,
        start: &Path,
        marker: &str,
        secrets: Secrets,
    ) -> Result<Self> {
        let found = discover(&Git::new(&env, start))?;
        let is_git = found.is_some();
        let [root, git_dir, common_dir] = found.unwrap_or_else(|| {
            let private = |dir: &Path| dir.join(FOLDER).join(PRIVATE_REPOSITORY);
            let marked = |dir: &&Path| private(dir).exists() || dir.join(marker).exists();
            let root = start.ancestors().find(marked).unwrap_or(start);
            [root.into(), private(root), private(root)]
        });
        let store = Store::new(&root);
        let owner = std::fs::read(git_dir.join(OWNER)).map(OsString::from_vec);
        let shared_dir = owner.map_or(common_dir.clone(), PathBuf::from);
        let found = Self {
            root,
            git_dir,
            common_dir,
            shared_dir,
            is_git,
            env,
            store,
            secrets,
            filters: Arc::default(),
            config: Arc::default(),
        };
        found.refuse_planted_records(&found.root).map(|()| found)
    }

    /// Readies this copy for one piece of work, such as a run or a tick. Its git calls answer
    /// `interrupt`, and it reads git's settings anew, since the user may have changed them.
    pub(crate) fn begin_work(&mut self, interrupt: Cancel) {
        self.env.interrupt = Some(interrupt);
        self.config = Arc::default();
    }

    /// All that git's settings say in the checkout. The tokens in them become secrets.
    pub(crate) fn git_config(&self) -> Result<&[git_config::Entry]> {
        if let Some(entries) = self.config.get() {
            return Ok(entries);
        }
        let listed = self.git().run(&["config", "--list", "--show-scope", "-z"]).bytes()?;
        let entries = git_config::entries(fields(&listed));
        self.secrets.add_git_config(entries.iter().map(|it| (&*it.key, &*it.value)));
        self.filters.get_or_init(|| {
            let has = |path: &str| self.root.join(path).is_file();
            filters::run_in_the_checkout(&entries, &self.root.to_string_lossy(), &has)
        });
        Ok(self.config.get_or_init(|| entries))
    }

    /// Has `git` work on the files in `folder`, which a step could write.
    pub(crate) fn on_a_steps_files(&self, git: Git, folder: &Path) -> Git {
        if self.filters.get().is_none() {
            // A fault in the config is reported by the call that follows.
            let _ = self.git_config();
        }
        git.with_work_tree(folder).with_filters(self.filters.get().cloned().unwrap_or_default())
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        if let Cow::Borrowed(text) = self.secrets.mask(text) {
            return text.into();
        }
        // Only now is it worth a search of the project.
        self.spare_words();
        self.secrets.mask(text).into_owned()
    }

    pub(crate) fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into()
    }

    pub(crate) fn names_in(&self, folder: &str) -> Vec<String> {
        Dir::open(&self.root.join(folder)).and_then(|dir| dir.names()).unwrap_or_default()
    }

    pub(crate) fn is_home(&self) -> bool {
        let home = self.env.var("HOME").and_then(|home| Path::new(&home).canonicalize().ok());
        home.as_deref() == Some(&self.root)
    }

    /// The top's path, and the one through a link by which the user's shell came there.
    pub(crate) fn spellings(&self) -> Vec<String> {
        let shell = PathBuf::from(self.env.var("PWD").unwrap_or_default());
        let linked = shell.ancestors().find(|at| at.canonicalize().is_ok_and(|at| at == self.root));
        let all = [self.root.as_path()].into_iter().chain(linked.filter(|at| *at != self.root));
        all.map(|path| path.to_string_lossy().into()).collect()
    }

    pub(crate) fn git(&self) -> Git {
        Git::new(&self.env, &self.root).with_git_dir(&self.git_dir)
    }

    /// Works also before a folder without git has got its private repository.
    pub(crate) fn git_for_settings(&self) -> Git {
        Git::new(&self.env, &self.root)
    }

    /// Refuses what needs the user's branches, in a folder that has none.
    pub(crate) fn needs_git(&self, what: &str) -> Result<()> {
        if self.is_git {
            return Ok(());
        }
        Err(RepositoryError::NotGit { what: what.into() }.into())
    }

    /// A repository may come from a stranger, who could have put records in it.
    pub(crate) fn refuse_planted_records(&self, root: &Path) -> Result<()> {
        let records = root.join(FOLDER);
        if records.is_symlink() {
            return Err(RepositoryError::LinkedRecords { path: records }.into());
        }
        if !self.is_git || !records.exists() {
            return Ok(());
        }
        let tracked = self.git().at(root).run(&["ls-files", "--", ":(icase).loope"]).text()?;
        match tracked.lines().next() {
            None => Ok(()),
            Some(path) => Err(RepositoryError::TrackedRecords { path: path.into() }.into()),
        }
    }

    /// Gives a folder without git its private repository.
    pub(crate) fn ensure_exists(&self) -> Result<()> {
        if self.is_git {
            return Ok(());
        }
        if self.root.parent().is_none() || self.is_home() {
            return Err(RepositoryError::NotAProject { folder: self.root.clone() }.into());
        }
        let dir = self.store.make(PRIVATE_REPOSITORY)?;
        let _alone = Lock::wait(&dir, "loope.lock")?;
        if !dir.has("info/exclude") {
            Git::new(&self.env, dir.path())
                .run(&["init", "--quiet", "--bare", "--template="])
                .done()?;
            // The folder's bytes are kept as they are, whatever the user's git would convert.
            dir.write("info/attributes", "* -text -filter -ident -working-tree-encoding\n")?;
        }
        // Earlier releases listed names such as `target/` there, which hid `src/target/` too.
        if dir.read("info/exclude", 1 << 20)?.is_none_or(|rules| !rules.is_empty()) {
            dir.write("info/exclude", "")?;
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

    /// The same in all of a repository's worktrees, workspaces included.
    pub(crate) fn step_label(&self) -> String {
        format!("loope-step-{:016x}", stable_hash(self.shared_dir.as_os_str().as_bytes()))
    }

    /// An agent must not speak for a person.
    pub(crate) fn refuse_inside_a_step(&self) -> Result<()> {
        if crate::process::enclosing_labels().contains(&self.step_label()) {
            return Err(RepositoryError::InsideAStep.into());
        }
        Ok(())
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
        Err(Error::Git { message, .. }) => Err(RepositoryError::Unusable { message }.into()),
        Err(error) => Err(error),
    }
}
