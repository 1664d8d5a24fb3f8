//! The secrets that a push would publish, and a person's leave to publish them.

use loope_core::landing::HandoverError;
use loope_core::record::AddedSecret;

use super::open::Project;
use crate::error::Result;
use crate::process::Cancel;
use crate::secrets::{self, Outgoing, Warned};

impl Project {
    /// Accepts the secrets that these commits add, and returns them. The same values in the same
    /// files then stop no run and no push.
    pub fn accept_secrets(&self, commits: &[impl AsRef<str>]) -> Result<Vec<AddedSecret>> {
        self.repo.refuse_inside_a_step()?;
        self.repo.needs_git("accepting a commit's secrets")?;
        let git = self.repo.git();
        let mut ids = Vec::new();
        for revision in commits.iter().map(AsRef::as_ref) {
            let missing = || HandoverError::NoSuchCommit { revision: revision.into() };
            ids.push(git.base(revision)?.ok_or_else(missing)?.commit.to_string());
        }
        self.secrets_in(&Outgoing::list(&git, &ids, &["--no-walk"])?, true)
    }

    /// The secrets that are added by the commits which a push of `commit` would publish.
    pub(super) fn secrets_to_publish(
        &self,
        remote: &str,
        commit: &str,
        cancel: &Cancel,
    ) -> Result<Vec<AddedSecret>> {
        self.secrets_in(&secrets::outgoing(&self.repo.git(), remote, commit, cancel)?, false)
    }

    /// Makes the secrets of the run `id` known. It may have copied other files than today's
    /// settings do, and have had variables that this process lacks.
    pub(super) fn recall_secrets_of(&self, id: &str) -> Result<()> {
        secrets::read_copies(&self.repo, self.state(id)?.settings());
        secrets::recall(&self.repo).map(drop)
    }

    fn secrets_in(&self, commits: &[Outgoing], accepts: bool) -> Result<Vec<AddedSecret>> {
        secrets::recall(&self.repo)?;
        self.repo.learn_secrets();
        let mut warned = Vec::new();
        for commit in commits.iter().filter(|commit| !commit.run.is_empty()) {
            // The run may have been cleaned away.
            let Ok(run) = self.state(&commit.run) else { continue };
            secrets::read_copies(&self.repo, run.settings());
            let result = run.delivery.as_ref().and_then(|delivery| delivery.commit.as_deref());
            if result == Some(&commit.result) {
                let unknown = |name: &&str| !self.repo.secrets.has(name);
                for name in run.secrets_warned_of().into_iter().filter(unknown) {
                    warned.push(Warned { commit: commit.id.clone(), name: name.into() });
                }
            }
        }
        secrets::in_commits(&self.repo, commits, warned, &|_| accepts)
    }
}
