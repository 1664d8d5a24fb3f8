//! What the buttons do. Each says in a few words what really came of it.

use loope_invoke::loops::{HaltReason, LoopStatus};
use loope_invoke::record::{Phase, Point, Record, StepStatus, StopReason};
use loope_invoke::settings;
use loope_invoke::text::{headline, one_line};

use super::work::{ChildCommand, Handed};
use super::{Board, Fields, Problem, Result, Said};
use crate::terminal::Page;
use crate::view::handover::pushed;

/// A message travels as an argument, and those are limited.
const LONGEST_MESSAGE: usize = 64 << 10;
const MOST_REMOVED: usize = 20;

/// The message in `form`, if it has one.
fn message(form: &Fields) -> Result<Option<String>> {
    match form.get("message") {
        Some(text) if text.len() > LONGEST_MESSAGE || text.contains('\0') => {
            Err(Problem("a message is text of at most 64 KiB".into()))
        }
        text => Ok(text.map(|text| text.replace("\r\n", "\n"))),
    }
}

fn words(form: &Fields) -> Result<String> {
    message(form)?.ok_or(Problem("nothing was done, since the text is empty".into()))
}

/// Whether the run has stopped again without trying a single step.
fn got_no_further(before: &Record, now: &Record) -> bool {
    let attempts = |run: &Record| run.steps.iter().map(|it| it.attempts.len() + 1).sum::<usize>();
    let is_stuck = now.phase == Phase::Stopped && now.stop_reason != Some(StopReason::Rejected);
    let is_where_it_was = now.stop_reason == before.stop_reason && now.waiting == before.waiting;
    let has_tried_afresh = now.candidates.len() > before.candidates.len().max(1);
    let is_the_same = now.id == before.id && !has_tried_afresh;
    is_the_same && attempts(now) == attempts(before) && (is_stuck || is_where_it_was)
}

/// A candidate that has converged is resumed too, if its set was cut short.
fn can_be_resumed(run: &Record) -> bool {
    let of_its_set = run.set_outcome().map(|set| set.stop_reason);
    run.stop_reason.into_iter().chain(of_its_set).any(StopReason::is_resumable)
}

impl Board {
    pub(super) fn act_on_run(&self, id: &str, action: &str, form: &Fields) -> Result<Said> {
        let run = self.project.record(id)?;
        match action {
            "stop" if self.project.stop(id)? => Ok("Stopped.".into()),
            "stop" => Ok("It had stopped already.".into()),
            "tell" => {
                self.project.tell(id, &words(form)?)?;
                Ok("Told. The next turn will see it.".into())
            }
            // The actions below answer what the page showed, so the run must still be as it was.
            _ if form.number("seen") != Some(run.updated_at_ms) => {
                Err(Problem("the run has moved on since you began; look at it again".into()))
            }
            "contract" if form.get("version").is_some() => {
                self.save_contract(id, form)?;
                Ok("The contract is saved.".into())
            }
            "follow-up" => self.start(&[format!("--after={id}")], form),
            "land" => self.land(id, form),
            "pr" => self.open_pull_request(id),
            "approve" => self.approve(&run, form),
            "send-back" => {
                let message = words(form)?;
                self.save_contract(id, form)?;
                self.go_on(&run, &["reject", id], Some(message), "Sent back.")
            }
            "end" => self.go_on(&run, &["reject", id], None, "Ended."),
            "steer" => self.go_on(&run, &["resume", id], Some(words(form)?), "Resumed."),
            "resume" if can_be_resumed(&run) => self.resume(&run, form),
            "afresh" if run.stop_reason.is_some_and(StopReason::is_stuck) => {
                self.resume(&run, form)
            }
            _ => Err(Problem("that cannot be done to this run now".into())),
        }
    }

