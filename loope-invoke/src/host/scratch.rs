//! A scratch folder that is created when it is first needed.

use loope_store::dir::Dir;
use loope_store::store::Scratch;

use crate::error::Result;
use crate::git::Repository;

/// Dropping this removes the folder.
#[derive(Default)]
pub(super) struct LazyScratch(Option<Scratch>);

impl LazyScratch {
    pub(super) fn dir(&mut self, repo: &Repository) -> Result<&Dir> {
        let scratch = match &mut self.0 {
            Some(scratch) => scratch,
            none => none.insert(repo.store.scratch()?),
        };
        Ok(&scratch.dir)
    }
}
