//! The commands to type after a run.

use std::time::Duration;

use loope_invoke::record::{Point, Record, Request, StepStatus, StopReason};
use loope_invoke::text::shell_quote;

use super::number;
use crate::app::{App, short_path};
use crate::terminal::{COMMAND, Line, Page, Stream};

/// A command, and what it is for.
pub(crate) type Suggestion = (String, String);

pub(crate) fn print(page: &mut Page, suggestions: Vec<Suggestion>) {
    page.heading("Next");
    let line = |command: &str| Line::new().plain("  ").styled(COMMAND, command);
    let column = suggestions.iter().map(|(command, _)| line(command).width()).max().unwrap_or(0);
    let longest = suggestions.iter().map(|(_, purpose)| purpose.len()).max().unwrap_or(0);
    let fits = Stream::Err.width().is_none_or(|width| column + 4 + longest <= width);
    // As a comment, so that a whole line can be pasted. A command is never cut or wrapped.
    for (command, purpose) in suggestions {
        if fits {
            page.line(line(&command).padded(column).dim(format!("  # {purpose}")));
        } else {
            page.line(Line::new().dim(format!("  # {purpose}")));
            page.line(line(&command));
        }
    }
}

pub(crate) fn after(app: &App, record: &Record) -> Vec<Suggestion> {
    let run = number(record);
    let loope = |args: String, purpose: &str| (app.command(&args), purpose.to_owned());
    let resume = |flags: &str, purpose| loope(format!("resume {run}{flags}"), purpose);
    let diff = loope(format!("show {run} --diff"), "read the changes");
    let step = record.steps.iter().rfind(|step| is_trouble(step.status)).or(record.steps.last());
    let inspect = |purpose| step.map(|s| loope(format!("show {run} --step {}", s.id), purpose));
    let again = || loope("run \"...\"".into(), "try again, saying more of what you want");
    let mut next = Vec::new();
    match record.stop_reason {
        None => next.push(loope(format!("stop {run}"), "stop it; it can be resumed")),
        Some(StopReason::Converged) if record.dry_run => {
            next.push(loope(format!("show {run}"), "see the steps"));
            next.push(loope("doctor".into(), "check that real agents are ready"));
        }
        Some(StopReason::Converged) => {
            next.push(diff);
            next.extend(landing(app, record));
            if !record.checked {
                next.push(loope("init".into(), "set up checks, so that the next run is tested"));
            }
        }
        Some(StopReason::Designed) => {
            let file = shell_quote(&contract_path(app, record));
            next.push(loope(format!("run --file {file}"), "build it"));
        }
        Some(StopReason::MaxIters) => {
            let more = format!(" --max-iters {}", record.iterations.saturating_add(2));
            next.extend([resume(&more, "give it two more turns"), diff]);
        }
        Some(StopReason::TimedOut) => {
            let flag = match record.detail.contains("timed out") {
                true => "timeout",
                false => "idle-timeout",
            };
            let longer = doubled(step.map_or(0, |step| step.elapsed_ms));
            next.push(resume(&format!(" --{flag} {longer}"), "try the step again with more time"));
            next.extend(inspect("see how far it got"));
        }
        Some(StopReason::Budget) => {
            next.extend([resume(&higher_cap(record), "go on with a higher cap"), diff]);
        }
        Some(StopReason::StepFailed) => {
            next.extend(inspect("see what went wrong"));
            next.push(resume("", "try again once that is put right"));
        }
        Some(StopReason::NoChange | StopReason::Stalled) => {
            let last = record.steps.iter().rfind(|step| step.role.writes());
            let args = last.map(|step| format!("show {run} --step {}", step.id));
            next.extend(args.map(|args| loope(args, "read what the implementer said")));
            next.push(again());
        }
        Some(StopReason::AwaitingApproval) => {
            next.extend((record.stat.files > 0).then_some(diff));
            next.extend(record.waiting.iter().flat_map(|request| answers(app, record, request)));
        }
        Some(StopReason::Interrupted) => next.push(resume("", "go on from where it stopped")),
        Some(_) => next.push(again()),
    }
    next
}

