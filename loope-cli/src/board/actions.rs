//! What the buttons do. Each says in a few words what really came of it.

use loope_invoke::loops::{HaltReason, LoopStatus};
use loope_invoke::record::{Phase, Point, Record, RunKind, StepStatus, StopReason};
use loope_invoke::settings;
use loope_invoke::text::{headline, one_line};

use super::work::Handed;
use super::{Board, Fields, Problem, Result, Said};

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

impl Board {
    pub(super) fn act_on_run(&self, id: &str, action: &str, form: &Fields) -> Result<Said> {
        let before = self.project.record(id)?;
        match action {
            "stop" if self.project.stop(id)? => return Ok("Stopped.".into()),
            "stop" => return Ok("It had stopped already.".into()),
            "tell" => {
                self.project.tell(id, &words(form)?)?;
                return Ok("Told. The next turn will see it.".into());
            }
            _ if form.number("seen") != Some(before.updated_at_ms) => {
                return Err(Problem(
                    "the run has moved on since you began; look at it again".into(),
                ));
            }
            _ => {}
        }
        let with = |text: Option<String>| Vec::from_iter(text.map(|it| format!("--message={it}")));
        let (command, flags, done) = match action {
            "contract" if form.get("version").is_some() => {
                return self.save_contract(id, form).map(|()| "The contract is saved.".into());
            }
            "follow-up" => return self.start(&[format!("--after={id}")], form),
            "land" => return self.land(&before, form),
            "pr" => return self.open_pull_request(id),
            "approve" => ("approve", with(message(form)?), "Approved."),
            "send-back" => ("reject", with(Some(words(form)?)), "Sent back."),
            "reject" if form.get("message").is_some() => {
                ("reject", with(message(form)?), "Sent back.")
            }
            "reject" | "end" => ("reject", Vec::new(), "Ended."),
            "steer" => ("resume", with(Some(words(form)?)), "Resumed."),
            "resume" if before.stop_reason.is_some_and(|reason| reason.is_resumable()) => {
                let limits = settings::flags().filter(|key| key.is_limit && key.value.is_some());
                let given = |flag: String| Some(format!("--{flag}={}", form.get(&flag)?));
                let limits = limits.filter_map(|key| given(key.flag()));
                ("resume", limits.chain(with(message(form)?)).collect(), "Resumed.")
            }
            _ => return Err(Problem("that cannot be done to this run now".into())),
        };
        let is_at_the_result = before.waiting.as_ref().is_some_and(|it| it.point == Point::Result);
        if command == "approve" && is_at_the_result && self.edits_the_contract(id, form)? {
            let why = "no agent would see your contract now; send the run back with a message, or discard your edits";
            return Err(Problem(why.into()));
        }
        if command != "resume" && action != "end" {
            self.save_contract(id, form)?;
        }
        self.go_on(&before, &[vec![command.into(), id.into()], flags].concat(), done)
    }

