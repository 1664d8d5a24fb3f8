//! The logins in addresses, such as `postgres://app:password@db/shop`.

use super::shapes::is_random;

/// What is around the `@` of an address.
pub(super) struct Login<'a> {
    pub user: &'a str,
    /// It may be empty.
    pub password: &'a str,
    /// The host, and all that follows it.
    pub place: &'a str,
}

impl<'a> Login<'a> {
    /// The names of the user, the host and the database.
    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let path = self.place.split('?').next().unwrap_or_default();
        path.split([':', '/', '.', '(', ')']).chain([self.user])
    }
}

/// People leave a `/` or an `@` in a password unescaped, so one URL may have two readings.
pub(super) fn in_urls(value: &str) -> Vec<Login<'_>> {
    let mut logins = Vec::new();
    for rest in value.split("://").skip(1) {
        let url = rest.split(char::is_whitespace).next().unwrap_or_default();
        let authority = url.split('/').next().unwrap_or_default();
        let strict = authority.rfind('@');
        for at in strict.into_iter().chain(end_of_a_password_with_a_slash(url)) {
            let (user, password) = url[..at].split_once(':').unwrap_or((&url[..at], ""));
            logins.push(Login { user, password, place: &url[at + 1..] });
        }
    }
    logins
}

/// There is none in `localhost:3000/users/sam@example.com` or `me:password@registry/@shop/ui`.
fn end_of_a_password_with_a_slash(url: &str) -> Option<usize> {
    let (authority, _) = url.split_once('/')?;
    let (_, after_the_user) = authority.split_once(':')?;
    let first = url.find('@')?;
    let path = url.get(authority.len()..first).unwrap_or_default();
    let could_be_a_password = is_random(path) && !path.contains('?');
    let is_a_port = after_the_user.parse::<u16>().is_ok() && !could_be_a_password;
    if is_a_port || authority.starts_with('[') {
        return None;
    }
    if first > authority.len() {
        return Some(first);
    }
    let before_the_query = first + url[first..].find('?').unwrap_or(url.len() - first);
    let last = url[..before_the_query].rfind('@')?;
    (last > authority.len() && !url[..last].ends_with('/')).then_some(last)
}

/// Go's `app:password@tcp(db)/shop` and Oracle's `app/password@db`. But `mailto:sam@example.com` and
/// `actions/checkout@v4` have the same form.
pub(super) fn without_a_scheme(value: &str) -> Option<Login<'_>> {
    if value.contains("://") || value.contains(char::is_whitespace) {
        return None;
    }
    let (login, place) = value.trim_start_matches("jdbc:oracle:thin:").rsplit_once('@')?;
    let (user, password) = login.split_once([':', '/'])?;
    let is_a_name = user.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let is_an_image = place.starts_with("sha256:");
    (is_a_name && !user.is_empty() && !is_an_image).then_some(Login { user, password, place })
}