    fn approve(&self, run: &Record, form: &Fields) -> Result<Said> {
        let message = message(form)?;
        let is_at_the_result = run.waiting.as_ref().is_some_and(|it| it.point == Point::Result);
        if is_at_the_result && self.edits_the_contract(&run.id, form)? {
            let why = "no agent would see your contract now; send the run back with a message, or discard your edits";
            return Err(Problem(why.into()));
        }
        self.save_contract(&run.id, form)?;
        self.go_on(run, &["approve", &run.id], message, "Approved.")
    }

    /// With the limits that `form` raises.
    fn resume(&self, run: &Record, form: &Fields) -> Result<Said> {
        let limits = settings::flags().filter(|key| key.is_limit && key.value.is_some());
        let given = |flag: String| Some(format!("--{flag}={}", form.get(&flag)?));
        let raised: Vec<_> = limits.filter_map(|key| given(key.flag())).collect();
        let mut args = vec!["resume", &run.id];
        args.extend(raised.iter().map(String::as_str));
        self.go_on(run, &args, message(form)?, "Resumed.")
    }

    /// Waits until a step runs or the run has stopped again, and says which.
    fn go_on(
        &self,
        before: &Record,
        args: &[&str],
        message: Option<String>,
        done: &str,
    ) -> Result<Said> {
        let mut work = ChildCommand::recorded(&before.id, args);
        work.args.extend(message.iter().map(|message| format!("--message={message}")));
        let works = |run: Record| run.steps.iter().any(|step| step.status == StepStatus::Running);
        // In a set, it may be another candidate that goes on.
        let current = || match before.has_lost() {
            true => self.project.record(&before.id),
            false => self.project.record_of_the_whole(&before.id),
        };
        let handed = self.hand_over(&work, || current().is_ok_and(works))?;
        let now = current()?;
        let is_untouched = now.updated_at_ms == before.updated_at_ms;
        let not_on = format!("it did not go on: {}", now.detail);
        match handed {
            Handed::Failed(why) if is_untouched => Err(Problem(why)),
            Handed::Finished if is_untouched => Err(Problem(not_on)),
            Handed::Finished | Handed::Failed(_) if got_no_further(before, &now) => {
                let kept =
                    if message.is_some() { "; your message is kept for its next turn" } else { "" };
                Err(Problem(not_on + kept))
            }
            _ if now.stop_reason.is_none() => Ok(format!("{done} It is working.").into()),
            Handed::Working(_) if is_untouched => Ok("It is starting.".into()),
            _ => Ok(format!("{done} {}: {}", headline(&now), one_line(&now.detail, 300)).into()),
        }
    }

    fn edits_the_contract(&self, id: &str, form: &Fields) -> Result<bool> {
        let saved = self.project.contract(id)?.text.replace("\r\n", "\n");
        Ok(form.get("contract").is_some_and(|it| it.replace("\r\n", "\n").trim() != saved.trim()))
    }

    fn save_contract(&self, id: &str, form: &Fields) -> Result<()> {
        let Some(version) = form.get("version") else { return Ok(()) };
        let text = form.0.get("contract").map_or("", String::as_str);
        Ok(self.project.set_contract(id, text, version)?)
    }

    /// Starts a run on the form's text, and leads to its page.
    pub(super) fn start(&self, flags: &[String], form: &Fields) -> Result<Said> {
        let run = ChildCommand::recorded("", &["run", "--detach"]);
        let mut work = ChildCommand { text: Some(words(form)?), ..run };
        work.args.extend_from_slice(flags);
        work.args.extend(form.get("check").map(|check| format!("--verify-cmd={check}")));
        match self.hand_over(&work, || false)? {
            Handed::Working(Some(id)) => Ok(Said {
                words: format!("Started {id}."),
                page: Some(self.url(&["runs", &id], &[])),
            }),
            Handed::Working(None) => Ok("It is starting, and will show on the board.".into()),
            Handed::Failed(why) => Err(Problem(why)),
            Handed::Finished => Ok("It has ended, and shows on the board.".into()),
        }
    }

