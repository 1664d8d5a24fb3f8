//! A disk in memory, for a user whose home is `/h`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::machine::{Disk, Entry, FileKind, Machine};

#[derive(Clone, Debug, Default)]
pub(super) struct FakeDisk {
    variables: BTreeMap<String, String>,
    kinds: BTreeMap<PathBuf, FileKind>,
    links: BTreeMap<PathBuf, PathBuf>,
}

impl FakeDisk {
    pub(super) fn with(variables: &[(&str, &str)]) -> Self {
        let usual = [("HOME", "/h"), ("PATH", "/h/.cargo/bin:/h/go/bin:/usr/bin")];
        let all = usual.iter().chain(variables).map(|&(name, value)| (name.into(), value.into()));
        let mut disk = Self { variables: all.collect(), ..Self::default() };
        ["/h", "/tmp"].into_iter().for_each(|folder| disk.add(folder, FileKind::Folder));
        disk
    }

    pub(super) fn machine(&self) -> Machine<'_> {
        Machine { variables: &self.variables, disk: self, is_macos: false }
    }

    fn add(&mut self, path: &str, kind: FileKind) {
        let above = Path::new(path).ancestors().skip(1);
        self.kinds.extend(above.map(|folder| (folder.into(), FileKind::Folder)));
        self.kinds.insert(path.into(), kind);
    }

    pub(super) fn file(&mut self, path: &str, size: u64) {
        self.add(path, FileKind::File { size, stamp: size, is_executable: false });
    }

    pub(super) fn program(&mut self, path: &str, size: u64) {
        self.add(path, FileKind::File { size, stamp: size, is_executable: true });
    }

    pub(super) fn socket(&mut self, path: &str) {
        self.add(path, FileKind::Other);
    }

    pub(super) fn link(&mut self, path: &str, target: &str) {
        self.add(path, FileKind::Other);
        self.links.insert(path.into(), target.into());
    }
}

impl Disk for FakeDisk {
    fn resolve(&self, path: &Path) -> PathBuf {
        path.components().fold(PathBuf::new(), |so_far, part| {
            let next = so_far.join(part);
            self.links.get(&next).cloned().unwrap_or(next)
        })
    }

    fn names(&self, folder: &Path, most: usize) -> Vec<String> {
        let below = self.kinds.range(folder.to_owned()..).map(|(path, _)| path);
        let below = below.take_while(|path| path.starts_with(folder));
        let children = below.filter(|path| path.parent() == Some(folder));
        children.filter_map(|it| Some(it.file_name()?.to_str()?.into())).take(most).collect()
    }

    fn entry(&self, path: &Path) -> Option<Entry> {
        let own = *self.kinds.get(path)?;
        let kind = self.kinds.get(&self.resolve(path)).copied().unwrap_or(own);
        Some(Entry { kind, is_link: self.links.contains_key(path) })
    }

    fn is_writable(&self, path: &Path) -> bool {
        !path.starts_with("/etc")
    }
}
