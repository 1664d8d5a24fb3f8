//! Comparing candidates: each one's tests on every other's source, and then a reviewer's pick.
//!
//! Each result is journalled as it arrives, so a kill repeats only the tests that were running, and
//! never a call that was paid for.

use std::time::Duration;

use super::prompt::{for_the_reviewer, labels, opinion_in};
use super::votes::{Choice, Contender, Crossed, Opinion, choose};
use crate::agent::AgentRef;
use crate::git::TreeId;
use crate::host::{Files, Host};
use crate::naming::step_folder;
use crate::place::Places;
use crate::proof::{self, Author};
use crate::record::StepStatus;
use crate::record::candidate::short_name;
use crate::run::comparison::{self, Comparing, FOLDER};
use crate::run::{self, Event, Journal, State};
use crate::settings::Settings;
use crate::step::{self, Budget, Judged, Order, Owed, Ready, Scope, Step, StepPlan};
use crate::{Role, Usage};

/// Compares the `rivals`, and enters the choice in the journal of `keeper`, which is one of them. It
/// enters none if it is interrupted. `settings` are the set's.
pub fn compare<H: Host, J: Journal<Error = H::Error>>(
    keeper: &mut State,
    rivals: &[State],
    settings: &Settings,
    host: &mut H,
    journal: &mut J,
) -> Result<(), H::Error> {
    let places = Places::in_workspace(settings, &keeper.start.folder, Files::in_folder(FOLDER));
    let counted_to_ms = host.now().ms;
    let mut comparer = Comparer { counted_to_ms, keeper, rivals, settings, host, places, journal };
    if comparer.keeper.comparison.steps.last().is_some_and(Step::is_in_flight) {
        comparer.recover()?;
    }
    let runs: Vec<_> = rivals.iter().map(|run| (run.start.id.clone(), run.tree.clone())).collect();
    if comparer.keeper.comparison.runs != runs {
        comparer.record(Comparing::Began { runs })?;
    }
    if comparer.keeper.comparison.choice.is_none()
        && let Some(choice) = comparer.decide()?
    {
        comparer.record(Comparing::Decided(choice))?;
    }
    Ok(())
}

struct Comparer<'a, H: Host, J> {
    keeper: &'a mut State,
    rivals: &'a [State],
    settings: &'a Settings,
    host: &'a mut H,
    places: Places<H>,
    journal: &'a mut J,
    /// The journal has the time that the tests took up to this instant.
    counted_to_ms: u64,
}

