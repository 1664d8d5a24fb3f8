//! What came of landing or pushing a run, for the terminal and the board.

use loope_invoke::record::Record;

use super::count;
use crate::terminal::{COMMAND, GOOD, Line, Page};

/// Why the run `id` has not landed, given the `proof` that failed. `commits`
/// of the runs that it builds on have.
pub(crate) fn not_proven(id: &str, proof: &Record, commits: usize) -> String {
    let place = if proof.lands.is_none() { "as its branch is now" } else { "on the merged tree" };
    let mut text = format!("{id} is not proven {place}");
    if commits > 0 {
        let commits = count(commits, "commit");
        text += &format!(". The branch has gained {commits} of the work below it, each proven");
    }
    text
}

/// Where `run` was pushed, and where its pull request is or can be opened.
pub(crate) fn pushed(page: &mut Page, run: &Record) {
    let Some(request) = &run.pull_request else { return };
    if request.merged {
        let words = format!(" already: {} has nothing more to push", run.id);
        page.line(Line::new().styled(GOOD.bold(), "Merged").plain(words));
        let address = request.url.as_deref().unwrap_or_default();
        page.line(Line::new().dim("  pull request: ").styled(COMMAND, address));
        return;
    }
    let place = format!(" {} to {} as {}", run.id, request.remote, request.branch);
    page.line(Line::new().styled(GOOD.bold(), "Pushed").plain(place));
    let label = match (&request.url, &request.open_at) {
        (Some(_), _) if !request.draft => "  pull request: ",
        (Some(_), _) if run.converged => "  draft pull request: ",
        (Some(_), _) => "  draft pull request, since it did not converge: ",
        (None, Some(_)) => "  gh is not installed; open the pull request at ",
        (None, None) => "  gh is not installed; open a pull request from that branch",
    };
    let address = request.url.as_deref().or(request.open_at.as_deref()).unwrap_or_default();
    page.line(Line::new().dim(label).styled(COMMAND, address));
}
