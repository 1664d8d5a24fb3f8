use std::fmt;

use loope_knowledge::Day;
use loope_store::knowledge::KnowledgeFiles;
use loope_store::store::Store;

use crate::config::Config;
use crate::error::Result;
use crate::git::Repository;
use crate::system::{day_of, now_ms};

/// The memory that a project's checkouts share.
pub struct Knowledge {
    pub(super) repo: Repository,
    pub(super) config: Config,
    pub(super) files: KnowledgeFiles,
    pub(super) today: Day,
}

impl fmt::Debug for Knowledge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Knowledge").field("root", &self.repo.root).finish_non_exhaustive()
    }
}

impl Knowledge {
    pub(crate) fn open(repo: &Repository, config: &Config) -> Result<Self> {
        let main = repo.shared_dir.parent().filter(|_| repo.shared_dir.ends_with(".git"));
        let home = match main {
            _ if repo.git_dir == repo.shared_dir => &repo.root,
            Some(main) => repo.refuse_planted_records(main).map(|()| main)?,
            None => &repo.shared_dir,
        };
        let files = KnowledgeFiles(Store::new(home));
        let today = day_of(now_ms()).parse().unwrap_or_default();
        Ok(Self { repo: repo.clone(), config: config.clone(), files, today })
    }
}
