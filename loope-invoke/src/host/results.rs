//! The results of checks on bases and in clones, in `.loope/results/`.

use std::io::{self, BufRead, BufReader, Write};

use loope_core::host::ResultCache;
use loope_core::naming::stable_hash;
use loope_core::suite::probes::stands_for;

use super::real::RealHost;
use crate::error::Result;
use crate::session::Session;
use crate::workspace::fingerprint;

impl RealHost<'_> {
    /// The same command gives other results in another folder of the project.
    fn key_in_this_folder(&self, key: u64) -> u64 {
        key ^ stable_hash(self.owner.folder.as_bytes())
    }

    /// A check that passes unconfined may fail in the sandbox, or with fewer paths granted.
    fn sandbox_hash(&self) -> u64 {
        let settings = &self.session.settings;
        if !settings.sandbox {
            return 0;
        }
        let sources = [settings, &self.session.config.user.for_any_run];
        let grants = sources.map(|source| [&source.sandbox_write, &source.sandbox_read]);
        stable_hash(format!("{grants:?}").as_bytes())
    }
}

impl ResultCache for RealHost<'_> {
    fn surroundings(&self) -> u64 {
        let Session { repo, settings, .. } = self.session;
        let copies = self.copies_hash.get_or_init(|| {
            fingerprint(&Vec::from_iter(
                settings.workspace.copy.iter().map(|it| repo.root.join(it)),
            ))
        });
        stands_for(repo.env.vars()) ^ self.sandbox_hash() ^ copies
    }

    fn stored_results(&mut self, key: u64) -> Result<Option<Box<dyn BufRead>>> {
        let file = self.session.repo.store.results()?.open(self.key_in_this_folder(key))?;
        Ok(file.map(|file| Box::new(BufReader::new(file)) as Box<dyn BufRead>))
    }

    fn store_results(
        &mut self,
        key: u64,
        write: &dyn Fn(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        Ok(self.session.repo.store.results()?.write(self.key_in_this_folder(key), write)?)
    }

    fn reserve_results(&mut self, key: u64) -> Result<()> {
        self.release_results();
        self.reserved = self.session.reserve_results(self.key_in_this_folder(key))?;
        Ok(())
    }

    fn release_results(&mut self) {
        self.reserved = None;
    }
}
