//! Finding a batch by what a person calls it, and stopping one that another process works on.

use std::path::Path;

use loope_core::batch::BatchError;
use loope_core::naming::{RunNameError, batch_id, batch_in};
use loope_core::run::RunError;

use crate::error::{Error, Result};
use crate::project::Project;
use crate::project::runs::await_stop;

impl Project {
    /// The name of the batch that `name` stands for, if it stands for one. That is the batch's id,
    /// or else its name or its file, if no run or loop goes by that.
    pub fn find_batch(&self, name: &str) -> Result<Option<String>> {
        if let Some(name) = batch_in(name) {
            return Ok(Some(name.into()));
        }
        let is_anothers = matches!(
            self.find_run_or_loop(name),
            Ok(_) | Err(Error::Run(RunError::Name(RunNameError::RunOrLoop { .. })))
        );
        if is_anothers {
            return Ok(None);
        }
        let known = self.batches()?;
        let meant = [name.into(), self.batch_of_file(Path::new(name))];
        Ok(meant.into_iter().find(|name| known.contains(name)))
    }

    /// A batch that an earlier release ran is not in the register, and has its file's name.
    fn batch_of_file(&self, file: &Path) -> String {
        let path = self.task_path(file);
        let batches = self.repo.store.find_batches().ok().flatten();
        let register = batches.and_then(|batches| batches.register().ok()).unwrap_or_default();
        register.name_of(&path).map_or_else(|| path.short_name(), Into::into)
    }

    /// Stops the batch called `name` as Ctrl-C would, and returns once it has. False if no process
    /// was working on it.
    pub fn stop_batch(&self, name: &str) -> Result<bool> {
        let batches = self.repo.store.find_batches()?.filter(|batches| batches.has_lock(name));
        let batches = batches.ok_or_else(|| BatchError::NoSuchBatch { name: name.into() })?;
        if !batches.is_live(name) {
            return Ok(false);
        }
        batches.ask_to_stop(name)?;
        await_stop(&batch_id(name), || batches.is_live(name)).map(|()| true)
    }
}
