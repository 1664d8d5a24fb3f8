//! What the knowledge commands share.

use std::io::{self, IsTerminal, Read};
use std::path::Path;

use loope_invoke::text::{decode, printable};
use loope_invoke::{Controls, Progress};

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::terminal::{self, Line, Stream};

pub(super) const LARGEST_INPUT: u64 = 64 << 20;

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

/// A file's text, or stdin's for `-`. A program's output may hold any bytes.
pub(super) fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let mut read = |from: &mut dyn Read| from.take(LARGEST_INPUT + 1).read_to_end(&mut bytes);
    let (name, outcome) = if path == Path::new("-") {
        if io::stdin().is_terminal() {
            Stream::Err.line(&Line::new().dim("Paste the text, then Ctrl-D on an empty line."));
        }
        ("stdin".into(), read(&mut io::stdin()))
    } else {
        (path.to_string_lossy(), std::fs::File::open(path).and_then(|mut file| read(&mut file)))
    };
    match outcome {
        Err(error) => Err(Failure::usage(format!("cannot read {name}: {error}"))),
        Ok(size) if size as u64 > LARGEST_INPUT => {
            Err(Failure::usage(format!("{name} is larger than the limit of 64 MiB")))
        }
        Ok(_) => Ok(decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into())),
    }
}

pub(super) fn print_block(block: &str) {
    Stream::Out.write(&printable(block));
}

pub(super) fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}
