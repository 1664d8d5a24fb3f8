//! Git settings under which a step's `git push` to the project's remotes fails, and says why.
//!
//! They stop a slip, also where steps are not confined. What stops a step that works round them is that
//! the sandbox hides the user's keys.

use std::collections::BTreeSet;

use super::git_config::Entry;
use crate::text::head;

/// Git takes this for a path, and prints it when it finds no repository there.
const REFUSAL: &str = "/Loope lets no step push. Leave your work in the files: Loope commits it, and a \
                       person decides what is published. Refused/";

/// The variable through which `git -c` hands settings on. codex keeps `GIT_CONFIG_KEY_0` from its
/// commands, as it does every name with `KEY` in it, and git would then refuse to start.
pub const VARIABLE: &str = "GIT_CONFIG_PARAMETERS";

/// The keys and values for steps in a workspace of the checkout at `top`, or `in_place` in that. Its git
/// config has these `entries`.
pub fn settings(entries: &[Entry], top: &str, in_place: bool) -> Vec<(String, String)> {
    let values_of = |sections: &[&str], name: &str| -> BTreeSet<&str> {
        let is_wanted = |key: &str| {
            let (section, rest) = key.split_once('.').unwrap_or_default();
            sections.contains(&section) && rest.rsplit_once('.').is_some_and(|it| it.1 == name)
        };
        entries.iter().filter(|entry| is_wanted(&entry.key)).map(|entry| &*entry.value).collect()
    };
    let push_urls = values_of(&["remote"], "pushurl");
    let mut starts = BTreeSet::new();
    for url in values_of(&["remote", "submodule"], "url").union(&push_urls) {
        starts.extend(spellings(url, top));
        starts.extend(expanded(url, entries).iter().flat_map(|url| spellings(url, top)));
    }
    let starts: BTreeSet<_> = starts.iter().map(|start| without_a_token(start)).collect();
    let mut rules: Vec<_> = starts.into_iter().map(|start| ("pushInsteadOf", start)).collect();

    // Git applies only the rule that holds for fetches too to a `pushurl`. A workspace's config has none,
    // so only a step in the checkout has to go without fetching from such an address.
    let fetched = values_of(&["remote", "submodule"], "url");
    for start in push_urls.into_iter().map(without_a_token) {
        if in_place || !fetched.iter().any(|url| url.starts_with(start)) {
            rules.push(("insteadOf", start));
        }
    }
    rules.retain(|(_, start)| start.len() > 1);
    rules.into_iter().map(|(rule, start)| (format!("url.{REFUSAL}.{rule}"), start.into())).collect()
}

/// The start of `https://TOKEN@host/path` that gives no token away. A step's variables end up in logs.
fn without_a_token(url: &str) -> &str {
    let login = url.strip_prefix("http").and_then(|_| url.split_once("://"));
    match login.filter(|(_, rest)| rest.split('/').next().is_some_and(|it| it.contains('@'))) {
        Some((scheme, _)) => head(url, scheme.len() + "://".len() + 3),
        None => url,
    }
}

/// The value of [`VARIABLE`] that adds `settings` to the `earlier` one.
pub fn variable(earlier: Option<&str>, settings: &[(String, String)]) -> String {
    let quoted = |(key, value): &(String, String)| {
        format!("'{}'", format!("{key}={value}").replace('\'', r"'\''"))
    };
    let words = earlier.map(String::from).into_iter().chain(settings.iter().map(quoted));
    Vec::from_iter(words).join(" ")
}

/// `gh:shop/app` as the user's own `insteadOf` spells it out.
fn expanded(url: &str, entries: &[Entry]) -> Vec<String> {
    let rewrite = |Entry { key, value: start, .. }: &Entry| {
        let rule = key.strip_prefix("url.")?;
        let base = rule.strip_suffix(".insteadof").or(rule.strip_suffix(".pushinsteadof"))?;
        Some(format!("{base}{}", url.strip_prefix(start.as_str())?))
    };
    entries.iter().filter_map(rewrite).collect()
}

