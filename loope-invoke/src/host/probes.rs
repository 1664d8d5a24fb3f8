//! The probes: small scripts that make a check's test runners report each test to Loope.

use std::fs::Permissions;
use std::io::BufReader;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use loope_core::suite::probes::{
    Folders, PROBES, Reader, SHIM, SHIMMED, Watch, needs_unset, probe_variables,
};
use loope_store::dir::Dir;
use loope_store::lock::Lock;

use crate::error::Result;
use crate::git::Repository;
use crate::system::Site;

const LARGEST_SCRIPT: u64 = 1 << 20;
const BUILD_FILES: [&str; 5] = ["Makefile", "makefile", "GNUmakefile", "justfile", "package.json"];

/// The folder `.loope/probes`. Its path never changes, since a build tool that sees a new `PATH`
/// builds everything again.
pub(super) struct Probes(Dir);

impl Probes {
    /// Writes the scripts that are missing or out of date.
    pub(super) fn install(repo: &Repository) -> Result<Self> {
        let dir = repo.store.make("probes")?;
        let _only_writer = Lock::wait(&dir, ".lock")?;
        for (path, text) in PROBES.into_iter().chain([("shim", SHIM)]) {
            let written = dir.read(path, LARGEST_SCRIPT).ok().flatten();
            if written.as_deref() != Some(text.as_bytes()) {
                replace_script(&dir, path, text)?;
            }
        }
        for name in SHIMMED {
            let shim = format!("shims/{name}/{name}");
            if !dir.has(&shim) {
                dir.link(&shim, Path::new("../../shim"))?;
            }
        }
        Ok(Self(dir))
    }

    /// Has the runners that `command` starts at `site` do as `watch` says, and report to `results`.
    pub(super) fn attach(
        &self,
        repo: &Repository,
        results: &Dir,
        command: &str,
        watch: &Watch,
        site: &mut Site,
    ) -> Result<()> {
        for (name, text) in watch.files() {
            results.write(name, text)?;
        }
        let value_of = |name: &str| {
            let own = site.variables.iter().rfind(|(known, _)| known == name);
            own.map(|(_, value)| value.clone()).or_else(|| repo.env.var(name))
        };
        let path = value_of("PATH").unwrap_or_default();
        let is_installed =
            |name: &str| path.split(':').any(|dir| Path::new(dir).join(name).is_file());
        let scripts = scripts_of(command, &site.dir)?;
        let stays_unset = |name: &str| scripts.iter().any(|script| needs_unset(script, name));
        let probes_path = self.0.path().to_string_lossy();
        let results_path = results.path().to_string_lossy();
        let variables =
            probe_variables((&probes_path, &results_path), value_of, is_installed, stays_unset);
        site.variables.extend(variables);
        site.writable.push(results.path().into());
        Ok(())
    }

    /// A runner may know the project by its path as given, or with its links followed.
    pub(super) fn folders(site: &Site) -> Folders {
        let tops = [site.top.canonicalize().ok(), Some(site.top.components().collect())];
        let tops = tops.iter().flatten().map(|top| top.to_string_lossy().into_owned());
        Folders::new(tops.collect(), &site.folder)
    }

    pub(super) fn collect(results: &Dir, reader: &mut Reader) {
        // A check may have removed the folder, and then has no results.
        let mut names = results.names().unwrap_or_default();
        // By their numbers, so that two runs of the same tests keep their order.
        names.sort_by_key(|name| (name.len(), name.clone()));
        for name in names {
            let end = results.read_text(format!("{name}.end"), LARGEST_SCRIPT).ok().flatten();
            if let Ok(Some(file)) = results.open_file(&name) {
                reader.left_by_a_probe(&name, &mut BufReader::new(file), end.as_deref());
            }
        }
    }
}

/// Renames a new file over the old one, which another run's check may be reading.
fn replace_script(dir: &Dir, path: &str, text: &str) -> Result<()> {
    dir.write(".draft", text)?;
    let made_runnable = dir.append(".draft")?.set_permissions(Permissions::from_mode(0o700));
    made_runnable.map_err(|error| dir.failed(path, error))?;
    Ok(dir.rename(".draft", dir, path)?)
}

/// `command` itself, and the texts of the build files and of the files that it names in `folder`.
fn scripts_of(command: &str, folder: &Path) -> Result<Vec<String>> {
    let folder = Dir::open(folder)?;
    let mut scripts = vec![command.to_owned()];
    for name in BUILD_FILES.into_iter().chain(command.split_whitespace()) {
        if let Ok(Some(text)) = folder.read_text(name.trim_start_matches("./"), LARGEST_SCRIPT) {
            scripts.push(text);
        }
    }
    Ok(scripts)
}
