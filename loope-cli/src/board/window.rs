//! One page of a file of any size.

use std::io::{self, Read, Seek, SeekFrom};

const PAGE: u64 = 96 << 10;
/// A page's edge moves up to this far to fall between lines.
const SLACK: u64 = 16 << 10;

pub(super) struct Window {
    pub(super) text: String,
    /// From 1.
    pub(super) page: u64,
    pub(super) pages: u64,
}

impl Window {
    /// A page past the end is the last one.
    pub(super) fn read(mut file: impl Read + Seek, page: u64) -> io::Result<Self> {
        let pages = file.seek(SeekFrom::End(0))?.div_ceil(PAGE).max(1);
        let page = page.clamp(1, pages);
        file.seek(SeekFrom::Start((page - 1) * PAGE))?;
        let mut bytes = Vec::new();
        file.take(PAGE + SLACK).read_to_end(&mut bytes)?;
        let start = if page == 1 { 0 } else { edge(&bytes) };
        let end = bytes.get(PAGE as usize..).map_or(bytes.len(), |rest| PAGE as usize + edge(rest));
        Ok(Self { text: String::from_utf8_lossy(&bytes[start..end]).into(), page, pages })
    }
}

/// How much of what follows a page's nominal end still belongs to that page.
fn edge(rest: &[u8]) -> usize {
    let near = &rest[..rest.len().min(SLACK as usize)];
    let line_end = near.iter().position(|&byte| byte == b'\n').map(|at| at + 1);
    line_end.unwrap_or_else(|| near.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count())
}

#[test]
fn the_pages_add_up_to_the_file() {
    for text in ["a short line\n".repeat(30_000), "é€".repeat(90_000), String::new()] {
        let read = |page| Window::read(io::Cursor::new(&text), page).unwrap();
        let pages: Vec<_> = (1..=read(1).pages).map(|page| read(page).text).collect();
        assert!(
            pages.concat() == text && pages.iter().all(|page| page.len() as u64 <= PAGE + SLACK)
        );
        assert_eq!(read(u64::MAX).page, read(1).pages);
    }
}
