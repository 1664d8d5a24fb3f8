//! Chooses small faults to put into a change, to see whether its tests notice them.
#![allow(dead_code)]

mod blocks;
mod code;
mod language;
mod lex;
mod lines;
mod mutant;
mod token;
mod words;

pub use mutant::{ChangedFile, Mutant};

use code::Code;
use language::Language;

/// Up to `most` mutants of the changed lines, best first.
pub fn choose(files: &[ChangedFile], most: usize) -> Vec<Mutant> {
    let mut ranked = Vec::new();
    for file in files {
        let Some(code) =
            Language::of(file.path, file.text).and_then(|it| Code::read(file.text, it))
        else {
            continue;
        };
        let old: std::collections::BTreeSet<_> =
            file.earlier.iter().flat_map(|it| it.lines()).collect();
        let added =
            (0..code.tokens.len()).filter(|&at| !old.contains(code.lines.text(code.line(at))));
        let swaps = added.filter_map(|at| {
            let to = match code.token(at).text {
                "==" => "!=",
                "!=" => "==",
                ">=" => "<",
                "<=" => ">",
                "+" | "*" => "-",
                "+=" => "-=",
                "raise" => "return",
                _ => return None,
            };
            Some(Mutant::new(file, &code.lines, &code.bytes(at..at + 1), to, None))
        });
        ranked.extend(swaps.enumerate());
    }
    ranked.sort_by_key(|(turn, mutant)| (*turn, mutant.file.clone()));
    ranked.into_iter().map(|(_, mutant)| mutant).take(most).collect()
}

/// Whether the change is in more than comments and layout. True for a language that is not known.
pub fn has_code_changes(file: &ChangedFile) -> bool {
    let Some(language) = Language::of(file.path, file.text) else { return true };
    let keys = |text| {
        Code::read(text, language)
            .map(|code| Vec::from_iter((0..code.tokens.len()).map(|at| code.key(at))))
    };
    let Some(now) = keys(file.text) else { return true };
    !now.is_empty() && file.earlier.iter().all(|text| keys(text).as_ref() != Some(&now))
}
