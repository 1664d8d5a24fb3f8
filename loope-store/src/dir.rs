//! A handle on a folder. Whatever is reached from it is inside it: no step follows a link, so a
//! path is checked at the moment when it is used.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, RenameFlags, Stat};
use rustix::io::Errno;

use crate::error::{Result, StoreError};

const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

#[derive(Clone, Debug)]
pub struct Dir {
    fd: Arc<OwnedFd>,
    path: PathBuf,
    /// Whether what is made here is for its owner only.
    private: bool,
}

impl Dir {
    /// Opens `path`, which the caller trusts.
    pub fn open(path: &Path) -> Result<Self> {
        let fd =
            rustix::fs::open(path, FOLDER, Mode::empty()).map_err(|e| StoreError::io(path, e))?;
        Ok(Self { fd: Arc::new(fd), path: path.into(), private: false })
    }

    #[must_use]
    pub fn private(self) -> Self {
        Self { private: true, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder at `path`, if there is one.
    pub fn sub(&self, path: impl AsRef<Path>) -> Result<Option<Self>> {
        found(self.walk(path.as_ref(), false))
    }

    /// The folder at `path`, made with its parents if need be.
    pub fn make(&self, path: impl AsRef<Path>) -> Result<Self> {
        self.walk(path.as_ref(), true)
    }

    fn walk(&self, path: &Path, make: bool) -> Result<Self> {
        path.components().try_fold(self.clone(), |dir, part| match part {
            Component::CurDir => Ok(dir),
            Component::Normal(name) => dir.child(name, make),
            _ => Err(StoreError::io(self.path.join(path), io::ErrorKind::InvalidInput)),
        })
    }

    fn child(&self, name: &OsStr, make: bool) -> Result<Self> {
        if make {
            let mode = Mode::from_raw_mode(if self.private { 0o700 } else { 0o777 });
            match rustix::fs::mkdirat(&self.fd, name, mode) {
                Ok(()) | Err(Errno::EXIST) => {}
                Err(error) => return Err(self.error(name, error)),
            }
        }
        let fd = rustix::fs::openat(&self.fd, name, FOLDER | OFlags::NOFOLLOW, Mode::empty());
        let fd = Arc::new(fd.map_err(|error| self.error(name, error))?);
        Ok(Self { fd, path: self.path.join(name), private: self.private })
    }

    fn parent<'a>(&self, path: &'a Path, make: bool) -> Result<(Self, &'a OsStr)> {
        match path.parent().zip(path.file_name()) {
            Some((parent, name)) => Ok((self.walk(parent, make)?, name)),
            None => Err(StoreError::io(self.path.join(path), io::ErrorKind::InvalidInput)),
        }
    }

    fn error(&self, name: &OsStr, error: Errno) -> StoreError {
        let path = self.path.join(name);
        let stat = rustix::fs::statat(&self.fd, name, AtFlags::SYMLINK_NOFOLLOW);
        let link = stat.is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_symlink());
        match error {
            Errno::LOOP | Errno::NOTDIR if link => StoreError::Link(path),
            _ => StoreError::io(path, error),
        }
    }

    /// Opens a regular file. A pipe or device in its place is refused without blocking.
    fn file(&self, path: &Path, flags: OFlags) -> Result<File> {
        let (dir, name) = self.parent(path, flags.contains(OFlags::CREATE))?;
        let mode = Mode::from_raw_mode(if self.private { 0o600 } else { 0o666 });
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NONBLOCK;
        let fd = rustix::fs::openat(&dir.fd, name, flags, mode).map_err(|e| dir.error(name, e))?;
        let file = File::from(fd);
        match file.metadata().map_err(|error| self.failed(path, error))?.is_file() {
            true => Ok(file),
            false => Err(StoreError::damaged(self.path.join(path), "it is not a regular file")),
        }
    }

    /// An error about `path` in this folder.
    pub fn failed(&self, path: impl AsRef<Path>, error: io::Error) -> StoreError {
        StoreError::io(self.path.join(path), error)
    }

    pub fn open_file(&self, path: impl AsRef<Path>) -> Result<Option<File>> {
        found(self.file(path.as_ref(), OFlags::RDONLY))
    }

    /// A new or emptied file, to write.
    pub fn create(&self, path: impl AsRef<Path>) -> Result<File> {
        self.file(path.as_ref(), OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC)
    }

    pub fn append(&self, path: impl AsRef<Path>) -> Result<File> {
        self.file(path.as_ref(), OFlags::RDWR | OFlags::CREATE | OFlags::APPEND)
    }

