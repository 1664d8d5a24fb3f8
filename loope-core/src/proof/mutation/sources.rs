//! The source files whose code the work has changed, and their mutants.

use crate::git::{ChangeKind, TreeId};
use crate::host::{Diffs, Trees};
use crate::mutants::{ChangedFile, Mutant, choose, has_code_changes};
use crate::proof::change::SortedChange;
use crate::proof::subject::Subject;
use crate::text::files::{is_generated, is_in};

const MOST_FILES_READ: usize = 200;
/// Projects do not test these, and nobody wants an agent to spend a turn on that.
const SHOWCASES: &str = "bench benches benchmark benchmarks doc docs example examples";

struct Source {
    path: String,
    /// `None` if it can have no mutant.
    text: Option<String>,
    /// The versions that it came from.
    earlier: Vec<String>,
}

impl Source {
    fn as_changed_file(&self) -> Option<ChangedFile<'_>> {
        let earlier = self.earlier.iter().map(String::as_str).collect();
        Some(ChangedFile { path: &self.path, text: self.text.as_ref()?, earlier })
    }
}

pub(in crate::proof) struct Sources(Vec<Source>);

impl Sources {
    /// Leaves out the files in which only comments, layout or tests have changed.
    pub(in crate::proof) fn of<T: Trees + Diffs>(
        trees: &mut T,
        subject: &Subject,
        change: &SortedChange,
    ) -> Result<Self, T::Error> {
        let paths = paths_to_try(trees, subject, change)?;
        let mut renamed = Vec::new();
        if !paths.is_empty() && change.all.iter().any(|it| it.kind == ChangeKind::Deleted) {
            renamed = trees.extents(subject.base, subject.tree)?;
        }
        let mut sources = Vec::new();
        for (index, path) in paths.into_iter().enumerate() {
            let mut source = Source { path, text: None, earlier: Vec::new() };
            if index < MOST_FILES_READ && !is_generated(&source.path) {
                let old_name = renamed.iter().find(|it| it.path == source.path);
                let old_name = old_name.and_then(|it| it.from.as_ref()).unwrap_or(&source.path);
                source.text = read(trees, subject.tree, &source.path)?;
                source.earlier.extend(read(trees, subject.base, old_name)?);
                if let Some(merge) = subject.merge {
                    source.earlier.extend(read(trees, merge.proven, &source.path)?);
                }
            }
            if source.as_changed_file().is_none_or(|file| has_code_changes(&file)) {
                sources.push(source);
            }
        }
        Ok(Self(sources))
    }

    pub(in crate::proof) fn paths(&self) -> Vec<String> {
        self.0.iter().map(|source| source.path.clone()).collect()
    }

    pub(in crate::proof) fn mutants(&self, most: usize) -> Vec<Mutant> {
        choose(&Vec::from_iter(self.0.iter().filter_map(Source::as_changed_file)), most)
    }

    /// The text of the file that has `mutant`, with that fault in it.
    pub(super) fn with(&self, mutant: &Mutant) -> Option<String> {
        let source = self.0.iter().find(|source| source.path == mutant.file)?;
        mutant.apply(source.text.as_ref()?)
    }
}

fn paths_to_try<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    change: &SortedChange,
) -> Result<Vec<String>, T::Error> {
    let mut paths = change.source.clone();
    // The rest of a landing's change has had its mutants, in its own run.
    if let Some(merge) = subject.merge {
        let resolved = trees.changed_paths(merge.merged, subject.tree)?;
        paths.retain(|path| resolved.contains(path));
    }
    let is_a_showcase = |path: &String| {
        subject.local(path).split_once('/').is_some_and(|(top, _)| is_in(top, SHOWCASES))
    };
    if !paths.iter().all(is_a_showcase) {
        paths.retain(|path| !is_a_showcase(path));
    }
    Ok(paths)
}

/// A file in another encoding would not be written back as it was, and a test might notice that.
fn read<T: Trees>(trees: &mut T, tree: &TreeId, path: &str) -> Result<Option<String>, T::Error> {
    Ok(trees.read(tree, path)?.filter(|text| !text.contains(char::REPLACEMENT_CHARACTER)))
}
