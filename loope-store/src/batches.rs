//! `.loope/batches/`: each batch's report, lock and news, and which task file has which name.

use std::fs::File;
use std::path::PathBuf;
use std::time::SystemTime;

use loope_core::batch::machine::Register;
use serde::{Deserialize, Serialize};

use crate::dir::Dir;
use crate::error::{Result, StoreError};
use crate::lock::Lock;
use crate::store::Store;

const BATCHES: &str = "batches";
const REGISTER: &str = "files.json";
const REGISTER_LOCK: &str = "files.lock";
const FORMAT: u32 = 1;
const LARGEST_REGISTER: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct StoredRegister {
    format: u32,
    #[serde(flatten)]
    register: Register,
}

#[derive(Clone, Debug)]
pub struct Batches {
    dir: Dir,
}

impl Store {
    /// `None` if no batch has been run here.
    pub fn find_batches(&self) -> Result<Option<Batches>> {
        Ok(self.find(BATCHES)?.map(|dir| Batches { dir }))
    }

    pub fn make_batches(&self) -> Result<Batches> {
        Ok(Batches { dir: self.make(BATCHES)? })
    }
}

fn lock_file(name: &str) -> String {
    format!(".{name}.lock")
}

fn stop_file(name: &str) -> String {
    format!(".{name}.stop")
}

fn news_file(name: &str) -> String {
    format!(".{name}.jsonl")
}

impl Batches {
    /// Of the batches that have left news.
    pub fn names(&self) -> Result<Vec<String>> {
        let name = |file: &String| Some(file.strip_prefix('.')?.strip_suffix(".jsonl")?.into());
        Ok(self.dir.names()?.iter().filter_map(name).collect())
    }

    pub fn register(&self) -> Result<Register> {
        let Some(json) = self.dir.read(REGISTER, LARGEST_REGISTER)? else {
            return Ok(Register::default());
        };
        let path = self.dir.path().join(REGISTER);
        StoreError::refuse_newer(&path, &json, FORMAT)?;
        let stored = serde_json::from_slice::<StoredRegister>(&json);
        Ok(stored.map_err(|error| StoreError::damaged(path, error))?.register)
    }

    /// Hold this from reading the register until writing it.
    pub fn lock_register(&self) -> Result<Lock> {
        Lock::wait(&self.dir, REGISTER_LOCK)
    }

    pub fn write_register(&self, register: Register) -> Result<()> {
        let json = serde_json::to_vec_pretty(&StoredRegister { format: FORMAT, register });
        let json = json.map_err(|error| self.dir.failed(REGISTER, error.into()))?;
        self.dir.replace_durably(REGISTER, json)
    }

    /// Whether the batch's lock exists, held or not.
    pub fn has_lock(&self, name: &str) -> bool {
        self.dir.has(lock_file(name))
    }

    /// The right to run the batch, unless a process has it.
    pub fn claim(&self, name: &str) -> Result<Option<Lock>> {
        let lock = Lock::claim(&self.dir, &lock_file(name))?;
        if lock.is_some() {
            // A request to stop that is there already was meant for the last process.
            self.dir.remove_file(stop_file(name))?;
        }
        Ok(lock)
    }

    pub fn ask_to_stop(&self, name: &str) -> Result<()> {
        self.dir.write(stop_file(name), "")
    }

    pub fn is_asked_to_stop(&self, name: &str) -> bool {
        self.dir.has(stop_file(name))
    }

    /// For what the batch's process prints once nobody reads that. The last process's is dropped.
    pub fn create_log(&self, name: &str) -> Result<File> {
        let file = format!("{name}.log");
        self.dir.remove_file(&file)?;
        self.dir.append(file)
    }

    pub fn is_live(&self, name: &str) -> bool {
        Lock::is_held(&self.dir, &lock_file(name))
    }

    /// Empties the batch's news, and opens them for writing.
    pub fn create_news(&self, name: &str) -> Result<File> {
        self.dir.create(news_file(name))
    }

    /// The whole lines of news after `*offset`, which moves past them.
    pub fn read_news(&self, name: &str, offset: &mut u64) -> Result<Vec<u8>> {
        self.dir.read_on(&news_file(name), offset, u64::MAX)
    }

    /// When the batch last added to its news. `None` if it has none.
    pub fn news_changed(&self, name: &str) -> Result<Option<SystemTime>> {
        let Some(file) = self.dir.open_file(news_file(name))? else { return Ok(None) };
        let changed = file.metadata().and_then(|it| it.modified());
        changed.map(Some).map_err(|error| self.dir.failed(news_file(name), error))
    }

    /// Returns the report's path.
    pub fn write_report(&self, name: &str, markdown: &str) -> Result<PathBuf> {
        let file = format!("{name}.md");
        self.dir.replace(&file, markdown)?;
        Ok(self.dir.path().join(file))
    }
}

#[test]
fn format_1_of_the_register_is_read_and_a_newer_one_is_refused() {
    use loope_core::batch::machine::TaskPath;

    let folder = tempfile::tempdir().unwrap();
    let batches = Store::new(folder.path()).make_batches().unwrap();
    let stored = r#"{"format": 1, "files": [{"name": "tasks-login", "path": "login/tasks.md",
        "content": "00000000000000ff",
        "plan": {"branch": "loope/tasks", "name": "tasks", "key": "0123abcd"}}]}"#;
    batches.dir.write(REGISTER, stored).unwrap();
    let path = TaskPath { resolved: "login/tasks.md".into(), ..TaskPath::default() };
    assert_eq!(batches.register().unwrap().name_of(&path), Some("tasks-login"));
    batches.dir.write(REGISTER, stored.replace(": 1,", ": 2,")).unwrap();
    assert!(matches!(batches.register(), Err(StoreError::Newer { found: 2, .. })));
}
