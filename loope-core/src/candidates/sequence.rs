//! A set from its first candidate, or from a person's word, until it has an outcome.

use super::members::{Members, has_converged, latest_settings, messages_taken};
use super::ports::CandidateRuns;
use crate::Progress;
use crate::git::Branch;
use crate::record::StopReason;
use crate::run::comparison::Choice;
use crate::run::{
    self, Candidacy, Delivery, Event, RunError, Shared, Start, State, resumption_with,
};
use crate::settings::Settings;

/// Runs `start` as the first candidate, and then as many others as are due. Returns the id of the run
/// to report on: the one that stands for the set.
pub fn begin<P: CandidateRuns>(port: &P, mut start: Start) -> Result<String, P::Error> {
    let settings = start.settings.clone();
    start.candidate = Some(Candidacy::first(""));
    let first = port.create(start)?;
    Sequence { port, settings: &settings }.go_on(vec![first], false)
}

/// Goes on with the set of the run `named`, with these `settings` and perhaps a `message`. A run that
/// began on its own becomes the first candidate. Returns the id of the run to report on.
pub fn resume<P: CandidateRuns>(
    port: &P,
    named: &str,
    settings: &Settings,
    message: Option<&str>,
) -> Result<String, P::Error> {
    settings.refuse_candidates_in_place()?;
    let sequence = Sequence { port, settings };
    if sequence.members()?.get(named).is_some_and(|run| run.start.candidate.is_none()) {
        port.enter(&mut port.claim(named)?, Event::OpenedASet)?;
    }
    let members = sequence.members()?;
    let named = members.get(named).ok_or_else(|| RunError::NoSuchRun { id: named.into() })?;
    let has_a_message = message.is_some();
    let is_alone = members.goes_on_alone(named, has_a_message);
    let mut resumed = Vec::new();
    if is_alone {
        named.refuse_if_discarded()?;
        resumed = sequence.resumptions(&members, vec![named], has_a_message)?;
    } else if members.winner().is_none() {
        resumed = sequence.resumptions(&members, members.held_up(has_a_message), has_a_message)?;
        if resumed.is_empty() {
            let stuck = members.stuck_with(named, has_a_message);
            resumed = sequence.resumptions(&members, stuck, has_a_message)?;
        }
    }

    let has_more_tries = members.has_more_tries();
    if let Some(message) = message {
        let reader = match resumed.first() {
            Some((run, _)) => run,
            None if members.due(has_more_tries).is_some() => named,
            None => return Err(why_nobody_would_read_it(&members, named).into()),
        };
        run::refuse_without_room(reader, &port.messages(reader.told)?, message)?;
        port.add_message(messages_taken(&members.runs), message)?;
    }
    let is_over = members.winner().is_some()
        || (members.due(has_more_tries).is_none()
            && members.runs.iter().all(|run| run.asking.is_none() && !has_converged(run)));
    if resumed.is_empty() && members.has_ended() && is_over {
        let id = &named.start.id;
        port.tell(Progress::Warning(format!("run {id} has ended, so there is nothing to resume")));
    }
    let is_alone = is_alone && !resumed.is_empty();
    let lead = sequence.go_on(sequence.take_up(resumed)?, has_more_tries)?;
    Ok(if is_alone { named.start.id.clone() } else { lead })
}

fn why_nobody_would_read_it(members: &Members, named: &State) -> RunError {
    let waiting = members.runs.iter().find(|run| run.asking.is_some());
    match (members.winner(), waiting) {
        (Some(_), _) if named.asking.is_some() => RunError::Waiting { id: named.start.id.clone() },
        (Some(winner), _) => RunError::Ended { id: winner.into() },
        (None, Some(run)) => RunError::Waiting { id: run.start.id.clone() },
        (None, None) if members.contenders().is_empty() => {
            RunError::Ended { id: named.start.id.clone() }
        }
        (None, None) => RunError::BeingCompared { id: named.start.id.clone() },
    }
}

/// Goes on from the `event` of a person's answer to the candidate `named`. Returns the id of the run
/// to report on.
pub fn answer<P: CandidateRuns>(port: &P, named: &str, event: Event) -> Result<String, P::Error> {
    let settings = &latest_settings(&port.members()?);
    let sequence = Sequence { port, settings };
    let members = sequence.members()?;
    let answered = members.get(named).ok_or_else(|| RunError::NoSuchRun { id: named.into() })?;
    let others = members.runs.iter().filter(|run| run.start.id != named);
    let mut events: Vec<_> =
        others.filter_map(|run| Some((run, members.passed_on(&event, answered, run)?))).collect();
    events.insert(0, (answered, event));
    let lead = sequence.go_on(sequence.take_up(events)?, false)?;
    Ok(if members.winner().is_some() { named.into() } else { lead })
}

struct Sequence<'a, P> {
    port: &'a P,
    settings: &'a Settings,
}

