use std::io::{self, BufRead, BufReader, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use loope_core::Progress;
use loope_core::agent::{AgentEvent, AgentRef, Decoded, Failure, FailureKind};
use loope_core::git::{Branch, Change, CommitId, TreeId};
use loope_core::host::{
    Call, Called, Dependencies, Edits, Exit, Extent, Files, Finished, Host, Ignored, Installed,
    Learning, Listen, Now, Place, Prepared, Profile, Recall, Trees, Undone, Visitor,
};
use loope_core::naming::stable_hash;
use loope_core::project::Surroundings;
use loope_core::record::DiffStat;
use loope_core::suite::Results;
use loope_core::suite::probes::{Reader, Watch, stands_for};
use loope_core::text::decode_lossy;
use loope_store::StoreError;
use loope_store::dir::Dir;
use loope_store::lock::Lock;
use loope_store::steps::StepFiles;

use super::furnished::{Furnished, Work};
use super::places::Places;
use super::probes;
use super::reports::Reports;
use crate::agents::{self, Callee, Calling, Stub};
use crate::error::{Error, RepositoryError, Result};
use crate::knowledge::Knowledge;
use crate::session::Session;
use crate::system::Site;
use crate::system::wait_until;
use crate::workspace::Checkout;

const LARGEST_FILE: usize = 1 << 20;
const LARGEST_PATCH: usize = 4 << 20;

pub(crate) struct RealHost<'a> {
    session: &'a Session<'a>,
    places: Places<'a>,
    /// The gates and the reviewers' view ask for the same changes, one after the other.
    last_changes: ([TreeId; 2], Vec<Change>),
    /// Whether a tool call of the last agent named the checkout's path.
    used_checkout: bool,
    probes: Option<Dir>,
    reserved: Option<Lock>,
}

impl<'a> RealHost<'a> {
    pub(crate) fn new(session: &'a Session, work: Work) -> Self {
        Self {
            session,
            places: Places::new(session, work),
            last_changes: Default::default(),
            used_checkout: false,
            probes: None,
            reserved: None,
        }
    }

    /// Works in `checkout`, which is expected to hold `tree`, apart from `strays`.
    pub(crate) fn work_in(
        &mut self,
        checkout: Checkout,
        tree: &TreeId,
        strays: &[String],
    ) -> Result<()> {
        self.places.adopt(checkout, tree, strays)
    }

    fn files(&self, files: &Files) -> Result<StepFiles> {
        Ok(StepFiles::make(&self.places.work.home, files)?)
    }

    /// The folder for what an agent is given beside its prompt.
    fn scratch(&mut self, files: &StepFiles) -> Result<Dir> {
        match files.is_shared() {
            true => Ok(self.places.scratch()?.make(files.name("agent"))?),
            false => Ok(files.dir.clone()),
        }
    }

    /// Runs a check, and collects the results of its tests.
    fn check(
        &mut self,
        command: &str,
        files: &StepFiles,
        watch: &Watch,
    ) -> Result<((Exit, String), Results)> {
        let (session, repo, mut site) = (self.session, self.session.repo, self.places.site()?);
        let probes = match &mut self.probes {
            Some(dir) => dir,
            none => none.insert(probes::install(repo)?),
        };
        let scratch = self.places.scratch()?.clone();
        scratch.remove_all("tests")?;
        let results = scratch.make("tests")?;
        probes::attach(repo, (probes, &results), (command, watch), &mut site)?;
        site.writable.push(results.path().into());
        let reports =
            Reports::before(&session.settings.test_reports, &site.dir, &self.places.work.folder)?;
        let ran = session.shell(command, &site, files, &mut |_| {})?;

        // An id must be the same in every workspace.
        let here = site.dir.to_string_lossy();
        let clean = |name: &str| repo.secrets.mask(&name.replace(&*here, ".")).into_owned();
        let mut reader = Reader::new(&clean);
        probes::collect(&results, &mut reader);
        reports.collect(&mut reader);
        scratch.remove_all("tests")?;
        Ok((ran, reader.finish()))
    }

    /// A check's results are those of the folder that it runs in.
    fn own_key(&self, key: u64) -> u64 {
        key ^ stable_hash(self.places.work.folder.as_bytes())
    }

