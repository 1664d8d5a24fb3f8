//! Which folder of a project a run works in, when it is started below the top.

use super::detect::is_manifest;

/// The folder for agents and checks. All folders are relative to the project's top, which is `""`.
///
/// Checks from a `loope.toml` run beside it (`configured_in`). Checks typed in `start` run there if
/// they name something in it. Otherwise it is the nearest package, as build tools would have it.
pub fn working_folder(
    start: &str,
    checks: &[String],
    configured_in: Option<&str>,
    names_in: &dyn Fn(&str) -> Vec<String>,
) -> String {
    if let Some(folder) = configured_in {
        return folder.into();
    }
    let here = if start.is_empty() { Vec::new() } else { names_in(start) };
    let words = checks.iter().flat_map(|check| check.split([' ', '\'', '"', '<', ';']).zip(0..));
    // A bare first word is a program on PATH, such as `test`.
    let mut paths =
        words.filter(|(word, nth)| *nth > 0 || word.contains('/')).map(|(word, _)| word);
    let is_here = |path: &str| {
        let first = path.trim_start_matches("./").split('/').next();
        path.starts_with("../") || here.iter().any(|name| Some(name.as_str()) == first)
    };
    if paths.any(is_here) {
        return start.into();
    }
    let mut folder = start;
    let is_package = |name: &String| is_manifest(name) || name == "loope.toml";
    while !folder.is_empty() && !names_in(folder).iter().any(is_package) {
        folder = folder.rsplit_once('/').map_or("", |(parent, _)| parent);
    }
    folder.into()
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
