//! A run's journal on disk, and the files that are views of it.

use loope_core::Progress;
use loope_core::run::{Entry, Event, Journal, State};
use loope_store::journal::Writer;
use loope_store::runs::RunFolder;

use crate::error::{Error, Result};
use crate::runs::CONTRACT;
use crate::session::Session;
use crate::world::now_ms;

pub(crate) struct RunJournal<'a> {
    session: &'a Session<'a>,
    folder: &'a RunFolder,
    writer: Writer,
    /// The contract that the file was last given. A person may have edited the file since.
    contract: Option<String>,
}

impl<'a> RunJournal<'a> {
    /// `length` is how much of the file `state` was replayed from.
    pub(crate) fn open(
        session: &'a Session,
        folder: &'a RunFolder,
        state: &State,
        length: u64,
    ) -> Result<Self> {
        let contract = state.contract().filter(|_| state.stopped).map(Into::into);
        Ok(Self { session, folder, writer: Writer::open(&folder.dir, length)?, contract })
    }
}

impl Journal for RunJournal<'_> {
    type Error = Error;

    fn append(&mut self, event: Event) -> Result<Entry> {
        let entry = Entry { at_ms: now_ms(), event };
        self.writer.append(&entry)?;
        self.session.controls.pooled(|pooled| pooled.see(&entry.event));
        Ok(entry)
    }

    fn folded(&mut self, entry: &Entry, state: &State) {
        Progress::of(&entry.event, state)
            .into_iter()
            .for_each(|progress| self.session.tell(progress));
    }

    fn commit(&mut self, state: &State) -> Result<()> {
        self.writer.sync()?;
        if let Some(contract) =
            state.contract().filter(|&text| Some(text) != self.contract.as_deref())
        {
            self.folder.dir.replace(CONTRACT, format!("{contract}\n"))?;
            self.contract = Some(contract.into());
        }
        let record = state.record();
        if state.stopped {
            self.folder.dir.replace("report.md", loope_core::report::markdown(&record))?;
        }
        Ok(self.folder.write_record(&record)?)
    }
}
