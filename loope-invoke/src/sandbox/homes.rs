//! The homes of confined steps, on disk.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use loope_core::sandbox::Machine;
use loope_core::sandbox::home::{
    Change, Contents, Item, Tenants, View, changes, git_settings, variables,
};
use loope_store::StoreError;
use loope_store::dir::Dir;
use loope_store::lock::Lock;
use rustix::fs::FileType;

use crate::error::Result;
use crate::system::now_ms;

const LARGEST_RECORD: u64 = 256 << 20;

/// A home that is up to date. It is not removed while anybody has this.
pub(super) struct Home {
    pub(super) path: PathBuf,
    pub(super) made_at_ms: u64,
    pub(super) variables: Vec<(String, PathBuf)>,
    _tenancy: Lock,
}

/// The homes that one run or tick has entered. Each is brought up to date once, for its first step.
#[derive(Default)]
pub(crate) struct Homes(Mutex<BTreeMap<(PathBuf, Tenants), Arc<Home>>>);

impl Homes {
    /// The home of `tenants` in the folder `homes`. `survey` looks at the user's files.
    pub(super) fn enter(
        &self,
        homes: &Path,
        tenants: Tenants,
        machine: Machine,
        survey: impl FnOnce() -> View,
    ) -> Result<Arc<Home>> {
        let key = (homes.to_owned(), tenants);
        let entered = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(home) = entered().get(&key) {
            return Ok(Arc::clone(home));
        }
        fs::create_dir_all(homes).map_err(|error| StoreError::io(homes, error))?;
        let place = Place { all: Dir::open(homes)?.private(), name: tenants.folder() };
        let home = Arc::new(place.furnish(survey(), machine)?);
        entered().insert(key, Arc::clone(&home));
        Ok(home)
    }
}

/// Removes the homes in the folder `homes` that nobody is in, and returns each one's path and size.
pub(crate) fn remove_idle_homes(homes: &Path, dry_run: bool) -> Result<Vec<(PathBuf, u64)>> {
    let Ok(all) = Dir::open(homes) else { return Ok(Vec::new()) };
    let mut removed = Vec::new();
    for name in [Tenants::Writers, Tenants::Readers].map(Tenants::folder) {
        let place = Place { all: all.clone(), name };
        let _turn = place.wait_for_its_turn()?;
        if all.has(name) && place.is_idle()? {
            removed.push((all.path().join(name), all.size(name)));
            if !dry_run {
                place.remove()?;
            }
        }
    }
    Ok(removed)
}

/// Where one home is, with its record and its locks beside it.
struct Place {
    all: Dir,
    name: &'static str,
}

impl Place {
    fn file(&self, extension: &str) -> String {
        format!("{}.{extension}", self.name)
    }

    /// Only one process at a time changes a home, or enters it.
    fn wait_for_its_turn(&self) -> Result<Lock> {
        Ok(Lock::wait(&self.all, &self.file("turn"))?)
    }

    fn is_idle(&self) -> Result<bool> {
        Ok(Lock::try_take(&self.all, &self.file("lock"))?.is_some())
    }

    /// The record goes first, so that a home which a kill has left half removed is made anew.
    fn remove(&self) -> Result<()> {
        self.all.remove_file(self.file("json"))?;
        Ok(self.all.remove_all(self.name)?)
    }

    fn furnish(&self, view: View, machine: Machine) -> Result<Home> {
        let _turn = self.wait_for_its_turn()?;
        let record = self.all.read(self.file("json"), LARGEST_RECORD).ok().flatten();
        let mut old: Option<Contents> = record.and_then(|it| serde_json::from_slice(&it).ok());
        old = old.filter(|_| self.all.has(self.name));
        if old.as_ref().is_none_or(|old| old.is_worn_out(now_ms())) && self.is_idle()? {
            self.remove()?;
            old = None;
        }
        let old = old.unwrap_or(Contents { made_at_ms: now_ms(), view: View::default() });
        let tenancy = Lock::share(&self.all, &self.file("lock"))?;
        let home = self.all.make(self.name)?;

        let mut new = Contents { made_at_ms: old.made_at_ms, view };
        let users_home = machine.variables.get("HOME").map_or("", String::as_str);
        for path in self.update(&home, &old.view, &new.view, users_home)? {
            new.view.items.remove(&path);
        }
        if new != old {
            self.all.replace(&self.file("json"), serde_json::to_vec(&new).unwrap_or_default())?;
        }
        let path = home.path().to_owned();
        let variables = variables(machine, &new.view, &path);
        Ok(Home { path, made_at_ms: new.made_at_ms, variables, _tenancy: tenancy })
    }

    /// Returns the paths that could not be made, such as of a file that the user cannot read either, or in
    /// a folder that another run's step is removing. The next run tries those again.
    fn update(&self, home: &Dir, old: &View, new: &View, users_home: &str) -> Result<Vec<PathBuf>> {
        let is_there = |path: &Path| {
            let is_a_folder = matches!(new.items.get(path), Some(Item::Folder | Item::EmptyFolder));
            let kind = home.kind(path).ok().flatten();
            if is_a_folder { kind == Some(FileType::Directory) } else { kind.is_some() }
        };
        let mut failed = Vec::new();
        for change in changes(old, new, &is_there) {
            let (path, done) = match change {
                Change::Remove(path) => (path, home.remove_all(path).map_err(Into::into)),
                Change::Make(path, item) => (path, self.make(home, path, item, users_home)),
            };
            match done {
                Ok(()) => {}
                Err(error) if error.is_disk_full() => return Err(error),
                Err(_) => failed.push(path.clone()),
            }
        }
        Ok(failed)
    }

    /// A step may be in the home, so a file gets there in one move.
    fn make(&self, home: &Dir, path: &Path, item: &Item, users_home: &str) -> Result<()> {
        let draft = self.file("draft");
        let is_a_folder = home.kind(path)? == Some(FileType::Directory);
        self.all.remove_file(&draft)?;
        match item {
            Item::Folder | Item::EmptyFolder if is_a_folder => return Ok(()),
            Item::Folder | Item::EmptyFolder => {
                home.remove_file(path)?;
                return Ok(home.make(path).map(drop)?);
            }
            Item::Link(target) => self.all.link(&draft, target)?,
            Item::Copy { from, .. } => {
                let mut copy = self.all.create(&draft)?;
                // Some tools tell from a file's time whether their cache is stale.
                let copied = fs::read(from)
                    .and_then(|bytes| copy.write_all(&bytes))
                    .and_then(|()| copy.set_modified(from.metadata()?.modified()?));
                copied.map_err(|error| StoreError::io(from, error))?;
            }
            Item::GitSettings { from, .. } => {
                let users = fs::read(from).unwrap_or_default();
                self.all
                    .write(&draft, git_settings(&String::from_utf8_lossy(&users), users_home))?;
            }
        }
        if is_a_folder {
            home.remove_all(path)?;
        }
        Ok(self.all.rename(&draft, home, path)?)
    }
}
