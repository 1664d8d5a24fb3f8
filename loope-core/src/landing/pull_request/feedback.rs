//! What a follow-up is told of the comments and failed checks of a pull request.

use super::ports::{CiCheck, Thread};
use crate::record::PullRequest;
use crate::text::{end_of, one_line, start_of, strip_colours};

const LONGEST_LOG: usize = 8 * 1024;
const LONGEST_FEEDBACK: usize = 64 * 1024;
const MOST_REMEMBERED: usize = 2_000;

/// The `threads` that have a new comment. Each comment that is given is entered in `request`, so
/// that it is new only once.
pub(super) fn new_comments(request: &mut PullRequest, threads: &[Thread]) -> String {
    let mut text = String::new();
    for thread in threads {
        // The threads that do not fit stay new, for the next follow-up.
        if text.len() > LONGEST_FEEDBACK {
            text += "[Further threads are left for the next follow-up.]\n\n";
            break;
        }
        let comments = &thread.comments;
        if comments.iter().all(|comment| request.addressed.contains(&comment.id)) {
            continue;
        }
        let path = thread.path.as_deref().unwrap_or("the whole change");
        let line = thread.line.map(|line| format!(":{line}")).unwrap_or_default();
        text += &format!("On {path}{line}\n");
        let room = LONGEST_FEEDBACK / comments.len();
        let is_too_long = comments.iter().map(|it| it.body.len()).sum::<usize>() > LONGEST_FEEDBACK;
        for comment in comments {
            let author = comment.author.as_deref().unwrap_or_default();
            let body = start_of(&comment.body, if is_too_long { room } else { usize::MAX });
            text += &format!("{author}: {body}\n\n");
            request.addressed.push(comment.id.clone());
        }
        if thread.is_cut_short {
            text += "[That thread has further comments, which were not read.]\n\n";
        }
    }
    let surplus = request.addressed.len().saturating_sub(MOST_REMEMBERED);
    request.addressed.drain(..surplus);
    text
}

pub(super) fn has_failed(check: &CiCheck) -> bool {
    let conclusion = check.conclusion.as_deref();
    matches!(conclusion, Some("failure" | "error" | "timed_out" | "startup_failure"))
}

/// A failed check with the end of its `log`, or with its summary if it has no log.
pub(super) fn failure(check: &CiCheck, log: Option<&str>) -> String {
    let output = log.map(up_to_the_last_error).or(check.summary.as_deref()).unwrap_or_default();
    let name = one_line(&check.name, 200);
    format!("The check {name} failed:\n{}\n\n", end_of(&strip_colours(output), LONGEST_LOG))
}

/// GitHub Actions marks each error in a log. After the last one, the job only cleans up.
fn up_to_the_last_error(log: &str) -> &str {
    let Some(error) = log.rfind("##[error]") else { return log };
    log[error..].find('\n').map_or(log, |line_end| &log[..error + line_end])
}
