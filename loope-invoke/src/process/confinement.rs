//! Starting a process that can reach only what it is granted.

use std::io;

use loope_core::sandbox::Access;

/// Calls `spawn` so that what it starts is confined. Landlock binds one thread and its children,
/// so the rest of this process stays free to watch and stop them.
#[cfg(target_os = "linux")]
pub(super) fn within<T: Send>(
    access: Option<&Access>,
    spawn: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    let Some(access) = access else { return spawn() };
    std::thread::scope(|scope| {
        let confined = || linux::restrict(access).and_then(|()| spawn());
        let thread = std::thread::Builder::new().spawn_scoped(scope, confined)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Elsewhere the launch itself goes through `sandbox-exec`.
#[cfg(not(target_os = "linux"))]
pub(super) fn within<T>(
    _: Option<&Access>,
    spawn: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    spawn()
}

/// Whether the system can keep a step from a socket. Linux can from Landlock's ninth version on.
pub(crate) fn can_close_sockets() -> bool {
    #[cfg(target_os = "linux")]
    return linux::can_close_sockets();
    #[cfg(not(target_os = "linux"))]
    true
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::BTreeMap;
    use std::io;
    use std::path::{Path, PathBuf};

    use landlock::{
        ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
        RulesetAttr, RulesetCreatedAttr, Scope,
    };
    use loope_core::sandbox::Access;
    use rustix::fs::{Mode, OFlags};
    use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

    /// The first that can keep a file from being emptied.
    const OLDEST: ABI = ABI::V3;

    pub(super) fn can_close_sockets() -> bool {
        let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        ruleset.handle_access(AccessFs::ResolveUnix).is_ok()
    }

    /// The rights to each path, and to all below it.
    fn rules(access: &Access) -> BTreeMap<PathBuf, BitFlags<AccessFs>> {
        let mut readable = all_but(&access.hidden);
        readable.extend_from_slice(&access.read);
        let mut connectable = all_but(&access.closed);
        connectable.extend(access.reopened());
        // No step needs to make a device, and through one root could reach a whole disk.
        let changes = AccessFs::from_write(OLDEST) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
        let grants = [
            // To list a folder is to list all below it, so names are never hidden.
            (vec!["/".into()], AccessFs::ReadDir.into()),
            (readable, AccessFs::from_read(OLDEST)),
            (connectable, AccessFs::ResolveUnix.into()),
            (access.write.clone(), changes),
        ];
        let mut rules = BTreeMap::<_, BitFlags<_>>::new();
        for (paths, rights) in grants {
            paths.into_iter().for_each(|path| *rules.entry(path).or_default() |= rights);
        }
        rules
    }

    pub(super) fn restrict(access: &Access) -> io::Result<()> {
        let failed = |_| io::Error::from(rustix::io::Errno::NOSYS);
        let mut scopes = BitFlags::from(Scope::Signal);
        scopes.set(Scope::AbstractUnixSocket, access.closes_abstract_sockets);
        let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let ruleset = ruleset.handle_access(AccessFs::from_all(OLDEST)).map_err(failed)?;
        let ruleset = ruleset.set_compatibility(CompatLevel::BestEffort);
        let ruleset = ruleset.handle_access(AccessFs::ResolveUnix).and_then(|it| it.scope(scopes));
        let mut ruleset = ruleset.and_then(Ruleset::create).map_err(failed)?;

        for (path, rights) in rules(access) {
            // A link is governed by where it leads, and what is missing needs no grant.
            let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            if let Ok(fd) = rustix::fs::open(path, flags, Mode::empty()) {
                ruleset = ruleset.add_rule(PathBeneath::new(fd, rights)).map_err(failed)?;
            }
        }
        ruleset.restrict_self().map_err(failed)?;
        give_up_powers()
    }

    /// With these, root could read other processes' variables, or go round the kernel.
    fn give_up_powers() -> io::Result<()> {
        let powers = CapabilitySet::SYS_ADMIN
            | CapabilitySet::PERFMON
            | CapabilitySet::SYS_MODULE
            | CapabilitySet::SYS_RAWIO;
        let mut sets = capabilities(None)?;
        for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
            set.remove(powers);
        }
        Ok(set_capabilities(None, sets)?)
    }

    /// Landlock only allows, so to keep `paths` back is to grant all that lies beside the way to them.
    fn all_but(paths: &[PathBuf]) -> Vec<PathBuf> {
        let existing: Vec<_> = paths.iter().filter(|path| path.exists()).collect();
        let mut others = Vec::new();
        add_all_but(Path::new("/"), &existing, &mut others);
        others
    }

    fn add_all_but(path: &Path, kept_back: &[&PathBuf], others: &mut Vec<PathBuf>) {
        let below: Vec<_> = kept_back.iter().copied().filter(|it| it.starts_with(path)).collect();
        if below.is_empty() {
            others.push(path.into());
        } else if below.iter().all(|it| *it != path) {
            let entries = path.read_dir().into_iter().flatten().flatten();
            entries.for_each(|entry| add_all_but(&entry.path(), &below, others));
        }
    }
}