impl<'a, P: CandidateRuns> Sequence<'a, P> {
    fn members(&self) -> Result<Members<'a>, P::Error> {
        let runs = self.port.members()?;
        let unread = self.port.messages(messages_taken(&runs))?.len();
        Ok(Members::new(runs, self.settings, unread))
    }

    /// Those of `runs` for which anything could come of being resumed, each with the event for that.
    fn resumptions<'r>(
        &self,
        members: &Members,
        runs: Vec<&'r State>,
        has_a_message: bool,
    ) -> Result<Vec<(&'r State, Event)>, P::Error> {
        let mut resumed = Vec::new();
        for run in runs {
            let has_a_message = has_a_message || !self.port.messages(run.told)?.is_empty();
            let last_seen_ms = self.port.last_seen_ms(&run.start.id);
            let event = resumption_with(run, members.settings_of(run), has_a_message, last_seen_ms);
            resumed.extend(event.map(|event| (run, event)));
        }
        Ok(resumed)
    }

    /// Locks all of the runs first, so that none is changed if another process has one of them.
    fn take_up(&self, events: Vec<(&State, Event)>) -> Result<Vec<P::Claim>, P::Error> {
        let claims = events.iter().map(|(run, _)| self.port.claim(&run.start.id));
        let mut claims = claims.collect::<Result<Vec<_>, _>>()?;
        for (claim, (_, event)) in claims.iter_mut().zip(events) {
            self.port.enter(claim, event)?;
        }
        Ok(claims)
    }

    /// Works on the `claimed` runs and on each try that is due, and then settles the set.
    fn go_on(
        &self,
        mut claimed: Vec<P::Claim>,
        mut has_more_tries: bool,
    ) -> Result<String, P::Error> {
        let port = self.port;
        let mut members = self.members()?;
        let began_ms = port.now().ms.saturating_sub(members.elapsed_ms());
        port.share(Shared::of_a_set(self.settings, members.spent(), began_ms));
        let mut errors = Vec::new();
        while errors.is_empty() {
            let now = port.now();
            let due = members.due(std::mem::take(&mut has_more_tries));
            if !now.cancelled && now.shared_cap.is_none() {
                for start in due.into_iter().flatten().filter_map(|it| members.start_of(it)) {
                    claimed.push(port.create(start)?);
                }
            }
            if claimed.is_empty() {
                break;
            }
            errors = port.work(std::mem::take(&mut claimed));
            members = self.members()?;
        }

        // What has cut one candidate off may be its own doing, and is no reason to drop another's result.
        let has_a_result = members.winner().is_none() && !members.contenders().is_empty();
        let mut errors = errors.into_iter();
        if !has_a_result && let Some(error) = errors.next() {
            return Err(error);
        }
        errors.for_each(|error| port.tell(Progress::Warning(error.to_string())));
        let choice = self.choose(&members)?;
        self.settle(choice)
    }

    /// `None` if there is none to choose, or if it is too early to.
    fn choose(&self, members: &Members) -> Result<Option<Choice>, P::Error> {
        let is_cancelled = self.port.now().cancelled;
        let was_interrupted = members.runs.iter().any(|run| match run.stop_reason() {
            None => is_cancelled,
            reason => reason == Some(StopReason::Interrupted) && run.discarded.is_none(),
        });
        let is_unfinished = was_interrupted || (is_cancelled && members.due(false).is_some());
        if is_unfinished && members.winner().is_none() {
            return Ok(None);
        }
        if let Some(choice) = members.plain_choice() {
            return Ok(Some(choice));
        }
        let rivals: Vec<State> = members.contenders().into_iter().cloned().collect();
        let Some(first) = rivals.first() else { return Ok(None) };
        let mut keeper = self.port.claim(&first.start.id)?;
        match self.port.compare(&mut keeper, &rivals, self.settings) {
            // Ctrl-C also ends the git commands under way.
            Err(_) if self.port.now().cancelled => Ok(None),
            compared => compared.map(|()| keeper.as_ref().comparison.choice.clone()),
        }
    }

    /// Gives each candidate the outcome. The winner gets it first, and one that has it is enough.
    fn settle(&self, choice: Option<Choice>) -> Result<String, P::Error> {
        let port = self.port;
        let mut members = self.members()?;
        let chosen = choice.as_ref().and_then(|choice| members.get(&choice.winner));
        let is_new = members.records.iter().all(|run| run.winner().is_none());
        if let Some(winner) = chosen.filter(|run| is_new && has_converged(run)) {
            self.reward(&mut port.claim(&winner.start.id)?)?;
            members = self.members()?;
        }
        let standing = members.standing(choice, &port.now()).ok_or(RunError::NoRuns)?;
        let lead = standing.outcome.lead.clone();
        members.runs.sort_by_key(|run| run.start.id != lead);
        for run in members.runs.iter().filter(|run| run.stopped) {
            if run.standing.as_ref() == Some(&standing) {
                continue;
            }
            let is_needed = is_new && (run.start.id == lead || standing.outcome.winner().is_none());
            match port.claim(&run.start.id) {
                Ok(mut claim) => {
                    port.enter(&mut claim, Event::Settled(Box::new(standing.clone())))?
                }
                Err(error) if is_needed => return Err(error),
                // Someone is landing it, say.
                Err(_) => {}
            }
        }
        // A person may have deleted the winner since.
        Ok(members.runs.first().map_or(lead, |run| run.start.id.clone()))
    }

    /// What only the winner gets: a say in the project's memory, and the branch that the user has named.
    fn reward(&self, winner: &mut P::Claim) -> Result<(), P::Error> {
        let port = self.port;
        if !winner.as_ref().learned {
            let learned = port.learn(winner)?;
            let news = winner.as_ref().progress(&learned);
            port.enter(winner, learned)?;
            news.into_iter().for_each(|progress| port.tell(progress));
        }
        let run = winner.as_ref();
        let Some(wanted) = run.settings().branch.as_ref().map(Branch::new) else { return Ok(()) };
        let Some(delivery) = run.delivery.clone() else { return Ok(()) };
        let Some(own) = delivery.branch.clone().filter(|own| *own != wanted) else { return Ok(()) };
        let branch = port.rename_branch(winner, &wanted)?.unwrap_or(own);
        let mut notes = delivery.notes.clone();
        if let Some(note) = wanted.instead(&branch).filter(|note| !notes.contains(note)) {
            port.tell(Progress::Warning(note.clone()));
            notes.push(note);
        }
        port.enter(winner, Event::Delivered(Delivery { branch: Some(branch), notes, ..delivery }))
    }
}