impl<H: Host, J: Journal<Error = H::Error>> Comparer<'_, H, J> {
    fn record(&mut self, part: Comparing) -> Result<(), H::Error> {
        let was_told = matches!(part, Comparing::Crossed { .. });
        let news = run::record(self.keeper, self.journal, Event::Comparing(part))?;
        // The user has heard of each command as it ran.
        news.into_iter().filter(|_| !was_told).for_each(|progress| self.host.tell(progress));
        self.journal.commit(self.keeper)
    }

    /// `None` if it was interrupted.
    fn decide(&mut self) -> Result<Option<Choice>, H::Error> {
        if let [_] = labels(&self.keeper.comparison.runs)[..] {
            let why = "it is the first of several that made the very same change".into();
            return Ok(Some(Choice {
                winner: self.keeper.start.id.clone(),
                why,
                ..Choice::default()
            }));
        }
        if !self.cross_all()? {
            return Ok(None);
        }
        let Some(opinion) = self.ask_the_reviewer()? else { return Ok(None) };
        let contenders: Vec<_> =
            self.rivals.iter().map(|run| Contender::of(&run.record())).collect();
        Ok(Some(choose(&contenders, &self.keeper.comparison.crossed, &opinion)))
    }

    /// False if it was interrupted.
    fn cross_all(&mut self) -> Result<bool, H::Error> {
        let rivals = self.rivals;
        let pairs = rivals.len() * (rivals.len() - 1);
        if self.keeper.comparison.crossed.len() == pairs || self.settings.checks.is_empty() {
            return Ok(true);
        }
        let results: Vec<_> = rivals.iter().map(|run| run.results_on(&run.tree)).collect();
        let logs = Files::in_folder(FOLDER);
        let mut authors = Vec::new();
        for (run, checks) in rivals.iter().zip(&results) {
            let subject = run::subject(run, checks, &[]);
            let requirement = &run.start.requirement;
            match Author::of(self.host, &mut self.places, subject, requirement, &logs)? {
                Some(author) => authors.push(author),
                None => return Ok(false),
            }
        }
        // One source after the other, so that a compiler has the least to build anew.
        for (source, other) in rivals.iter().zip(&authors) {
            for (tests, author) in rivals.iter().zip(&authors) {
                if !self.cross(tests, author, source, other)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Runs the tests of one run on the source of another, unless that has been done. False if it was
    /// interrupted.
    fn cross(
        &mut self,
        tests: &State,
        author: &Author,
        source: &State,
        other: &Author,
    ) -> Result<bool, H::Error> {
        let tests_of = tests.start.id.clone();
        let source_of = source.start.id.clone();
        let done = &self.keeper.comparison.crossed;
        let is_done = done.iter().any(|it| it.tests_of == tests_of && it.source_of == source_of);
        if is_done || tests_of == source_of {
            return Ok(true);
        }
        if self.host.now().cancelled {
            return Ok(false);
        }
        let has = |id: &str, tree: &TreeId| {
            self.rivals.iter().any(|run| run.start.id == id && run.tree == *tree)
        };
        let is_alike =
            |it: &&Crossed| has(&it.tests_of, &tests.tree) && has(&it.source_of, &source.tree);
        let mut found = done.iter().find(is_alike).map(|it| it.found.clone());
        if found.is_none() {
            let [tests, source] = [&tests_of, &source_of].map(|id| short_name(id));
            let logs = Files::in_folder(FOLDER).of(&format!("tests-of-{tests}-on-{source}"));
            let purpose = format!("tests of {tests} on {source}");
            found = proof::cross(self.host, &mut self.places, author, other, &logs, &purpose)?;
        }
        let Some(found) = found else { return Ok(false) };
        let commands = std::mem::take(&mut self.places.commands);
        let now_ms = self.host.now().ms;
        let elapsed_ms = now_ms.saturating_sub(std::mem::replace(&mut self.counted_to_ms, now_ms));
        self.record(Comparing::Crossed {
            crossed: Crossed { tests_of, source_of, found },
            commands,
            elapsed_ms,
        })?;
        Ok(true)
    }

    /// `None` if it was interrupted. The candidates are proven already, so a reviewer that fails, or
    /// that a cap forbids, only leaves the choice to the tests.
    fn ask_the_reviewer(&mut self) -> Result<Option<Opinion>, H::Error> {
        loop {
            let now = self.host.now();
            // The set's caps are among the shared ones.
            let budget = Budget {
                settings: self.settings,
                spent: Usage::default(),
                elapsed: Duration::ZERO,
            };
            let capped = |detail| Opinion::None(format!("no reviewer was asked, since {detail}"));
            let Some(step) = self.keeper.comparison.review() else {
                match budget.reached(&now) {
                    _ if now.cancelled => return Ok(None),
                    Some(stop) => return Ok(Some(capped(stop.detail))),
                    None => self.plan_the_review()?,
                }
                continue;
            };
            if step.status.is_some() {
                return Ok(Some(match step.answer() {
                    Some(answer) => opinion_in(answer, &self.keeper.comparison.runs),
                    None => Opinion::None(format!("the reviewer failed: {}", step.reason)),
                }));
            }
            match step.judge(Owed::Nothing, self.settings) {
                Some(Judged::Answered(_)) => {
                    let status = StepStatus::Done;
                    self.record(Comparing::StepEnded { status, reason: String::new() })?;
                }
                Some(Judged::Ended(status, reason)) => {
                    self.record(Comparing::StepEnded { status, reason })?;
                }
                Some(Judged::Retry(retry)) => self.record(Comparing::Retrying { retry })?,
                None if now.cancelled => return Ok(None),
                None => match step::ready(&[step], budget, &now) {
                    Ready::Capped { stop, .. } => return Ok(Some(capped(stop.detail))),
                    Ready::After { until_ms, reason } => step::wait(self.host, until_ms, &reason),
                    Ready::Now => self.attempt(step.next_agent())?,
                },
            }
        }
    }

    fn plan_the_review(&mut self) -> Result<(), H::Error> {
        let id = self.keeper.comparison.steps.len() as u32 + 1;
        let agent = self.settings.stage_reviewers(0).into_iter().next();
        let role = Role::Reviewer;
        let folder = step_folder(id, role.as_str(), agent.as_ref().map_or("", AgentRef::name));
        let tree = self.keeper.start.base.tree.clone();
        let step =
            StepPlan { id, role, agent, folder, iteration: 0, tree, stage: None, check: None };
        self.record(Comparing::Planned { step })
    }

    /// The journal says that the agent is called before it is, so that no call goes uncounted.
    fn attempt(&mut self, agent: Option<AgentRef>) -> Result<(), H::Error> {
        self.record(Comparing::AttemptStarted { agent })?;
        let keeper = &*self.keeper;
        let labels = labels(&keeper.comparison.runs);
        let orders = Vec::from_iter(order(keeper, self.rivals, &labels));
        let mut entries = Vec::new();
        let mut ended = |_, report| {
            let part = Comparing::AttemptEnded { report: Box::new(report), was_killed: false };
            entries.push(self.journal.append(Event::Comparing(part))?);
            Ok(())
        };
        let scope = scope(keeper, self.settings);
        let outcome = proof::attempt(self.host, &mut self.places, scope, &orders, &mut ended);
        drop(orders);
        for entry in entries {
            self.keeper.fold(&entry);
            self.keeper.progress(&entry.event).into_iter().for_each(|it| self.host.tell(it));
        }
        outcome
    }

    /// Finds out how an attempt went whose process died.
    fn recover(&mut self) -> Result<(), H::Error> {
        let keeper = &*self.keeper;
        let Some(order) = order(keeper, self.rivals, &[]) else { return Ok(()) };
        let scope = scope(keeper, self.settings);
        let report = proof::recover(self.host, &mut self.places, scope, &order)?;
        drop(order);
        self.record(Comparing::AttemptEnded { report: Box::new(report), was_killed: true })
    }
}

/// The reviewer works on the base, which favours no candidate.
fn scope<'a>(keeper: &'a State, settings: &'a Settings) -> Scope<'a> {
    let steps = &keeper.comparison.steps;
    Scope { settings, tree: &keeper.start.base.tree, steps, ..run::scope(keeper) }
}

fn order<'a>(
    keeper: &'a State,
    rivals: &'a [State],
    labels: &'a [(String, TreeId)],
) -> Option<Order<'a>> {
    let step = keeper.comparison.steps.last()?;
    Some(Order {
        step,
        owed: Owed::Nothing,
        files: comparison::files_of(step),
        pin: FOLDER.into(),
        oldest_given_back: 0,
        changed_from: &keeper.start.base.tree,
        revised_from: None,
        rivals: labels,
        shows_existing_work: false,
        failing: String::new(),
        is_last_word: true,
        may_become_base: false,
        prompt: Box::new(|material| for_the_reviewer(keeper, rivals, material)),
    })
}
