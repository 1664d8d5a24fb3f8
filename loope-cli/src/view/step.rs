use std::io::{Read, Seek, SeekFrom};

use loope_invoke::Project;
use loope_invoke::record::{StepRecord, StepStatus};
use loope_invoke::text::{one_line, strip_colours};

use super::time;
use crate::terminal::{ATTENTION, BAD, DIM, GOOD, Line};

const LONGEST_COMMAND: usize = 40;
/// Wide enough for the usual roles and agents to line up.
const NAME_COLUMNS: usize = 28;
const OUTPUT_END: u64 = 4 * 1024;

/// `02 implementer claude`, or `03 check cargo test`.
pub(crate) fn name(step: &StepRecord) -> Line {
    let who = one_line(step.command.as_deref().unwrap_or(&step.agent), LONGEST_COMMAND);
    let line = Line::new().dim(format!("{:02} ", step.id)).bold(step.role).plain(" ").plain(who);
    match step.stage.as_deref().filter(|&stage| stage != "review") {
        Some(stage) => line.dim(format!(" ({stage})")),
        None => line,
    }
}

/// The step with its result, time and spend.
pub(crate) fn summary(step: &StepRecord) -> Line {
    let (style, mark) = match step.status {
        StepStatus::Done | StepStatus::Passed => (GOOD, "✓ "),
        StepStatus::Blocked => (ATTENTION, "✗ "),
        StepStatus::Failed | StepStatus::TimedOut | StepStatus::OverBudget => (BAD, "✗ "),
        _ => (DIM, "· "),
    };
    let mut details = vec![time::span(step.elapsed_ms)];
    details.extend((step.usage.total_tokens() > 0).then(|| step.usage.to_string()));
    details.extend((step.attempts.len() > 1).then(|| format!("{} attempts", step.attempts.len())));
    details.extend(Some(one_line(&step.reason, 120)).filter(|reason| !reason.is_empty()));
    let status = Line::new().styled(style, step.status.as_str().replace('_', " "));
    let line = Line::new().styled(style, mark).then(name(step).padded(NAME_COLUMNS));
    line.plain(" ").then(status.padded(7)).dim(format!("  {}", details.join(" · ")))
}

/// The last lines that a check printed, if they can be read.
pub(crate) fn output_end(
    project: &Project,
    run: &str,
    step: &StepRecord,
    lines: usize,
) -> Vec<String> {
    let read = || {
        let mut file = project.open_run_file(run, &format!("{}/output.log", step.dir)).ok()??;
        let start = file.metadata().ok()?.len().saturating_sub(OUTPUT_END);
        file.seek(SeekFrom::Start(start)).ok()?;
        let mut bytes = Vec::new();
        file.take(OUTPUT_END).read_to_end(&mut bytes).ok()?;
        Some(project.mask(&strip_colours(&String::from_utf8_lossy(&bytes))))
    };
    last_lines(&read().unwrap_or_default(), lines)
}

/// The last `lines` of `text` that are not blank.
pub(super) fn last_lines(text: &str, lines: usize) -> Vec<String> {
    let all: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    all[all.len().saturating_sub(lines)..].iter().map(|&line| line.into()).collect()
}
