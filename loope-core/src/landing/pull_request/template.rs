//! The project's template for pull requests.

use super::ports::Remotes;
use super::section::without_marks;
use super::site::Site;
use crate::text::start_of;

/// In the order in which GitHub looks there.
const FOLDERS: [&str; 3] = [".github/", "", "docs/"];
const NAME: &str = "pull_request_template";
const LONGEST: usize = 20_000;

/// The template in `commit`, or else the one that GitHub knows, which may be the organisation's.
pub(super) fn template<H: Remotes>(
    host: &H,
    site: &Site,
    commit: &str,
) -> Result<String, H::Error> {
    let mut paths = Vec::new();
    for folder in FOLDERS {
        for entry in host.entries(commit, folder)? {
            match entry.strip_suffix('/') {
                Some(inner) if is_named(inner, folder) => {
                    paths.extend(host.entries(commit, &entry)?)
                }
                _ => paths.push(entry),
            }
        }
    }
    let text = match (choose(&paths), &site.templates[..]) {
        (Some(path), _) => host.text_of(commit, path, LONGEST)?.unwrap_or_default(),
        (None, [only]) => only.clone(),
        (None, _) => String::new(),
    };
    Ok(without_marks(&start_of(&host.mask(&text), LONGEST)))
}

fn is_named(path: &str, folder: &str) -> bool {
    path.eq_ignore_ascii_case(&format!("{folder}{NAME}"))
}

/// Of several templates in a folder `PULL_REQUEST_TEMPLATE/`, only a person can choose.
fn choose(paths: &[String]) -> Option<&String> {
    let is_the_default = |path: &&String| {
        let lower = path.to_lowercase();
        let stem = [".md", ".markdown", ".txt"].iter().find_map(|end| lower.strip_suffix(end));
        FOLDERS.iter().any(|folder| is_named(stem.unwrap_or(&lower), folder))
    };
    let is_a_choice =
        |path: &&String| path.to_lowercase().contains(&format!("{NAME}/")) && !path.ends_with('/');
    let mut choices = paths.iter().filter(is_a_choice);
    let only_choice = choices.next().filter(|_| choices.next().is_none());
    paths.iter().find(is_the_default).or(only_choice)
}

#[test]
fn the_default_goes_first_and_a_folder_counts_if_it_leaves_no_choice() {
    let (one, other) = (".github/PULL_REQUEST_TEMPLATE/a.md", ".github/PULL_REQUEST_TEMPLATE/b.md");
    for (paths, chosen) in [
        (vec![one, "docs/Pull_Request_Template.TXT"], Some("docs/Pull_Request_Template.TXT")),
        (vec!["README.md", "PULL_REQUEST_TEMPLATE"], Some("PULL_REQUEST_TEMPLATE")),
        (vec![one, "pull_request_template.md.orig"], Some(one)),
        (vec![one, other], None),
    ] {
        let paths: Vec<_> = paths.into_iter().map(String::from).collect();
        assert_eq!(choose(&paths).map(String::as_str), chosen);
    }
}
