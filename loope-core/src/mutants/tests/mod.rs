mod choice;
mod code_changes;
mod edits;
mod failures;
mod languages;
mod properties;
mod spared;

use super::{ChangedFile, Mutant, choose};

fn mutants(path: &str, old: Option<&str>, new: &str) -> Vec<Mutant> {
    choose(&[ChangedFile::new(path, new, old)], 100)
}

/// What each faulty line of a new file reads, best first.
fn of_new(path: &str, text: &str) -> Vec<String> {
    mutants(path, None, text).into_iter().map(|it| it.to).collect()
}

fn of_edit(path: &str, old: &str, new: &str) -> Vec<String> {
    mutants(path, Some(old), new).into_iter().map(|it| it.to).collect()
}