pub(crate) fn contract_path(app: &App, record: &Record) -> String {
    let dir = app.project().map(|project| project.run_dir(&record.id)).unwrap_or_default();
    short_path(&dir.join("design-contract.md"))
}

fn is_trouble(status: StepStatus) -> bool {
    matches!(status, StepStatus::Failed | StepStatus::TimedOut)
}

fn landing(app: &App, record: &Record) -> Vec<Suggestion> {
    if record.in_place {
        return Vec::new();
    }
    let apply = app.command(&format!("apply {}", number(record)));
    // A merge would also commit the uncommitted work that the run started from.
    let merge = record.branch.as_ref().filter(|_| !record.base_uncommitted).map(|branch| {
        (app.git_command(&format!("merge {}", shell_quote(branch))), "or merge its branch".into())
    });
    [(apply, "bring them into your checkout".into())].into_iter().chain(merge).collect()
}

fn answers(app: &App, record: &Record, request: &Request) -> Vec<Suggestion> {
    let say = |verb: &str, flags: &str, purpose: &str| {
        (app.command(&format!("{verb} {}{flags}", number(record))), purpose.to_owned())
    };
    let with_message = " --message \"...\"";
    let mut next = Vec::new();
    if request.point == Point::Design {
        let file = shell_quote(&contract_path(app, record));
        next.push((format!("$EDITOR {file}"), "read or change the design".into()));
    }
    match request.point {
        Point::Question => next.push(say("approve", with_message, "answer, and go on")),
        Point::Start => next.push(say("approve", "", "start")),
        _ => {
            next.extend([say("approve", "", "go on"), say("reject", with_message, "send it back")])
        }
    }
    next.push(say("reject", "", "end the run"));
    next
}

/// Twice what was used of the cap that the run's `detail` names.
pub(crate) fn higher_cap(record: &Record) -> String {
    if record.detail.contains("token cap") {
        format!(" --max-tokens {}", record.usage.total_tokens().saturating_mul(2).max(100_000))
    } else if record.detail.contains("time cap") {
        format!(" --max-time {}", doubled(record.elapsed_ms))
    } else {
        format!(" --max-cost {}", (record.usage.cost_usd.unwrap_or(0.0) * 2.0).ceil().max(1.0))
    }
}

/// In whole minutes.
fn doubled(ms: u64) -> String {
    format!("{}m", Duration::from_millis(ms).as_secs().div_ceil(30).max(1))
}

#[cfg(test)]
mod tests {
    use loope_invoke::Usage;
    use loope_invoke::process::Supervisor;

    use super::*;

    fn commands(workdir: Option<&str>, change: impl FnOnce(&mut Record)) -> Vec<String> {
        let mut record = Record::default();
        (record.id, record.checked) = ("0007-add-login".into(), true);
        change(&mut record);
        let app = App::new(Supervisor::new(), workdir.map(Into::into));
        after(&app, &record).into_iter().map(|(command, _)| command).collect()
    }

    #[test]
    fn commands_work_from_where_the_run_was_started() {
        let next = commands(Some("my project"), |record| {
            record.stop_reason = Some(StopReason::Converged);
            record.branch = Some("a;b".into());
        });
        assert_eq!(next[1], "loope apply 0007 --workdir 'my project'");
        assert_eq!(next[2], "git -C 'my project' merge 'a;b'");
    }

    #[test]
    fn the_cap_to_raise_is_the_one_that_was_reached() {
        use loope_invoke::ledger::Caps;

        let (spent, elapsed) = (Usage::tokens(90_000, 0).costing(2.2), Duration::from_secs(600));
        for (caps, flag) in [
            (Caps { cost: Some(2.0), ..Caps::default() }, "--max-cost 5"),
            (Caps { tokens: Some(80_000), ..Caps::default() }, "--max-tokens 180000"),
            (Caps { time: Some(elapsed), ..Caps::default() }, "--max-time 20m"),
        ] {
            let next = commands(None, |record| {
                record.stop_reason = Some(StopReason::Budget);
                record.detail = caps.reached(&spent, elapsed).unwrap();
                (record.usage, record.elapsed_ms) = (spent, 600_000);
            });
            assert_eq!(next[0], format!("loope resume 0007 {flag}"));
        }
    }
}
