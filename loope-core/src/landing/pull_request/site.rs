//! Where a pull request is opened, if its branch is on a given remote: there, or where that was
//! forked from.

use super::ports::{GitHub, Remotes};
use super::urls::RemoteUrl;
use crate::record::{Record, RunKind};

#[derive(Default)]
pub(super) struct Site {
    /// Who owns the repository that has the branch, where that is known.
    pub owner: Option<String>,
    is_a_fork: bool,
    /// The remote for the repository that gets the request, if there is one.
    base_remote: Option<String>,
    pub templates: Vec<String>,
}

impl Site {
    pub(super) fn of<H: Remotes>(
        host: &H,
        github: &H::GitHub,
        remote: &str,
    ) -> Result<Self, H::Error> {
        let Some(own) = address_of(host, remote)? else {
            return Ok(Self { base_remote: Some(remote.into()), ..Self::default() });
        };
        let base = github.repository(None)?;
        let mut base_remote = remote_for(host, &base.owner, &base.name)?;
        let mut owner = own.owner().to_owned();
        // A repository that was renamed or transferred still answers at its old address.
        if base_remote.is_none() {
            let name = format!("{}/{}", base.host, own.path());
            owner = github.repository(Some(name.trim_start_matches('/')))?.owner;
        }
        let is_a_fork = !owner.eq_ignore_ascii_case(&base.owner);
        if !is_a_fork {
            base_remote = Some(remote.into());
        }
        Ok(Self { owner: Some(owner), is_a_fork, base_remote, templates: base.templates })
    }

    /// How the request names its `branch`.
    pub(super) fn head(&self, branch: &str) -> String {
        match &self.owner {
            Some(owner) if self.is_a_fork => format!("{owner}:{branch}"),
            _ => branch.into(),
        }
    }

    /// The branch to merge into: the one that the run `first` started from, if that is clear.
    pub(super) fn base<H: Remotes>(
        &self,
        host: &H,
        first: &Record,
    ) -> Result<Option<String>, H::Error> {
        // A review's base is only what the work was compared with.
        let Some(remote) = self.base_remote.as_ref().filter(|_| first.kind != RunKind::Review)
        else {
            return Ok(None);
        };
        let start = host.state(&first.id)?.start;
        let named = start.settings.base.or(start.users_branch);
        let Some(name) = named.or(host.current_branch()?) else { return Ok(None) };
        let name = name.strip_prefix(&format!("{remote}/")).unwrap_or(&name);
        if name == "HEAD" || name.starts_with("loope/") {
            return Ok(None);
        }
        let Some(tip) = host.fetched_tip(remote, name)? else { return Ok(None) };
        let is_the_same_line =
            host.is_ancestor(&first.base, &tip)? || host.is_ancestor(&tip, &first.base)?;
        Ok(is_the_same_line.then(|| name.into()))
    }
}

/// `None` for a remote that is a local folder.
pub(super) fn address_of<H: Remotes>(
    host: &H,
    remote: &str,
) -> Result<Option<RemoteUrl>, H::Error> {
    Ok(host.remote_url(remote)?.and_then(|url| RemoteUrl::parse(&url)))
}

/// The remote for a repository. Hosts are not compared, since SSH lets users give them other names.
pub(super) fn remote_for<H: Remotes>(
    host: &H,
    owner: &str,
    name: &str,
) -> Result<Option<String>, H::Error> {
    let path = format!("{owner}/{name}");
    for remote in host.remotes()? {
        if address_of(host, &remote)?.is_some_and(|url| url.path().eq_ignore_ascii_case(&path)) {
            return Ok(Some(remote));
        }
    }
    Ok(None)
}