    /// Trouble with the memory is a warning, and the work goes on without.
    fn with_memory<T: Default>(
        &mut self,
        work: impl FnOnce(&Knowledge, &mut Places) -> Result<T>,
    ) -> T {
        let memory = Knowledge::open(self.session.repo, self.session.config);
        memory.and_then(|memory| work(&memory, &mut self.places)).unwrap_or_else(|error| {
            self.session.warn_once(format!("going on without project memory: {error}"));
            T::default()
        })
    }
}

fn call_one(
    session: &Session,
    (call, seat): (&Call, usize),
    (site, used_checkout): (&Site, &AtomicBool),
    (files, scratch): (StepFiles, Dir),
) -> Result<Called> {
    let callee = match session.settings.dry_run {
        true => Ok(Callee::InProcess(Arc::new(Stub))),
        false => session.agents().find(call.agent.name()),
    };
    let checkout = session.repo.spellings();
    let tell = |progress: Progress| {
        if let Progress::Agent { event: AgentEvent::ToolCall { detail, .. }, .. } = &progress
            && checkout.iter().any(|top| detail.contains(top))
        {
            used_checkout.store(true, Ordering::Relaxed);
        }
        session.tell(progress);
    };
    let calling = Calling {
        call,
        repo: session.repo,
        site,
        files,
        scratch,
        settings: &session.settings,
        cancel: &session.cancel,
        sandbox: session.sandbox(),
        seat,
        job: &|program| session.job(program, site),
        tell: &tell,
    };
    let missing =
        |error: Error| Called::refused(Failure::new(FailureKind::Other, error.to_string()));
    callee.map_or_else(|error| Ok(missing(error)), |callee| callee.call(&calling))
}

impl Trees for RealHost<'_> {
    type Error = Error;

    fn changes(&mut self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        if self.last_changes.0.each_ref() != [from, to] {
            let changes = self.places.git.differences(from, to)?.into_iter().map(Into::into);
            self.last_changes = ([from.clone(), to.clone()], changes.collect());
        }
        Ok(self.last_changes.1.clone())
    }

    fn read(&mut self, tree: &TreeId, path: &str) -> Result<Option<String>> {
        let bytes = self.places.git.read(tree, path, LARGEST_FILE)?;
        Ok(bytes.map(|bytes| decode_lossy(&bytes).into_owned()))
    }

    fn present(&mut self, tree: &TreeId, paths: Vec<String>) -> Result<Vec<String>> {
        self.places.git.present(tree, paths)
    }

    fn patch(&mut self, from: &TreeId, to: &TreeId) -> Result<String> {
        let (bytes, _) = self.places.git.readable_diff(from, to, 0).head(LARGEST_PATCH)?;
        Ok(self.session.repo.mask(&String::from_utf8_lossy(&bytes)))
    }

    fn overlay(&mut self, onto: &TreeId, from: &TreeId, paths: &[String]) -> Result<TreeId> {
        self.places.overlay(onto, from, paths)
    }

    fn replace(&mut self, tree: &TreeId, texts: &[(&str, &str)]) -> Result<TreeId> {
        let index = self.places.scratch()?.path().join("index");
        self.places.git.replace(tree, texts, &index)
    }
}

