//! What goes into a pull request, and what is taken from one.

use serde::Deserialize;

use crate::record::report::markdown;
use crate::record::{PullRequest, Record};
use crate::text::{head, one_line};

/// GitHub takes 65,536 characters.
const LONGEST_BODY: usize = 60_000;
const LONGEST_COMMENT: usize = 4 * 1024;
const LONGEST_FEEDBACK: usize = 64 * 1024;
const MOST_REMEMBERED: usize = 2_000;

/// The reports of a chain's runs, oldest first, without their lists of steps.
pub fn body(runs: &[Record]) -> String {
    let room = LONGEST_BODY / runs.len().max(1);
    let report = |run: &Record| {
        let whole = markdown(&Record { steps: Vec::new(), ..run.clone() });
        // Cut at a heading, so that no fence stays open.
        let cut = head(&whole, room).rfind("\n## ").filter(|_| whole.len() > room);
        cut.map_or(head(&whole, room), |end| &whole[..end]).to_owned()
    };
    runs.iter().map(report).collect::<Vec<_>>().join("\n")
}

/// The host in a remote's address, and the path there, such as `owner/name`.
pub fn place_of(remote_url: &str) -> Option<(String, String)> {
    let with_scheme = remote_url.split_once("://").map(|(_, rest)| rest.to_owned());
    let place = with_scheme
        .or_else(|| remote_url.contains(':').then(|| remote_url.replacen(':', "/", 1)))?;
    let (host, path) = place.split_once('/')?;
    let host = host.rsplit('@').next()?.split(':').next()?;
    Some((host.into(), path.trim_matches('/').trim_end_matches(".git").into()))
}

/// The page for opening a pull request from `branch`, on the hosts where that is known.
pub fn address_for_opening(remote_url: &str, branch: &str) -> Option<String> {
    let (host, path) = place_of(remote_url)?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-_.".contains(&byte);
    let encode =
        |byte: u8| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") };
    let branch: String = branch.bytes().map(encode).collect();
    let page = match &*host {
        _ if host.contains("github") => format!("pull/new/{branch}"),
        _ if host.contains("gitlab") => {
            format!("-/merge_requests/new?merge_request%5Bsource_branch%5D={branch}")
        }
        "bitbucket.org" => format!("pull-requests/new?source={branch}"),
        _ => return None,
    };
    Some(format!("https://{host}/{path}/{page}"))
}

/// The host, owner, repository and number in a pull request's address.
pub fn parts_of(url: &str) -> Option<[&str; 4]> {
    match url.split_once("://")?.1.split('/').collect::<Vec<_>>()[..] {
        [host, owner, name, "pull", number] => Some([host, owner, name, number]),
        _ => None,
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Comment {
    pub id: String,
    /// `None` for an account that is gone.
    pub author: Option<String>,
    pub body: String,
}

/// Comments on one place, or a review that asks for changes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Thread {
    pub is_resolved: bool,
    pub path: Option<String>,
    pub line: Option<u64>,
    pub comments: Vec<Comment>,
}

/// Whether a check's conclusion or state means that it failed.
pub fn has_failed(conclusion: &str) -> bool {
    matches!(conclusion, "failure" | "error" | "timed_out" | "startup_failure")
}

/// What a follow-up is told of `threads` and of the `failed` checks, each a name and its output.
/// Only the words of `writers` count. Each comment is given once, and then entered in `request`.
pub fn feedback(
    request: &mut PullRequest,
    threads: &[Thread],
    writers: &[String],
    failed: &[(String, String)],
) -> String {
    let mut text = String::new();
    for thread in threads.iter().filter(|thread| !thread.is_resolved) {
        let counts = |it: &&Comment| it.author.as_ref().is_some_and(|who| writers.contains(who));
        let comments: Vec<_> = thread.comments.iter().filter(counts).collect();
        if comments.iter().all(|it| request.addressed.contains(&it.id))
            || text.len() > LONGEST_FEEDBACK
        {
            continue;
        }
        let line = thread.line.map(|line| format!(":{line}")).unwrap_or_default();
        text += &format!("On {}{line}\n", thread.path.as_deref().unwrap_or("the whole change"));
        for Comment { id, author, body } in comments {
            text += &format!(
                "{}: {}\n\n",
                author.as_deref().unwrap_or_default(),
                head(body, LONGEST_COMMENT)
            );
            request.addressed.push(id.clone());
        }
    }
    request.addressed.drain(..request.addressed.len().saturating_sub(MOST_REMEMBERED));
    for (name, output) in failed {
        text += &format!("The check {} failed:\n{output}\n\n", one_line(name, 200));
    }
    text
}

#[test]
fn an_address_for_opening_has_no_password() {
    for remote in [
        "git@github.com:o/r.git",
        "https://me:secret@github.com/o/r/",
        "ssh://git@github.com:22/o/r",
    ] {
        assert_eq!(
            address_for_opening(remote, "a/b#").unwrap(),
            "https://github.com/o/r/pull/new/a/b%23"
        );
    }
    assert_eq!(address_for_opening("../remote.git", "a"), None);
}
