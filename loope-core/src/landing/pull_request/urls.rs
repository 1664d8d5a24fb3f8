//! The addresses of remotes and of pull requests.

use crate::landing::error::HandoverError;

/// Where a remote is, without any user name or password.
pub(super) struct RemoteUrl {
    host: String,
    /// Such as `owner/name`.
    path: String,
}

impl RemoteUrl {
    /// Reads `https://host/path` and `git@host:path`. `None` for a remote that is a local folder.
    pub(super) fn parse(url: &str) -> Option<Self> {
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':')?,
        };
        let host_and_port = authority.rsplit('@').next().filter(|host| !host.is_empty())?;
        Some(Self {
            host: host_and_port.split(':').next()?.into(),
            path: path.trim_matches('/').trim_end_matches(".git").into(),
        })
    }

    pub(super) fn path(&self) -> &str {
        &self.path
    }

    pub(super) fn owner(&self) -> &str {
        self.path.split_once('/').map_or(&self.path, |(owner, _)| owner)
    }

    /// The page for opening a pull request from `branch`, on the hosts where that is known.
    pub(super) fn page_for_opening(&self, branch: &str) -> Option<String> {
        let branch = percent_encoded(branch);
        let page = if self.host.contains("github") {
            format!("pull/new/{branch}")
        } else if self.host.contains("gitlab") {
            format!("-/merge_requests/new?merge_request%5Bsource_branch%5D={branch}")
        } else if self.host == "bitbucket.org" {
            format!("pull-requests/new?source={branch}")
        } else {
            return None;
        };
        Some(format!("https://{}/{}/{page}", self.host, self.path))
    }
}

pub fn percent_encoded(text: &str) -> String {
    let mut encoded = String::new();
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"/-_.".contains(&byte) {
            encoded.push(byte.into());
        } else {
            encoded += &format!("%{byte:02X}");
        }
    }
    encoded
}

/// The address of a pull request on GitHub, and its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RequestUrl<'a> {
    pub whole: &'a str,
    pub host: &'a str,
    pub owner: &'a str,
    pub repository: &'a str,
    pub number: u64,
}

impl<'a> RequestUrl<'a> {
    pub(super) fn parse(whole: &'a str) -> Result<Self, HandoverError> {
        let after_the_scheme = whole.split_once("://").map_or("", |(_, rest)| rest);
        let parts: Vec<_> = after_the_scheme.split('/').collect();
        if let [host, owner, repository, "pull", number] = parts[..]
            && let Ok(number) = number.parse()
        {
            return Ok(Self { whole, host, owner, repository, number });
        }
        Err(HandoverError::NotAPullRequest { url: whole.into() })
    }
}

#[test]
fn the_page_for_opening_has_no_password() {
    for remote in [
        "git@github.com:o/r.git",
        "https://me:secret@github.com/o/r/",
        "ssh://git@github.com:22/o/r",
    ] {
        let page = RemoteUrl::parse(remote).unwrap().page_for_opening("a/b#");
        assert_eq!(page.unwrap(), "https://github.com/o/r/pull/new/a/b%23");
    }
    assert!(RemoteUrl::parse("../remote.git").is_none());
    assert!(RemoteUrl::parse("file:///srv/remote.git").is_none());
}
