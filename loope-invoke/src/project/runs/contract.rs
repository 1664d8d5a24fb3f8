//! Editing the design contract of a run that waits.

use loope_core::naming::stable_hash;
use loope_core::run;
use loope_store::runs::RunFolder;

use super::drive::{CONTRACT, Claimed, LARGEST_CONTRACT};
use crate::error::{Error, Result};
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
        if state.asking.is_none() {
            return Err(Error::refused(
                format!("run {id} is not waiting, so its contract is fixed"),
                "",
            ));
        }
        let (current, text) = (read(folder)?, self.mask(text).replace("\r\n", "\n"));
        if current.version != version && text.trim() != current.text.trim() {
            let problem = "the contract has changed since you began, and was not overwritten";
            return Err(Error::refused(
                problem,
                "copy your edits, and start again from the new version",
            ));
        }
        if text.len() as u64 >= LARGEST_CONTRACT || text.contains('\0') {
            return Err(Error::refused("a contract is text of less than 2 MiB", ""));
        }
        if text.trim() != current.text.trim() {
            run::edited(state, Some(&text)).map_err(Error::not_now)?;
            folder.dir.replace_durably(CONTRACT, format!("{}\n", text.trim_end()))?;
        }
        Ok(())
    }
}

fn read(folder: &RunFolder) -> Result<Contract> {
    let text = folder.dir.read_text(CONTRACT, LARGEST_CONTRACT)?.unwrap_or_default();
    Ok(Contract { version: format!("{:016x}", stable_hash(text.as_bytes())), text })
}
