use std::path::{Path, PathBuf};

use loope_store::dir::Dir;

use crate::error::Result;

/// Where a step works, and the variables that it gets beside or in place of the user's.
#[derive(Clone, Default)]
pub(crate) struct Site {
    /// The top of the workspace or checkout.
    pub(crate) top: PathBuf,
    /// The working folder, relative to `top`.
    pub(crate) folder: String,
    /// The same as a whole path.
    pub(crate) dir: PathBuf,
    pub(crate) variables: Vec<(String, String)>,
    /// What is the step's to write: the workspace first, then its `.git`, its Python and the like.
    pub(crate) writable: Vec<PathBuf>,
    /// The git settings that keep it from pushing to the project's remotes.
    pub(crate) push_guard: Vec<(String, String)>,
    /// The workspace's folder in its pool.
    pub(crate) slot: PathBuf,
    /// The folder with the homes of the confined steps that work here.
    pub(crate) homes: PathBuf,
}

impl Site {
    /// In `folder` below `top`, which has the slot number `slot`.
    pub(crate) fn new(
        top: &Path,
        folder: &str,
        slot: usize,
        mut variables: Vec<(String, String)>,
    ) -> Result<Self> {
        variables.push(("LOOPE_SLOT".into(), slot.to_string()));
        let dir = Dir::open(top)?.make(folder)?.path().components().collect();
        Ok(Self { top: top.into(), folder: folder.into(), dir, variables, ..Self::default() })
    }
}
