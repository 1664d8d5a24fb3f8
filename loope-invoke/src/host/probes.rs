//! Sets a check up so that its test runners report, and collects what they left.

use std::fs::Permissions;
use std::io::BufReader;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use loope_core::suite::probes::{
    PROBES, Reader, SHIM, SHIMMED, Watch, probe_variables, sets_defaults,
};
use loope_store::dir::Dir;
use loope_store::lock::Lock;

use crate::error::Result;
use crate::git::Repository;
use crate::system::Site;

const LARGEST_SCRIPT: u64 = 1 << 20;
const BUILD_FILES: [&str; 5] = ["Makefile", "makefile", "GNUmakefile", "justfile", "package.json"];

/// Writes `.loope/probes`. Its path never changes, since builds note what is on `PATH`.
pub(super) fn install(repo: &Repository) -> Result<Dir> {
    let dir = repo.store.make("probes")?;
    let _only_writer = Lock::wait(&dir, ".lock")?;
    let shims = SHIMMED.map(|name| format!("shims/{name}/{name}"));
    for (path, text) in PROBES.into_iter().chain([("shim", SHIM)]) {
        if dir.read(path, LARGEST_SCRIPT).ok().flatten().as_deref() != Some(text.as_bytes()) {
            // Another run's check may be reading the old one.
            dir.write(".draft", text)?;
            let runnable = dir.append(".draft")?.set_permissions(Permissions::from_mode(0o700));
            runnable.map_err(|error| dir.failed(path, error))?;
            dir.rename(".draft", &dir, path)?;
        }
    }
    for shim in shims.iter().filter(|shim| !dir.has(shim)) {
        dir.link(shim, Path::new("../../shim"))?;
    }
    Ok(dir)
}

/// Has the runners that `command` starts at `site` do as `watch` says, and report to `results`.
pub(super) fn attach(
    repo: &Repository,
    (probes, results): (&Dir, &Dir),
    (command, watch): (&str, &Watch),
    site: &mut Site,
) -> Result<()> {
    watch.files().into_iter().try_for_each(|(name, text)| results.write(name, text))?;
    let now = |name: &str| {
        let own = site.variables.iter().rfind(|(known, _)| known == name);
        own.map(|(_, value)| value.clone()).or_else(|| repo.env.var(name))
    };
    let path = now("PATH").unwrap_or_default();
    let is_installed = |name: &str| path.split(':').any(|dir| Path::new(dir).join(name).is_file());
    let here = Dir::open(&site.dir)?;
    let files = BUILD_FILES.into_iter().chain(command.split_whitespace());
    let scripts = files
        .filter_map(|file| here.read_text(file.trim_start_matches("./"), LARGEST_SCRIPT).ok()?);
    let scripts: Vec<_> = scripts.chain([command.into()]).collect();
    let has_default = |name: &str| scripts.iter().any(|script| sets_defaults(script, name));
    let folders = [probes, results].map(|dir| dir.path().to_string_lossy());
    let variables = probe_variables((&folders[0], &folders[1]), now, is_installed, has_default);
    site.variables.extend(variables);
    Ok(())
}

pub(super) fn collect(results: &Dir, reader: &mut Reader) {
    // A check may have removed the folder, and then has no results.
    for name in results.names().unwrap_or_default() {
        let end = results.read_text(format!("{name}.end"), 64).ok().flatten();
        if let Ok(Some(file)) = results.open_file(&name) {
            reader.left_by_a_probe(&name, &mut BufReader::new(file), end.as_deref());
        }
    }
}