    /// It lands on the branch that its button named, whichever is checked out by now.
    fn land(&self, id: &str, form: &Fields) -> Result<Said> {
        let into = form.get("into").ok_or(Problem("no branch is checked out".into()))?;
        let work = ChildCommand::unrecorded(id, &["land", id, &format!("--into={into}")]);
        match self.hand_over(&work, || false)? {
            Handed::Working(_) => {
                Ok(format!("It has not landed yet: it is being proven on {into}.").into())
            }
            Handed::Failed(why) => Err(Problem(why)),
            Handed::Finished => match self.project.record(id)?.landed {
                Some(landed) if landed.branch == into => Ok(format!("Landed on {into}.").into()),
                _ => Err(Problem(format!("Nothing to do: {id} changed nothing."))),
            },
        }
    }

    fn open_pull_request(&self, id: &str) -> Result<Said> {
        match self.hand_over(&ChildCommand::unrecorded(id, &["pr", id]), || false)? {
            Handed::Working(_) => Ok("It is being pushed.".into()),
            Handed::Failed(why) => Err(Problem(why)),
            Handed::Finished => {
                let mut page = Page::unwrapped();
                pushed(&mut page, &self.project.record(id)?);
                Ok(page.render(false).trim_end().into())
            }
        }
    }

    pub(super) fn act_on_loop(&self, name: &str, action: &str, form: &Fields) -> Result<Said> {
        let found = self.project.find_loop(name)?;
        match action {
            "pause" => {
                found.pause()?;
                let is_working = found.status()?.status == LoopStatus::Running;
                return Ok(
                    if is_working { "It takes no tick after this one." } else { "Paused." }.into()
                );
            }
            "resume" => found.resume()?,
            "approve" if form.number("seen") == Some(found.status()?.iteration_count) => {
                found.approve(message(form)?.as_deref())?;
            }
            _ => {
                return Err(Problem(
                    "that cannot be done to this loop now; look at it again".into(),
                ));
            }
        }
        let mut handed = None;
        if found.status()?.status == LoopStatus::Idle {
            let works = || {
                found.status().is_ok_and(|it| matches!(it.phase, Phase::Implement | Phase::Review))
            };
            handed =
                Some(self.hand_over(&ChildCommand::recorded(name, &["loop", "run", name]), works)?);
        }
        let now = found.status()?;
        let said = match (now.status, handed) {
            (LoopStatus::Running, Some(_)) if now.phase == Phase::Check => "It is starting.".into(),
            (LoopStatus::Running, _) if now.paused => "It takes no tick after this one.".into(),
            (LoopStatus::Running, _) => "It goes on.".into(),
            (LoopStatus::Paused, _) => "It is still paused; Resume lets it go on.".into(),
            (LoopStatus::AwaitingApproval, _) => "It has a question.".into(),
            _ if now.halt_reason == Some(HaltReason::Failures) => return Err(Problem(now.detail)),
            (LoopStatus::Idle, Some(Handed::Failed(why))) => return Err(Problem(why)),
            (LoopStatus::Idle, Some(Handed::Finished)) => {
                return Err(Problem("it stopped again at once; its log says why".into()));
            }
            (LoopStatus::Idle, _) => "It is starting.".into(),
            _ => format!("It has halted: {}.", now.detail),
        };
        Ok(if action == "approve" { format!("Answered. {said}") } else { said }.into())
    }

    pub(super) fn forget(&self, id: &str) -> Result<Said> {
        let Some(entry) = self.project.knowledge()?.take(id)? else {
            return Ok("It was gone already.".into());
        };
        let said = format!("Removed “{}”.", one_line(entry.text(), 200));
        let mut removed = self.removed();
        removed.push_front(entry);
        removed.truncate(MOST_REMOVED);
        Ok(said.into())
    }

    pub(super) fn restore(&self, id: &str) -> Result<Said> {
        let mut removed = self.removed();
        let at = removed.iter().position(|entry| entry.id() == id);
        let at = at.ok_or(Problem("that can no longer be undone".into()))?;
        self.project.knowledge()?.put_back(&removed[at])?;
        let said = format!("“{}” is back.", one_line(removed[at].text(), 200));
        removed.remove(at);
        Ok(said.into())
    }
}
