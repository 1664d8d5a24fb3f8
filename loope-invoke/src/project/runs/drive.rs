//! Driving a run, with its journal on disk and the files that are views of it.

use loope_core::project::Ended;
use loope_core::record::Record;
use loope_core::run::{self, Entry, Event, Journal, RunError, State};
use loope_store::inbox::Inbox;
use loope_store::journal::{self, Writer};
use loope_store::lock::Lock;
use loope_store::runs::RunFolder;

use super::orphans::rescue;
use crate::error::{Error, Result};
use crate::host::{Owner, RealHost};
use crate::session::Session;
use crate::system::now_ms;
use crate::workspace::{Checkout, Pool};

pub(super) const CONTRACT: &str = "design-contract.md";

/// A run that this process has locked, and what its journal adds up to.
pub(crate) struct Claimed {
    pub(crate) folder: RunFolder,
    pub(crate) lock: Lock,
    pub(crate) state: State,
    /// How much of the journal `state` was replayed from.
    pub(crate) length: u64,
    /// For a candidate, the folder with its set's inbox.
    pub(crate) inbox: Option<RunFolder>,
}

impl Claimed {
    /// Journals `first`, unless the run has been taken up already, and drives it until it stops. In
    /// place, it works in `checkout`.
    pub(super) fn drive(
        mut self,
        session: &Session,
        pool: Pool,
        first: Option<Event>,
        checkout: Option<Checkout>,
    ) -> Result<Record> {
        let pool_of_the_run = pool.clone();
        let folder = self.folder.clone();
        let drive = || {
            if let Some(first) = first {
                self.enter(session, first)?;
            }
            session.controls.has_begun(self.state.start.set_id());
            self.with_a_host(session, pool, |state, host, journal| {
                let checkout = checkout.map(|checkout| host.open_checkout(checkout)).transpose()?;
                let mut places = run::places(state, host, checkout)?;
                while run::advance(state, host, &mut places, journal)? {}
                Ok(())
            })
        };
        let is_asked_to_stop = || {
            folder.show_life();
            folder.is_asked_to_stop()
        };
        let driven: Result<()> = session.stoppable(is_asked_to_stop, drive);
        let Self { lock, state, .. } = self;
        drop(lock);
        let mut record = state.record();
        record.id.clone_from(&folder.id);
        if let Err(error) = &driven {
            record.mark_dead();
            record.detail = session.repo.mask(&error.to_string());
        }
        // A set is announced once, when all of it has ended.
        if record.set.is_none() {
            session.notify(Ended::Run(&record));
        }
        match driven {
            Ok(()) => Ok(record),
            // Without a first entry there is nothing to resume.
            Err(error) if state.start.id.is_empty() => Err(error),
            Err(_) if !folder.dir.path().join(journal::NAME).exists() => {
                let rescued = rescue(session.repo, &pool_of_the_run, &state.start.key)?;
                for branch in rescued.iter().skip(1) {
                    session.warn(format!("more of its work is on the branch {branch}"));
                }
                let rescued = rescued.first().map(ToString::to_string);
                Err(RunError::RecordsDeleted { id: folder.id, rescued }.into())
            }
            Err(Error::GitUnfinished { .. }) if session.cancel.is_cancelled() => Ok(record),
            Err(error) => Err(Error::Halted { id: folder.id, source: Box::new(error) }),
        }
    }

    pub(super) fn host<'a>(&self, session: &'a Session, pool: Pool) -> RealHost<'a> {
        let start = &self.state.start;
        let owner = Owner {
            home: self.folder.dir.clone(),
            key: start.key.clone(),
            head: start.base.commit.clone(),
            folder: start.folder.clone(),
            pool,
        };
        RealHost::new(session, owner)
    }

    /// Does `work` with the run's host and its journal.
    pub(super) fn with_a_host<'a>(
        &mut self,
        session: &'a Session,
        pool: Pool,
        work: impl FnOnce(&mut State, &mut RealHost<'a>, &mut RunJournal) -> Result<()>,
    ) -> Result<()> {
        let mut host = self.host(session, pool);
        let mut journal = RunJournal::open(session, &self.folder, &self.state, self.length)?;
        journal.inbox_folder = self.inbox.as_ref().unwrap_or(&self.folder);
        let worked = work(&mut self.state, &mut host, &mut journal);
        self.length = journal.writer.length();
        worked
    }

    /// Enters `event`, and brings the views up to date.
    pub(crate) fn enter(&mut self, session: &Session, event: Event) -> Result<Record> {
        let mut journal = RunJournal::open(session, &self.folder, &self.state, self.length)?;
        run::record(&mut self.state, &mut journal, event)?;
        journal.commit(&self.state)?;
        self.length = journal.writer.length();
        Ok(self.state.record())
    }

    /// Writes `run.json` and the report anew, in case a process died before it had updated them.
    pub(crate) fn mend_views(&self, session: &Session) -> Result<()> {
        RunJournal::open(session, &self.folder, &self.state, self.length)?.commit(&self.state)
    }
}

pub(super) struct RunJournal<'a> {
    session: &'a Session<'a>,
    folder: &'a RunFolder,
    inbox_folder: &'a RunFolder,
    writer: Writer,
    /// The contract that the file was last given. A person may have edited the file since.
    contract: Option<String>,
    /// Held from a look for messages until the decision that follows is in the journal.
    inbox: Option<Inbox>,
}

impl<'a> RunJournal<'a> {
    fn open(
        session: &'a Session,
        folder: &'a RunFolder,
        state: &State,
        length: u64,
    ) -> Result<Self> {
        // A run that has stopped has written its contract. One that was killed may not have.
        let contract = if state.stopped { state.contract().map(Into::into) } else { None };
        Ok(Self {
            session,
            folder,
            inbox_folder: folder,
            writer: Writer::open(&folder.dir, length)?,
            contract,
            inbox: None,
        })
    }
}

impl Journal for RunJournal<'_> {
    type Error = Error;

    fn append(&mut self, event: Event) -> Result<Entry> {
        let entry = Entry { at_ms: now_ms(), event };
        self.writer.append(&entry)?;
        self.inbox = None;
        self.session.controls.see(&entry.event);
        Ok(entry)
    }

    fn message(&mut self, taken: usize) -> Result<Option<String>> {
        self.inbox = None;
        Ok(self.inbox.insert(self.inbox_folder.inbox()?).get(taken)?)
    }

    fn commit(&mut self, state: &State) -> Result<()> {
        self.inbox = None;
        self.writer.sync()?;
        if let Some(contract) = state.contract()
            && Some(&*contract) != self.contract.as_deref()
        {
            self.folder.dir.replace(CONTRACT, format!("{contract}\n"))?;
            self.contract = Some(contract.into());
        }
        let record = state.record();
        if state.stopped {
            self.folder.dir.replace("report.md", loope_core::record::report::markdown(&record))?;
        }
        Ok(self.folder.write_record(&record)?)
    }
}
