//! Keeping the compiled third-party crates of a slot while all else in it is removed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use loope_core::workspace::third_party::{ThirdParty, hash_in};
use loope_store::dir::Dir;

use super::pool::Slot;
use super::routes::BUILDS;
use crate::error::Result;
use crate::git::os_path;
use crate::system::now_ms;

/// The folder in the slot to which they are moved.
pub(super) const ASIDE: &str = "third-party";
const LARGEST_LOCKFILE: u64 = 16 << 20;
/// Cargo never removes the build of an old version, or of an old compiler. So each is compiled anew
/// after this long, or not at all.
const OLDEST_SECONDS: u64 = 14 * 24 * 3600;

/// The paths, relative to the slot, of what was moved aside.
pub(super) struct SetAside(Vec<PathBuf>);

pub(super) fn set_aside(slot: &Slot, tracked: &[String]) -> Result<SetAside> {
    slot.dir.remove_all(ASIDE)?;
    // Vendored crates count as a registry's, although the work can edit them.
    if tracked.iter().any(|path| path.ends_with(".cargo-checksum.json")) {
        return Ok(SetAside(Vec::new()));
    }
    let root = Path::new("tree").join(&slot.name);
    let manifests = tracked.iter().filter(|path| path.ends_with("Cargo.toml"));
    let manifests: Vec<_> = manifests.map(|path| root.join(os_path(path))).collect();
    let read = |manifest: &PathBuf| {
        slot.dir.read_text(manifest.with_file_name("Cargo.lock"), LARGEST_LOCKFILE).ok()?
    };
    let third_party = ThirdParty::of(&manifests.iter().filter_map(read).collect::<Vec<_>>());

    let targets = manifests.iter().map(|manifest| manifest.with_file_name("target"));
    let mut paths = Vec::new();
    for target in targets.chain(inside(&slot.dir, BUILDS.as_ref())) {
        paths.extend(compiled_in(&slot.dir, &target, &third_party));
    }
    for (number, path) in paths.iter().enumerate() {
        slot.dir.rename(path, &slot.dir, format!("{ASIDE}/{number}"))?;
    }
    Ok(SetAside(paths))
}

impl SetAside {
    pub(super) fn put_back(self, slot: &Slot) -> Result<()> {
        for (number, path) in self.0.iter().enumerate() {
            slot.dir.rename(format!("{ASIDE}/{number}"), &slot.dir, path)?;
        }
        Ok(slot.dir.remove_all(ASIDE)?)
    }
}

/// The files of `third_party` crates in Cargo's `target` folder.
fn compiled_in(slot: &Dir, target: &Path, third_party: &ThirdParty) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    // Such as `debug`, and for another platform `x86_64-unknown-linux-musl/debug`.
    let mut profiles = inside(slot, target);
    profiles.extend(profiles.clone().iter().flat_map(|platform| inside(slot, platform)));
    for profile in profiles.iter().filter(|profile| slot.has(profile.join(".fingerprint"))) {
        let mut units = inside(slot, &profile.join(".fingerprint"));
        units.retain(|unit| third_party.has(name(unit)) && is_recent(slot, unit));
        let hashes: BTreeSet<_> = units.iter().filter_map(|unit| hash_in(name(unit))).collect();
        let outputs = ["deps", "build"].into_iter().flat_map(|it| inside(slot, &profile.join(it)));
        paths.extend(outputs.filter(|it| hash_in(name(it)).is_some_and(|it| hashes.contains(it))));
        paths.extend(units);
    }
    // Cargo writes this only into a folder that it makes itself.
    let tag = target.join("CACHEDIR.TAG");
    if !paths.is_empty() && slot.has(&tag) {
        paths.push(tag);
    }
    paths
}

fn is_recent(slot: &Dir, unit: &Path) -> bool {
    let files = inside(slot, unit).into_iter().filter_map(|file| slot.stat(file).ok()?);
    let Some(compiled_at) = files.map(|file| file.st_mtime.unsigned_abs()).max() else {
        return false;
    };
    (now_ms() / 1000).saturating_sub(compiled_at) < OLDEST_SECONDS
}

/// The entries of `folder`; none if it is missing, a file or a link.
fn inside(slot: &Dir, folder: &Path) -> Vec<PathBuf> {
    let names = slot.sub(folder).ok().flatten().and_then(|folder| folder.names().ok());
    names.into_iter().flatten().map(|name| folder.join(name)).collect()
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