    /// Waits until a step runs or the run has stopped again, and says which.
    fn go_on(&self, before: &Record, args: &[String], done: &str) -> Result<Said> {
        let works = |run: &Record| run.steps.iter().any(|step| step.status == StepStatus::Running);
        let now = || self.project.record(&before.id);
        let handed = self.hand_over(&before.id, args, || now().is_ok_and(|run| works(&run)))?;
        let now = now()?;
        let attempts =
            |run: &Record| run.steps.iter().map(|it| it.attempts.len() + 1).sum::<usize>();
        let is_stuck = now.phase == Phase::Stopped && now.stop_reason != Some(StopReason::Rejected);
        let is_as_before = attempts(&now) == attempts(before)
            && (is_stuck
                || (now.stop_reason, &now.waiting) == (before.stop_reason, &before.waiting));
        let kept = args
            .iter()
            .any(|arg| arg.starts_with("--message="))
            .then_some("; your message is kept for its next turn");
        match handed {
            Handed::Ended(said) if now.updated_at_ms == before.updated_at_ms => Err(Problem(said)),
            Handed::Ended(_) if is_as_before => Err(Problem(format!(
                "it did not go on: {}{}",
                now.detail,
                kept.unwrap_or_default()
            ))),
            _ if now.stop_reason.is_none() => Ok(format!("{done} It is working.").into()),
            Handed::Working if now.updated_at_ms == before.updated_at_ms => {
                Ok("It is starting.".into())
            }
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
        let check = form.get("check").map(|check| format!("--verify-cmd={check}"));
        let text = words(form)?;
        let requirement = self.project.mask(text.trim());
        let args = [&["run".into()], flags, check.as_slice(), &["--".into(), text]].concat();
        let latest = || self.project.latest_runs(16).map(|it| it.records).unwrap_or_default();
        let known = Vec::from_iter(latest().into_iter().map(|run| run.id));
        let is_new = |run: &Record| {
            run.kind == RunKind::Run && run.requirement == requirement && !known.contains(&run.id)
        };
        let handed = self.hand_over("", &args, || latest().iter().any(is_new))?;
        match (latest().into_iter().rfind(is_new), handed) {
            (Some(run), _) => Ok(Said {
                words: format!("Started {}.", run.id),
                page: Some(self.url(&["runs", &run.id], &[])),
            }),
            (None, Handed::Working) => Ok("It is starting, and will show on the board.".into()),
            (None, Handed::Ended(said)) => Err(Problem(said)),
        }
    }

    /// It lands on the branch that its button named, whichever is checked out by now.
    fn land(&self, run: &Record, form: &Fields) -> Result<Said> {
        let into = form.get("into").ok_or(Problem("no branch is checked out".into()))?;
        let args = ["land".into(), run.id.clone(), format!("--into={into}")];
        let Handed::Ended(said) = self.hand_over(&run.id, &args, || false)? else {
            return Ok(format!("It has not landed yet: it is being proven on {into}.").into());
        };
        match self.project.record(&run.id)?.landed {
            Some(landed) if landed.branch == into => Ok(format!("Landed on {into}.").into()),
            _ => Err(Problem(said)),
        }
    }

    fn open_pull_request(&self, id: &str) -> Result<Said> {
        match self.hand_over(id, &["pr".into(), id.into()], || false)? {
            Handed::Working => Ok("It is being pushed.".into()),
            Handed::Ended(said) if said.starts_with("Pushed") => Ok(said.into()),
            Handed::Ended(said) => Err(Problem(said)),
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
        let (before, mut handed) = (found.status()?, None);
        if before.status == LoopStatus::Idle {
            let works = || {
                found.status().is_ok_and(|it| matches!(it.phase, Phase::Implement | Phase::Review))
            };
            handed = Some(self.hand_over(name, &["loop", "run", name].map(String::from), works)?);
        }
        let now = found.status()?;
        let said = match (now.status, handed) {
            (LoopStatus::Running, Some(_)) if now.phase == Phase::Check => "It is starting.".into(),
            (LoopStatus::Running, _) if now.paused => "It takes no tick after this one.".into(),
            (LoopStatus::Running, _) => "It goes on.".into(),
            (LoopStatus::Paused, _) => "It is still paused; Resume lets it go on.".into(),
            (LoopStatus::AwaitingApproval, _) => "It has a question.".into(),
            _ if now.halt_reason == Some(HaltReason::Failures) => return Err(Problem(now.detail)),
            (LoopStatus::Idle, Some(Handed::Ended(said))) => return Err(Problem(said)),
            (LoopStatus::Idle, _) => "It is starting.".into(),
            _ => format!("It has halted: {}.", now.detail),
        };
        Ok(if action == "approve" { format!("Answered. {said}") } else { said }.into())
    }

    pub(super) fn forget(&self, id: &str) -> Result<Said> {
        let Some(entry) = self.project.knowledge()?.take(id)? else {
            return Ok("It was gone already.".into());
        };
        let (said, mut removed) =
            (format!("Removed “{}”.", one_line(entry.text(), 200)), self.removed());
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