    /// The whole file, if there is one. More than `limit` bytes is an error.
    pub fn read(&self, path: impl AsRef<Path>, limit: u64) -> Result<Option<Vec<u8>>> {
        let path = path.as_ref();
        let Some(file) = self.open_file(path)? else { return Ok(None) };
        let mut bytes = Vec::with_capacity(8192);
        let read = file.take(limit.saturating_add(1)).read_to_end(&mut bytes);
        if read.map_err(|error| self.failed(path, error))? as u64 > limit {
            let problem = format!("it is larger than {}", loope_core::text::bytes_text(limit));
            return Err(StoreError::damaged(self.path.join(path), problem));
        }
        Ok(Some(bytes))
    }

    /// A file that people may have edited, in whatever way their editor saved it.
    pub fn read_text(&self, path: impl AsRef<Path>, limit: u64) -> Result<Option<String>> {
        let text = self.read(&path, limit)?.map(|bytes| loope_core::text::decode(&bytes));
        text.transpose().map_err(|error| StoreError::damaged(self.path.join(path), error))
    }

    /// The whole lines of a growing file after `*offset`, which moves past them. Of more than
    /// `limit` bytes, the start is passed over.
    pub fn read_on(&self, path: &str, offset: &mut u64, limit: u64) -> Result<Vec<u8>> {
        let Some(mut file) = self.open_file(path)? else { return Ok(Vec::new()) };
        let mut read = || {
            let (length, mut bytes) = (file.metadata()?.len(), Vec::new());
            let from = if length < *offset { 0 } else { *offset }.max(length.saturating_sub(limit));
            io::Seek::seek(&mut file, io::SeekFrom::Start(from))?;
            (&file).take(limit).read_to_end(&mut bytes)?;
            bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1));
            *offset = from + bytes.len() as u64;
            Ok(bytes)
        };
        read().map_err(|error| self.failed(path, error))
    }

    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.create(&path)?.write_all(bytes.as_ref()).map_err(|error| self.failed(path, error))
    }

    /// Replaces a view: readers see the old content or the new. The caller is its only writer.
    pub fn replace(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.swap_in(name, bytes.as_ref(), false)
    }

    /// Like [`replace`](Self::replace), for content that must also survive a power cut.
    pub fn replace_durably(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.swap_in(name, bytes.as_ref(), true)
    }

    fn swap_in(&self, name: &str, bytes: &[u8], durable: bool) -> Result<()> {
        let draft = format!(".{name}.new");
        let mut file = self.create(&draft)?;
        let written =
            file.write_all(bytes).and_then(|()| if durable { file.sync_data() } else { Ok(()) });
        if let Err(error) = written {
            let _ = self.remove_file(&draft);
            return Err(self.failed(name, error));
        }
        self.rename(&draft, self, name)
    }

    /// What is at `path`, without following a link.
    pub fn stat(&self, path: impl AsRef<Path>) -> Result<Option<Stat>> {
        found(self.parent(path.as_ref(), false).and_then(|(dir, name)| {
            rustix::fs::statat(&dir.fd, name, AtFlags::SYMLINK_NOFOLLOW)
                .map_err(|e| dir.error(name, e))
        }))
    }

    pub fn kind(&self, path: impl AsRef<Path>) -> Result<Option<FileType>> {
        Ok(self.stat(path)?.map(|stat| FileType::from_raw_mode(stat.st_mode)))
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        matches!(self.stat(path), Ok(Some(_)))
    }

    /// The names in this folder, in no order.
    pub fn entries(&self) -> Result<Vec<OsString>> {
        let failed = |error| StoreError::io(&self.path, error);
        let mut names = Vec::new();
        for entry in rustix::fs::Dir::read_from(&self.fd).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            if !matches!(entry.file_name().to_bytes(), b"." | b"..") {
                names.push(OsStr::from_bytes(entry.file_name().to_bytes()).to_owned());
            }
        }
        Ok(names)
    }

    /// The names that are text, which all of Loope's own are.
    pub fn names(&self) -> Result<Vec<String>> {
        Ok(self.entries()?.into_iter().filter_map(|name| name.into_string().ok()).collect())
    }

    /// Moves `from` to `to` in `target`, making the folders on the way there.
    pub fn rename(
        &self,
        from: impl AsRef<Path>,
        target: &Self,
        to: impl AsRef<Path>,
    ) -> Result<()> {
        let (source, from) = self.parent(from.as_ref(), false)?;
        let (target, to) = target.parent(to.as_ref(), true)?;
        rustix::fs::renameat(&source.fd, from, &target.fd, to).map_err(|e| target.error(to, e))
    }

    /// Moves `path` to the same place in `target`, where nothing may be yet.
    pub fn put(&self, path: &Path, target: &Self) -> Result<()> {
        match self.rename_with(path, target, RenameFlags::NOREPLACE)? {
            true => Ok(()),
            false if target.has(path) => {
                Err(target.failed(path, io::ErrorKind::AlreadyExists.into()))
            }
            false => self.rename(path, target, path),
        }
    }

    /// Has what is at `path` here and in `target` change places.
    pub fn exchange(&self, path: &Path, target: &Self) -> Result<()> {
        if self.rename_with(path, target, RenameFlags::EXCHANGE)? {
            return Ok(());
        }
        let between = path.with_file_name(".loope-exchanged");
        target.rename(path, self, &between)?;
        self.rename(path, target, path)?;
        self.rename(&between, self, path)
    }

    /// False on a file system without these flags, such as NFS.
    fn rename_with(&self, path: &Path, target: &Self, flags: RenameFlags) -> Result<bool> {
        let ((source, name), (target, _)) = (self.parent(path, false)?, target.parent(path, true)?);
        match rustix::fs::renameat_with(&source.fd, name, &target.fd, name, flags) {
            Ok(()) => Ok(true),
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
            Err(error) => Err(target.error(name, error)),
        }
    }

    /// Makes a link at `path`, and the folders on the way there.
    pub fn link(&self, path: impl AsRef<Path>, target: &Path) -> Result<()> {
        let (dir, name) = self.parent(path.as_ref(), true)?;
        rustix::fs::symlinkat(target, &dir.fd, name).map_err(|error| dir.error(name, error))
    }

    /// Removes a file or link. One that is not there is no error.
    pub fn remove_file(&self, path: impl AsRef<Path>) -> Result<()> {
        self.unlink(path.as_ref(), AtFlags::empty())
    }

    pub fn remove_empty(&self, path: impl AsRef<Path>) -> Result<()> {
        self.unlink(path.as_ref(), AtFlags::REMOVEDIR)
    }

    fn unlink(&self, path: &Path, flags: AtFlags) -> Result<()> {
        let removed = self.parent(path, false).and_then(|(dir, name)| {
            rustix::fs::unlinkat(&dir.fd, name, flags).map_err(|error| dir.error(name, error))
        });
        found(removed).map(drop)
    }

    /// Removes whatever is at `path`, read-only folders included.
    pub fn remove_all(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if self.kind(path)? != Some(FileType::Directory) {
            return self.remove_file(path);
        }
        let whole = self.path.join(path);
        let removed = fs::remove_dir_all(&whole).or_else(|_| {
            unlock(&whole);
            fs::remove_dir_all(&whole)
        });
        found(removed.map_err(|error| self.failed(path, error))).map(drop)
    }

    /// The bytes in all files at or below `path`.
    pub fn size(&self, path: impl AsRef<Path>) -> u64 {
        let entries = walkdir::WalkDir::new(self.path.join(path)).follow_root_links(false);
        let sizes = entries.into_iter().flatten().filter_map(|entry| entry.metadata().ok());
        sizes.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len()).sum()
    }
}

