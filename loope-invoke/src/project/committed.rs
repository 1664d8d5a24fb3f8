//! The project's settings as a commit has them, whatever the checkout has.

use loope_core::git::Base;
use loope_core::landing::BranchSettings;
use loope_core::settings::{self, Layer};

use super::open::Project;
use crate::config::SETTINGS_FILE;
use crate::error::Result;
use crate::system::read_text;

/// Reading refuses less than this, so what is cut off here is never taken for the whole file.
const MOST_BYTES: usize = 16 << 20;

impl Project {
    /// The `loope.toml` in `commit` that is nearest to `folder`, with its own folder.
    pub(super) fn committed_file(
        &self,
        commit: &Base,
        mut folder: &str,
    ) -> Result<Option<(String, Layer)>> {
        loop {
            let path = format!("{folder}/{SETTINGS_FILE}");
            let path = path.trim_start_matches('/');
            if let Some(text) = self.committed_text(commit, path)? {
                let layer = Layer::from_project_file(&name_of(commit, path), &text)?;
                return Ok(Some((folder.into(), layer)));
            }
            if folder.is_empty() {
                return Ok(None);
            }
            folder = folder.rsplit_once('/').map_or("", |(parent, _)| parent);
        }
    }

    /// `None` if `commit` has no such file.
    pub(super) fn committed_text(&self, commit: &Base, path: &str) -> Result<Option<String>> {
        let bytes = self.repo.git().read_through_links(&commit.tree, path, MOST_BYTES)?;
        bytes.map(|bytes| read_text(&mut &bytes[..], &name_of(commit, path))).transpose()
    }

    /// What `commit` asks of work in `folder`. `None` if it has no `loope.toml`.
    pub(super) fn branch_settings(
        &self,
        commit: &Base,
        folder: &str,
    ) -> Result<Option<BranchSettings>> {
        let Some((folder, file)) = self.committed_file(commit, folder)? else { return Ok(None) };
        let mut settings = settings::resolve(&[&file, &self.config.user.variables])?.settings;
        settings.validate()?;
        settings.mask(&self.repo.secrets);
        let mut committed = settings::resolve(&[&file])?.settings;
        committed.mask(&self.repo.secrets);
        Ok(Some(BranchSettings { folder, settings, committed_checks: committed.checks }))
    }
}

/// As `git show` takes it.
fn name_of(commit: &Base, path: &str) -> String {
    format!("{:.12}:{path}", commit.commit)
}