impl Host for RealHost<'_> {
    fn now(&mut self) -> Now {
        self.session.now()
    }

    fn wait(&mut self, until_ms: u64) {
        wait_until(until_ms, &self.session.cancel);
    }

    fn tell(&mut self, progress: Progress) {
        self.session.tell(progress);
    }

    fn mask(&self, text: &str) -> String {
        self.session.repo.mask(text)
    }

    fn prepare(&mut self, tree: &TreeId) -> Result<Prepared> {
        self.places.prepare(tree).or_else(|error| match error {
            _ if error.is_disk_full() => Err(error),
            Error::Refused { .. }
            | Error::Repository(
                RepositoryError::Pipe { .. } | RepositoryError::Unremovable { .. },
            )
            | Error::Git { .. }
            | Error::Store(StoreError::Link(_)) => {
                let failure = Some(self.session.repo.mask(&error.to_string()));
                Ok(Prepared { failure, ..Prepared::default() })
            }
            _ => Err(error),
        })
    }

    fn checkout_holds(&self) -> Option<&TreeId> {
        Some(&self.places.in_place.as_ref()?.holds)
    }

    fn ignored_changed(&self, since_ms: u64, among: &dyn Fn(&str) -> bool) -> bool {
        self.places.in_place.as_ref().is_some_and(|it| it.checkout.ignored_changed(since_ms, among))
    }

    fn enter(&mut self, place: Place, tree: &TreeId, visitor: Visitor) -> Result<()> {
        self.places.enter(place, tree, visitor)
    }

    fn install(&mut self, files: &Files) -> Result<Installed> {
        self.places.install(files)
    }

    fn dependencies(&self) -> Option<Dependencies> {
        self.places.taken.as_ref().map(Furnished::dependencies)
    }

    fn reset_dependencies(&mut self) -> Result<()> {
        self.places.taken.as_mut().map_or(Ok(()), Furnished::reset_dependencies)
    }

    fn link_missed(&mut self, output: &str) -> Result<Vec<String>> {
        self.places.entered().map_or(Ok(Vec::new()), |taken| taken.beside.link_missed(output))
    }

    fn undo(&mut self, tree: &TreeId, keep: &dyn Fn(&str) -> bool) -> Result<Undone> {
        self.places.undo(tree, keep)
    }

    fn clear_ignored(&mut self) -> Result<Ignored> {
        Ok(self.places.clear_ignored()?.paths)
    }

    fn begin_turn(&mut self, pin: &str) -> Result<()> {
        self.places.begin_turn(pin)
    }

    fn end_turn(&mut self, files: &Files) -> Result<Edits> {
        self.places.end_turn(&self.files(files)?, self.used_checkout)
    }

    fn salvage(&mut self, pin: &str) -> Result<Option<TreeId>> {
        if let Some(tree) = self.checkout_holds() {
            return Ok(Some(tree.clone()));
        }
        let Work { pool, key, .. } = &self.places.work;
        pool.salvage_all(key)?.into_iter().for_each(|note| self.session.warn(note));
        Ok(self.places.git.pinned(key, pin)?.map(TreeId::new))
    }

    fn keep(&mut self, pin: &str, tree: &TreeId, paths: &[String]) -> Result<()> {
        self.places.keep(pin, tree, paths)
    }

    fn shell(
        &mut self,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Result<((Exit, String), Results)> {
        let (_turn, files) = (self.session.wait_for_a_turn()?, self.files(files)?);
        match listen {
            Listen::Tests(watch) => self.check(command, &files, watch),
            Listen::Stdout(stdout) => {
                let ran = self.session.shell(command, &self.places.site()?, &files, stdout)?;
                Ok((ran, Results::default()))
            }
        }
    }

    fn surroundings(&self) -> u64 {
        // What passes in the open may fail confined, or with fewer paths.
        let Session { settings, config, .. } = self.session;
        let paths =
            [settings, &config.user.for_any_run].map(|it| [&it.sandbox_write, &it.sandbox_read]);
        let confined = settings.sandbox.then(|| stable_hash(format!("{paths:?}").as_bytes()));
        stands_for(self.session.repo.env.vars()) ^ confined.unwrap_or(0)
    }

    fn stored_results(&mut self, key: u64) -> Result<Option<Box<dyn BufRead>>> {
        let file = self.session.repo.store.results()?.open(self.own_key(key))?;
        Ok(file.map(|file| Box::new(BufReader::new(file)) as _))
    }

    fn store_results(
        &mut self,
        key: u64,
        write: &dyn Fn(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        Ok(self.session.repo.store.results()?.write(self.own_key(key), write)?)
    }

    fn reserve_results(&mut self, key: Option<u64>) -> Result<()> {
        self.reserved = None;
        if let Some(key) = key {
            self.reserved = self.session.reserve_results(self.own_key(key))?;
        }
        Ok(())
    }

    fn profile(&self, agent: &AgentRef) -> Profile {
        self.session.profile(agent)
    }

    fn call(&mut self, calls: &[Call], finished: Finished<Self>) -> Result<()> {
        let (session, used_checkout) = (self.session, &AtomicBool::new(false));
        let site = (&self.places.site()?, used_checkout);
        let mut folders = Vec::new();
        for call in calls {
            let files = self.files(&call.files)?;
            folders.push((files.clone(), self.scratch(&files)?));
        }
        if let [call] = calls {
            let called = call_one(session, (call, 0), site, folders.remove(0))?;
            self.used_checkout = used_checkout.load(Ordering::Relaxed);
            return finished(self, 0, called);
        }
        let (sender, results) = mpsc::channel();
        std::thread::scope(|scope| {
            for (index, (call, folders)) in calls.iter().zip(folders).enumerate() {
                let sender = sender.clone();
                scope.spawn(move || {
                    drop(sender.send((index, call_one(session, (call, index), site, folders))))
                });
            }
            drop(sender);
            let all = results.iter().try_for_each(|(index, called)| finished(self, index, called?));
            all.inspect_err(|_| session.cancel.cancel())
        })
    }

    fn transcript(&mut self, agent: &AgentRef, files: &Files) -> Result<Decoded> {
        agents::replay(self.profile(agent).dialect, &self.files(files)?)
    }

    fn begin_attempt(&mut self, files: &Files, attempt: usize) -> Result<()> {
        Ok(self.files(files)?.begin_attempt(attempt)?)
    }

    fn write(&mut self, files: &Files, name: &str, text: &str) -> Result<()> {
        Ok(self.files(files)?.write(name, text)?)
    }

    fn write_patch(&mut self, from: &TreeId, to: &TreeId, files: &Files) -> Result<Vec<String>> {
        let file = self.files(files)?.create("changes.diff")?;
        self.places.git.write_patch((from, to), file, &self.session.repo.secrets)
    }

    fn diff(&mut self, from: &TreeId, to: &TreeId, limit: usize) -> Result<(String, bool)> {
        let (bytes, is_whole) = self.places.git.readable_diff(from, to, 3).head(limit)?;
        Ok((String::from_utf8_lossy(&bytes).into(), is_whole))
    }

    fn write_diff(
        &mut self,
        from: &TreeId,
        to: &TreeId,
        files: &Files,
        name: &str,
    ) -> Result<String> {
        let dir = self.scratch(&self.files(files)?)?;
        let (mut file, diff) = (dir.create(name)?, self.places.git.readable_diff(from, to, 3));
        diff.stream(&mut |bytes| file.write_all(bytes).map(|()| true))?;
        Ok(dir.path().join(name).to_string_lossy().into())
    }

    fn grep(&mut self, tree: &TreeId, pattern: &str) -> Result<Vec<(String, String)>> {
        self.places.git.grep(tree, pattern)
    }

    fn extents(&mut self, from: &TreeId, to: &TreeId) -> Result<Vec<Extent>> {
        self.places.git.extents(from, to)
    }

    fn stat(&mut self, from: &TreeId, to: &TreeId) -> Result<DiffStat> {
        self.places.git.stat(from, to)
    }

    fn pin(&mut self, name: &str, object: &str) -> Result<()> {
        self.places.git.pin(&self.places.work.key, name, object)
    }

    fn commit(&mut self, tree: &TreeId, parent: &CommitId, message: &str) -> Result<CommitId> {
        self.places.git.commit(tree, Some(parent), message)
    }

    fn publish(&mut self, wanted: &Branch, commit: &CommitId) -> Result<Option<Branch>> {
        self.places.give_back();
        match self.session.repo.is_git {
            true => self.places.git.publish(&self.places.work.key, wanted, commit).map(Some),
            false => self.pin("result", commit).map(|()| None),
        }
    }

    fn recall(&mut self, wanted: Recall) -> String {
        let session = self.session;
        self.with_memory(|memory, places| match wanted {
            Recall::Facts { topic, tokens } => {
                memory.check()?.into_iter().for_each(|told| session.notice(told));
                memory.block(places.files()?.git.dir(), topic, tokens)
            }
            Recall::Fixes(output) => memory.hint(output, None, None),
            Recall::Rules(from, to) => memory.rules_set_off(from, to),
        })
    }

    fn learn(&mut self, learning: &Learning) -> Vec<String> {
        let facts =
            self.with_memory(|memory, places| memory.learn_facts(learning, &places.work.folder));
        [facts, self.with_memory(|memory, _| memory.learn_lessons(learning))].concat()
    }
}