/// Lets the owner read all that is below `top`, and change every folder. What resists
/// is named by whatever needs it next.
pub fn unlock(top: &Path) {
    let mut open = vec![top.to_owned()];
    while let Some(path) = open.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        let (mode, needed) =
            (found.permissions().mode(), if found.is_dir() { 0o700 } else { 0o400 });
        if mode & needed != needed && !found.is_symlink() {
            let _ = fs::set_permissions(&path, Permissions::from_mode(mode | needed));
        }
        if found.is_dir() {
            open.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}

fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.io_kind() == Some(io::ErrorKind::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leads_out() {
        let (inside, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::write(outside.path().join("secret"), "x").unwrap();
        std::os::unix::fs::symlink(outside.path(), inside.path().join("folder")).unwrap();
        std::os::unix::fs::symlink(outside.path().join("secret"), inside.path().join("file"))
            .unwrap();
        let dir = Dir::open(inside.path()).unwrap();
        for path in ["folder/secret", "file"] {
            assert!(matches!(dir.read(path, 9), Err(StoreError::Link(_))), "{path}");
            assert!(matches!(dir.write(path, "y"), Err(StoreError::Link(_))), "{path}");
        }
        assert!(
            dir.read("../x", 9).is_err() && dir.read(outside.path().join("secret"), 9).is_err()
        );
        assert!(dir.remove_all("folder/secret").is_err());
        dir.remove_all("folder").unwrap();
        assert_eq!(fs::read(outside.path().join("secret")).unwrap(), b"x");
    }

    #[test]
    fn a_private_folder_is_for_its_owner_and_reads_are_bounded() {
        let root = tempfile::tempdir().unwrap();
        let dir = Dir::open(root.path()).unwrap().private();
        dir.write("a/b", "12345").unwrap();
        let mode =
            |path| fs::metadata(root.path().join(path)).unwrap().permissions().mode() & 0o777;
        assert_eq!((mode("a"), mode("a/b")), (0o700, 0o600));
        assert_eq!(dir.read("a/b", 5).unwrap().unwrap(), b"12345");
        assert!(dir.read("a/b", 4).is_err());
        assert!(dir.read("a/c", 4).unwrap().is_none());
    }
}
