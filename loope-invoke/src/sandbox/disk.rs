//! The real files, for the sandbox's policy.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use loope_core::naming::stable_hash;
use loope_core::sandbox::{Disk, Entry, FileKind, Machine};

pub(super) struct RealDisk;

/// This machine, for a program with these `variables`.
pub(super) fn machine(variables: &BTreeMap<String, String>) -> Machine<'_> {
    Machine { variables, disk: &RealDisk, is_macos: cfg!(target_os = "macos") }
}

impl Disk for RealDisk {
    fn resolve(&self, path: &Path) -> PathBuf {
        let resolved = |above: &Path| {
            let rest = path.strip_prefix(above).ok()?.components();
            Some(rest.fold(above.canonicalize().ok()?, |path, part| path.join(part)))
        };
        path.ancestors().find_map(resolved).unwrap_or(path.into())
    }

    fn names(&self, folder: &Path, most: usize) -> Vec<String> {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).take(most).collect()
    }

    fn entry(&self, path: &Path) -> Option<Entry> {
        let own = path.symlink_metadata().ok()?;
        let is_link = own.is_symlink();
        let kind = match if is_link { path.metadata() } else { Ok(own) } {
            Ok(folder) if folder.is_dir() => FileKind::Folder,
            Ok(file) if file.is_file() => {
                let version = (file.ino(), file.len(), file.mtime(), file.mtime_nsec());
                FileKind::File {
                    size: file.len(),
                    stamp: stable_hash(format!("{version:?}").as_bytes()),
                    is_executable: file.mode() & 0o111 != 0,
                }
            }
            _ => FileKind::Other,
        };
        Some(Entry { kind, is_link })
    }

    fn is_writable(&self, path: &Path) -> bool {
        let nearest = path.ancestors().find(|above| above.exists());
        nearest.is_some_and(|it| rustix::fs::access(it, rustix::fs::Access::WRITE_OK).is_ok())
    }
}
