//! What the knowledge commands share.

use std::io::{self, IsTerminal, Read};
use std::path::Path;

use loope_invoke::text::{decode, decode_lossy, printable};
use loope_invoke::{Controls, Progress};

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::terminal::{self, Line, Stream};

pub(super) const LARGEST_INPUT: u64 = 64 << 20;
const STDIN: &str = "-";

pub(super) fn open(app: &App) -> Result<loope_invoke::knowledge::Knowledge> {
    Ok(app.project()?.knowledge()?)
}

/// Controls that print deletions and warnings.
pub(super) fn controls() -> Controls {
    Controls::default().observe(|progress| match progress {
        Progress::Notice(text) => Stream::Err.line(&Line::new().plain(text)),
        Progress::Warning(text) => terminal::warn(text),
        _ => {}
    })
}

/// The text of a file that a person wrote or exported, or of stdin for `-`.
pub(super) fn read_text(path: &Path) -> Result<String> {
    decode(&read_bytes(path)?)
        .map_err(|error| Failure::usage(format!("{}: {error}", name_of(path))))
}

/// A program's output, which may hold any bytes, from a file or from stdin for `-`.
pub(super) fn read_output(path: &Path) -> Result<String> {
    Ok(decode_lossy(&read_bytes(path)?).into_owned())
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let name = name_of(path);
    let mut bytes = Vec::new();
    open_input(path)
        .and_then(|input| input.take(LARGEST_INPUT + 1).read_to_end(&mut bytes))
        .map_err(|error| Failure::usage(format!("cannot read {name}: {error}")))?;
    if bytes.len() as u64 > LARGEST_INPUT {
        return Err(Failure::usage(format!("{name} is larger than the limit of 64 MiB")));
    }
    Ok(bytes)
}

fn open_input(path: &Path) -> io::Result<Box<dyn Read>> {
    if path != Path::new(STDIN) {
        return Ok(Box::new(std::fs::File::open(path)?));
    }
    if io::stdin().is_terminal() {
        Stream::Err.line(&Line::new().dim("Paste the text, then Ctrl-D on an empty line."));
    }
    Ok(Box::new(io::stdin()))
}

fn name_of(path: &Path) -> String {
    if path == Path::new(STDIN) { "stdin".into() } else { path.display().to_string() }
}

pub(super) fn print_block(block: &str) {
    Stream::Out.write(&printable(block));
}

pub(super) fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}
