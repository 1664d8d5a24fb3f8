//! The commands to type after a run.

use loope_invoke::record::{NextStep, Raise, Record};
use loope_invoke::text::shell_quote;

use super::number;
use crate::app::{App, short_path};
use crate::terminal::{COMMAND, Line, Page, Stream};

/// A command, and what it is for.
pub(crate) type Suggestion = (String, String);

pub(crate) fn print(page: &mut Page, suggestions: Vec<Suggestion>) {
    if suggestions.is_empty() {
        return;
    }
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

/// What to do about `record` now.
pub(crate) fn after(app: &App, record: &Record) -> Vec<Suggestion> {
    commands(app, record, record.next_steps())
}

/// The command for each of these `steps` about `record`.
pub(crate) fn commands(
    app: &App,
    record: &Record,
    steps: Vec<(NextStep, &str)>,
) -> Vec<Suggestion> {
    let run = number(record);
    let contract = || shell_quote(&contract_path(app, record));
    let command = |step: NextStep| {
        let args = match step {
            NextStep::Merge(it) => {
                return Some(app.git_command(&format!("merge {}", shell_quote(&it))));
            }
            NextStep::EditContract => return Some(format!("$EDITOR {}", contract())),
            NextStep::Stop => format!("stop {run}"),
            NextStep::Show => format!("show {run}"),
            NextStep::ShowDiff => format!("diff {run}"),
            NextStep::Watch => format!("watch {run}"),
            NextStep::Tell => format!("tell {run} \"...\""),
            NextStep::Steer => format!("resume {run} --message \"...\""),
            NextStep::Land => format!("land {run}"),
            NextStep::PullRequest => format!("pr {run}"),
            NextStep::Address => format!("pr --address {run}"),
            NextStep::FollowUp => format!("run --after {run} \"...\""),
            NextStep::ShowStep(id) => format!("show {run} --step {id}"),
            NextStep::Resume => format!("resume {run}"),
            NextStep::ResumeWith(raise) => format!("resume {run} {}", flag(&raise)),
            NextStep::TryAfresh(tries) => format!("resume {run} --tries {tries}"),
            NextStep::Apply => format!("apply {run}"),
            NextStep::BuildContract => format!("run --file {}", contract()),
            NextStep::BuildPlan => format!("batch {} --into loope/plan-{run}", contract()),
            NextStep::Approve => format!("approve {run}"),
            NextStep::Answer => format!("approve {run} --message \"...\""),
            NextStep::SendBack => format!("reject {run} --message \"...\""),
            NextStep::Reject => format!("reject {run}"),
            NextStep::RunAgain => "run \"...\"".into(),
            NextStep::Restore => format!("discard --undo {run}"),
            NextStep::Init => "init".into(),
            NextStep::Doctor => "doctor".into(),
            _ => return None,
        };
        Some(app.command(&args))
    };
    let steps = steps.into_iter();
    steps.filter_map(|(step, purpose)| Some((command(step)?, purpose.into()))).collect()
}

pub(crate) fn flag(raise: &Raise) -> String {
    format!("--{} {}", raise.limit.as_str().replace('_', "-"), raise.value)
}

pub(crate) fn contract_path(app: &App, record: &Record) -> String {
    let dir = app.project().map(|project| project.run_dir(&record.id)).unwrap_or_default();
    short_path(&dir.join("design-contract.md"))
}

#[test]
fn commands_work_from_where_the_run_was_started() {
    let mut record = Record::default();
    record.id = "0007-add-login".into();
    record.branch = Some("a;b".into());
    record.stop_reason = Some(loope_invoke::record::StopReason::Converged);
    let next = after(&App::new(Default::default(), Some("my project".into())), &record);
    assert_eq!(next[1].0, "loope land 0007 --workdir 'my project'");
    assert_eq!(next[4].0, "git -C 'my project' merge 'a;b'");
}
