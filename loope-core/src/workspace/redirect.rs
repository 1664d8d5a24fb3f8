//! Paths that lead to the checkout, made to lead to the workspace.

use crate::text::files::is_in;

/// These say where the user's own things are, even if that is inside the project.
const KEPT: &str = "HOME PWD OLDPWD TMPDIR SHELL _";
const KEPT_PREFIXES: &str = "LOOPE_ XDG_ GIT_ SSH_ CLAUDE_ CODEX_ GEMINI_ OPENCODE_";

/// Variables that name a folder for builds or environments, which workspaces must not share.
const BUILD_FOLDERS: &str = "CARGO_TARGET_DIR CARGO_BUILD_TARGET_DIR CARGO_BUILD_BUILD_DIR \
    UV_PROJECT_ENVIRONMENT TOX_WORK_DIR MIX_BUILD_ROOT MIX_BUILD_PATH DUNE_BUILD_DIR";

#[derive(Clone, Copy)]
pub struct Redirect<'a> {
    /// The checkout's path, in each spelling that is known.
    pub checkout: &'a [String],
    pub workspace: &'a str,
    /// Whether only the checkout has something at this path from the top, as with an ignored
    /// virtual environment. Such a path is left as it is.
    pub only_in_checkout: &'a dyn Fn(&str) -> bool,
}

fn ends_a_path(c: char) -> bool {
    c.is_whitespace() || ":;,'\"()".contains(c)
}

impl Redirect<'_> {
    /// `text`, with each path into the checkout leading to the workspace.
    pub fn text(&self, text: &str) -> String {
        let (mut result, mut rest) = (String::new(), text);
        loop {
            let found = self.checkout.iter().filter(|top| !top.is_empty());
            let found = found.filter_map(|top| Some((rest.find(top.as_str())?, top))).min();
            let Some((at, top)) = found else { return result + rest };
            result += &rest[..at];
            rest = &rest[at + top.len()..];
            // What comes before may be a flag, as in `-I/path`, or a URL's slashes.
            let word = result.rsplit(|c| ends_a_path(c) || c == '=').next().unwrap_or_default();
            let starts_here = !word.trim_end_matches('/').contains('/');
            let below = rest.split(ends_a_path).next().unwrap_or_default();
            let leads_there = starts_here
                && (below.is_empty() || below.starts_with('/'))
                && !(self.only_in_checkout)(below.trim_matches('/'));
            result += if leads_there { self.workspace } else { top };
        }
    }

    /// The value that a step gets for a variable, if that is not the user's. `builds` is a folder
    /// of the workspace's own.
    pub fn variable(&self, name: &str, value: &str, builds: &str) -> Option<String> {
        if is_in(name, BUILD_FOLDERS) && (value.starts_with('/') || value.starts_with("..")) {
            return Some(format!("{builds}/{}", name.to_lowercase()));
        }
        if is_in(name, KEPT)
            || KEPT_PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix))
        {
            return None;
        }
        Some(self.text(value)).filter(|new| new != value)
    }
}

/// uv, pnpm and Bun install a package as hard links into their cache. An agent that edits a file in
/// `.venv` would then edit it for every fresh clone, and in the user's own `.venv` too. These
/// variables keep that from happening in a workspace with the `tracked` files. `builds` is a folder
/// of the workspace's own.
pub fn against_hard_links(tracked: &[String], builds: &str) -> Vec<(String, String)> {
    let has = |lockfiles: &[&str]| {
        tracked.iter().any(|path| lockfiles.iter().any(|it| path.ends_with(it)))
    };
    let mut variables = vec![("UV_LINK_MODE".into(), "copy".into())];
    // npm warns of a setting that it does not know.
    if has(&["pnpm-lock.yaml"]) {
        for name in ["npm_config_package_import_method", "pnpm_config_package_import_method"] {
            variables.push((name.into(), "clone-or-copy".into()));
        }
    }
    // Bun has no variable for how it installs.
    if has(&["bun.lock", "bun.lockb"]) {
        variables.push(("BUN_INSTALL_CACHE_DIR".into(), format!("{builds}/bun-cache")));
    }
    variables
}

/// The build folders that Cargo's own `config.toml` sets, as the variables that override them.
pub fn cargo_build_folders(config: &str) -> Vec<(String, String)> {
    let config: toml::Table = config.parse().unwrap_or_default();
    let set = |(key, variable): (&str, &str)| {
        config.get("build")?.get(key).map(|_| (variable.into(), "/".into()))
    };
    let keys = [("target-dir", "CARGO_BUILD_TARGET_DIR"), ("build-dir", "CARGO_BUILD_BUILD_DIR")];
    keys.into_iter().filter_map(set).collect()
}

/// Whether a copied file is one in which installers record where the project is.
pub fn records_a_place(path: &str) -> bool {
    let mut parts = path.rsplit('/');
    let (name, folder) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    is_in(folder, "bin .bin")
        || folder == "site-packages"
            && (name.starts_with('_') || name.ends_with(".pth") || name.ends_with(".egg-link"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn with<T>(work: impl FnOnce(Redirect) -> T) -> T {
        let checkout = ["/src/my shop".to_owned(), "/link/shop".to_owned()];
        let only_in_checkout = &|path: &str| path.starts_with(".venv");
        work(Redirect { checkout: &checkout, workspace: "/w/shop", only_in_checkout })
    }

    #[test]
    fn only_whole_paths_into_the_projects_own_files_move() {
        for (text, wanted) in [
            ("/src/my shop/bin:/usr/bin:/link/shop", "/w/shop/bin:/usr/bin:/w/shop"),
            ("{'shop': '/link/shop/src/shop'}", "{'shop': '/w/shop/src/shop'}"),
            (
                "-I/link/shop/include sqlite:////link/shop/db",
                "-I/w/shop/include sqlite:////w/shop/db",
            ),
            ("/link/shop/.venv/bin:/link/shop/bin", "/link/shop/.venv/bin:/w/shop/bin"),
            ("/link/shop2:/backup/link/shop", "/link/shop2:/backup/link/shop"),
        ] {
            assert_eq!(with(|redirect| redirect.text(text)), wanted);
        }
    }

    #[test]
    fn build_folders_are_kept_apart_and_the_users_own_places_stay() {
        let value = |name, value| with(|redirect| redirect.variable(name, value, "/b"));
        assert_eq!(value("CARGO_TARGET_DIR", "/shared").unwrap(), "/b/cargo_target_dir");
        assert_eq!(value("CARGO_TARGET_DIR", "target"), None);
        assert_eq!(value("NODE_PATH", "/link/shop/lib").unwrap(), "/w/shop/lib");
        assert_eq!(value("HOME", "/link/shop").or(value("CODEX_HOME", "/link/shop/.codex")), None);
        assert_eq!(cargo_build_folders("[build]\ntarget-dir = 'x'")[0].0, "CARGO_BUILD_TARGET_DIR");
        assert!(cargo_build_folders("[build]\njobs = 2").is_empty());
    }

    proptest! {
        #![proptest_config(crate::seeded::config(256))]

        #[test]
        fn nothing_but_the_checkouts_path_changes(text in "(/link/shop|[/:é a])*") {
            let moved = with(|redirect| redirect.text(&text));
            prop_assert_eq!(moved.replace("/w/shop", "/link/shop"), text);
        }
    }
}
