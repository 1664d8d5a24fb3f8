//! An empty folder beside a project's workspaces, for trying an agent out.

use loope_store::lock::Lock;

use super::pool::Pool;
use crate::error::Result;
use crate::system::Site;

const FOLDER: &str = "apart";

impl Pool {
    /// An empty folder in which an agent can start with the project's homes, and without the
    /// project's files, which could configure it. Keep the lock while it is in use. The path is always
    /// the same, so each call removes what a killed process has left there.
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
