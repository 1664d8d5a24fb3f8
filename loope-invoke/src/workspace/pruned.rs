//! A workspace has a copy of the user's refs. If the user deletes a branch and runs `git gc`, that
//! copy leads nowhere, and commands such as `git log --all` fail in every later step.

use std::path::PathBuf;
use std::time::SystemTime;

use crate::error::Result;
use crate::git::{Git, Repository};

/// Notices a `git gc` in the user's repository, by the time of its folder of packs.
pub(super) struct PruneWatch {
    packs: PathBuf,
    seen: Option<SystemTime>,
}

impl PruneWatch {
    pub(super) fn new(repo: &Repository) -> Self {
        let mut watch = Self { packs: repo.common_dir.join("objects/pack"), seen: None };
        watch.seen = watch.last_change();
        watch
    }

    fn last_change(&self) -> Option<SystemTime> {
        self.packs.metadata().and_then(|folder| folder.modified()).ok()
    }

    /// Takes the refs whose objects are gone out of the text of a `packed-refs`. False if there can
    /// be none.
    pub(super) fn drop_pruned_refs(&mut self, git: &Git, packed: &mut Vec<u8>) -> Result<bool> {
        let changed = self.last_change();
        if changed == self.seen {
            return Ok(false);
        }
        // Git can do without the header, and the lines that say what a tag points at.
        let lines = packed.split_inclusive(|&byte| byte == b'\n');
        let refs = lines.filter(|line| line.first().is_some_and(u8::is_ascii_hexdigit));
        let refs: Vec<_> = refs.collect();
        let ask = git.run(&["cat-file", "--batch-check=%(objectname) %(rest)"]);
        let answers = ask.input(refs.concat()).bytes()?;
        let answers = answers.split_inclusive(|&byte| byte == b'\n');
        *packed =
            answers.filter(|line| !line.ends_with(b" missing\n")).flatten().copied().collect();
        self.seen = changed;
        Ok(true)
    }
}
