//! Puts back the doc comments and docstrings whose examples the work changed.

use std::cmp::Reverse;
use std::ops::Range;

use super::doc::Doc;
use super::language::Language;
use super::{doc_comments, docstrings};

/// Lines of the new file, and the lines of the old file that take their place.
struct Replacement {
    new_lines: Range<usize>,
    old_lines: Range<usize>,
}

/// The text `new`, with the docs from `old` for each item that lost or changed an example line.
/// `None` if there is no such item.
pub(super) fn restore(old: &str, new: &str, language: Language) -> Option<String> {
    let old = lines_of(old);
    let mut new = lines_of(new);
    let mut replacements = replacements(docs_in(&old, language), docs_in(&new, language));
    if replacements.is_empty() {
        return None;
    }
    // Work from the bottom up, so that no replacement shifts the lines of one that is still to do.
    replacements.sort_by_key(|replacement| Reverse(replacement.new_lines.start));
    for Replacement { new_lines, old_lines } in replacements {
        new.splice(new_lines, old[old_lines].iter().copied());
    }
    Some(new.concat())
}

/// Pairs old and new docs by their items' names, in order, and lists those that need restoring.
fn replacements(old_docs: Vec<Doc>, mut new_docs: Vec<Doc>) -> Vec<Replacement> {
    let mut replacements = Vec::new();
    for old in old_docs {
        let Some(index) = new_docs.iter().position(|new| new.item == old.item) else { continue };
        let new = new_docs.remove(index);
        // Two types in one file may each have a `pub fn new`. If a later one has the old examples,
        // the work only added or reordered types.
        let is_further_down =
            new_docs.iter().any(|later| later.item == old.item && later.examples == old.examples);
        if !new.keeps_the_examples_of(&old) && !is_further_down {
            replacements.push(Replacement { new_lines: new.lines, old_lines: old.lines });
        }
    }
    replacements
}

/// The items with examples that `old` has and `new` lacks, each as its docs and its name. The text
/// is meant to be appended to the `old` that [`restore`] is given for another file.
pub(super) fn removed_items(old: &str, new: &str, language: Language) -> String {
    let old = lines_of(old);
    let new_docs = docs_in(&lines_of(new), language);
    let mut removed = String::new();
    for doc in docs_in(&old, language) {
        let is_still_there = new_docs.iter().any(|new| new.item == doc.item);
        // A module's docs have no name by which they could be found in another file.
        if is_still_there || doc.examples.is_empty() || doc.is_about_the_module() {
            continue;
        }
        let text = old[doc.lines].concat();
        removed += &match language {
            Language::Rust => format!("\n{text}{}\n", doc.item),
            Language::Python => format!("\n{}:\n{text}", doc.item),
        };
    }
    removed
}

/// Each line keeps its line ending.
fn lines_of(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn docs_in(lines: &[&str], language: Language) -> Vec<Doc> {
    match language {
        Language::Rust => doc_comments::find(lines),
        Language::Python => docstrings::find(lines),
    }
}
