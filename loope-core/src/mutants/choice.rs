//! Reads the changed files, and deals the places out among them.

use super::change::{Change, Moves};
use super::faults::{self, Fault, Manner};
use super::language::Language;
use super::mutant::{ChangedFile, Mutant};
use super::rank;
use super::source::Source;
use super::spared::{Standings, differs_in_code, is_off_limits, only_declares_types};

/// A file that could be read, and those of its earlier versions that could.
struct Versions<'a> {
    file: &'a ChangedFile<'a>,
    now: Source<'a>,
    earlier: Vec<Option<Source<'a>>>,
}

impl<'a> Versions<'a> {
    fn read(file: &'a ChangedFile<'a>) -> Option<Self> {
        let language = Language::of(file.path, file.text)?;
        let now = Source::read(file.text, language)?;
        let earlier = file.earlier.iter().map(|text| Source::read(text, language)).collect();
        Some(Versions { file, now, earlier })
    }

    fn differ_in_code(&self) -> bool {
        if self.earlier.is_empty() {
            return differs_in_code(self.file.path, None, &self.now);
        }
        self.earlier
            .iter()
            .flatten()
            .all(|old| differs_in_code(self.file.path, Some(old), &self.now))
    }

    fn change(&'a self) -> Change<'a> {
        Change::of(&self.now, self.earlier.first().and_then(Option::as_ref), &self.file.earlier)
    }
}

/// Up to `most` mutants of the changed lines, best first. Each file gets one before any gets two.
///
/// The same files give the same mutants in whatever order they come, and a smaller `most` gives
/// the first of them. There are often fewer than `most`, since poor faults do not fill the places.
/// A file gets none if its language is not known, or if its strings or brackets never close.
pub fn choose(files: &[ChangedFile], most: usize) -> Vec<Mutant> {
    if most == 0 {
        return Vec::new();
    }
    let open = files.iter().filter(|file| !is_off_limits(file.path, file.text));
    let mut files =
        Vec::from_iter(open.filter_map(Versions::read).filter(Versions::differ_in_code));
    files.sort_by_key(|it| (it.file.path, it.file.text, &it.file.earlier));
    let mut changes = Vec::from_iter(files.iter().map(Versions::change));
    let moves = Moves::among(changes.iter());
    let mut ranked = Vec::new();
    for (Versions { file, now, earlier }, change) in files.iter().zip(&mut changes) {
        change.find_moves(&moves);
        let standings = Standings::of(now, earlier.first().and_then(Option::as_ref), &change.lines);
        let best = rank::best_faults(now, change, &standings);
        for (turn, candidate) in best.into_iter().take(most).enumerate() {
            let fault = candidate.fault;
            let statement = &now.outline.statements[candidate.statement];
            let name = now.outline.function_name(statement);
            let mutant =
                |it: &Fault| Mutant::new(file, &now.code.lines, &it.bytes, &it.replacement, name);
            let fallback = match statement.function {
                Some(function) if fault.manner != Manner::Fail => {
                    faults::fallback(now, change, &standings.ordinary, function)
                }
                _ => None,
            };
            let fallback = fallback.as_ref().map(mutant);
            ranked.push((turn, fault.worth, mutant(&fault).with_fallback(fallback)));
        }
    }
    ranked.sort_by_key(|(turn, worth, _)| (*turn, *worth));
    ranked.into_iter().take(most).map(|(_, _, mutant)| mutant).collect()
}

/// Whether the change can alter what the program does.
///
/// It is false if the change is only in comments, blank lines, layout, docstrings, inline tests,
/// the types of Python and TypeScript, or the project's version, or if it only removes unused imports.
/// It is true for a language that is not known, and for a file that cannot be read.
pub fn has_code_changes(file: &ChangedFile) -> bool {
    !only_declares_types(file.path)
        && Versions::read(file).is_none_or(|versions| versions.differ_in_code())
}
