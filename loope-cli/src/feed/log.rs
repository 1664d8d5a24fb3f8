//! The lines that stay: one for each step, finding and warning.

use loope_invoke::record::{StepRecord, StepStatus};
use loope_invoke::{Progress, Project, Role};

use super::inbox::Mail;
use crate::terminal::{ATTENTION, Line, Page, Stream};
use crate::view::{findings, standing, step, time};

/// Enough to see why a check failed without losing the thread of the run.
const FAILURE_LINES: usize = 3;

pub(super) struct Log {
    project: Project,
    quiet: bool,
    run: String,
}

impl Log {
    pub(super) fn new(project: Project, quiet: bool) -> Self {
        Self { project, quiet, run: String::new() }
    }

    /// With a status line, a step gets a line only when it ends.
    pub(super) fn page(&mut self, mail: &Mail, has_status_line: bool) -> Page {
        let mut page = Page::new(Stream::Err);
        if mail.missed > 0 {
            page.warning(&format!("{} messages came too fast to be shown", mail.missed));
        }
        for progress in &mail.news {
            match progress {
                Progress::Warning(text) => page.warning(&self.project.mask(text)),
                _ if self.quiet => {}
                Progress::Started { id, .. } => {
                    self.run.clone_from(id);
                    page.line(Line::new().bold("▸ ").bold(id));
                }
                Progress::Notice(text) => {
                    page.item(Line::new().dim("· "), &self.project.mask(text));
                }
                Progress::StepStarted(started) if !has_status_line => {
                    page.line(Line::new().dim("→ ").then(step::name(started)));
                }
                Progress::Waiting { until_ms, reason, .. } => {
                    let (until, reason) = (time::clock(*until_ms), self.project.mask(reason));
                    let label = Line::new().styled(ATTENTION, "… ");
                    page.item(label, &format!("waiting until {until}: {reason}"));
                }
                Progress::StepFinished(finished) => self.finished(&mut page, finished),
                Progress::Found(finding) => findings::one(&mut page, 5, finding),
                Progress::Ticked(tick) => {
                    page.item(standing::tick(tick), &self.project.mask(&tick.reason));
                }
                _ => {}
            }
        }
        page
    }

    fn finished(&self, page: &mut Page, finished: &StepRecord) {
        page.line(step::summary(finished));
        if finished.role == Role::Check && finished.status == StepStatus::Failed {
            for line in step::output_end(&self.project, &self.run, finished, FAILURE_LINES) {
                page.clipped(Line::new().dim("     │ ").dim(line));
            }
        }
    }
}
