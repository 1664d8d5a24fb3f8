//! Telling the compiled third-party crates in Cargo's `target` from all else that is there.
//!
//! They are the one thing that a fresh clone keeps from the last, since they are most of a Rust
//! project's cold build. Cargo's name for each has a hash of its source, version and flags.

use std::collections::BTreeSet;

use serde::Deserialize;

#[derive(Default, Deserialize)]
struct Lockfile {
    #[serde(default)]
    package: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    /// A registry or a git commit. The project's own packages, and those at a path, have none.
    source: Option<String>,
}

/// The packages that come from a registry or from git.
pub struct ThirdParty(BTreeSet<String>);

impl ThirdParty {
    /// From the text of each `Cargo.lock`. A name that a package of the project has too is left out.
    pub fn of(lockfiles: &[String]) -> Self {
        let read = |text: &String| toml::from_str::<Lockfile>(text).unwrap_or_default().package;
        let packages: Vec<_> = lockfiles.iter().flat_map(read).collect();
        let mut names: BTreeSet<_> = packages.iter().map(|package| package.name.clone()).collect();
        for own in packages.iter().filter(|package| package.source.is_none()) {
            names.remove(&own.name);
        }
        Self(names)
    }

    /// Whether `unit`, a name in `.fingerprint` such as `serde-1a2b3c4d5e6f7a8b`, is of one of them.
    pub fn has(&self, unit: &str) -> bool {
        unit.rsplit_once('-').is_some_and(|(package, _)| self.0.contains(package))
    }
}

/// The hash in the name of a unit or of one of its files, such as `libserde-1a2b3c4d5e6f7a8b.rlib`.
pub fn hash_in(name: &str) -> Option<&str> {
    let stem = name.split('.').next()?;
    stem.rsplit_once('-').map(|(_, hash)| hash)
}

#[test]
fn only_packages_from_elsewhere_are_third_party() {
    let package = |name: &str, source: &str| format!("[[package]]\nname = '{name}'\n{source}\n");
    let from_a_registry = "source = 'registry+https://example.com/index'";
    let lockfile = [
        package("proc-macro2", from_a_registry),
        package("semver", from_a_registry),
        package("semver", ""),
        package("shop", ""),
    ];
    let third_party = ThirdParty::of(&[lockfile.concat(), "not [ a lockfile".into()]);
    assert!(third_party.has("proc-macro2-1a2b"));
    assert!(
        !["semver-1a2b", "shop-1a2b", "proc-1a2b", "gone-1a2b"]
            .iter()
            .any(|it| third_party.has(it))
    );
    assert_eq!(hash_in("libproc_macro2-1a2b.rlib"), hash_in("proc-macro2-1a2b"));
}
