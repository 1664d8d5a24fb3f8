//! The user's git filters, for Loope's own git calls in a workspace.

use super::git_config::Entry;
use crate::text::shell_quote;

/// Git runs a filter in the work tree. So `./strip.sh` or `python -m strip` would run what a step has left in
/// the workspace, outside the sandbox. These settings, each as `key=value`, run such filters in the checkout
/// at `top`, which `has` files by their relative path.
pub fn run_in_the_checkout(
    entries: &[Entry],
    top: &str,
    has: &dyn Fn(&str) -> bool,
) -> Vec<String> {
    let moved = |Entry { key, value, .. }: &Entry| {
        let (_, kind) = key.strip_prefix("filter.")?.rsplit_once('.')?;
        let folder = match kind {
            "clean" | "smudge" => shell_quote(top).replace('%', "%%"),
            "process" => shell_quote(top),
            _ => return None,
        };
        let mut words =
            value.split([' ', '\t', '"', '\'', ';', '=']).filter(|word| !word.is_empty());
        let is_local = words.any(|word| word == "-m" || !word.starts_with('/') && has(word));
        // A later entry replaces an earlier one, so each is repeated.
        Some(match is_local {
            true => (true, format!("{key}=cd {folder} || exit; {value}")),
            false => (false, format!("{key}={value}")),
        })
    };
    let all = entries.iter().filter_map(moved).skip_while(|(is_local, _)| !is_local);
    all.map(|(_, setting)| setting).collect()
}

#[test]
fn only_a_filter_that_runs_a_file_of_the_project_is_moved() {
    let entry =
        |key: &str, value: &str| Entry { is_local: true, key: key.into(), value: value.into() };
    let entries = [
        entry("filter.lfs.clean", "git-lfs clean -- %f"),
        entry("filter.a.clean", "sh tools/strip.sh"),
        entry("filter.a.required", "true"),
        entry("filter.b.process", "\"/usr/bin/python\" -m strip"),
    ];
    assert_eq!(
        run_in_the_checkout(&entries, "/my 100%", &|path| path == "tools/strip.sh"),
        [
            "filter.a.clean=cd '/my 100%%' || exit; sh tools/strip.sh",
            "filter.b.process=cd '/my 100%' || exit; \"/usr/bin/python\" -m strip",
        ]
    );
}
