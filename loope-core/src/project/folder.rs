//! Which folder of a project a run works in, when it is started below the top.

use super::detect::is_manifest;

/// The folder for agents and checks. All folders are relative to the project's top, which is `""`.
///
/// Checks from a `loope.toml` run in that file's folder, `configured_in`. Checks that the user typed
/// in the folder `start` run there if they name one of its files, as `./lint.sh` does. Otherwise
/// they run in the nearest package at or above `start`, which is where build tools look too.
pub fn working_folder(
    start: &str,
    checks: &[String],
    configured_in: Option<&str>,
    names_in: &dyn Fn(&str) -> Vec<String>,
) -> String {
    if let Some(folder) = configured_in {
        return folder.into();
    }
    if start.is_empty() {
        return String::new();
    }
    let names = names_in(start);
    if checks.iter().any(|check| names_a_path_from_here(check, &names)) {
        return start.into();
    }
    let marks_a_package = |name: &String| is_manifest(name) || name == "loope.toml";
    let mut folder = start;
    while !folder.is_empty() && !names_in(folder).iter().any(marks_a_package) {
        folder = folder.rsplit_once('/').map_or("", |(parent, _)| parent);
    }
    folder.into()
}

/// Whether `check` has a path that starts with `../`, or with one of these `names`.
fn names_a_path_from_here(check: &str, names: &[String]) -> bool {
    let mut words = check.split([' ', '\'', '"', '<', ';']).peekable();
    // A first word without a slash is a program on PATH: `test` does not mean the folder `test`.
    words.next_if(|program| !program.contains('/'));
    words.any(|path| {
        let first = path.trim_start_matches("./").split('/').next().unwrap_or_default();
        path.starts_with("../") || names.iter().any(|name| name == first)
    })
}

#[test]
fn a_run_works_where_its_checks_make_sense() {
    let names_in = |folder: &str| match folder {
        "web" => vec!["package.json".to_owned(), "src".to_owned()],
        "web/src" => vec!["index.js".to_owned()],
        "docs" => vec!["lint.sh".to_owned()],
        _ => Vec::new(),
    };
    let folder = |start, check: &str, file| working_folder(start, &[check.into()], file, &names_in);
    assert_eq!(folder("web/src", "npm test", None), "web");
    assert_eq!(folder("docs", "cargo test", None), "");
    assert_eq!(folder("docs", "./lint.sh", None), "docs");
    assert_eq!(folder("docs", "sh lint.sh", None), "docs");
    assert_eq!(folder("web", "make test", Some("")), "");
}
