//! Putting the skill where agents find it.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use loope_core::project::skill::{FILE, FOLDERS, SKILL, SkillChange, allowed_place};
use loope_store::dir::Dir;

use super::open::Project;
use crate::error::Result;

/// As many as Linux follows in one path. More mean a circle.
const MOST_LINKS: u32 = 40;
/// No text of Loope's is this long, so the rest of a file need not be read.
const LONGEST: u64 = 1 << 20;

/// One of the places of [`Project::install_skill`].
#[derive(Debug)]
#[non_exhaustive]
pub struct SkillFile {
    /// Where an agent looks for it.
    pub path: PathBuf,
    /// What was done with it, or why it could not be read or written.
    pub change: Result<SkillChange>,
}

impl Project {
    /// Writes [`SKILL`] to `.claude/skills/loope/` and `.agents/skills/loope/` at the project's top.
    /// It replaces only what an earlier release wrote there, and follows only links that stay in
    /// the project.
    pub fn install_skill(&self) -> Vec<SkillFile> {
        let install = |folder: &str| {
            let path = self.root().join(folder).join(FILE);
            SkillFile { change: self.install_skill_at(&path), path }
        };
        FOLDERS.map(install).into()
    }

    fn install_skill_at(&self, path: &Path) -> Result<SkillChange> {
        let target = follow_links(path, &mut 0);
        let Some(place) = target.as_deref().and_then(|it| allowed_place(self.root(), it)) else {
            return Ok(SkillChange::LeadsElsewhere);
        };
        let top = Dir::open(self.root())?;
        let mut found = None;
        if let Some(file) = top.open_file(place)? {
            let read = file.take(LONGEST).read_to_end(found.insert(Vec::new()));
            read.map_err(|error| top.failed(place, error))?;
        }
        let change = SkillChange::of(found.as_deref());
        if change.writes() {
            top.make(place.with_file_name(""))?.replace(FILE, SKILL)?;
        }
        Ok(change)
    }
}

/// Where the absolute `path` leads, or `None` if that is in a circle. Unlike `canonicalize`, it also
/// follows a link to a folder that is yet to be made.
fn follow_links(path: &Path, followed: &mut u32) -> Option<PathBuf> {
    let mut reached = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            reached.pop();
            continue;
        }
        let next = reached.join(part);
        let Ok(target) = next.read_link() else {
            reached = next;
            continue;
        };
        *followed += 1;
        if *followed > MOST_LINKS {
            return None;
        }
        reached = follow_links(&reached.join(target), followed)?;
    }
    Some(reached)
}
