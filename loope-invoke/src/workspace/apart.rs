//! An empty folder beside a project's workspaces, for trying an agent out.

use loope_store::lock::Lock;

use super::pool::Pool;
use crate::error::Result;
use crate::system::Site;

const FOLDER: &str = "apart";

impl Pool {
    /// A site with none of the project's files, which could configure an agent, but with its homes.
    /// It is the holder's for as long as the lock is. Its path is always the same, so the next holder
    /// removes whatever a killed one has left.
    pub(crate) fn site_apart(&self) -> Result<(Site, Lock)> {
        let pool = self.dir()?;
        self.name_the_project(&pool)?;
        let lock = Lock::wait(&pool, &format!("{FOLDER}.lock"))?;
        pool.remove_all(FOLDER)?;
        let site = Site::new(pool.path(), FOLDER, 0, Vec::new())?;
        let writable = vec![site.dir.clone()];
        Ok((Site { writable, slot: site.dir.clone(), homes: self.homes(), ..site }, lock))
    }
}
