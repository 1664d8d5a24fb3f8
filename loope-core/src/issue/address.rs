//! Naming an issue, by its number or by its address.

use std::fmt;

use super::error::IssueError;

/// A repository on GitHub.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    pub host: String,
    pub owner: String,
    pub name: String,
}

impl Repository {
    pub(super) fn is_on_the_host_of(&self, other: &Self) -> bool {
        self.host.eq_ignore_ascii_case(&other.host)
    }

    pub(super) fn is_the_same_as(&self, other: &Self) -> bool {
        self.is_on_the_host_of(other)
            && self.owner.eq_ignore_ascii_case(&other.owner)
            && self.name.eq_ignore_ascii_case(&other.name)
    }

    /// Reads an address that starts like `https://github.com/acme/shop`. Also returns the rest of
    /// its path.
    pub fn from_url(url: &str) -> Option<(Self, Vec<&str>)> {
        let rest = url.strip_prefix("https://").or(url.strip_prefix("http://")).unwrap_or(url);
        let path = rest.split(['#', '?']).next()?;
        let parts: Vec<_> = path.split('/').collect();
        let [host, owner, name, rest @ ..] = &parts[..] else { return None };
        if ![host, owner, name].into_iter().all(|part| is_a_name(part)) {
            return None;
        }
        let host = host.strip_prefix("www.").unwrap_or(host).to_lowercase();
        Some((Self { host, owner: (*owner).into(), name: (*name).into() }, rest.to_vec()))
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

/// Whether `part` can go into the path of a call as it is.
fn is_a_name(part: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    part.chars().all(is_allowed) && part.contains(|c| c != '.')
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Address {
    /// `None` for the project's own. Its host is empty if that was not given.
    repository: Option<Repository>,
    pub(super) number: u64,
}

impl Address {
    /// Reads `12`, `#12`, `acme/shop#12` and `https://github.com/acme/shop/issues/12#comment`.
    pub(super) fn parse(given: &str) -> Result<Self, IssueError> {
        let text = given.trim();
        let address = Self::from_url(text).or_else(|| Self::from_reference(text));
        address.ok_or_else(|| IssueError::NotAnIssue { given: given.into() })
    }

    /// The repository that it names, to someone who works in `project`.
    pub(super) fn repository_from(&self, project: &Repository) -> Repository {
        match self.repository.clone() {
            None => project.clone(),
            Some(named) if named.host.is_empty() => {
                Repository { host: project.host.clone(), ..named }
            }
            Some(named) => named,
        }
    }

    /// A pull request's address is read too. GitHub then says what it is.
    fn from_url(url: &str) -> Option<Self> {
        let (repository, rest) = Repository::from_url(url)?;
        let ["issues" | "pull", digits, ..] = rest[..] else { return None };
        Some(Self { repository: Some(repository), number: number(digits)? })
    }

    fn from_reference(text: &str) -> Option<Self> {
        let (path, digits) = text.split_once('#').unwrap_or(("", text));
        let repository = match path.split_once('/') {
            None if path.is_empty() => None,
            Some((owner, name)) if is_a_name(owner) && is_a_name(name) => {
                Some(Repository { host: String::new(), owner: owner.into(), name: name.into() })
            }
            _ => return None,
        };
        Some(Self { repository, number: number(digits)? })
    }
}

fn number(digits: &str) -> Option<u64> {
    if digits.starts_with('+') {
        return None;
    }
    digits.parse().ok().filter(|&number| number > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<String> {
        let address = Address::parse(text).ok()?;
        let repository = address.repository_from(&Repository::from_url("here/o/r")?.0);
        Some(format!("{} {repository} {}", repository.host, address.number))
    }

    #[test]
    fn an_issue_is_named_as_people_paste_it() {
        for text in ["12", "#12", " 012\r\n"] {
            assert_eq!(read(text).unwrap(), "here o/r 12");
        }
        assert_eq!(read("acme/shop.rs#12").unwrap(), "here acme/shop.rs 12");
        for text in [
            "https://github.com/acme/shop/issues/12",
            "http://www.github.com/acme/shop/issues/12/",
            "GitHub.com/acme/shop/issues/12?reload=1",
            "https://github.com/acme/shop/issues/12#issuecomment-34",
            "https://github.com/acme/shop/issues/12#34",
            "https://github.com/acme/shop/pull/12/files",
        ] {
            assert_eq!(read(text).unwrap(), "github.com acme/shop 12", "{text}");
        }
    }

    #[test]
    fn nothing_else_gets_into_a_call() {
        for text in [
            "",
            "0",
            "-1",
            "+1",
            "12a",
            "shop#12",
            "../user#12",
            "{owner}/shop#12",
            "https://github.com/acme/shop",
            "https://github.com/acme/shop/issues",
            "https://github.com/acme/../issues/12",
            "https://me:secret@github.com/acme/shop/issues/12",
            "https://github.com/acme/shop/discussions/12",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
