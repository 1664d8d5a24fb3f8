//! `.loope/results/`: how checks did on the latest bases. It is a cache, and any file may go.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::SystemTime;

use crate::dir::Dir;
use crate::error::Result;
use crate::lock::Lock;
use crate::store::Store;

const MOST_FILES: usize = 64;
const MOST_BYTES: u64 = 512 << 20;
const LOCKS: u64 = 16;

pub struct StoredResults(Dir);

impl Store {
    pub fn results(&self) -> Result<StoredResults> {
        self.make("results").map(StoredResults)
    }
}

fn name(key: u64) -> String {
    format!("{key:016x}")
}

impl StoredResults {
    /// To open one counts as using it, and those that were used last stay longest.
    pub fn open(&self, key: u64) -> Result<Option<File>> {
        let file = self.0.open_file(name(key))?;
        Ok(file.inspect(|file| drop(file.set_modified(SystemTime::now()))))
    }

    pub fn write(&self, key: u64, write: &dyn Fn(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let (dir, draft) = (&self.0, ".draft");
        let _only_writer = Lock::wait(dir, ".lock")?;
        let mut file = BufWriter::new(dir.create(draft)?);
        write(&mut file).and_then(|()| file.flush()).map_err(|error| dir.failed(draft, error))?;
        dir.rename(draft, dir, name(key))?;

        let others = dir.names()?.into_iter().filter(|it| !it.starts_with('.') && *it != name(key));
        let mut files: Vec<_> = others.filter_map(|it| Some((dir.stat(&it).ok()??, it))).collect();
        files.sort_by_key(|(stat, _)| std::cmp::Reverse(stat.st_mtime));
        let mut bytes = 0;
        for (newer, (stat, name)) in (1..).zip(files) {
            bytes += stat.st_size.unsigned_abs();
            if newer >= MOST_FILES || bytes > MOST_BYTES {
                dir.remove_file(name)?;
            }
        }
        Ok(())
    }

    /// The right to find the results for `key`, if nobody has it. Keys share a few locks.
    pub fn try_reserve(&self, key: u64) -> Result<Option<Lock>> {
        Lock::try_take(&self.0, &format!(".{}.lock", key % LOCKS))
    }
}

#[test]
fn only_the_latest_results_stay() {
    let folder = tempfile::tempdir().unwrap();
    let results = Store::new(folder.path()).results().unwrap();
    for key in 0..2 * MOST_FILES as u64 {
        results.write(key, &|file| file.write_all(b"results")).unwrap();
        assert!(results.open(key).unwrap().is_some());
    }
    let kept = (0..2 * MOST_FILES as u64).filter(|&key| results.open(key).unwrap().is_some());
    assert_eq!(kept.count(), MOST_FILES);
}
