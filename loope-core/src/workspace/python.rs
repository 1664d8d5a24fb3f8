//! A virtual environment that lies over the user's Python. It sees the same packages, but its
//! editable installs lead to the workspace, and what a step installs stays in it.

use serde::Deserialize;

use super::redirect::Redirect;
use crate::text::files::{is_in, split};
use crate::text::shell_quote;

/// Prints an [`Interpreter`].
pub const QUESTION: &str = "import sys
sys.path[:] = [path for path in sys.path if path]
import json, os, site, sysconfig
user = bool(site.ENABLE_USER_SITE)
print(json.dumps({
    'executable': sys.executable,
    'base': os.path.realpath(getattr(sys, '_base_executable', sys.executable)),
    'venv': sys.prefix if sys.prefix != sys.base_prefix else None,
    'version': '%d.%d.%d' % sys.version_info[:3],
    'sites': [site.getusersitepackages()] * user + site.getsitepackages(),
    'scripts': [site.getuserbase() + '/bin'] * user
        + [sysconfig.get_path('scripts'), os.path.dirname(sys.executable)],
}))";

#[derive(Clone, Debug, Deserialize)]
pub struct Interpreter {
    pub executable: String,
    /// The same, outside any virtual environment.
    pub base: String,
    pub venv: Option<String>,
    pub version: String,
    /// The folders of its packages, and those of their scripts.
    pub sites: Vec<String>,
    pub scripts: Vec<String>,
}

impl Interpreter {
    /// Its name with its version, such as `python3.12`.
    pub fn name(&self) -> String {
        format!("python{}", self.version.rsplit_once('.').map_or("3", |(minor, _)| minor))
    }

    /// `pyvenv.cfg`.
    pub fn config(&self) -> String {
        let (home, version) = (split(&self.base).0, &self.version);
        format!("home = {home}\ninclude-system-site-packages = false\nversion = {version}\n")
    }

    /// A script that runs the user's program at `path`, whose file starts with `start`. `None` if
    /// the environment needs none.
    pub fn wrapper(&self, path: &str, start: &str, python: &str) -> Option<String> {
        let launcher = start.lines().take(2).collect::<String>();
        let own = format!("{}/python", split(&self.executable).0);
        let name = split(path).1;
        let command = match launcher.starts_with("#!") && launcher.contains(&own) {
            true => format!("{} {}", shell_quote(python), shell_quote(path)),
            // A package may look for its native program among the environment's scripts.
            false if self.venv.is_some() && !name.to_lowercase().contains("activate") => {
                shell_quote(path).to_string()
            }
            false => return None,
        };
        Some(format!("#!/bin/sh\nexec {command} \"$@\"\n"))
    }
}

/// Whether a tracked file shows that the project has Python packages.
pub fn marks_a_project(path: &str) -> bool {
    let name = split(path).1;
    is_in(name, "pyproject.toml setup.py Pipfile") || name.starts_with("requirements")
}

/// uv builds a project anew only if one of these has a new time, whatever has become of the source, or
/// of a `_version.py` that the last build wrote.
pub const STAMPS_OF_A_BUILD: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];

/// Whether `setup` makes a virtual environment of its own in the workspace.
pub fn makes_an_environment(setup: &str) -> bool {
    ["-m venv", "virtualenv ", "uv venv", "uv sync"].iter().any(|words| setup.contains(words))
}

/// Whether `setup` installs all that the project needs, so that the user's packages are not wanted.
pub fn installs_everything(setup: &str) -> bool {
    let commands = [
        "poetry install",
        "poetry sync",
        "pdm install",
        "pdm sync",
        "pipenv install",
        "pipenv sync",
    ];
    commands.iter().any(|words| setup.contains(words))
}

/// The manager that `check` needs an environment of.
pub(crate) fn manager_of(check: &str) -> Option<&'static str> {
    let runs = |name: &&str| check.contains(&format!("{name} run "));
    ["poetry", "pdm", "pipenv"].into_iter().find(runs)
}

/// Where a build backend may have written the version of the package whose `__init__.py` this is.
pub fn version_files(tracked: &str) -> Vec<String> {
    let names = ["_version.py", "version.py", "__version__.py"];
    let package = tracked.strip_suffix("/__init__.py");
    package.into_iter().flat_map(|folder| names.map(|name| format!("{folder}/{name}"))).collect()
}

/// Whether a file at the top of a folder of packages may say where the project is.
pub fn may_lead_back(name: &str) -> bool {
    name.ends_with(".pth") || name.starts_with('_') && name.ends_with(".py")
}

/// The environment's version of the file `name` in the user's `site`, if it needs one.
pub fn site_file(site: &str, name: &str, text: &str, redirect: Redirect) -> Option<String> {
    if !name.ends_with(".pth") {
        return Some(redirect.text(text)).filter(|new| new != text);
    }
    let line = |line: &str| match line.starts_with(['/', '#']) || line.starts_with("import") {
        _ if line.trim().is_empty() => String::new(),
        true => redirect.text(line) + "\n",
        false => format!("{site}/{line}\n"),
    };
    Some(text.lines().map(line).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn editable_installs_lead_to_the_workspace() {
        let checkout = &["/shop".to_owned()];
        let redirect = Redirect { checkout, workspace: "/w", only_in_checkout: &|_| false };
        let file = |name, text| site_file("/site", name, text, redirect);
        assert_eq!(
            file("a.pth", "/shop/src\r\n./x.egg\nimport a\n").unwrap(),
            "/w/src\n/site/./x.egg\nimport a\n"
        );
        assert_eq!(file("_finder.py", "{'a': '/shop/a'}").unwrap(), "{'a': '/w/a'}");
        assert_eq!(file("_other.py", "pass"), None);
    }

    #[test]
    fn the_users_scripts_run_with_the_workspaces_python() {
        let json = r#"{"executable": "/v/bin/python3", "base": "/usr/bin/python3.12", "venv": null,
            "version": "3.12.1", "sites": [], "scripts": []}"#;
        let python: Interpreter = serde_json::from_str(json).unwrap();
        let wrapper = |start| python.wrapper("/v/bin/pytest", start, "/w/python");
        assert!(wrapper("#!/v/bin/python3.12\n").unwrap().contains("exec /w/python /v/bin/pytest"));
        assert_eq!(wrapper("#!/other/bin/python\n"), None);
        assert_eq!(python.name(), "python3.12");
    }
}
