//! Progress for the observers, and the files of steps.

use std::io::Write;

use loope_core::Progress;
use loope_core::git::TreeId;
use loope_core::host::{Files, Records};
use loope_store::dir::Dir;
use loope_store::steps::StepFiles;

use super::real::RealHost;
use crate::error::Result;

impl RealHost<'_> {
    /// The folder for what an agent is given beside its prompt. An agent may read all of it, so a
    /// tick's step, which shares its folder with other steps, gets a scratch folder.
    pub(super) fn handouts(&mut self, files: &StepFiles) -> Result<Dir> {
        if !files.is_shared() {
            return Ok(files.dir.clone());
        }
        Ok(self.scratch.dir(self.session.repo)?.make(files.name("agent"))?)
    }
}

impl Records for RealHost<'_> {
    fn tell(&mut self, progress: Progress) {
        self.session.tell(progress);
    }

    fn mask(&self, text: &str) -> String {
        self.session.repo.mask(text)
    }

    fn begin_attempt(&mut self, files: &Files, attempt: usize) -> Result<()> {
        Ok(self.owner.step_files(files)?.begin_attempt(attempt)?)
    }

    fn write(&mut self, files: &Files, name: &str, text: &str) -> Result<()> {
        Ok(self.owner.step_files(files)?.write(name, text)?)
    }

    fn write_patch(&mut self, from: &TreeId, to: &TreeId, files: &Files) -> Result<()> {
        let file = self.owner.step_files(files)?.create("changes.diff")?;
        self.git.write_patch((from, to), file)
    }

    fn write_diff(
        &mut self,
        from: &TreeId,
        to: &TreeId,
        files: &Files,
        name: &str,
    ) -> Result<String> {
        let dir = self.handouts(&self.owner.step_files(files)?)?;
        let mut file = dir.create(name)?;
        let diff = self.git.readable_diff(from, to, 3);
        diff.stream(&mut |bytes| file.write_all(bytes).map(|()| true))?;
        Ok(dir.path().join(name).to_string_lossy().into())
    }
}
