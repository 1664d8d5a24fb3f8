//! Fitting a patch into memory, so that a huge data file does not crowd out the code after it.

/// The most bytes of a patch that the gates read line by line.
pub const LARGEST_PATCH: usize = 4 << 20;
/// A file with a longer patch waits for the room that the others leave.
const LARGE_FILE: usize = 256 << 10;
const HEADER: &[u8] = b"\ndiff --git ";

/// Takes a patch of any length, in pieces.
#[derive(Default)]
pub struct SmallFilesFirst {
    small: Vec<u8>,
    large: Vec<u8>,
    /// The file that is being read.
    file: Vec<u8>,
    /// How many bytes of a `HEADER` have just been read.
    matched: usize,
}

impl SmallFilesFirst {
    pub fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.file.len() < LARGEST_PATCH {
                self.file.push(byte);
            }
            let goes_on = byte == HEADER[self.matched];
            self.matched = if goes_on { self.matched + 1 } else { usize::from(byte == b'\n') };
            if self.matched == HEADER.len() {
                self.matched = 0;
                let next = &HEADER[1..];
                if self.file.ends_with(next) {
                    self.file.truncate(self.file.len() - next.len());
                }
                self.end_the_file();
                self.file.extend(next);
            }
        }
    }

    fn end_the_file(&mut self) {
        let to = if self.file.len() > LARGE_FILE { &mut self.large } else { &mut self.small };
        let room = LARGEST_PATCH - to.len();
        to.extend(self.file.drain(..).take(room));
    }

    /// It has [`LARGEST_PATCH`] bytes if anything was left out.
    pub fn finish(mut self) -> Vec<u8> {
        self.end_the_file();
        let room = LARGEST_PATCH - self.small.len();
        self.small.extend(self.large.into_iter().take(room));
        self.small
    }
}

#[test]
fn code_after_a_huge_file_is_kept() {
    let file =
        |name: &str, lines| format!("diff --git a/{name} b/{name}\n{}", "+x\n".repeat(lines));
    let (first, huge, last) = (file("a.py", 1), file("data.csv", LARGEST_PATCH), file("z.py", 2));
    let mut patch = SmallFilesFirst::default();
    [&*first, &huge, &last].concat().as_bytes().chunks(7).for_each(|piece| patch.push(piece));
    assert!(patch.finish() == [first, last, huge].concat().as_bytes()[..LARGEST_PATCH]);
}
