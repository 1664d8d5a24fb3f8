//! Streams the contents of many objects through one git process.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;

use super::repository::Repository;
use crate::error::Result;

/// No pointer to a file in Git LFS is longer.
const LONGEST_POINTER: usize = 1024;

/// Is given the position of an object in the list, and a chunk of it, or `None` at its end.
type Sink<'a> = &'a mut dyn FnMut(usize, Option<&[u8]>);

impl Repository {
    /// Objects that are gone are passed over. A pointer to a file in Git LFS is followed by that
    /// file's content, since a push sends both.
    pub(crate) fn stream_objects(&self, objects: &[&str], sink: Sink) -> Result<()> {
        if objects.is_empty() {
            return Ok(());
        }
        let mut reader = BatchReader {
            lfs_objects: self.common_dir.join("lfs/objects"),
            position: 0,
            start: Vec::new(),
            left: None,
            sink,
        };
        let git = self.git();
        let batch = git.run(&["cat-file", "--buffer", "--batch=%(objectsize)"]);
        batch
            .input(objects.join("\n") + "\n")
            .stream(&mut |bytes| reader.read(bytes).map(|()| true))
    }
}

/// For each object, git prints a line with its size, then its content and a line break.
struct BatchReader<'a> {
    lfs_objects: PathBuf,
    position: usize,
    /// The line with the size so far, and after that line the start of the content.
    start: Vec<u8>,
    /// How much of the content is yet to come. `None` in the line with the size.
    left: Option<usize>,
    sink: Sink<'a>,
}

impl BatchReader<'_> {
    fn read(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some((&first, after_it)) = bytes.split_first() {
            bytes = match self.left {
                None => {
                    self.read_size(first);
                    after_it
                }
                Some(0) => {
                    self.end_object()?;
                    after_it
                }
                Some(left) => {
                    let (chunk, rest) = bytes.split_at(left.min(bytes.len()));
                    self.start.extend(chunk.iter().take(LONGEST_POINTER - self.start.len()));
                    (self.sink)(self.position, Some(chunk));
                    self.left = Some(left - chunk.len());
                    rest
                }
            };
        }
        Ok(())
    }

    fn read_size(&mut self, byte: u8) {
        if byte != b'\n' {
            return self.start.push(byte);
        }
        self.left = String::from_utf8_lossy(&self.start).parse().ok();
        self.start.clear();
        let is_missing = self.left.is_none();
        if is_missing {
            self.position += 1;
        }
    }

    fn end_object(&mut self) -> io::Result<()> {
        if let Some(file) = self.file_in_lfs() {
            let mut file = BufReader::new(file);
            while let chunk @ [_, ..] = file.fill_buf()? {
                let length = chunk.len();
                (self.sink)(self.position, Some(chunk));
                file.consume(length);
            }
        }
        (self.sink)(self.position, None);
        self.position += 1;
        self.start.clear();
        self.left = None;
        Ok(())
    }

    fn file_in_lfs(&self) -> Option<File> {
        let pointer = std::str::from_utf8(self.start.strip_prefix(b"version https://")?).ok()?;
        let id = pointer.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
        if id.len() != 64 || !id.bytes().all(|b| b.is_ascii_hexdigit()) {
            return None;
        }
        File::open(self.lfs_objects.join(&id[..2]).join(&id[2..4]).join(id)).ok()
    }
}
