//! When what `setup` installed or built no longer stands for the tree in a workspace.

use super::supplies::Supplies;
use crate::host::Stamp;
use crate::text::paths::{PathSet, listed};
use crate::workspace::dependencies::{decides_the_install, is_built, is_installed};

/// Whether one of the `changed` files is a manifest, or a script that the `setup` command names.
pub(super) fn changes_the_install(command: &str, changed: &[String]) -> bool {
    let is_named = |path: &String| {
        let mut words = command.split([' ', ';', '&', '"', '\'']);
        words.any(|word| word.trim_start_matches("./") == path)
    };
    changed.iter().any(|path| decides_the_install(path) || is_named(path))
}

/// Whether the dependencies that an earlier run `left` are those that this run `wants`. `changed`
/// are the files that differ between the two stamps' trees.
pub(super) fn may_take_over(
    left: &Stamp,
    wants: &Stamp,
    changed: &[String],
    supplies: &Supplies,
) -> bool {
    let is_installed_alike = left.setup == wants.setup
        && left.python == wants.python
        && left.home_made_at_ms == wants.home_made_at_ms;
    // A copy of the checkout's `node_modules` has to be made anew, since the user may have changed it.
    let copies_dependencies = supplies.copies.iter().any(|path| is_installed(path));
    is_installed_alike && !copies_dependencies && !changes_the_install(supplies.command(), changed)
}

/// Those of the `untracked` paths that go before `setup` builds again. Caches such as `target` stay,
/// since their tools know when they are stale.
pub(super) fn stale_build(untracked: Vec<String>, caches: &[String]) -> Vec<String> {
    let cached = PathSet::new(caches).unwrap_or_default();
    let holds_a_cache =
        |path: &str| cached.contains(path) || caches.iter().any(|cache| cache.starts_with(path));
    untracked.into_iter().filter(|path| is_built(path) && !holds_a_cache(path)).collect()
}

/// An implementer edits a schema, and does not commit the code that `setup` generates from it. A
/// clone would then test other code than the result has. Says so, if `setup` has `rewritten`
/// tracked files that it leaves alone `on_base`.
pub(super) fn uncommitted_output(rewritten: &[String], on_base: &[String]) -> Option<String> {
    let is_output = |path: &&String| !on_base.contains(path) && !decides_the_install(path);
    let output: Vec<_> = rewritten.iter().filter(is_output).collect();
    if output.is_empty() {
        return None;
    }
    Some(format!("`setup` rewrites {}: run it, and keep what it writes", listed(&output)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::TreeId;

    const COMMAND: &str = "sh ./install.sh";

    fn paths(paths: &[&str]) -> Vec<String> {
        paths.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn dependencies_stay_until_their_manifest_changes() {
        assert!(!changes_the_install(COMMAND, &paths(&["src/main.js"])));
        for path in ["web/package.json", "uv.lock", "requirements/dev.txt", "install.sh"] {
            assert!(changes_the_install(COMMAND, &paths(&[path])), "{path}");
        }
    }

    #[test]
    fn an_earlier_runs_dependencies_serve_only_if_they_were_installed_alike() {
        let supplies = Supplies { setup: Some(COMMAND.into()), ..Supplies::default() };
        let left =
            Stamp { tree: TreeId::new("old"), setup: Some(COMMAND.into()), ..Stamp::default() };
        let wants = Stamp { tree: TreeId::new("new"), ..left.clone() };
        assert!(may_take_over(&left, &wants, &paths(&["main.py"]), &supplies));
        assert!(!may_take_over(&left, &wants, &paths(&["uv.lock"]), &supplies));

        let other_python = Stamp { python: Some("python3.13".into()), ..wants.clone() };
        assert!(!may_take_over(&left, &other_python, &[], &supplies));
        let other_home = Stamp { home_made_at_ms: Some(1), ..wants.clone() };
        assert!(!may_take_over(&left, &other_home, &[], &supplies));
        let other_setup = Stamp { setup: None, ..wants.clone() };
        assert!(!may_take_over(&left, &other_setup, &[], &supplies));
        let copying = Supplies { copies: paths(&["node_modules"]), ..supplies };
        assert!(!may_take_over(&left, &wants, &[], &copying));
    }

    #[test]
    fn a_new_build_spares_caches_and_dependencies() {
        let untracked = paths(&["dist/", "target/", "node_modules/", "build/"]);
        let caches = paths(&["target", "build/cache"]);
        assert_eq!(stale_build(untracked, &caches), ["dist/"]);
    }

    #[test]
    fn only_what_setup_newly_rewrites_is_uncommitted_output() {
        let on_base = paths(&["version.txt"]);
        assert_eq!(uncommitted_output(&paths(&["version.txt", "uv.lock"]), &on_base), None);
        assert!(uncommitted_output(&paths(&["api.py"]), &on_base).unwrap().contains("api.py"));
    }
}