/// How the usual addresses of the repository at `url` start. The longest start wins, so `url` is one.
fn spellings(url: &str, top: &str) -> Vec<String> {
    let bare = url.trim_end_matches('/');
    let bare = bare.strip_suffix(".git").filter(|it| !it.ends_with('/')).unwrap_or(bare);
    let on_a_host = match bare.split_once("://") {
        Some(("file", _)) => None,
        Some((_, rest)) => rest.split_once('/'),
        None => bare.split_once(':').filter(|(host, _)| !host.contains('/')),
    };
    let Some((host, path)) = on_a_host else {
        let path = url.strip_prefix("file://").unwrap_or(url);
        let whole = absolute(path, top);
        return vec![url.into(), format!("file://{whole}"), whole];
    };
    let host = host.rsplit('@').next().unwrap_or(host);
    vec![
        url.into(),
        bare.into(),
        format!("https://{host}/{path}"),
        format!("ssh://git@{host}/{path}"),
        format!("git@{host}:{path}"),
    ]
}

fn absolute(path: &str, top: &str) -> String {
    let start = if path.starts_with('/') { "" } else { top };
    let mut parts = Vec::new();
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    format!("/{}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused(entries: &[(&str, &str)], rule: &str) -> Vec<String> {
        let entries = Vec::from_iter(entries.iter().map(|&(key, value)| Entry {
            is_local: true,
            key: key.into(),
            value: value.into(),
        }));
        let all = settings(&entries, "/src/shop", false).into_iter();
        all.filter(|(key, _)| key.ends_with(rule)).map(|(_, start)| start).collect()
    }

    #[test]
    fn a_remote_is_refused_under_each_of_its_usual_addresses() {
        let entries =
            [("remote.origin.url", "gh:shop/app.git"), ("url.git@hub.test:.insteadof", "gh:")];
        let starts = refused(&entries, ".pushInsteadOf");
        let is_refused = |url: &str| starts.iter().any(|start| url.starts_with(start));
        for url in
            ["gh:shop/app.git", "https://hub.test/shop/app", "ssh://git@hub.test/shop/app.git"]
        {
            assert!(is_refused(url), "{url}");
        }
        assert!(!is_refused("https://hub.test/shop/other") && !is_refused("/tmp/scratch.git"));
        assert_eq!(refused(&entries, ".insteadOf"), [""; 0]);
    }

    #[test]
    fn so_are_a_folder_a_submodule_and_an_address_for_pushes_alone() {
        let entries = [
            ("remote.backup.url", "../backup.git"),
            ("remote.backup.pushurl", "/mnt/copy"),
            ("submodule.lib.url", "https://hub.test/shop/lib"),
        ];
        let starts = refused(&entries, ".pushInsteadOf");
        for url in ["/src/backup.git", "file:///mnt/copy", "git@hub.test:shop/lib"] {
            assert!(starts.iter().any(|start| start == url), "{url}");
        }
        assert_eq!(refused(&entries, ".insteadOf"), ["/mnt/copy"]);
    }

    #[test]
    fn fetches_go_on_and_no_token_is_repeated() {
        let url = "https://oauth2:made-up-token@hub.test/shop";
        let entries = [("remote.origin.url", url), ("remote.origin.pushurl", url)];
        let starts = refused(&entries, ".pushInsteadOf");
        assert!(
            starts.iter().any(|start| url.starts_with(start)) && !starts.concat().contains("made")
        );
        assert_eq!(refused(&entries, ".insteadOf"), [""; 0]);
    }

    #[test]
    fn the_variable_keeps_what_it_had_and_quotes_a_quote() {
        let settings = [("a.b".to_owned(), "it's".to_owned())];
        assert_eq!(variable(Some("'c.d=e'"), &settings), r"'c.d=e' 'a.b=it'\''s'");
    }
}
