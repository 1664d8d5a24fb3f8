//! The user's secrets in a change.

use loope_core::git::TreeId;
use loope_core::host::SecretFinder;
use loope_core::record::AddedSecret;

use super::real::RealHost;
use crate::error::Result;
use crate::secrets::in_tree;

impl SecretFinder for RealHost<'_> {
    fn secrets_added(&mut self, base: &TreeId, tree: &TreeId) -> Result<Vec<AddedSecret>> {
        in_tree(self.session.repo, base, tree, &|_| false)
    }

    fn accept_secrets(
        &mut self,
        base: &TreeId,
        tree: &TreeId,
        secrets: &[AddedSecret],
    ) -> Result<()> {
        in_tree(self.session.repo, base, tree, &|found| secrets.contains(found)).map(drop)
    }
}
