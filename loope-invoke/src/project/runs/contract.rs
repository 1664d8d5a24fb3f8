//! Editing the design contract of a run that waits.

use loope_core::naming::stable_hash;
use loope_core::run::{LARGEST_CONTRACT, contract_to_store};
use loope_store::runs::RunFolder;

use super::drive::{CONTRACT, Claimed};
use crate::error::Result;
use crate::project::Project;

/// A run's `design-contract.md` as it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contract {
    /// Empty if the run has none.
    pub text: String,
    /// Names this text, for [`Project::set_contract`].
    pub version: String,
}

impl Project {
    /// A run's design contract.
    pub fn contract(&self, id: &str) -> Result<Contract> {
        read(&self.folder(id)?)
    }

    /// Changes or supplies the contract of a waiting run, unless it is no longer at `version`.
    /// It counts once the run is approved or sent back.
    pub fn set_contract(&self, id: &str, text: &str, version: &str) -> Result<()> {
        self.repo.refuse_inside_a_step()?;
        let Claimed { folder, state, .. } = &self.claim(id)?;
        let current = read(folder)?;
        let is_stale = current.version != version;
        if let Some(new) = contract_to_store(state, &current.text, &self.mask(text), is_stale)? {
            folder.dir.replace_durably(CONTRACT, new)?;
        }
        Ok(())
    }
}

fn read(folder: &RunFolder) -> Result<Contract> {
    let text = folder.dir.read_text(CONTRACT, LARGEST_CONTRACT)?.unwrap_or_default();
    Ok(Contract { version: format!("{:016x}", stable_hash(text.as_bytes())), text })
}
