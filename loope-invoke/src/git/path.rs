//! File names as text, without loss. A byte that is not UTF-8 becomes a private-use character.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

const ESCAPES: u32 = 0x10_FE00;

fn escape(byte: u8) -> char {
    char::from_u32(ESCAPES + u32::from(byte)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn escaped(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(ESCAPES)?).ok()
}

pub(crate) fn path_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped(character) {
                Some(_) => text.extend(character.to_string().bytes().map(escape)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().copied().map(escape));
    }
    text
}

pub(super) fn path_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match escaped(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

pub(crate) fn os_path(text: &str) -> PathBuf {
    OsString::from_vec(path_bytes(text)).into()
}

/// Input for `-z --stdin`.
pub(crate) fn path_list(paths: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path_bytes(path.as_ref()).into_iter().chain([0])).collect()
}

/// For where git takes lines, such as `--stdin-paths`, and so needs names in quotes.
pub(crate) fn path_lines<'a>(paths: impl Iterator<Item = &'a String>) -> Vec<u8> {
    let quoted = |path: &String| {
        let path = path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        path_bytes(&format!("\"{path}\"\n"))
    };
    paths.flat_map(quoted).collect()
}

/// The fields of `-z` output.
pub(crate) fn fields(output: &[u8]) -> impl Iterator<Item = String> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty()).map(path_text)
}

#[test]
fn every_name_comes_back_as_it_was() {
    for name in [&b"plain/n\xc3\xb6te"[..], b"caf\xe9", b"\xff\xfe\x80", "\u{10FE41}".as_bytes()] {
        assert_eq!(path_bytes(&path_text(name)), name);
    }
    assert_eq!(path_text("nöte".as_bytes()), "nöte");
}
