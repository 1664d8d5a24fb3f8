//! A check, or another command that a project configures.

use super::ending::check_result;
use super::report::CheckResult;
use crate::git::TreeId;
use crate::host::{Exit, Files, Host, Listen, Output, Undone, Visitor};
use crate::place::{FreshClone, Limits, Need, PlaceKind, Places, StrayWrites, Timing};
use crate::settings::Settings;
use crate::suite::{Results, Status, Watch};
use crate::text::one_line;

/// How often a command is run again with one more link to what lies beside the project.
pub(crate) const MOST_LINKS: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Command<'a> {
    pub settings: &'a Settings,
    pub line: &'a str,
    pub tree: &'a TreeId,
    pub files: &'a Files,
    /// Why it runs, such as `witness`, for its line in the feed. `None` for a step's own check.
    pub purpose: Option<&'a str>,
}

/// How a [`Command`] is run in a place.
struct Manner<'a> {
    need: Need,
    keep: &'a dyn Fn(&str) -> bool,
    ending: Option<&'a dyn Fn(&Ran) -> String>,
}

/// What came of a [`Command`].
#[derive(Default)]
pub(crate) struct Ran {
    /// By its exit code. `None` if it was interrupted.
    pub result: Option<CheckResult>,
    /// The part of its output that says most, also if it passed.
    pub excerpt: String,
    pub results: Results,
    /// `None` if it did not run.
    pub exit: Option<Exit>,
    /// How long it took to put the tree into the workspace and to run `setup`, before the command.
    pub setup_ms: u64,
    /// Where it ran, and what it wrote there.
    pub place: PlaceKind,
    pub undone: Undone,
    pub notes: Vec<String>,
}

impl Ran {
    fn has_failed(&self) -> bool {
        let Some(result) = &self.result else { return false };
        !result.passed || self.results.count(Status::Failed) > 0
    }
}

impl Command<'_> {
    /// What it writes in a workspace is undone, and told of in `written`.
    pub(crate) fn run<H: Host>(
        self,
        host: &mut H,
        places: &mut Places<H>,
        listen: Listen,
        written: &mut StrayWrites,
    ) -> Result<Ran, H::Error> {
        let mut ran = self.run_and_keep(host, places, listen, &|_| false)?;
        written.notes.append(&mut ran.notes);
        let paths = std::mem::take(&mut ran.undone.paths);
        written.add(StrayWrites::by(&self.who(), ran.place, paths));
        Ok(ran)
    }

    /// Such as "the check `cargo test`".
    pub(crate) fn who(self) -> String {
        let is_check = self.settings.checks.iter().any(|check| check == self.line);
        let what = if is_check { "check" } else { "command" };
        format!("the {what} `{}`", one_line(self.line, 60))
    }

    /// Like [`run`](Self::run), but the rewritten files that the caller wants to `keep` are saved in
    /// a tree before they are undone. That is how a formatter's edits can join the work.
    pub(crate) fn run_and_keep<H: Host>(
        self,
        host: &mut H,
        places: &mut Places<H>,
        listen: Listen,
        keep: &dyn Fn(&str) -> bool,
    ) -> Result<Ran, H::Error> {
        let need = if self.purpose.is_some() { Need::Variant } else { Need::Work };
        self.carry_out(host, places, listen, Manner { need, keep, ending: None })
    }

    /// Runs it in a workspace, also if the checkout holds its tree. `keep` is as above. The feed
    /// says what `ending` makes of it, in the place of its exit code.
    pub(crate) fn try_out<H: Host>(
        self,
        host: &mut H,
        places: &mut Places<H>,
        watch: &Watch,
        keep: &dyn Fn(&str) -> bool,
        ending: &dyn Fn(&Ran) -> String,
    ) -> Result<Ran, H::Error> {
        let manner = Manner { need: Need::Experiment, keep, ending: Some(ending) };
        self.carry_out(host, places, Listen::Tests(watch), manner)
    }

    fn carry_out<H: Host>(
        self,
        host: &mut H,
        places: &mut Places<H>,
        mut listen: Listen,
        Manner { need, keep, ending }: Manner,
    ) -> Result<Ran, H::Error> {
        let mut notes = Vec::new();
        let mut links = 0;
        loop {
            let began_ms = host.now().ms;
            let (place, installed) = places.set_up_for(host, self.tree, need, self.files)?;
            let setup_ms = host.now().ms.saturating_sub(began_ms);
            notes.extend(installed.notes);
            if let Some(output) = installed.failure {
                return Ok(Ran { notes, setup_ms, ..self.after_a_failed_setup(output) });
            }

            let mut visit = place.receive(Visitor::Command)?;
            let timing = self.announce(host);
            let (output, results) = visit.run(self.line, self.files, &mut listen)?;
            let exit = Limits::of(self.settings).ending(&output);
            let undone = visit.undo(host, keep)?;
            let ran = self.ended(output, results, visit.linked());
            let mut ran = Ran { place: visit.kind(), undone, setup_ms, ..ran };
            let ending = ending.filter(|_| ran.result.is_some()).map_or(exit, |it| it(&ran));
            let record = timing.map(|timing| timing.end_as(host, ending));
            if let Some(result) = &mut ran.result {
                result.rewrote.clone_from(&ran.undone.rewritten);
            }
            let mut new_link = None;
            if ran.has_failed() && links < MOST_LINKS {
                new_link = visit.link_missed(&ran.excerpt)?;
            }
            places.commands.extend(record);

            let Some(note) = new_link else { return Ok(Ran { notes, ..ran }) };
            notes.push(note);
            links += 1;
        }
    }

    /// Runs it in a `clone` of its tree, and listens for the tests that `watch` picks.
    pub(crate) fn run_in<H: Host>(
        self,
        host: &mut H,
        clone: &mut FreshClone<H>,
        watch: &Watch,
    ) -> Result<Ran, H::Error> {
        if let Some(output) = &clone.setup_failure {
            return Ok(self.after_a_failed_setup(output.clone()));
        }
        if host.now().cancelled {
            return Ok(Ran::default());
        }
        let timing = self.announce(host);
        let (output, results) = clone.run(self.line, self.files, &mut Listen::Tests(watch))?;
        let record = timing.map(|timing| timing.end(host, &output, Limits::of(self.settings)));
        clone.commands.extend(record);
        Ok(self.ended(output, results, clone.linked()))
    }

    /// A step has a line of its own in the feed.
    fn announce<H: Host>(self, host: &mut H) -> Option<Timing> {
        self.purpose.map(|purpose| Timing::begin(host, purpose, self.line, self.files))
    }

    fn ended(self, output: Output, results: Results, beside: Vec<String>) -> Ran {
        let excerpt = output.excerpt.clone();
        let exit = Some(output.exit);
        let result = check_result(self.line, output, self.settings)
            .map(|result| CheckResult { beside, ..result });
        Ran { result, excerpt, results, exit, ..Ran::default() }
    }

    /// The command fails with the `output` of `setup`, which the implementer then gets to see.
    fn after_a_failed_setup(self, output: Output) -> Ran {
        let Some(setup) = check_result(self.line, output, self.settings) else {
            return Ran::default();
        };
        let ending = format!("not run, since `setup` failed on this tree: {}", setup.ending);
        Ran {
            excerpt: setup.excerpt.clone(),
            result: Some(CheckResult {
                cannot_start: false,
                has_setup_failed: true,
                ending,
                ..setup
            }),
            ..Ran::default()
        }
    }
}
