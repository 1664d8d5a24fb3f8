//! `.loope/knowledge/`.

use loope_knowledge::{FormatError, Stored};

use crate::dir::Dir;
use crate::error::{Result, StoreError};
use crate::lock::Lock;
use crate::store::Store;

const FOLDER: &str = "knowledge";
const LARGEST: u64 = 64 << 20;

#[derive(Clone, Debug)]
pub struct KnowledgeFiles(pub Store);

impl KnowledgeFiles {
    pub fn read<T: Stored>(&self, name: &str) -> Result<T> {
        self.0.find(FOLDER)?.map_or(Ok(T::default()), |dir| Ok(load(&dir, name)?.0))
    }

    /// Changes a file under a lock, and writes it only if that changed anything. A file that does
    /// not parse is left alone; one in a legacy format is copied to `<name>.legacy` first.
    pub fn update<T: Stored, R>(&self, name: &str, change: impl FnOnce(&mut T) -> R) -> Result<R> {
        let dir = self.0.make(FOLDER)?;
        let _alone = Lock::wait(&dir, ".lock")?;
        let (before, is_legacy) = load::<T>(&dir, name)?;
        let mut after = before.clone();
        let result = change(&mut after);
        if after != before {
            if is_legacy {
                let copies = (1..).map(|n| {
                    if n == 1 { format!("{name}.legacy") } else { format!("{name}.legacy{n}") }
                });
                let copy = copies.into_iter().find(|copy| !dir.has(copy)).unwrap_or_default();
                dir.replace_durably(&copy, dir.read(name, LARGEST)?.unwrap_or_default())?;
            }
            dir.replace_durably(name, after.to_json())?;
        }
        Ok(result)
    }
}

fn load<T: Stored>(dir: &Dir, name: &str) -> Result<(T, bool)> {
    let (text, path) = (dir.read_text(name, LARGEST)?.unwrap_or_default(), dir.path().join(name));
    match T::parse(&text) {
        Ok(stored) => Ok((stored, text.trim_start().starts_with('['))),
        Err(FormatError::Newer(found)) => Err(StoreError::Newer { path, found }),
        Err(error) => Err(StoreError::damaged(path, error)),
    }
}
