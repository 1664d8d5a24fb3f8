//! What the project holds for an agent's program.

use std::path::Path;

use loope_core::agent::launch::{ProjectSettings, check_read_only};
use loope_core::agent::{Dialect, Failure};
use loope_store::store::FOLDER;

use crate::system::read_file;

/// `dir` and the folders above it, up to the project's top.
pub(super) fn up_to_the_top(dir: &Path) -> Vec<&Path> {
    let is_top = |dir: &Path| dir.join(".git").exists() || dir.join(FOLDER).exists();
    dir.ancestors().take(dir.ancestors().position(is_top).map_or(1, |top| top + 1)).collect()
}

/// A file's text, which for a folder is empty.
pub(super) fn text_at(path: &Path) -> Option<String> {
    if path.is_file() {
        return Some(read_file(path).unwrap_or_default());
    }
    path.is_dir().then(String::new)
}

pub(crate) fn project_settings(dialect: Dialect, dir: &Path) -> ProjectSettings {
    let mut settings = ProjectSettings::default();
    for dir in up_to_the_top(dir) {
        settings.add(dialect, &dir.to_string_lossy(), &|name| text_at(&dir.join(name)));
    }
    settings
}

/// Refuses a read-only step where the project could make this CLI write all the same.
pub(super) fn stays_read_only(dialect: Dialect, dir: &Path) -> std::result::Result<(), Failure> {
    let mut folders = up_to_the_top(dir).into_iter();
    folders.try_for_each(|dir| check_read_only(dialect, &|name| text_at(&dir.join(name))))
}
